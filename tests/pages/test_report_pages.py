import io
import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from odd_names import LABELS, LATIN_1_FILE, MARKUP_FILE
from PIL import Image
from playwright.sync_api import expect

from sceneparts import SceneClassifier
from sceneparts.classify.audit import Suspect
from sceneparts.classify.evaluation import Evaluation, Verdict
from sceneparts.demo.scenes import draw_scenes
from sceneparts.errors import StorageError
from sceneparts.images import Photo
from sceneparts.report import draw, sections, write_page, write_tables
from sceneparts.retrieve.results import SearchResult
from sceneparts.runtime.execution import Run

UNDECODED_PICTURES = """async () => {
    const sources = [...document.querySelectorAll("image, img")].map(e => e.href?.baseVal ?? e.src);
    const decoded = await Promise.allSettled(sources.map(src => Object.assign(new Image(), {src}).decode()));
    const uses = [...document.querySelectorAll("use")];
    const dangling = uses.filter(e => !document.querySelector(e.href.baseVal));
    return decoded.filter(outcome => outcome.status === "rejected").length + dangling.length;
}"""


def open_report(page, path):
    """Open it, and check that every picture shows and that it fits a narrow window."""
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto(path.as_uri())
    assert page.evaluate(UNDECODED_PICTURES) == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_demos_report_has_every_kind_of_result(page, demo):
    open_report(page, demo.folder / "report.html")
    for kind in (".answer", ".seeds", ".part", ".confusion", ".search", ".chart"):
        expect(page.locator(kind).first).to_be_visible()


def test_classify(page, command, demo, odd, tmp_path):
    shutil.copy(min((demo.scenes / "campsite").iterdir()), tmp_path / MARKUP_FILE)
    shutil.copy(demo.harbour, tmp_path / LATIN_1_FILE)
    (tmp_path / "empty.jpg").touch()
    report = tmp_path / "report.html"
    entries = json.loads(
        command("classify", odd / "odd.model", tmp_path, "--format=json", "--report", report)
    )
    open_report(page, report)
    first, second, third = page.locator(".answer").all()
    expect(first.locator("h3")).to_contain_text(LABELS["campsite"])
    expect(first.locator(".name")).to_contain_text(MARKUP_FILE)
    expect(first.get_by_role("img", name="Heat map")).to_be_visible()
    expect(first.locator(".sightings li")).to_have_count(len(entries[0]["parts"]))
    *terms, score = (
        float(text.replace("−", "-")) for text in first.locator(".sum .value").all_text_contents()
    )
    assert sum(terms) == pytest.approx(score, abs=0.0021)
    expect(first).to_contain_text("% of the evidence came from parts")
    expect(second.locator(".name")).to_contain_text("caf\\udce9.jpg")
    expect(third.locator(".headline")).to_contain_text("Cannot read")


@pytest.mark.parametrize("photo_count", [0, 1])
def test_parts(page, command, demo, odd, classifier, tmp_path, photo_count):
    command("parts", odd / "odd.model", *[demo.harbour] * photo_count, "--report", tmp_path / "report.html")
    open_report(page, tmp_path / "report.html")
    expect(page.locator(".part")).to_have_count(len(classifier.parts_))
    expect(page.locator(".rounds li")).to_have_count(int(classifier.parts_.rounds.sum()))
    expect(page.locator(".seeds path").first).to_be_attached()
    expect(page.locator(".firing")).to_have_count(photo_count)


def test_a_model_alone_gives_pages_and_figures_that_say_what_is_absent(
    page, demo, bare, classifier, tmp_path
):
    model, run = SceneClassifier.load(bare), Run()
    why, bank = model.explain(demo.harbour), model.parts_
    assert why.parts == classifier.explain(demo.harbour).parts
    shown = sections.all_of_parts(bank, [(why.photo, bank.detect(why.photo))], run)
    write_page(tmp_path / "report.html", "", [sections.answers([(why.photo, why)], run), *shown])
    open_report(page, tmp_path / "report.html")
    expect(page.get_by_text("No thumbnails")).to_have_count(3)
    expect(page.locator(".answer .sightings .crop")).to_have_count(len(why.parts))
    expect(page.locator(".part .curve")).to_have_count(len(bank))
    expect(page.locator(".absent")).to_have_count(0)
    for figure in (draw(why), draw(bank, parts=[0]), draw(bank, why.photo)):
        assert "No thumbnails" in figure.get_supxlabel()
    assert draw(classifier.parts_, parts=[0]).get_supxlabel() == ""


