import io

import pytest
from odd_names import LABELS, MARKUP_FILE
from PIL import Image
from playwright.sync_api import expect

from sceneparts.web.uploads import MOST_BYTES

HAND_OVER = """([type, name, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], name));
    const options = {bubbles: true, dataTransfer: data, clipboardData: data};
    document.body.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, options));
}"""


def as_file(path, name=MARKUP_FILE):
    return {"name": name, "mimeType": "image/jpeg", "buffer": path.read_bytes()}


def best_match(page):
    return page.locator("#view:not([aria-busy]) .matches li").first


def test_classify_a_chosen_photo(page, server, demo):
    page.goto(server.address)
    page.get_by_label("Model").select_option(label="odd.model")
    page.set_input_files("#file", as_file(min((demo.scenes / "campsite").iterdir())))
    expect(page.locator(".answer h3")).to_have_text(LABELS["campsite"])
    expect(page.locator(".answer .name")).to_have_text(MARKUP_FILE)
    expect(page.locator(".sightings li").first).to_be_visible()


@pytest.mark.parametrize("way", ["drop", "paste"])
def test_drop_or_paste_a_photo(page, server, demo, way):
    page.goto(f"{server.address}#parts")
    page.evaluate(HAND_OVER, [way, MARKUP_FILE, list(demo.laundromat.read_bytes())])
    expect(page.locator(".answer h3")).to_have_text("laundromat")


def test_search_then_follow_a_match_and_go_back(page, server, demo):
    page.goto(f"{server.address}#search")
    page.get_by_label("Index").select_option(label="odd.index")
    page.set_input_files("#file", as_file(demo.motorcycle, "query.png"))
    for text in (MARKUP_FILE, "same place", "51.50000°, -0.12500°"):
        expect(best_match(page)).to_contain_text(text)
    best_match(page).get_by_role("link").click()
    expect(page.locator(".search h3")).to_contain_text(MARKUP_FILE)
    expect(page.locator(".matches")).not_to_contain_text(MARKUP_FILE)
    page.go_back()
    expect(page.locator(".search h3")).to_have_text("query.png")


def test_drag_a_box_to_search_for_each_half_of_a_collage(page, server, demo):
    collage, buffer = Image.new("RGB", (1200, 400)), io.BytesIO()
    for left, name in ((0, "coffee.png"), (600, "motorcycle_left.png")):
        collage.paste(Image.open(demo.collection / name).resize((600, 400)), (left, 0))
    collage.save(buffer, "JPEG")
    page.goto(f"{server.address}#search")
    page.set_input_files(
        "#file", {"name": "collage.jpg", "mimeType": "image/jpeg", "buffer": buffer.getvalue()}
    )
    for start, end, name in ((0.02, 0.48, "coffee.png"), (0.98, 0.52, "motorcycle_left.png")):
        area = page.locator(".query > .photo").bounding_box()
        page.mouse.move(area["x"] + start * area["width"], area["y"] + 2)
        page.mouse.down()
        page.mouse.move(area["x"] + end * area["width"], area["y"] + area["height"] + 30)
        with page.expect_response("**/view/search?box=*"):
            page.mouse.up()
        expect(best_match(page)).to_contain_text(name)
        assert float(page.get_by_label("x0").input_value()) == pytest.approx(1200 * min(start, end), abs=4)
        expect(page.get_by_label("y1")).to_have_value("400.0")
    page.get_by_role("button", name="Whole photo").click()
    expect(page.get_by_label("x0")).to_have_value("0")


def test_the_keyboard_alone_is_enough(page, server, demo):
    def tab_to(target):
        target.wait_for()
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail("Tab never reaches it")

    page.goto(server.address)
    tab_to(page.get_by_role("link", name="Search", exact=True))
    page.keyboard.press("Enter")
    with page.expect_file_chooser() as chooser:
        tab_to(page.get_by_role("button", name="Choose a photo"))
        page.keyboard.press("Enter")
    chooser.value.set_files(demo.motorcycle)
    tab_to(page.get_by_label("x0"))
    page.keyboard.type("100\n")
    expect(page.get_by_role("button", name="Whole photo")).to_be_visible()
    tab_to(best_match(page).get_by_role("link"))
    page.keyboard.press("Enter")
    expect(page.locator(".search h3")).to_contain_text("motorcycle_left.png")


def test_browse_the_parts_and_the_collection_in_a_narrow_window(page, server, classifier):
    def expect_to_fit(selector):
        expect(page.locator(selector).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{server.address}#parts")
    page.get_by_role("link", name="library").click()
    expect(page.locator("#view h3")).to_have_text("library")
    expect(page.locator(".part")).to_have_count(classifier.parts_.labels.tolist().count("library"))
    expect_to_fit(".part")
    page.goto(f"{server.address}#collection?count=10")
    expect(page.locator(".gallery img")).to_have_count(10)
    expect(page.locator(".gallery img").first).not_to_have_js_property("naturalWidth", 0)
    expect_to_fit(".gallery")
    page.get_by_role("link", name="Next page").click()
    page.get_by_role("link", name="Search from collection/rocket.jpg").click()
    expect(page.locator(".search h3")).to_contain_text("rocket.jpg")
    expect_to_fit(".matches")


def test_loading_empty_and_error_states(page, server, demo, tmp_path):
    page.goto(f"{server.address}#collection")
    page.get_by_label("Index").select_option(label="empty.index")
    expect(page.locator("#view")).to_contain_text("This index is empty")
    held = []
    page.route("**/view/search*", lambda route: held.append(route), times=1)
    with page.expect_request("**/view/search*"):
        page.set_input_files("#file", as_file(demo.laundromat))
    expect(page.get_by_role("status")).to_have_text("Searching…")
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    page.set_input_files("#file", as_file(demo.laundromat))
    expect(page.locator("#view")).to_contain_text("No matches")
    expect(page.get_by_role("alert")).to_be_hidden()
    page.set_input_files("#file", as_file(demo.truth))
    expect(page.get_by_role("alert")).to_contain_text(f"Cannot read {MARKUP_FILE}")
    expect(page.locator("#view")).to_be_empty()
    with (tmp_path / "large.jpg").open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    page.set_input_files("#file", tmp_path / "large.jpg")
    expect(page.get_by_role("alert")).to_contain_text("over 50 MB")


def test_the_api_page_works_offline(page, server, demo):
    page.goto(f"{server.url}/docs?token={server.token}")
    expect(page.locator(".route h3")).to_have_text(list(server.client.get("/openapi.json").json()["paths"]))
    route = page.locator(".route[data-path='/api/classify']")
    route.get_by_label("body").set_input_files(demo.laundromat)
    route.get_by_role("button", name="Try it").click()
    expect(route.locator("output")).to_contain_text('"label": "laundromat"')
