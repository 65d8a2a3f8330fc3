"""`draw`: any result as one Matplotlib figure, made of the same pictures as its report."""

import io
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure, SubFigure

from sceneparts.classify.evaluation import Evaluation
from sceneparts.classify.model import Explanation
from sceneparts.errors import InputError
from sceneparts.images import ImageLike, Photo, as_photo
from sceneparts.parts.bank import PartBank
from sceneparts.report import charts, geometry_views, part_views, place_views, scene_views
from sceneparts.report.canvas import Canvas
from sceneparts.report.charts import label, show
from sceneparts.report.page_images import PagePhotos
from sceneparts.report.wording import clock, percent, score, short_name, signed, verdict
from sceneparts.retrieve.evaluation import PlaceEvaluation
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.results import Match, SearchResult
from sceneparts.retrieve.two_views import Geometry
from sceneparts.runtime.execution import Run

_WIDTH = 12
_PARTS_DRAWN = 16
_MOST_ROWS = 100
_ROUNDS_DRAWN = 3
_COLUMNS = 5
_WRONG = "#c2331f"


class Drawing(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def draw(
    result: PartBank | Explanation | Evaluation | SearchResult | Sequence[Match] | PlaceEvaluation | Geometry,
    image: ImageLike | None = None,
    *,
    parts: Sequence[int] | None = None,
    index: PlaceIndex | None = None,
) -> Figure:
    """A figure to show in a notebook or to keep with `savefig`.

    A `PartBank` shows each class's best parts, or those numbered `parts`; with an `image`, its
    superpixels and seeds and where the parts fire. The matches from `PlaceIndex.search` need their
    query as `image`. A `PlaceEvaluation` also shows its worst queries if given its open `index`.
    """
    match result:
        case PartBank():
            return _bank(result, parts) if image is None else _firing(result, as_photo(image))
        case Explanation():
            return _explanation(result)
        case Evaluation():
            return _evaluation(result)
        case PlaceEvaluation():
            return _place_evaluation(result, index)
        case Geometry():
            return _geometry(result)
        case SearchResult():
            return _search(result)
        case [*matches] if all(isinstance(match, Match) for match in matches):
            if image is None:
                raise InputError("Matches are drawn beside their query; call draw(matches, image).")
            return _search(SearchResult(as_photo(image), matches))
    raise InputError(
        f"Cannot draw a {type(result).__name__}; give parts, an explanation, an evaluation, "
        "one search or what match returns."
    )


def _bank(bank: PartBank, parts: Sequence[int] | None) -> Figure:
    if parts is None:
        classes = part_views.parts_by_class(bank).values()
        parts = [part for own in classes for part in own[: max(_PARTS_DRAWN // len(classes), 1)]][:_MOST_ROWS]
    if not 0 < len(parts) <= _MOST_ROWS or not all(part in range(len(bank)) for part in parts):
        raise InputError(f"Cannot draw those parts; give 1 to {_MOST_ROWS} numbers below {len(bank)}.")
    figure, (band,) = _bands("Learned parts", 0.92 * len(parts))
    grid = band.subplots(len(parts), 4 + _ROUNDS_DRAWN, squeeze=False, width_ratios=[1, 1, 2, 2, 2, 1.5, 6])
    labels, most = bank.labels.tolist(), part_views.most_entropy(bank)
    for row, view in zip(grid, part_views.part_views(bank, parts, Run()), strict=True):
        seed, template, *rounds, curve, detections = row
        show(seed, view.seed, "seed" if view.seed else "")
        label(
            seed.set_ylabel, [labels[view.number], f"part {view.number}"], rotation=0, ha="right", va="center"
        )
        seed.set_axis_on()
        seed.set(xticks=[], yticks=[], frame_on=False)
        show(template, view.template, "template" if view.template else "")
        reached = list(view.rounds)
        chosen = (
            reached if len(reached) <= len(rounds) else [reached[0], reached[len(reached) // 2], reached[-1]]
        )
        for axes, number in zip(rounds, [*chosen, *[0] * len(rounds)], strict=False):
            show(axes, view.rounds.get(number), f"round {number}" if number else "")
        charts.entropy_curve(curve, view.curve, most, f"{view.entropy:.2f} bits")
        show(detections, view.detections, "best detections" if view.detections else "")
    return _noted(figure, bank)


def _firing(bank: PartBank, photo: Photo) -> Figure:
    (view,) = part_views.firing_views(bank, [(photo, bank.detect(photo))], PagePhotos([photo], Run()))
    seeding = part_views.seeding_view(bank, photo)
    figure, (top, bottom) = _bands(short_name(photo.name), 3.4, 1.6)
    pictures = {"Superpixels": seeding.superpixels, "Seeds": seeding.seeds, "Strongest parts": view.canvas}
    for axes, (title, canvas) in zip(top.subplots(1, 3), pictures.items(), strict=True):
        show(axes, canvas, title)
    _sightings(bottom, view.sightings, [f"score {sighting.score:.2f}" for sighting in view.sightings])
    return _noted(figure, bank)


def _explanation(explanation: Explanation) -> Figure:
    photo = explanation.photo
    (view,) = scene_views.answer_views([(photo, explanation)], PagePhotos([photo], Run()))
    if explanation.featureless:
        figure, (band,) = _bands([view.headline.words, view.headline.detail], 3.4)
        show(band.subplots(), view.boxed, short_name(photo.name))
        return figure
    terms = ", ".join(
        f"{name} {signed(value)}" for name, value in scene_views.score_terms(explanation).items()
    )
    share = f"{percent(explanation.part_share)} of the evidence is from parts"
    title = [
        view.headline.words,
        f"{explanation.label}: score {signed(explanation.score)} from {terms}",
        *[share] * bool(explanation.model.bank),
    ]
    figure, (top, *below) = _bands(title, 3.4, *[1.6] * bool(view.sightings))
    boxed, heat, bars = top.subplots(1, 3, width_ratios=[3, 3, 1.6])
    show(boxed, view.boxed, short_name(photo.name))
    evidence = "Other evidence" if view.sightings else "Evidence"
    show(heat, view.heat, f"{evidence}: orange for, blue against" if view.heat else "")
    charts.probabilities(bars, explanation)
    for band in below:
        _sightings(band, view.sightings, [signed(part.contribution) for part in explanation.parts])
    return _noted(figure, explanation.model.bank)


def _noted(figure: Figure, bank: PartBank | None) -> Figure:
    if note := part_views.thumbnail_note(bank):
        label(figure.supxlabel, note, x=0.005, ha="left", color=charts.MUTED)
    return figure


def _sightings(band: SubFigure, sightings: list[part_views.BoxedPart], notes: list[str]) -> None:
    grid = band.subplots(2, 6, width_ratios=[1, part_views.EXEMPLARS_SHOWN + 0.5] * 3).reshape(-1, 2)
    for axes in grid.flat:
        axes.set_axis_off()
    for (crop, exemplars), sighting, note in zip(grid, sightings, notes, strict=False):
        show(crop, sighting.crop, sighting.mark.badge)
        show(exemplars, sighting.exemplars, f"{sighting.label} part {sighting.part}, {note}")


def _evaluation(evaluation: Evaluation) -> Figure:
    rows = {f"Ranked highest for {name}": row for name, row in scene_views.best_classes(evaluation).items()}
    if mistakes := evaluation.mistakes[:_COLUMNS]:
        rows["The most confident mistakes"] = mistakes
    pictures = PagePhotos((item.photo for row in rows.values() for item in row), Run())
    title = f"Accuracy {percent(evaluation.accuracy)}, mean average precision {percent(evaluation.mean_ap)}"
    figure, bands = _bands(title, min(3 + len(evaluation.classes) / 6, 9), *[2.3] * len(rows))
    charts.confusion(bands[0].subplots(), evaluation)
    for band, (heading, row) in zip(bands[1:], rows.items(), strict=True):
        _heading(band, heading)
        for axes, item in zip(_cells(band, _COLUMNS), row, strict=False):
            right = item.label == item.predicted
            lines = [
                f"{item.predicted} {percent(item.probability)}",
                *([] if right else [f"is {item.label}"]),
            ]
            show(axes, _plain(pictures, item.photo), lines, color=charts.INK if right else _WRONG)
    return figure


def _search(result: SearchResult) -> Figure:
    (view,) = place_views.search_views([result], Run())
    pairs = view.pairs[:_MOST_ROWS]
    rows = len(pairs) // 2 + 1
    figure, (band,) = _bands(result.error or f"Matches for {short_name(result.query)}", 2.5 * rows)
    query, *cells = _cells(band, 2, rows)
    show(query, view.query, "The query and its most salient regions" if view.regions else "The query")
    for rank, (axes, (match, canvas)) in enumerate(zip(cells, pairs, strict=False), 1):
        name = short_name(match.image) + ("" if match.time is None else f" at {clock(match.time)}")
        state = verdict(match.same_place) + ("" if canvas else ", photo out of reach")
        show(axes, canvas, f"{rank}. {name}: score {score(match.score)}, {state}")
    return figure


def _geometry(result: Geometry) -> Figure:
    view = geometry_views.geometry_view(result)
    names = " and ".join(short_name(photo.name) for photo in (result.first, result.second))
    pictures = {", ".join(f"{value} {title}" for title, value in view.figures.items()): view.points}
    pictures |= {view.warping: view.warped} if view.warped else {}
    heights = [min(_WIDTH * canvas.height / canvas.width, _WIDTH / 2) + 0.3 for canvas in pictures.values()]
    figure, bands = _bands(names, *heights)
    for band, (title, canvas) in zip(bands, pictures.items(), strict=True):
        show(band.subplots(), canvas, title)
    return figure


def _place_evaluation(evaluation: PlaceEvaluation, index: PlaceIndex | None) -> Figure:
    misses = [] if index is None else place_views.worst_queries(evaluation, index)[:_COLUMNS]
    pictures = PagePhotos((photo for miss in misses for photo in miss.photos), Run())
    figure, bands = _bands(f"Recall at 1: {percent(evaluation.recall_at(1))}", 3.2, *[2.8] * len(misses))
    for axes, chart in zip(bands[0].subplots(1, 2), (charts.recall_curve, charts.ranks), strict=True):
        chart(axes, evaluation)
    for band, miss in zip(bands[1:], misses, strict=True):
        titles = short_name(miss.photo.name), f"Correct, at rank {miss.rank}", "Ranked first"
        for axes, photo, title in zip(_cells(band, 3), miss.photos, titles, strict=True):
            show(axes, _plain(pictures, photo), title)
    return figure


def _bands(title: object, *inches: float) -> tuple[Figure, list[SubFigure]]:
    """A new figure, and its rows of these heights."""
    figure = Drawing((_WIDTH, sum(inches) + 0.5), layout="constrained")
    _heading(figure, title, fontsize=12)
    return figure, list(figure.subfigures(len(inches), height_ratios=inches, squeeze=False).flat)


def _heading(figure: Figure | SubFigure, text: object, fontsize: int = 10) -> None:
    label(figure.suptitle, text, x=0.005, ha="left", fontsize=fontsize)


def _cells(band: SubFigure, columns: int, rows: int = 1) -> list[Any]:
    cells = list(band.subplots(rows, columns, squeeze=False).flat)
    for axes in cells:
        axes.set_axis_off()
    return cells


def _plain(pictures: PagePhotos, photo: Photo | None) -> Canvas | None:
    return Canvas.of(picture) if (picture := pictures[photo]) else None
