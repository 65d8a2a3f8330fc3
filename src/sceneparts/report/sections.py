"""The section of a page for each kind of result."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from sceneparts.classify.audit import Suspect
from sceneparts.classify.evaluation import Evaluation
from sceneparts.classify.model import Answer, Explanation
from sceneparts.images import Photo
from sceneparts.images.positions import Position
from sceneparts.parts.bank import PartBank
from sceneparts.report import charts, part_views, place_views, route_charts, scene_views
from sceneparts.report.canvas import Box
from sceneparts.report.geometry_views import geometry as geometry
from sceneparts.report.group_views import groups as groups
from sceneparts.report.page import Section
from sceneparts.report.page_images import PagePhotos
from sceneparts.report.route_charts import Aligned
from sceneparts.report.wording import Headline, counted
from sceneparts.retrieve.evaluation import PlaceEvaluation
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.locating import Location
from sceneparts.retrieve.results import SearchResult, TextResult
from sceneparts.retrieve.routes.loops import Loop
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run

_LOCATIONS_SHOWN = 500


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


def firing(bank: PartBank, found: Sequence[part_views.PhotoDetections], run: Run) -> Section:
    views = part_views.firing_views(bank, found, PagePhotos((photo for photo, _ in found), run, share=0.5))
    return Section(
        "Where the parts fire", "firing.html", {"views": views, "note": part_views.thumbnail_note(bank)}
    )


def all_of_parts(bank: PartBank, found: Sequence[part_views.PhotoDetections], run: Run) -> list[Section]:
    readable = next((photo for photo, outcome in found if not isinstance(outcome, Exception)), None)
    return [seeding(bank, readable), *([firing(bank, found, run)] if found else []), parts(bank, run)]


def answers(answered: Sequence[tuple[Photo, Answer]], run: Run, min_probability: float = 0) -> Section:
    """`answered` pairs each photo with its explanation, or with its error."""
    bank = next((a.model.bank for _, a in answered if isinstance(a, Explanation)), None)
    pictures = PagePhotos((photo for photo, _ in answered), run)
    views = scene_views.answer_views(answered, pictures, min_probability)
    values = {
        "note": part_views.thumbnail_note(bank),
        "views": views,
        "tally": Counter(view.headline.outcome for view in views).most_common(),
        "labels_shown": charts.LABELS_SHOWN,
    }
    return Section("What kind of place?", "answers.html", values)


def evaluation(measured: Evaluation, run: Run) -> Section:
    best, mistakes = scene_views.best_classes(measured), measured.mistakes
    accepted = measured.accepted_outsiders
    pictures = PagePhotos((item.photo for row in [*best.values(), mistakes, accepted] for item in row), run)
    values = {"figures": measured.document(), "best": best, "mistakes": mistakes, "pictures": pictures}
    values |= {"accepted": accepted, "confused": scene_views.confused_pairs(measured)}
    return Section("How well it classifies", "evaluation.html", values)


def suspects(found: Sequence[Suspect], run: Run) -> Section:
    pictures = PagePhotos((suspect.photo for suspect in found), run)
    if found:
        detail = "The most suspect come first. Further down, most are just hard photos."
        headline = Headline(f"{counted(len(found), 'label')} to check", "doubt", detail)
    else:
        headline = Headline("No label looks wrong", "found", "Each photo resembles the others of its class.")
    values = {"headline": headline, "suspects": found, "pictures": pictures}
    return Section("Are the labels right?", "suspects.html", values)


def searches(results: Sequence[SearchResult], run: Run, box: Box | None = None) -> Section:
    """`box` is the region that was searched for."""
    values = {"views": place_views.search_views(results, run, box), "box": box}
    return Section("Have I been here before?", "searches.html", values)


def words(result: TextResult, run: Run) -> Section:
    pictures = PagePhotos((match.photo for match in result.matches), run)
    values = {"headline": place_views.words_headline(result), "matches": result.matches, "pictures": pictures}
    return Section("Search by words", "words.html", values)


def place_evaluation(measured: PlaceEvaluation, index: PlaceIndex, run: Run | None = None) -> Section:
    misses = place_views.worst_queries(measured, index)
    values = {
        "figures": measured.document(),
        "recall_chart": charts.as_uri(charts.recall_curve, measured),
        "rank_chart": charts.as_uri(charts.ranks, measured),
        "claims_chart": charts.as_uri(charts.precision_recall, measured),
        "misses": misses,
        "missed": sum(outcome.ranks[0] > 1 for outcome in measured.scored),
        "pictures": PagePhotos((photo for miss in misses for photo in miss.photos), run or index.run),
    }
    return Section("How well it finds places", "place_evaluation.html", values)


def alignment(results: Sequence[SearchResult], routes: Sequence[Sequence[Entry]]) -> Section:
    slots = _slots(routes)
    firsts = [(number, match) for number, result in enumerate(results) for match in result.matches[:1]]
    frames = [Aligned(n, slots[m.id], bool(m.same_place)) for n, m in firsts if m.id in slots]
    return _alignment(frames, len(results))


def judged_alignment(measured: PlaceEvaluation, routes: Sequence[Sequence[Entry]]) -> Section:
    slots = _slots(routes)
    frames = [
        Aligned(number, slots[o.best], bool(o.claimed), [slots[i] for i in o.correct if i in slots])
        for number, o in enumerate(measured.outcomes)
        if o.best is not None and o.best in slots
    ]
    return _alignment(frames, len(measured.outcomes))


def loops(found: Sequence[Loop], run: Run) -> list[Section]:
    pairs = searches([SearchResult(loop.photo, [loop.match]) for loop in found], run)
    return [loop_chart(found), *[pairs] * bool(found)]


def loop_chart(found: Sequence[Loop]) -> Section:
    if found:
        detail = f"{counted(len(found), 'frame shows', 'frames show')} a place that it had left."
        headline = Headline("The route comes back on itself", "found", detail)
    else:
        headline = Headline("No loops", "none", "No frame returns to a place that the route had left.")
    values = {
        "headline": headline,
        "chart": any(loop.frames[1] is not None for loop in found)
        and charts.as_uri(route_charts.loops, found),
        "lead": "A line of dots is a stretch that was travelled again. It falls if that was the other way.",
    }
    return Section("Loops", "route.html", values)


def locations(found: Sequence[Location], known: Sequence[Position], run: Run) -> Section:
    located, shown = sum(bool(location.position) for location in found), found[:_LOCATIONS_SHOWN]
    values = {
        "figures": {"Located": located, "Unknown": len(found) - located},
        "chart": located and charts.as_uri(route_charts.positions, (found, known)),
        "locations": shown,
        "left_out": len(found) - len(shown),
        "pictures": PagePhotos((location.photo for location in shown), run),
    }
    return Section("Where was it taken?", "locations.html", values)


def _slots(routes: Sequence[Sequence[Entry]]) -> dict[int, int]:
    return {entry.id: slot for slot, entry in enumerate(chain.from_iterable(routes))}


def _alignment(frames: Sequence[Aligned], count: int) -> Section:
    if placed := sum(frame.claimed for frame in frames):
        detail = (
            f"{placed:,} of its {counted(count, 'frame')} {'is' if placed == 1 else 'are'} placed for sure."
        )
        words = "It follows a known route" if 2 * placed > count else "It meets a known route"
        headline = Headline(words, "found", detail)
    else:
        headline = Headline("Not on a known route", "none", "No frame is confirmed; the rest is guesswork.")
    values = {
        "headline": headline,
        "chart": frames and charts.as_uri(route_charts.alignment, frames),
        "lead": "A rising line follows a route and a falling one goes against it. A flat one stands still.",
    }
    return Section("How the two routes align", "route.html", values)
