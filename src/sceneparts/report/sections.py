"""The section of a page for each kind of result."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from sceneparts.classify.evaluation import Evaluation
from sceneparts.classify.model import Answer, Explanation
from sceneparts.images import Photo
from sceneparts.parts.bank import PartBank
from sceneparts.report import charts, part_views, place_views, scene_views
from sceneparts.report.canvas import Box
from sceneparts.report.geometry_views import geometry as geometry
from sceneparts.report.page import Section
from sceneparts.report.page_images import PagePhotos
from sceneparts.retrieve.evaluation import PlaceEvaluation
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.results import SearchResult
from sceneparts.runtime.execution import Run


def parts(bank: PartBank, run: Run, labels: Iterable[Any] | None = None) -> Section:
    """Every part of every class, or of the classes `labels`."""
    classes = part_views.parts_by_class(bank)
    classes = classes if labels is None else {label: classes[label] for label in labels}
    numbers = [part for own in classes.values() for part in own]
    views = {view.number: view for view in part_views.part_views(bank, numbers, run)}
    shown = {label: [views[part] for part in own] for label, own in classes.items()}
    values = {
        "classes": shown,
        "most": part_views.most_entropy(bank),
        "note": part_views.thumbnail_note(bank),
    }
    return Section("Learned parts", "parts.html", values)


def seeding(bank: PartBank, photo: Photo | None = None) -> Section:
    view = part_views.seeding_view(bank, photo or part_views.sample_photo())
    return Section("Where parts come from", "seeding.html", {"view": view})


def firing(bank: PartBank, found: Sequence[part_views.Found], run: Run) -> Section:
    """`found` pairs each photo with its detections, or with its error."""
    views = part_views.firing_views(bank, found, PagePhotos((photo for photo, _ in found), run, share=0.5))
    return Section(
        "Where the parts fire", "firing.html", {"views": views, "note": part_views.thumbnail_note(bank)}
    )


def all_of_parts(bank: PartBank, found: Sequence[part_views.Found], run: Run) -> list[Section]:
    readable = next((photo for photo, outcome in found if not isinstance(outcome, Exception)), None)
    return [seeding(bank, readable), *([firing(bank, found, run)] if found else []), parts(bank, run)]


def answers(answered: Sequence[tuple[Photo, Answer]], run: Run) -> Section:
    """`answered` pairs each photo with its explanation, or with its error."""
    bank = next((a.model.bank for _, a in answered if isinstance(a, Explanation)), None)
    values = {
        "note": part_views.thumbnail_note(bank),
        "views": scene_views.answer_views(answered, PagePhotos((photo for photo, _ in answered), run)),
        "tally": Counter(a.label for _, a in answered if isinstance(a, Explanation)).most_common(),
        "score_terms": scene_views.score_terms,
        "labels_shown": charts.LABELS_SHOWN,
    }
    return Section("What kind of place?", "answers.html", values)


def evaluation(measured: Evaluation, run: Run) -> Section:
    best, mistakes = scene_views.best_classes(measured), scene_views.confident_mistakes(measured)
    pictures = PagePhotos((item.photo for row in [*best.values(), mistakes] for item in row), run)
    values = {"figures": measured.document(), "best": best, "mistakes": mistakes, "pictures": pictures}
    return Section("How well it classifies", "evaluation.html", values)


def searches(results: Sequence[SearchResult], run: Run, box: Box | None = None) -> Section:
    """`box` is the region that was searched for."""
    values = {"views": place_views.search_views(results, run, box), "box": box}
    return Section("Have I been here before?", "searches.html", values)


def place_evaluation(measured: PlaceEvaluation, index: PlaceIndex, run: Run | None = None) -> Section:
    misses = place_views.worst_queries(measured, index)
    values = {
        "figures": measured.document(),
        "recall_chart": charts.as_uri(charts.recall_curve, measured),
        "rank_chart": charts.as_uri(charts.ranks, measured),
        "claims_chart": charts.as_uri(charts.precision_recall, measured),
        "misses": misses,
        "pictures": PagePhotos((photo for miss in misses for photo in miss.photos), run or index.run),
    }
    return Section("How well it finds places", "place_evaluation.html", values)
