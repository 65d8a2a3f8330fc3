"""The app's two main answers, in a browser."""

import re
import shutil

import pytest
from browsing import HAND_OVER, choose, drag_in, entry_named, expect_answer, expect_query, link, tab_to, visit
from odd_names import LABELS, MARKUP_FILE
from PIL import Image
from playwright.sync_api import expect

from sceneparts.web.uploads import MOST_BYTES

HARBOUR = re.compile(r"^Harbour, \d\d%$")
MOTORCYCLE = "Same place as motorcycle_left.png"


def test_a_class_comes_first_in_words_and_its_parts_have_pages(page, server, demo):
    visit(page, server, "classify?model=odd.model")
    expect(page.locator(".title")).to_contain_text(LABELS["farm"])
    choose(page, min((demo.scenes / "campsite").iterdir()), MARKUP_FILE)
    expect_answer(page, re.compile(rf"^{re.escape(LABELS['campsite'])}, \d\d%$"))
    expect(page.get_by_role("status")).to_contain_text(LABELS["campsite"])
    expect(page).to_have_title(re.compile("% · Classify · odd.model · sceneparts$"))
    expect(page.locator(".headline .name")).to_have_text(MARKUP_FILE)
    expect(page.locator(".sum")).to_be_hidden()
    page.get_by_text("adds up").click()
    expect(page.locator(".sum > div").last).to_contain_text("only against the other classes")
    page.get_by_label("Classes").fill("2")
    page.get_by_label("Unsure below").fill("99.99")
    page.keyboard.press("Enter")
    expect_answer(page, "Unsure")
    expect(page.locator(".labels li")).to_have_count(2)
    name = (first := page.locator(".sightings a").first).locator("span").inner_text().strip()
    first.click()
    expect_answer(page, name)
    expect(page.get_by_role("img", name="Best detections")).to_be_visible()
    page.get_by_role("link", name="All the parts").click()
    link(page, "harbour").click()
    expect_answer(page, "The parts of harbour")


def test_parts_light_up_on_both_sides_and_the_photo_enlarges(page, server, demo):
    def expect_lit(colour):
        for shade in panel.locator(f".mark.c{colour} .shade").all():
            expect(shade).to_have_css("fill-opacity", "0.55")
        expect(panel.locator(f".mark.c{colour} .shade")).to_have_count(2)
        expect(panel.locator(f".mark.c{1 - colour} .shade").last).to_have_css("fill-opacity", "0")

    visit(page, server, "search")
    choose(page, demo.motorcycle)
    expect_answer(page, MOTORCYCLE)
    panel = page.locator("[data-shown]:visible")
    panel.locator(".query .mark.c1 rect").hover()
    expect_lit(1)
    page.mouse.move(0, 0)
    tab_to(page, panel.locator(".shared a").first)
    expect_lit(0)
    panel.get_by_role("button", name="Enlarge: The match").click()
    enlarged = page.get_by_role("dialog").locator(".photo")
    assert enlarged.bounding_box()["width"] > 1200
    expect(enlarged.locator("image")).to_have_attribute("href", re.compile("^blob:"))
    page.keyboard.press("Escape")
    panel.locator(".shared a").first.click()
    expect(page.locator(".headline")).to_contain_text("Only the dashed region")
    expect_answer(page, MOTORCYCLE)


def test_the_options_of_a_search_and_a_place_that_is_not_there(page, server, demo):
    visit(page, server, f"search?entry={entry_named(server, 'day-10.jpg')}")
    page.get_by_label("Show").fill("20")
    page.keyboard.press("Enter")
    expect(page.locator(".ranked li")).to_have_count(20)
    page.get_by_label("Same place only").check()
    expect(page.locator(".ranked .unconfirmed")).to_have_count(0)
    page.get_by_label("Within").fill("70")
    page.keyboard.press("Enter")
    expect(page.locator(".ranked .name")).to_have_text([re.compile("day-(09|11)")] * 2)
    expect(page.locator(".ranked li").first).to_contain_text(re.compile(r"[3-6]\d m away"))
    expect(page.locator(".warning")).to_contain_text("have no position in metres")
    page.locator(".ranked a").last.click()
    shown = page.locator(".ranked [aria-current] .name").get_attribute("title")
    expect(page.locator("[data-shown]:visible .name").last).to_have_attribute("title", shown)
    visit(page, server, f"search?entry={entry_named(server, 'chelsea.png')}")
    expect_answer(page, re.compile("Same place as chelsea_"))
    page.get_by_label("Not in").select_option("copies")
    expect_answer(page, "No confirmed match; these are the closest")


