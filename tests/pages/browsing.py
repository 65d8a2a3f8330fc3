"""What the browser tests do again and again."""

import pytest
from playwright.sync_api import expect

HAND_OVER = """([type, files]) => {
    const data = new DataTransfer();
    for (const [name, text] of files) {
        data.items.add(new File([Uint8Array.from(text, letter => letter.charCodeAt())], name));
    }
    const options = {bubbles: true, dataTransfer: data, clipboardData: data};
    document.body.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, options));
}"""


def visit(page, server, address=""):
    page.goto(f"{server.address}#{address}")
    expect(page.locator("#view h1, #error:not([hidden])")).to_be_visible()


def choose(page, path, name=None):
    page.set_input_files("#file", {"name": name or path.name, "mimeType": "", "buffer": path.read_bytes()})


def drag_in(page, *paths):
    """Drop files or folders from the disk, as a file manager does."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 300, "data": data})


def expect_answer(page, words):
    expect(page.locator("#view:not([aria-busy]) h1")).to_have_text(words)


def expect_query(page, name):
    expect(page.locator("#view:not([aria-busy]) .query:visible .name")).to_contain_text(name)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def tab_to(page, target):
    target.wait_for()
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail("Tab never reaches it")


def entry_named(server, name, index=1):
    entries = server.client.get("/api/entries", params={"index": index, "count": 1000}).json()
    return next(entry["id"] for entry in entries if entry["image"].endswith(f"/{name}"))
