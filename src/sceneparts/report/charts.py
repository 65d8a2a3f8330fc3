"""Drawing on Matplotlib axes. Users' text goes through `label`, so that a $ stays a dollar sign."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from sceneparts.classify.evaluation import Evaluation
from sceneparts.classify.model import Explanation
from sceneparts.report.canvas import COLOURS, Canvas
from sceneparts.report.page_images import data_uri
from sceneparts.report.wording import percent
from sceneparts.retrieve.evaluation import PlaceEvaluation
from sceneparts.text import printable

INK, MUTED, ACCENT = "#1c2230", "#5d6678", "#2f5fd0"
LABELS_SHOWN = 5

_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
_DEEPEST_RECALL = 25
_MOST_COUNTED_CLASSES = 20


def label(write: Callable[..., Any], text: object, **style: Any) -> None:
    """Call `set_title` or its like with lines of plain text."""
    lines = text if isinstance(text, list) else [text]
    write("\n".join(printable(str(line)) for line in lines), **{"fontsize": 9, "color": INK} | style | _PLAIN)


def show(axes: Axes, canvas: Canvas | None, title: object = "", **style: Any) -> None:
    axes.set_axis_off()
    axes.set_anchor("NW")
    label(axes.set_title, title, loc="left", **style)
    if canvas is None:
        return
    for layer in canvas.layers:
        image, (width, height) = layer.picture.image(), np.multiply(layer.picture.size, layer.scale)
        pixels = np.asarray(image.convert("L").convert("RGB") if layer.grey else image)
        extent = (layer.x, layer.x + width, height, 0)
        axes.imshow(
            pixels, extent=extent, origin="upper", interpolation="bilinear", interpolation_stage="rgba"
        )
    line: dict[str, Any] = {"linestyle": "--" if canvas.dashed else "-", "linewidth": 1.6}
    for mark in canvas.marks:
        (x0, y0, x1, y1), colour = mark.box, COLOURS[mark.colour]
        axes.add_patch(Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, edgecolor=colour, **line))
    for mark, corner in canvas.badges:
        plate = {"facecolor": COLOURS[mark.colour], "edgecolor": "none", "pad": 2}
        axes.annotate(
            mark.badge,
            corner,
            (2, -2),
            textcoords="offset points",
            va="top",
            size=8,
            bbox=plate,
            in_layout=False,
        )
    for link in canvas.links:
        axes.plot(link.box[::2], link.box[1::2], marker="o", color=COLOURS[link.colour], markersize=4, **line)
    axes.set(xlim=canvas.view[::2], ylim=(canvas.view[3], canvas.view[1]))


def probabilities(axes: Axes, explanation: Explanation) -> None:
    ranked = explanation.labels[:LABELS_SHOWN]
    bars = axes.barh(range(len(ranked)), [item.probability for item in ranked], 0.6, color=ACCENT)
    axes.bar_label(bars, [percent(item.probability) for item in ranked], padding=3, fontsize=8, **_PLAIN)
    axes.set_yticks(range(len(ranked)), [printable(str(item.label)) for item in ranked], **_PLAIN)
    axes.set(xlim=(0, 1.35), ylim=(LABELS_SHOWN - 0.5, -0.5), xticks=[])
    tidy(axes, "Probability")
    axes.spines["bottom"].set_visible(False)


def entropy_curve(axes: Axes, curve: np.ndarray, most: float, title: str) -> None:
    axes.plot(*curve.T, color=ACCENT)
    axes.axhline(most, color=MUTED, linestyle=":", linewidth=0.8)
    axes.set(ylim=(-0.08 * most, 1.08 * most), xticks=[], yticks=[])
    tidy(axes, title)


def confusion(axes: Axes, evaluation: Evaluation) -> None:
    counts, names = evaluation.confusion, [printable(str(name)) for name in evaluation.classes]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares**0.5, cmap="Blues", vmin=0, vmax=1, origin="upper")
    if len(names) <= _MOST_COUNTED_CLASSES:
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.4 else INK
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", size=8, color=colour)
    tidy(axes, "Confusion", "taken for", "true class")
    size = min(8, 300 / len(names))
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=size, **_PLAIN)
    axes.set_yticks(range(len(names)), names, fontsize=size, **_PLAIN)


def recall_curve(axes: Axes, evaluation: PlaceEvaluation) -> None:
    depths = range(1, min(max((o.ranked for o in evaluation.scored), default=0), _DEEPEST_RECALL) + 1)
    recalls = np.array([evaluation.recall_at(depth) for depth in depths], float)
    axes.plot(depths, recalls, "o-", color=ACCENT, markersize=3)
    axes.set_ylim(0, 1.03)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", color="#e3e6ec")
    tidy(axes, "Recall at N", "matches looked at (N)", "queries with a correct one")


def precision_recall(axes: Axes, evaluation: PlaceEvaluation) -> None:
    curve, figures = evaluation.precision_recall(), evaluation.document()
    axes.plot([point["recall"] for point in curve], [point["precision"] for point in curve], color=ACCENT)
    if None not in (claimed := (figures["same_place_recall"], figures["same_place_precision"])):
        axes.plot(*claimed, "o", color=INK, markersize=5)
    axes.set(xlim=(0, 1.03), ylim=(0, 1.03))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    tidy(
        axes,
        "Claims as the confidence falls; the dot is same_place",
        "revisits claimed",
        "claims that are right",
    )


def ranks(axes: Axes, evaluation: PlaceEvaluation) -> None:
    firsts = [outcome.ranks[0] for outcome in evaluation.scored]
    axes.scatter(range(1, len(firsts) + 1), firsts, s=9, color=ACCENT)
    axes.set(yscale="log", ylim=(0.8, 1.3 * max([10, *firsts])))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")
    tidy(axes, "Rank of the first correct photo", "query, in the order given", "rank")


def as_uri(chart: Callable[[Axes, Any], None], result: object) -> str:
    """One chart as an image for a page. It has no background, so a dark page can invert it."""
    figure, buffer = Figure((5.2, 3.1), layout="constrained"), io.BytesIO()
    chart(figure.subplots(), result)
    figure.savefig(buffer, format="png", dpi=200, transparent=True)
    return data_uri(buffer.getvalue(), "image/png")


def tidy(axes: Axes, title: str, across: str = "", up: str = "") -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#c5cad4")
    axes.tick_params(which="both", labelsize=8, length=0, colors=MUTED)
    label(axes.set_title, title, loc="left")
    label(axes.set_xlabel, across, color=MUTED)
    label(axes.set_ylabel, up, color=MUTED)
