"""The pages of the collection, groups, the map, routes and two photos, in a browser."""

import re

import av
import numpy as np
from browsing import choose, drag_in, entry_named, expect_answer, expect_query, link, visit
from PIL import Image
from playwright.sync_api import expect


def test_the_collection_is_filtered_and_paged_and_keeps_its_place(page, server):
    names = page.locator(".tile .name")
    page.set_viewport_size({"width": 390, "height": 600})
    visit(page, server, "collection?count=10")
    expect(page.locator(".tiles img").first).not_to_have_js_property("naturalWidth", 0)
    long = names.filter(has_text="hubble_deep_field.jpg")
    assert long.evaluate("name => name.scrollWidth <= name.parentNode.clientWidth")
    page.get_by_role("list", name="Folders").get_by_role("link", name="day").click()
    expect_answer(page, "day")
    page.get_by_role("spinbutton", name="Page").fill("2")
    page.keyboard.press("Enter")
    expect(names).to_have_text([f"day/day-{n}.jpg" for n in range(11, 21)])
    names.last.scroll_into_view_if_needed()
    scrolled = page.evaluate("scrollY")
    names.last.dispatch_event("click")
    expect_query(page, "day-20.jpg")
    page.go_back()
    expect_answer(page, "day")
    assert page.evaluate("scrollY") == scrolled > 0
    page.get_by_label("Filter by name").press_sequentially("Y-0 7")
    expect(names).to_have_text(["day/day-07.jpg"])
    expect(page.get_by_label("Filter by name")).to_be_focused()
    page.keyboard.type("%")
    expect(page.locator("#view")).to_contain_text("No photo fits")


def test_places_and_duplicates_are_listed_and_each_has_a_page(page, server):
    visit(page, server, "duplicates?outside=day")
    expect_answer(page, re.compile("shots? ha(s|ve) copies"))
    page.get_by_role("link", name="chelsea.png").click()
    expect_answer(page, re.compile(r"\d copies of chelsea.png"))
    page.locator(".panels a", has_text="chelsea_small.jpg").click()
    expect(page.locator("[data-shown]:visible figcaption").last).to_contain_text("226 × 150")
    expect(page.locator("[data-shown]:visible .shared li").first).to_be_visible()
    link(page, "Places").click()
    first = server.client.get("/api/groups").json()[0]
    expect(page.locator(".albums strong").first).to_have_text(f"{len(first['images'])} photos")
    page.locator(".albums a").first.click()
    shown = page.locator(".panels .name").evaluate_all
    expect(page.locator("h1")).to_contain_text("photos of one place")
    assert shown("names => names.map(name => name.title)") == first["images"][1:]


def test_the_map_lists_what_is_in_view_and_leads_to_a_photo(page, server):
    visit(page, server, "map")
    note = page.locator(".in-view > .note")
    expect(note).to_have_text("22 photos in view")
    page.locator("canvas").press("+")
    expect(note).to_have_text(re.compile(r"^1?\d photos? in view"))
    page.get_by_label("Index").select_option(index=1)
    expect(note).to_have_text("1 photo in view")
    page.locator("canvas").click()
    expect(page.get_by_role("heading", name="No confirmed match")).to_be_visible()
    visit(page, server, "map?index=empty.index")
    expect_answer(page, "No photo has a position")


def test_a_query_with_no_position_is_placed_among_its_matches(page, server, demo):
    visit(page, server, "search")
    choose(page, demo.evening / "evening-4.jpg")
    expect(page.get_by_role("heading", name="Probably taken within")).to_be_visible()
    expect(page.locator(".ranked li", has_text="day-10.jpg")).to_contain_text(
        re.compile(r"about [\d.]+ m away")
    )
    page.wait_for_function("""() => {
        const canvas = document.querySelector("canvas");
        return canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
    }""")


def test_an_indexed_route_is_aligned_with_the_others_and_has_its_loops(page, server):
    frame, last = page.locator(".frame:visible h2"), re.compile("Frame 9 is at day-1[456].jpg")
    visit(page, server, "route")
    page.get_by_role("link", name="evening 9 frames").click()
    expect_answer(page, "It follows a known route")
    page.get_by_role("slider").press("End")
    expect(frame).to_have_text(last)
    page.reload()
    expect(frame).to_have_text(last)
    page.get_by_role("slider").press("ArrowLeft")
    page.get_by_role("button", name="Play").click()
    expect(frame).to_have_text(last)
    expect(page.locator(".chart img")).not_to_have_js_property("naturalWidth", 0)
    visit(page, server, "route?route=day&job=loops")
    expect_answer(page, "The route comes back on itself")
    page.get_by_role("slider").press("End")
    expect(frame).to_have_text(re.compile("Frame 22 returns to day-0[345]"))


def test_a_dropped_video_is_followed_and_not_kept(page, server, demo, tmp_path):
    with av.open(tmp_path / "walk.mp4", "w") as video:
        stream = video.add_stream("mpeg4", rate=1, width=640, height=480, bit_rate=2_000_000)
        for number in (3, 4, 5):
            video.mux(
                stream.encode(
                    av.VideoFrame.from_ndarray(np.asarray(Image.open(demo.day / f"day-0{number}.jpg")))
                )
            )
        video.mux(stream.encode())
    visit(page, server, "search")
    drag_in(page, tmp_path / "walk.mp4")
    expect_answer(page, "It follows a known route")
    expect(page.locator(".frame:visible .name")).to_have_text(["walk.mp4", "day/day-03.jpg"])
    link(page, "Loops").click()
    expect_answer(page, "No loops")
    assert list(server.scratch.iterdir()) == []


def test_two_photos_are_compared_whether_sent_or_indexed(page, server, demo, tmp_path):
    for name, path in (("a.jpg", demo.motorcycle), ("b.jpg", demo.collection / "motorcycle_left.png")):
        Image.open(path).reduce(2).save(tmp_path / name)
    visit(page, server, "compare")
    choose(page, tmp_path / "a.jpg")
    expect(page.get_by_role("button", name="Choose the other photo")).to_be_visible()
    choose(page, tmp_path / "b.jpg")
    expect_answer(page, "Same place")
    expect(page.locator(".geometry .name")).to_have_text(["a.jpg", "b.jpg"])
    page.get_by_label("Camera").fill("500,500")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("camera")
    visit(page, server, f"search?top=1&entry={entry_named(server, 'day-03.jpg')}")
    link(page, "Compare points").click()
    expect(page.locator(".headline")).to_contain_text(re.compile(r"The photos share [\d,]+ points"))
