"""Selection (section 2.3): race a class's candidates by entropy-rank area, then drop redundant ones.

The paper scores every candidate on every validation photo. The race first thins out rounds that
barely changed a detector. It then scores on nested samples with equal shares of each class, and
gives the survivors more photos each time. A race of one stage is the paper's method.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from sceneparts.encoding.pooling import unit_length
from sceneparts.features.pyramid import Pyramid
from sceneparts.geometry import Layout
from sceneparts.parts.entropy import entropy_curves
from sceneparts.parts.expansion import Candidates
from sceneparts.parts.scan import scan
from sceneparts.parts.settings import PartsSettings, SelectionSettings
from sceneparts.parts.tiles import Tiles
from sceneparts.runtime.execution import PHOTOS_PER_TASK, Run, spans

_FIVE_REGIONS = Layout.of("1x1+2x2")
_FILTERS_PER_TASK = 2048
_CELLS_PER_TASK = 40_000  # Enough that transforming the filters is a small share.
_FEWEST_SURVIVORS_PER_PART = 4


@dataclass(frozen=True, eq=False)
class Validation:
    """Pyramids of photos that were not mined, and their (photos,) class numbers."""

    pyramids: list[Pyramid]
    labels: np.ndarray

    def places_in_class(self) -> np.ndarray:
        """For each photo, how far through its class it comes: 0 for the first, under 1 for the last."""
        same = self.labels[:, None] == self.labels
        return np.tril(same, -1).sum(axis=1) / same.sum(axis=1)


@dataclass(frozen=True, eq=False)
class Selected:
    """The `seeds` and `rounds` (parts,) of the chosen candidates, best first, and their `curves`."""

    seeds: np.ndarray
    rounds: np.ndarray
    curves: np.ndarray


def select_parts(
    candidates: Candidates, own: int, validation: Validation, settings: PartsSettings, run: Run
) -> Selected:
    race = replace(settings.selection, stages=settings.selection.stages_for(len(validation.labels)))
    wanted = settings.parts.per_class
    filters = candidates.filters.reshape(-1, *candidates.filters.shape[2:])
    racing = _thinned(candidates, race.duplicate_cosine) if race.stages > 1 else np.arange(len(filters))
    places = validation.places_in_class()
    scores = np.empty((len(places), 5, len(racing)), np.float32)
    seen = np.zeros(len(places), bool)
    for stage in range(race.stages):
        sample = places < 2.0 ** (stage + 1 - race.stages)
        fresh = np.flatnonzero(sample & ~seen)
        stage_run = run.portion("Selecting", stage / race.stages, (stage + 1) / race.stages)
        scores[fresh] = occurrence_scores([validation.pyramids[i] for i in fresh], filters[racing], stage_run)
        seen = sample
        order, curves = _ranking(scores[seen], validation.labels[seen], own, race)
        if stage < race.stages - 1:
            count = max(math.ceil(race.survivors * len(racing)), _FEWEST_SURVIVORS_PER_PART * wanted)
            passed = _survivors(order, racing // candidates.biases.shape[1], count)
            racing, scores = racing[passed], scores[..., passed]
    best = order[distinct(filters[racing[order]], wanted, race.max_cosine)]
    seeds, rounds = np.divmod(racing[best], candidates.biases.shape[1])
    return Selected(seeds, rounds, curves[best])


def occurrence_scores(pyramids: Sequence[Pyramid], filters: np.ndarray, run: Run) -> np.ndarray:
    """(photos, 5, filters): the best score in each whole photo and in each of its quarters."""
    scores = np.empty((len(pyramids), 5, len(filters)), np.float32)
    cells = max(sum(math.prod(grid.cells.shape[:2]) for pyramid in pyramids for grid in pyramid), 1)
    per_task = max(PHOTOS_PER_TASK, _CELLS_PER_TASK * len(pyramids) // cells)
    pieces = list(product(spans(len(pyramids), per_task), spans(len(filters), _FILTERS_PER_TASK)))
    tasks = [(pyramids[photos], filters[some]) for photos, some in pieces]
    for peaks, (photos, some) in zip(run.stream(_five_peaks, tasks, "Selecting"), pieces, strict=True):
        scores[photos, :, some] = peaks
    return scores


def distinct(filters: np.ndarray, count: int, max_cosine: float) -> list[int]:
    """Take up to `count` filters in order, skipping any too close to one already taken."""
    taken: list[int] = []
    directions = np.empty((count, filters[0].size), np.float32)
    for number, candidate in enumerate(filters):
        direction = unit_length(candidate.ravel())
        if not (directions[: len(taken)] @ direction > max_cosine).any():
            directions[len(taken)] = direction
            taken.append(number)
            if len(taken) == count:
                break
    return taken


def _five_peaks(task: tuple[Sequence[Pyramid], np.ndarray]) -> np.ndarray:
    pyramids, filters = task
    return (
        scan(Tiles(pyramids, filters.shape[1], _FIVE_REGIONS), filters).over(_FIVE_REGIONS.membership).scores
    )


def _thinned(candidates: Candidates, max_cosine: float) -> np.ndarray:
    """Flat numbers of the candidates that differ from their seed's later rounds."""
    rounds = candidates.biases.shape[1]
    return np.array(
        [
            (seed + 1) * rounds - 1 - from_last
            for seed, filters in enumerate(candidates.filters)
            for from_last in distinct(filters[::-1], rounds, max_cosine)
        ]
    )


def _ranking(
    scores: np.ndarray, labels: np.ndarray, own: int, race: SelectionSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Candidates from best to worst, and their curves. All share one last rank, so their areas compare."""
    classes = labels.max() + 1
    curves, own_shares = entropy_curves(scores, labels, own, max(round(race.rank * len(labels) / classes), 2))
    misses_own_class = (own_shares <= 1 / classes) & (race.stages > 1)
    # Where classes are easy to tell apart, many areas are zero. The wider lead then goes first.
    leads = scores[labels == own, 0].mean(axis=0) - scores[labels != own, 0].mean(axis=0)
    return np.lexsort((-leads, curves.sum(axis=1), misses_own_class)), curves


def _survivors(order: np.ndarray, seeds: np.ndarray, count: int) -> np.ndarray:
    """The first `count` of `order`, and the best round of enough other seeds to keep the parts varied."""
    _, best_of_seed = np.unique(seeds[order], return_index=True)
    return order[np.union1d(np.arange(min(count, len(order))), np.sort(best_of_seed)[: count // 2])]
