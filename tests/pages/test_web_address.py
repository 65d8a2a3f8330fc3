"""The address says all that is shown, so reloads, Back and new tabs show the same."""

import re

from browsing import choose, expect_answer, expect_query, link, visit
from odd_names import LABELS
from playwright.sync_api import expect


def test_it_holds_the_model_and_the_index(page, server):
    visit(page, server, "collection")
    names = page.get_by_label("Index").locator("option").all_text_contents()
    assert len(set(names)) == 4 and names[-1] == "other/odd.index"
    page.get_by_label("Index").select_option("other/odd.index")
    expect(page.locator(".tile")).to_have_text([re.compile("moon.png"), re.compile("coins.png")])
    other = page.context.new_page()
    other.goto(f"{server.url}/{page.locator('.tile').first.get_attribute('href')}")
    expect_query(other, "moon.png")
    expect(other.get_by_label("Index")).to_have_value("other/odd.index")
    link(page, "Parts").click()
    page.get_by_label("Model").select_option("odd.model")
    expect_answer(page, f"The parts of {LABELS['campsite']}")
    page.reload()
    expect_answer(page, f"The parts of {LABELS['campsite']}")
    page.go_back()
    expect_answer(page, "The parts of campsite")
    expect(page.get_by_label("Model")).to_have_value("scenes.model")
    visit(page, server, "search?index=elsewhere.index&entry=1")
    expect(page.get_by_role("alert")).to_contain_text("no index elsewhere.index on this server")
    link(page, "Start again").click()
    expect_answer(page, "Find the same place again")


def test_back_and_reload_return_to_the_photo_that_was_there(page, server, demo):
    visit(page, server, "search?top=2")
    choose(page, demo.motorcycle, "a.png")
    page.locator("[data-shown]:visible .shared a").first.click()
    expect(page.locator(".headline")).to_contain_text("dashed region")
    link(page, "Search from this match").click()
    expect_query(page, "motorcycle_left.png")
    choose(page, demo.collection / "coffee.png", "b.png")
    expect_query(page, "b.png")
    assert "box=" not in page.url
    page.go_back()
    page.go_back()
    expect_query(page, "a.png")
    page.reload()
    expect_query(page, "a.png")
    expect(page.locator(".headline")).to_contain_text("dashed region")
    other = page.context.new_page()  # It shares the stored photos, but not their key.
    other.goto(page.url)
    expect(other.get_by_role("alert")).to_contain_text("does not hold the photo")


def test_every_page_has_its_own_title_and_fits_a_phone(page, server):
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, server, "part?part=0")
    titles = [page.title()]
    for item in page.locator("nav [data-page]").all():
        item.click()
        expect(page).to_have_title(re.compile(f" · {item.text_content()} · "))
        expect(page.get_by_role("status")).to_contain_text(page.locator("h1").inner_text())
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        titles.append(page.title())
    assert len(set(titles)) == len(titles) > 7


def test_the_api_page_works_offline(page, server, demo):
    page.goto(f"{server.url}/docs?token={server.token}")
    expect(page.locator(".route h3")).to_have_text(list(server.client.get("/openapi.json").json()["paths"]))
    route = page.locator(".route[data-path='/api/classify']")
    route.get_by_label("body").set_input_files(demo.harbour)
    route.get_by_role("button", name="Try it").click()
    expect(route.locator("output")).to_contain_text('"label": "harbour"')
