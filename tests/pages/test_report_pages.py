import json
import shutil
from types import SimpleNamespace

import pytest
from odd_names import LABELS, LATIN_1_FILE, MARKUP_FILE
from playwright.sync_api import expect

from sceneparts import SceneClassifier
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


def test_classify(page, cli, demo, odd, tmp_path):
    shutil.copy(min((demo.scenes / "campsite").iterdir()), tmp_path / MARKUP_FILE)
    shutil.copy(demo.laundromat, tmp_path / LATIN_1_FILE)
    (tmp_path / "empty.jpg").touch()
    report = tmp_path / "report.html"
    entries = json.loads(
        cli("classify", odd / "odd.model", tmp_path, "--format=json", "--report", report).stdout
    )
    open_report(page, report)
    first, second, third = page.locator(".answer").all()
    expect(first.locator("h3")).to_have_text(LABELS["campsite"])
    expect(first.locator(".name")).to_contain_text(MARKUP_FILE)
    expect(first.get_by_role("img", name="Heat map")).to_be_visible()
    expect(first.locator(".sightings li")).to_have_count(len(entries[0]["parts"]))
    *terms, score = (float(text.replace("−", "-")) for text in first.locator(".sum dd").all_text_contents())
    assert sum(terms) == pytest.approx(score, abs=0.0021)
    expect(first).to_contain_text("% of the evidence came from parts")
    expect(second.locator(".name")).to_contain_text("caf\\udce9.jpg")
    expect(third.locator(".error")).to_contain_text("Cannot read")


@pytest.mark.parametrize("photo_count", [0, 1])
def test_parts(page, cli, demo, odd, classifier, tmp_path, photo_count):
    cli("parts", odd / "odd.model", *[demo.laundromat] * photo_count, "--report", tmp_path / "report.html")
    open_report(page, tmp_path / "report.html")
    expect(page.locator(".part")).to_have_count(len(classifier.parts_))
    expect(page.locator(".rounds li")).to_have_count(int(classifier.parts_.rounds.sum()))
    expect(page.locator(".seeds path").first).to_be_attached()
    expect(page.locator(".firing")).to_have_count(photo_count)


def test_a_model_alone_gives_pages_and_figures_that_say_what_is_absent(
    page, demo, bare, classifier, tmp_path
):
    model, run = SceneClassifier.load(bare), Run()
    why, bank = model.explain(demo.laundromat), model.parts_
    assert why.parts == classifier.explain(demo.laundromat).parts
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


@pytest.mark.parametrize(("encoding", "share"), [("bop", "100.0%"), ("fisher", "0.0%")])
def test_a_model_with_one_encoding_shows_only_its_evidence(encoding, share):
    scenes = draw_scenes(6, seed=0)
    settings = {"seeding.per_class": 8, "expansion.rounds": 1, "fisher.gaussians": 4, "sift.samples": 2000}
    model = SceneClassifier(settings=settings, encoding=encoding)
    model.fit([scene.image for scene in scenes], [scene.label for scene in scenes])
    answer = model.explain(scenes[0].image)
    html = "".join(sections.answers([(answer.photo, answer)], Run()).html())
    assert f">{share} of the evidence came from parts" in html
    assert ("Heat map" in html, "exemplars" in html) == (encoding == "fisher", encoding == "bop")
    assert draw(answer)._repr_png_().startswith(b"\x89PNG")


def test_search(page, cli, demo, odd, tmp_path):
    report = tmp_path / "report.html"
    (entry,) = json.loads(
        cli("search", odd / "odd.index", demo.motorcycle, "--format=json", "--report", report).stdout
    )
    open_report(page, report)
    best = page.locator(".matches li").first
    for text in (MARKUP_FILE, "same place", "51.50000°, -0.12500°"):
        expect(best).to_contain_text(text)
    expect(best.locator(".ends")).to_have_count(len(entry["matches"][0]["parts"]))
    expect(page.locator(".regions li").first).to_be_visible()
    expect(page.locator(".matches li", has_text="gone.jpg")).to_contain_text("out of reach")


def test_evaluate_a_model(page, cli, demo, tmp_path):
    shutil.copytree(demo.scenes / "farm", tmp_path / "farm")
    shutil.copy(demo.laundromat, tmp_path / "farm" / "misfiled.jpg")
    cli("evaluate", demo.model, tmp_path, "--report", tmp_path / "report.html")
    open_report(page, tmp_path / "report.html")
    row = page.locator(".confusion tbody tr", has_text="farm")
    expect(row.locator("td")).to_have_text(["", "10", "1", ""])
    expect(page.locator(".gallery").last).to_contain_text("misfiled.jpg")


def test_evaluate_an_index(page, cli, demo, tmp_path):
    truth = tmp_path / "truth.csv"
    truth.write_text(f"query,database\n{demo.motorcycle},{demo.collection / 'moon.png'}\n")
    cli("evaluate", demo.index, demo.motorcycle, "--truth", truth, "--report", tmp_path / "report.html")
    open_report(page, tmp_path / "report.html")
    expect(page.locator("figcaption .name")).to_contain_text(["motorcycle_right", "moon", "motorcycle_left"])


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
    before = demo.laundromat.read_bytes()
    result = cli("classify", demo.model, demo.scenes, "--report", demo.laundromat, fails=True)
    assert "does not end in .html" in result.stderr
    assert result.stdout == ""
    assert demo.laundromat.read_bytes() == before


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
