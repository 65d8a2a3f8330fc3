"""Search by words, and a model made from names alone, over a tiny network."""

import json
import re
import shutil

import pytest
from browsing import choose, expect_answer, expect_query, link, visit
from odd_names import MARKUP_FILE
from PIL import Image
from playwright.sync_api import expect

from sceneparts import PlaceIndex, SceneClassifier

LONG_NAME = f"{'a-very-long-name-' * 6}0001.png"


@pytest.fixture(scope="module")
def worded(serving, demo, tiny_language, tmp_path_factory):
    """A server of an index with words, one without, and a model."""
    folder = tmp_path_factory.mktemp("language")
    for name in ("one", "two"):
        shutil.copytree(demo.queries, folder / name)
    with PlaceIndex(folder / "words.index", "language", tiny_language) as index:
        index.sync(folder)
    PlaceIndex(folder / "plain.index").close()
    network = {name.replace("language", "backbone"): value for name, value in tiny_language.items()}
    SceneClassifier.from_names(["farm", "bridge"], settings=network).save(folder / "names.model")
    with serving(*(folder / name for name in ("words.index", "plain.index", "names.model"))) as server:
        server.folder = folder
        yield server


def test_the_api_gives_what_the_command_prints(worded, command):
    index, two = worded.folder / "words.index", worded.folder / "two"
    printed = json.loads(command("search", index, "--text=a farm", "--top=2", "--in", two, "--format=json"))
    assert worded.client.get("/api/words?text=a farm&top=2&inside=two").json() == printed
    for options, words in (("text=", "no words"), ("text=farm&index=plain.index", "--preset language")):
        response = worded.client.get(f"/api/words?{options}")
        assert response.status_code == 422 and words in response.json()["error"]


def test_words_find_photos_that_lead_to_their_places(page, worded):
    visit(page, worded, "words")
    page.get_by_label("Description").fill(MARKUP_FILE)
    page.keyboard.press("Enter")
    expect_answer(page, re.compile(re.escape(f"“{MARKUP_FILE}”")))
    expect(page.locator(".ranked img[src]")).to_have_count(6)
    page.get_by_label("Not in").select_option("one")
    expect(page.locator(".ranked li")).to_have_count(3)
    page.locator(".ranked a").first.click()
    expect_query(page, "two/")
    page.go_back()
    page.reload()
    expect(page.get_by_label("Description")).to_have_value(MARKUP_FILE)
    page.get_by_label("Description").fill("red " * 70)
    page.get_by_role("button", name="Find").click()
    expect(page.get_by_role("alert")).to_contain_text("too long")
    expect(page.get_by_label("Description")).to_be_visible()
    page.get_by_label("Index").select_option("plain.index")
    expect(page.locator("pre")).to_contain_text("plain.index --preset language")


def test_a_report_of_words(page, worded, command, tmp_path):
    command("search", worded.folder / "words.index", "--text", MARKUP_FILE, "--report", tmp_path / "r.html")
    page.goto((tmp_path / "r.html").as_uri())
    expect(page.locator("h3")).to_contain_text(MARKUP_FILE)
    expect(page.locator(".gallery .photo")).to_have_count(5)


def test_a_model_from_names_works_in_every_page(page, worded, demo, tmp_path):
    visit(page, worded, "classify")
    expect(page.locator("#view")).to_contain_text("made from their names alone")
    choose(page, demo.harbour)
    expect(page.get_by_role("img", name="Heat map")).to_be_visible()
    expect(page.locator(".labels li")).to_have_count(2)
    expect(page.locator("#view")).not_to_contain_text("parts")
    Image.new("L", (120, 90), 128).save(tmp_path / "blank.png")
    choose(page, tmp_path / "blank.png")
    expect_answer(page, "None of these")
    expect(page.get_by_role("img", name="Heat map")).to_have_count(0)
    link(page, "Parts").click()
    expect_answer(page, "This model has no parts")


def test_a_rebuilt_index_shows_at_once_with_whole_names(page, worded, demo, tmp_path):
    page.set_viewport_size({"width": 390, "height": 664})
    visit(page, worded, "collection?index=plain.index")
    expect(page.locator("#view")).to_contain_text("This index is empty")
    (worded.folder / "plain.index").unlink()
    with PlaceIndex(worded.folder / "plain.index") as index:
        index.add([shutil.copy(demo.motorcycle, tmp_path / LONG_NAME)])
    page.reload()
    expect(name := page.locator(".caption .name")).to_contain_text(LONG_NAME)
    assert name.evaluate("name => name.scrollWidth <= name.closest('.tile').clientWidth")
    expect(name).to_be_in_viewport(ratio=1)