def test_drag_a_box_to_search_for_each_half_of_a_collage(page, server, demo, tmp_path):
    collage = Image.new("RGB", (1200, 400))
    for left, name in ((0, "coffee.png"), (600, "motorcycle_left.png")):
        collage.paste(Image.open(demo.collection / name).resize((600, 400)), (left, 0))
    collage.save(tmp_path / "collage.jpg")
    visit(page, server, "search?top=2")
    choose(page, tmp_path / "collage.jpg")
    for start, end, name in ((0.02, 0.48, "coffee.png"), (0.9, 0.52, "motorcycle_left.png")):
        area = page.locator(".query:visible > .photo").bounding_box()
        page.mouse.move(area["x"] + start * area["width"], area["y"] + area["height"] - 3)
        page.mouse.down()
        page.mouse.move(area["x"] + end * area["width"], area["y"] - 30)
        with page.expect_response("**/view/search?*box=*"):
            page.mouse.up()
        expect_answer(page, f"Same place as {name}")
        assert float(page.get_by_label("Left").input_value()) == pytest.approx(1200 * min(start, end), abs=4)
        expect(page.get_by_role("dialog")).to_be_hidden()
    link(page, "Whole photo").click()
    expect(page.get_by_label("Left")).to_have_value("0")


def test_on_a_phone_the_answer_is_in_view_and_a_swipe_scrolls(page, server, demo):
    def swipe():
        area = page.locator(".query:visible > .photo").bounding_box()
        for kind, share in (("Start", 0.9), ("Move", 0.7), ("Move", 0.3), ("End", None)):
            at = share and {
                "x": area["x"] + (0.4 + share / 4) * area["width"],
                "y": area["y"] + share * area["height"],
            }
            touch.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": [at] if at else []}
            )

    page.set_viewport_size({"width": 390, "height": 664})
    touch = page.context.new_cdp_session(page)
    visit(page, server, "search?top=3")
    choose(page, demo.motorcycle)
    expect_answer(page, MOTORCYCLE)
    expect(page.locator(".headline")).to_be_in_viewport(ratio=1)
    swipe()
    page.wait_for_function("() => history.state?.scroll > 0")
    assert "box=" not in page.url
    page.get_by_role("button", name="Search a region").click()
    swipe()
    expect(page).to_have_url(re.compile("box="))


def test_the_keyboard_alone_is_enough(page, server, demo):
    visit(page, server, "search?top=2")
    with page.expect_file_chooser() as chooser:
        tab_to(page, page.locator(".bar button"))
        page.keyboard.press("Enter")
    chooser.value.set_files(demo.motorcycle)
    tab_to(page, page.get_by_role("button", name="Search a region"))
    page.keyboard.press("Enter")
    tab_to(page, page.get_by_label("Left"))
    page.keyboard.type("100\n")
    expect(link(page, "Whole photo")).to_be_visible()
    tab_to(page, link(page, "Search from this match"))
    page.keyboard.press("Enter")
    expect_query(page, "motorcycle_left.png")
    expect(page.locator("h1")).to_be_focused()


def test_a_pasted_photo_goes_to_the_page_of_its_kind(page, server, demo):
    visit(page, server, "parts")
    page.evaluate(HAND_OVER, ["paste", [[MARKUP_FILE, demo.harbour.read_bytes().decode("latin-1")]]])
    expect_answer(page, HARBOUR)


def test_every_photo_in_a_dropped_folder_is_answered(page, server, demo, tmp_path):
    (folder := tmp_path / "trip" / "inner").mkdir(parents=True)
    shutil.copy(demo.harbour, folder / "10.jpg")
    shutil.copy(min((demo.scenes / "farm").iterdir()), folder / "9.jpg")
    (folder.parent / "notes.txt").write_text("passed over")
    (folder.parent / "spoilt.jpg").write_text("not a photo")
    (tmp_path / "nothing").mkdir()
    visit(page, server, "classify")
    drag_in(page, tmp_path / "nothing")
    expect(page.get_by_role("alert")).to_contain_text("There are no photos in nothing")
    drag_in(page, folder.parent)
    expect(page.locator(".answers strong")).to_have_text([re.compile("^Farm"), HARBOUR, "No answer"])
    expect(page.locator(".answers li").last).to_contain_text("Cannot read spoilt.jpg")
    expect(page.get_by_role("status")).to_contain_text("All answered")
    page.locator(".answers a").first.click()
    link(page, "Next").click()
    expect_answer(page, HARBOUR)
    shutil.rmtree(folder)  # The page has its own copy.
    page.get_by_label("Model").select_option("odd.model")
    expect(page.locator(".labels")).to_contain_text(LABELS["farm"])


def test_loading_empty_and_error_states(page, server, demo, tmp_path):
    visit(page, server, "collection?index=empty.index")
    expect(page.locator("#view")).to_contain_text("This index is empty")
    held = []
    page.route("**/view/search*", lambda route: held.append(route), times=1)
    with page.expect_request("**/view/search*"):
        choose(page, demo.harbour)
    expect(page.get_by_role("status")).to_have_text("Searching…")
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    choose(page, demo.harbour)
    expect_answer(page, "No matches")
    expect(page.get_by_role("alert")).to_be_hidden()
    choose(page, demo.truth, MARKUP_FILE)
    expect(page.get_by_role("alert")).to_contain_text(f"Cannot read {MARKUP_FILE}")
    expect(page.locator("#view")).to_be_empty()
    with (tmp_path / "large.jpg").open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    page.set_input_files("#file", tmp_path / "large.jpg")
    expect(page.get_by_role("alert")).to_contain_text("over 50 MB")
