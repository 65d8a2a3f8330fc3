"""Charts of routes: two traversals against each other, loops, and estimated positions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.ticker import MaxNLocator

from sceneparts.images.positions import EARTH_RADIUS, Position
from sceneparts.report.charts import ACCENT, MUTED, tidy
from sceneparts.retrieve.locating import Location
from sceneparts.retrieve.routes.loops import Loop

_PALE, _WRONG = "#c5cad4", "#d1495b"


@dataclass(frozen=True)
class Aligned:
    """A query's number, the slot of its first match along the index's routes, and whether that is claimed.

    `correct` holds the slots that are known to be right.
    """

    query: int
    slot: int
    claimed: bool
    correct: Sequence[int] | None = None


def alignment(axes: Axes, frames: Sequence[Aligned]) -> None:
    kinds = [
        ("correct", _PALE, 14, [(f.query, slot) for f in frames for slot in f.correct or ()]),
        ("best guess", MUTED, 2, [(f.query, f.slot) for f in frames if not f.claimed]),
        ("same place", ACCENT, 5, [(f.query, f.slot) for f in frames if f.claimed and not _is_wrong(f)]),
        ("claimed wrongly", _WRONG, 9, [(f.query, f.slot) for f in frames if f.claimed and _is_wrong(f)]),
    ]
    for name, colour, size, points in kinds:
        if points:
            _dots(axes, np.array(points) + 1, size * (4 if len(frames) < 100 else 1), colour, name)
    _counted(axes, "Where each frame lies", "query, in the order of capture", "along the index's routes")


def loops(axes: Axes, found: Sequence[Loop]) -> None:
    points = np.reshape([loop.frames for loop in found if loop.frames[1] is not None], (-1, 2)) + 1
    last = points.max(initial=1)
    axes.plot([1, last], [1, last], color=_PALE, linewidth=1, label="the frame itself")
    _dots(axes, points, 7, ACCENT, "a loop")
    _counted(axes, "Returns to a place", "frame", "earlier frame")


def positions(axes: Axes, shown: tuple[Sequence[Location], Sequence[Position]]) -> None:
    """Estimates with their radii, among the known positions. There must be one."""
    located = [(location.position, location.radius) for location in shown[0] if location.position]
    origin = located[0][0]
    alike = [(at, radius) for at, radius in located if at.geographic == origin.geographic]
    points, widths = _metres([at for at, _ in alike], origin), [2 * (radius or 0) for _, radius in alike]
    axes.add_collection(
        EllipseCollection(
            widths,
            widths,
            0,
            units="xy",
            offsets=points,
            offset_transform=axes.transData,
            color=ACCENT,
            alpha=0.12,
            linewidth=0,
        )
    )
    axes.update_datalim([points.min(axis=0) - max(widths), points.max(axis=0) + max(widths)])
    known = _metres([at for at in shown[1] if at.geographic == origin.geographic], origin)
    around = np.abs(known - points.mean(axis=0)).max(axis=1, initial=0) < np.ptp(
        points, axis=0
    ).max() + 5 * max(widths)
    _dots(axes, known[around], 3, MUTED, "indexed")
    _dots(axes, points, 12, ACCENT, "estimated")
    axes.set_aspect("equal", adjustable="datalim")
    _legend(axes)
    tidy(
        axes,
        "Each disc holds the true position nine times in ten",
        "metres east of the first estimate",
        "metres north",
    )


def _dots(axes: Axes, points: np.ndarray, size: float, colour: str, name: str) -> None:
    axes.scatter(points[:, 0], points[:, 1], s=size, color=colour, linewidths=0, label=name)


def _metres(points: Sequence[Position], origin: Position) -> np.ndarray:
    steps = origin.steps_to(np.reshape([point.xy for point in points], (-1, 2)))
    scale = np.radians(EARTH_RADIUS) * np.array([np.cos(np.radians(origin.xy[1])), 1])
    return steps * scale if origin.geographic else steps


def _is_wrong(frame: Aligned) -> bool:
    return frame.correct is not None and frame.slot not in frame.correct


def _counted(axes: Axes, *words: str) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    _legend(axes)
    tidy(axes, *words)


def _legend(axes: Axes) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(
            fontsize=7,
            frameon=False,
            markerscale=1.5,
            labelcolor=MUTED,
            loc="upper left",
            bbox_to_anchor=(1, 1),
        )