@pytest.mark.parametrize("encoding", ["bop", "fisher"])
def test_a_model_with_one_encoding_shows_only_its_evidence(encoding):
    scenes = draw_scenes(6, seed=0)
    settings = {"seeding.per_class": 8, "expansion.rounds": 1, "fisher.gaussians": 4, "sift.samples": 2000}
    model = SceneClassifier(settings=settings, encoding=encoding)
    model.fit([scene.image for scene in scenes], [scene.label for scene in scenes])
    answer = model.explain(scenes[0].image)
    html = "".join(sections.answers([(answer.photo, answer)], Run()).html())
    assert ("% of the evidence came from parts" in html) == (encoding == "bop")
    assert ("Heat map" in html, "exemplars" in html) == (encoding == "fisher", encoding == "bop")
    assert draw(answer)._repr_png_().startswith(b"\x89PNG")


def test_search(page, command, demo, odd, tmp_path):
    report = tmp_path / "report.html"
    (entry,) = json.loads(
        command("search", odd / "odd.index", demo.motorcycle, "--format=json", "--report", report)
    )
    open_report(page, report)
    best = page.locator(".comparison")
    expect(page.locator("h3")).to_have_text(f"Same place as {MARKUP_FILE}")
    for text in (MARKUP_FILE, "same place", "51.50000°, -0.12500°"):
        expect(best).to_contain_text(text)
    expect(best.locator(".shared li")).to_have_count(len(entry["matches"][0]["parts"]))
    page.get_by_text("Scores and regions").click()
    expect(page.locator(".regions li").first).to_be_visible()
    expect(page.locator(".matches li", has_text="gone.jpg")).to_contain_text("out of reach")


def test_evaluate_a_model(page, command, demo, tmp_path):
    shutil.copytree(demo.scenes / "farm", tmp_path / "farm")
    shutil.copy(demo.harbour, tmp_path / "farm" / "misfiled.jpg")
    command("evaluate", demo.model, tmp_path, "--report", tmp_path / "report.html")
    open_report(page, tmp_path / "report.html")
    row = page.locator(".confusion tbody tr", has_text="farm")
    expect(row.locator("td")).to_have_text(["", "5", "1", ""])
    expect(page.locator(".gallery").last).to_contain_text("misfiled.jpg")


def test_an_evaluation_of_many_classes_shows_every_mistake_and_keeps_its_headings(page, demo, tmp_path):
    classes, labels = (
        ["厨房", *(f"class {n}" for n in range(1, 40))],
        np.array([*range(40), *[7] * 20, 3, 3, 9]),
    )
    taken_for = [*range(40), *[3] * 20, 7, 7, 0]
    photos = [Photo(np.zeros((4, 4), np.uint8), f"{n}.jpg") for n in range(len(labels))]
    measured = Evaluation(photos, classes, labels, np.eye(40)[taken_for])
    write_page(tmp_path / "report.html", "", [sections.evaluation(measured, Run(1))])
    open_report(page, tmp_path / "report.html")
    expect(page.locator(".mistakes figure")).to_have_count(23)
    expect(page.locator(".confused td")).to_have_text(
        ["class 7", "class 3", "20", "2", "class 9", "厨房", "1", "0"]
    )
    expect(page.locator(".confusion thead span").first).to_have_css("rotate", "none")
    page.locator(".pinned").evaluate("card => { card.scrollIntoView(); card.scrollTo(9999, 9999) }")
    for heading in ("thead th:nth-last-child(2)", "tbody tr:last-child th:first-child"):
        expect(page.locator(f".confusion {heading}")).to_be_in_viewport(ratio=0.9)


def test_none_of_these_leads_and_a_blank_picture_has_no_evidence(page, classifier, demo, tmp_path):
    unknown = replace(classifier.explain(demo.harbour), known=False)
    blank = classifier.explain(np.full((90, 120), 128, np.uint8))
    answers = sections.answers([(answer.photo, answer) for answer in (unknown, blank)], Run(1), 0.9999)
    write_page(tmp_path / "report.html", "", [answers])
    open_report(page, tmp_path / "report.html")
    expect(page.locator("h3, .chips li")).to_have_text(["None of these 2", "None of these", "None of these"])
    first, second = page.locator(".answer").all()
    expect(first).to_contain_text("The nearest is harbour")
    expect(second.get_by_role("img")).to_have_count(1)
    expect(second.locator(".labels, .terms")).to_have_count(0)
    assert [draw(answer).get_suptitle()[:13] for answer in (unknown, blank)] == ["None of these"] * 2


