"""Why a photo got its score.

A class's score is linear in the photo's vector x: a baseline, which the average training photo x̄
would get, plus w · (x − x̄). Each term of that sum belongs to one part or to one pooled statistic.
A statistic's term is shared among the cells of the photo in proportion to what each put into it.
Nothing is approximated, so the contributions add up to the score.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sceneparts.classify.encode.dense import Accumulated
from sceneparts.geometry import area, shared_area, to_pixels
from sceneparts.parts.responses import Responses

HEAT_SIDE = 12
"""Cells along each side of a heat map. Every layout's grids divide it."""

_PARTS_SHOWN = 5
_MAX_SHARED = 0.3  # Of the smaller box.
_LEAST_OF_STRONGEST = 0.1


@dataclass(frozen=True)
class PartEvidence:
    """Part number `part`, mined from class `label`, at its best `box` in pixels of the upright original.

    `score` is its detector's, and `contribution` is what it added to the class's score.
    """

    part: int
    label: Any
    box: list[float]
    score: float
    contribution: float


def strongest_parts(
    contributions: np.ndarray,
    present: np.ndarray,
    responses: Responses,
    labels: np.ndarray,
    own: np.ndarray,
    size: tuple[int, int],
) -> list[PartEvidence]:
    """The parts that added most, in different places.

    An absent part or another class's can add too, but its box would mislead. So only those that are
    `present` and the class's `own` are shown, unless there are none.
    """
    telling = present & (contributions > 0)
    telling = telling & own if (telling & own).any() else telling
    boxes, shown = responses.boxes, list[int]()
    for part in np.lexsort((-contributions, ~telling)).tolist():
        if shown and not (
            telling[part] and contributions[part] > _LEAST_OF_STRONGEST * contributions[shown[0]]
        ):
            break
        if responses.found[part] and not _crowds(boxes[part], boxes[shown]):
            shown.append(part)
            if len(shown) == _PARTS_SHOWN:
                break
    return [
        PartEvidence(part, label, box, float(responses.peaks[part]), float(contributions[part]))
        for part, label, box in zip(
            shown, labels[shown].tolist(), to_pixels(boxes[shown], size).tolist(), strict=True
        )
    ]


def _crowds(box: np.ndarray, others: np.ndarray) -> bool:
    return bool((shared_area(box, others) > _MAX_SHARED * np.minimum(area(box), area(others))).any())


def heat_map(
    accumulated: Mapping[str, Accumulated], terms: Mapping[str, np.ndarray], total: float
) -> np.ndarray:
    """(HEAT_SIDE, HEAT_SIDE) shares of `total`, from each dense encoding's (regions, width) terms of w · x.

    What remains is −w · x̄, which belongs to no place and is spread evenly.
    """
    shares = np.sum(
        [_cell_shares(statistics, terms[name]) for name, statistics in accumulated.items()], axis=0
    )
    return (shares + (total - shares.sum()) / shares.size).reshape(HEAT_SIDE, HEAT_SIDE)


def _cell_shares(statistics: Accumulated, terms: np.ndarray) -> np.ndarray:
    shares = np.zeros(statistics.layout.cell_count)
    for members, region_terms in zip(statistics.layout.membership, terms, strict=True):
        given = statistics.by_cell[members]
        if statistics.encoder.pooling == "max":
            given = np.where(given == given.max(axis=0), given, 0)
        totals = given.sum(axis=0)
        shares[members] += given @ np.divide(
            region_terms, totals, out=np.zeros_like(totals), where=totals != 0
        )
    return shares
