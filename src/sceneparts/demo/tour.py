"""Train on drawn scenes, search bundled photos, follow a drawn walk and group it all. Leave a report."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from sceneparts.classify.evaluation import Evaluation, evaluate
from sceneparts.classify.model_file import save_model
from sceneparts.classify.settings import classifier_settings
from sceneparts.classify.train.training import train
from sceneparts.demo.landscapes import save_landscapes
from sceneparts.demo.places import save_copies, save_places
from sceneparts.demo.walk import save_walks
from sceneparts.errors import StorageError
from sceneparts.images import or_raise
from sceneparts.images.labelled import labelled_photos
from sceneparts.report import draw, sections, write_page
from sceneparts.report.page import Section
from sceneparts.retrieve import evaluation as place_evaluation
from sceneparts.retrieve.groups.grouping import Group
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.results import SearchResult
from sceneparts.retrieve.routes.loops import Loop, find_loops
from sceneparts.runtime.execution import Run
from sceneparts.storage.writing import check_writable

MODEL, INDEX, REPORT = "scenes.model", "places.index", "report.html"

_TRAINING_SCENES, _TEST_SCENES = 16, 5
# Four simple classes need few parts and few Gaussians.
# Even an edge tells them apart, so only deep ranks separate good parts from fair ones.
_SETTINGS = {
    "grid.colour": 0,
    "seeding.per_class": 128,
    "seeding.min_gradient": 0.03,
    "expansion.rounds": 3,
    "expansion.exemplars": 2,
    "parts.per_class": 8,
    "fisher.gaussians": 32,
    "sift.samples": 30_000,
    "stack.part_weight": 1,
}


@dataclass(frozen=True)
class Outcome:
    """`folder` holds what was written. `second_view` is the search for the motorcycle."""

    folder: Path
    evaluation: Evaluation
    second_view: SearchResult
    evening: list[SearchResult]
    loops: list[Loop]
    places: list[Group]
    duplicates: list[Group]


def run_demo(output: Path, run: Run) -> Outcome:
    folder = _empty_folder(output)
    evaluation, shown = _classify_scenes(folder, run)
    with PlaceIndex(folder / INDEX, run=run) as index:
        second_view, searches = _find_places(folder, index)
        evening, loops, routes = _follow_walks(folder / "places", index)
        places, duplicates, groups = _group(folder / "places", index)
    write_page(folder / REPORT, "A tour of sceneparts", [*shown, *searches, *routes, *groups])
    return Outcome(folder, evaluation, second_view, evening, loops, places, duplicates)


def _empty_folder(output: Path) -> Path:
    """`output` if it holds nothing, or else a new folder inside it, so that no file is ever replaced."""
    if output.exists() and not output.is_dir():
        raise StorageError(f"{output} is a file; give the name of a folder for the demo.")
    if output.is_dir() and any(output.iterdir()):
        output = next(new for number in count(2) if not (new := output / f"run-{number}").exists())
    check_writable(output / REPORT)
    return output


def _classify_scenes(folder: Path, run: Run) -> tuple[Evaluation, list[Section]]:
    training, test = folder / "scenes" / "train", folder / "scenes" / "test"
    save_landscapes(training, _TRAINING_SCENES, seed=0)
    save_landscapes(test, _TEST_SCENES, seed=1)
    model = train(
        *labelled_photos(training, None, run.warn), classifier_settings("default", _SETTINGS), 0, run
    )
    save_model(model, folder / MODEL)

    photos, labels = labelled_photos(test, None, run.warn)
    evaluation = evaluate(model, photos, labels, run)
    explained = [or_raise(answer) for answer in model.answers(photos[::_TEST_SCENES], run, heat=True)]
    bank = model.parts(run)
    draw(bank).savefig(folder / "parts.png")
    draw(explained[0]).savefig(folder / "explanation.png")
    return evaluation, [
        sections.answers([(answer.photo, answer) for answer in explained], run),
        sections.seeding(bank, photos[0]),
        sections.parts(bank, run),
        sections.evaluation(evaluation, run),
    ]


def _find_places(folder: Path, index: PlaceIndex) -> tuple[SearchResult, list[Section]]:
    collection, truth = folder / "places" / "collection", folder / "places" / "truth.csv"
    queries = save_places(collection, folder / "places" / "queries", truth)
    index.sync(collection)
    results = list(index.search_all(queries, top=3))
    measured = sections.place_evaluation(place_evaluation.evaluate(index, queries, truth), index)
    draw(results[0]).savefig(folder / "matches.png")
    return results[0], [sections.searches(results, index.run), measured]


def _follow_walks(folder: Path, index: PlaceIndex) -> tuple[list[SearchResult], list[Loop], list[Section]]:
    day, evening, positions = folder / "day", folder / "evening", folder / "positions.csv"
    save_walks(day, evening, positions)
    index.sync(day, positions=positions)
    placed = list(index.search_all(evening, top=1, sequence=True))
    loops = find_loops([day], run=index.run)
    shown = [sections.alignment(placed, index.routes()), sections.loop_chart(loops)]
    index.sync(evening)  # So that the app has two routes to align.
    return placed, loops, shown


def _group(folder: Path, index: PlaceIndex) -> tuple[list[Group], list[Group], list[Section]]:
    save_copies(folder / "collection", folder / "copies")
    index.sync(folder / "copies")
    places, copies = index.groups(), index.groups(duplicates=True)
    return (places, copies, [sections.groups(places, index), sections.groups(copies, index, duplicates=True)])