def test_an_evaluation_shows_what_was_rejected(page, tmp_path):
    photos = [Photo(np.zeros((4, 4), np.uint8), f"{n}.jpg") for n in range(4)]
    outsiders = [Verdict(photo, MARKUP_FILE, "a", 0.9, known=photo is photos[2]) for photo in photos]
    measured = Evaluation(photos[:2], ["a", "b"], np.array([0, 1]), np.eye(2), 0, [True, False], outsiders)
    write_page(tmp_path / "report.html", "", [sections.evaluation(measured, Run(1))])
    open_report(page, tmp_path / "report.html")
    expect(page.locator(".rejection :is(dd, li)")).to_have_text(
        ["50.0%", "75.0%", "4", f"{MARKUP_FILE} 75.0%"]
    )
    expect(page.locator(".accepted .name")).to_have_text(["2.jpg"])


def test_an_audit_shows_each_suspect_with_both_labels(page, demo, tmp_path):
    suspect = Suspect(Photo(demo.harbour, "farm/1.jpg"), LABELS["campsite"], "harbour", 0.87, [MARKUP_FILE])
    write_page(tmp_path / "report.html", "", [sections.suspects(found, Run(1)) for found in ([suspect], [])])
    open_report(page, tmp_path / "report.html")
    expect(page.locator("h3")).to_have_text(["1 label to check", "No label looks wrong"])
    for words in (f"Labelled {LABELS['campsite']}", "harbour, 87%", "farm/1.jpg", MARKUP_FILE):
        expect(page.locator("figcaption")).to_contain_text(words)


def test_classify_heeds_the_least_probability(page, command, demo, tmp_path):
    command("classify", demo.model, demo.harbour, "--min-probability=0.9999", "--report", tmp_path / "r.html")
    open_report(page, tmp_path / "r.html")
    expect(page.locator("h3")).to_have_text("Unsure")
    expect(page.locator(".headline")).to_contain_text("The likeliest is harbour")


def test_evaluate_an_index(page, command, demo, tmp_path):
    truth = tmp_path / "truth.csv"
    truth.write_text(f"query,database\n{demo.motorcycle},{demo.collection / 'moon.png'}\n")
    command("evaluate", demo.index, demo.motorcycle, "--truth", truth, "--report", tmp_path / "report.html")
    open_report(page, tmp_path / "report.html")
    expect(page.locator("figcaption .name")).to_contain_text(["motorcycle_right", "moon", "motorcycle_left"])
    expect(page.locator(".truth")).to_contain_text("the table of pairs")
    expect(page.locator(".figures div", has_text="Claims that are right").locator("dd")).to_have_text("0.0%")
    expect(page.locator(".figures div", has_text="no correct photo")).to_be_visible()
    for scheme, dark in (("light", False), ("dark", True)):
        page.emulate_media(color_scheme=scheme)
        shades = np.asarray(
            Image.open(io.BytesIO(page.locator(".chart img").first.screenshot())).convert("L")
        )
        assert (np.median(shades) < 60) == dark and np.ptp(shades) > 120


def test_a_frames_time_is_shown(tmp_path):
    result = SearchResult(Photo(tmp_path / "walk.mp4", "walk.mp4", 83.5))
    assert "at 1:23.5" in "".join(sections.searches([result], Run()).html())


def test_tables(page, tmp_path):
    table = SimpleNamespace(
        title="<b>", header=["name", "rate", "gap"], rows=[[MARKUP_FILE, 1 / 3, None]], note="&c"
    )
    write_tables(tmp_path / "tables.html", "Results", [table])
    open_report(page, tmp_path / "tables.html")
    expect(page.locator("h2, td, .lead")).to_have_text(["<b>", MARKUP_FILE, "0.333", "", "&c"])


def test_a_photo_is_never_the_destination(cli, demo):
    before = demo.harbour.read_bytes()
    result = cli("classify", demo.model, demo.scenes, "--report", demo.harbour, fails=True)
    assert "does not end in .html" in result.stderr
    assert result.stdout == ""
    assert demo.harbour.read_bytes() == before


def test_a_report_replaces_only_a_report(tmp_path):
    (path := tmp_path / "index.html").write_text(mine := "<!doctype html><title>On sceneparts</title>")
    with pytest.raises(StorageError, match="not a sceneparts report"):
        write_page(path, "New", [])
    assert path.read_text() == mine
    path.write_text("")
    for title in ("Old", "New"):
        write_page(path, title, [])
    assert "<h1>New</h1>" in path.read_text(encoding="utf-8")


def test_an_interrupted_report_leaves_the_old_one(tmp_path):
    def rows():
        yield [1]
        raise KeyboardInterrupt

    path = tmp_path / "report.html"
    write_page(path, "Old", [])
    with pytest.raises(KeyboardInterrupt):
        write_tables(path, "New", [SimpleNamespace(title="", header=["n"], rows=rows(), note="")])
    assert "<h1>Old</h1>" in path.read_text(encoding="utf-8")
    assert list(tmp_path.iterdir()) == [path]
