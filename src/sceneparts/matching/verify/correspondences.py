"""The matches between a query and stored photos that move together."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sceneparts.geometry import grid_cells
from sceneparts.matching.code_blocks import CodeBlocks, code_blocks
from sceneparts.matching.hamming import BITS, distance
from sceneparts.matching.nearest_codes import mutual_matches
from sceneparts.matching.verify.codes import LocalCodes, frame_cell, frame_points
from sceneparts.matching.verify.fixed import SAME_BITS, STILL, fixed_mask, fixed_share, query_places
from sceneparts.matching.verify.motions import (
    CLOSE,
    MOTIONS,
    ROUGH,
    Strictness,
    group_by_motion,
    match_weights,
)
from sceneparts.matching.verify.spread import SIDE
from sceneparts.matching.verify.tiling import tiled_codes
from sceneparts.runtime.kernels import kernel

FIXED = MOTIONS
"""In place of a motion, marks a match of something that stays with the camera."""

_SHARE_MET = 1 / 4  # Of the blocks. Nearly all true matches lie in the nearest of them.
_TELLING_REPEATS = 4
_IDENTICAL_BITS, _ENOUGH_IDENTICAL = 5, 12
_LEAST_SAME = 2  # Matches that are the same and in place. One is chance.
_TOUCHING, _COVERED = 0.1, 0.5


class Correspondences(NamedTuple):
    """For each of n matches: the query's code, the (3, n) points in each photo, its cell in the other
    photo, its weight and motion, and whether it is `clear` of anything fixed.

    The photos' matches follow each other, and `counts` says how many each has.
    """

    rows: np.ndarray
    query_points: np.ndarray
    points: np.ndarray
    cells: np.ndarray
    weights: np.ndarray
    motions: np.ndarray
    clear: np.ndarray
    counts: np.ndarray

    @staticmethod
    def join(pieces: Sequence["Correspondences"]) -> "Correspondences":
        return Correspondences(*(np.concatenate(arrays, axis=-1) for arrays in zip(*pieces, strict=True)))

    def of_photo(self, number: int) -> tuple["Correspondences", slice]:
        """And where its matches lie among these."""
        start = int(self.counts[:number].sum())
        own = slice(start, start + self.counts[number])
        return Correspondences._make(
            [*(array[..., own].copy() for array in self[:-1]), self.counts[[number]]]
        ), own


class QueryCodes:
    """A query made ready to meet many photos. `sample` holds the rows that an index would store.

    `cells` places each code in a grid over the `window` that is searched for. One that is to meet
    hundreds of photos is `hasty`: its sample too is only searched in part.
    """

    def __init__(self, local: LocalCodes, spacing: float, window: np.ndarray, *, hasty: bool = False) -> None:
        centres = local.points()[:2].T / local.extent
        self.cells = grid_cells((centres - window[:2]) / (window[2:] - window[:2]), SIDE, SIDE)
        self.upper = int(np.quantile(self.cells, 1 / 3)) // SIDE + 1 if len(self.cells) else 0
        """The rows of cells that hold the highest third of the codes."""
        self.local = local
        self.sample, self.in_sample = local.thinning(spacing)
        self.repeats = local.at(self.sample).repeats()
        self.variety = float((1 / self.repeats).sum()) / max(len(self.repeats), 1)
        self._telling = (self.repeats <= _TELLING_REPEATS)[self.in_sample]
        self._places = query_places(local, self._telling)
        self._rough = code_blocks(local.codes, self.sample, _SHARE_MET if hasty else 1), ROUGH

    @cached_property
    def tiled(self) -> np.ndarray:
        """(n,) bool: the codes of a pattern that is tiled over the photo."""
        return tiled_codes(self.local, self.sample)[self.in_sample]

    @cached_property
    def _close(self) -> tuple[CodeBlocks, Strictness]:
        return code_blocks(self.local.codes, np.arange(len(self.local.codes)), _SHARE_MET), CLOSE

    def meet(self, stored: Sequence[LocalCodes], *, closely: bool) -> Correspondences:
        """Match the sample, or `closely` all the codes. One call for many photos lets other threads run."""
        ours = self.local.codes, self.local.frames, self.local.aspect
        theirs = (
            np.frombuffer(bytearray().join([photo.codes.data for photo in stored]), np.int64),
            np.frombuffer(bytearray().join([photo.frames.data for photo in stored]), np.uint8),
            np.array([photo.aspect for photo in stored], float),
            np.cumsum([0, *(len(photo.codes) for photo in stored)]),
        )
        blocks, strictness = self._close if closely else self._rough
        return Correspondences(*_with_each(ours, theirs, self._places, self._telling, blocks, strictness))


@kernel
def _with_each(
    query: tuple[np.ndarray, np.ndarray, float],
    stored: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    places: tuple[np.ndarray, np.ndarray, np.ndarray],
    telling: np.ndarray,
    blocks: CodeBlocks,
    strictness: Strictness,
) -> tuple[np.ndarray, ...]:
    codes, frames, aspects, starts = stored
    found = []
    for number, aspect in enumerate(aspects):
        start, stop = starts[number], starts[number + 1]
        photo = codes[start:stop], frames[3 * start : 3 * stop].reshape(3, stop - start), aspect
        found.append(_correspond(query, photo, places, telling, blocks, strictness))
    counts = np.array([len(own[0]) for own in found], np.int64)
    total, start = counts.sum(), 0
    rows, cells, motions = np.empty(total, np.int64), np.empty(total, np.int64), np.empty(total, np.int64)
    target = np.empty((3, total), np.float32)
    weights, clear = np.empty(total, np.float32), np.empty(total, np.bool_)
    for number, (ours, theirs, own_weights, own_motions, own_clear) in enumerate(found):
        own_frames = frames[3 * starts[number] : 3 * starts[number + 1]].reshape(
            3, starts[number + 1] - starts[number]
        )
        points = frame_points(own_frames, aspects[number], theirs)
        for n, j in enumerate(theirs):
            k, (row, column) = start + n, frame_cell(own_frames, j, SIDE)
            rows[k], cells[k], weights[k] = ours[n], row * SIDE + column, own_weights[n]
            motions[k], clear[k] = own_motions[n], own_clear[n]
            target[0, k], target[1, k], target[2, k] = points[0, n], points[1, n], points[2, n]
        start += len(ours)
    return rows, frame_points(query[1], query[2], rows), target, cells, weights, motions, clear, counts


@kernel
def _correspond(
    query: tuple[np.ndarray, np.ndarray, float],
    stored: tuple[np.ndarray, np.ndarray, float],
    places: tuple[np.ndarray, np.ndarray, np.ndarray],
    telling: np.ndarray,
    blocks: CodeBlocks,
    strictness: Strictness,
) -> tuple[np.ndarray, ...]:
    """Match codes, weigh each match by its neighbours, and group those that are not fixed into motions.

    Returns the rows in each photo, the weights and motions, and which are clear.
    """
    (query_codes, query_frames, query_aspect), (codes, frames, aspect) = query, stored
    ours, theirs = mutual_matches(blocks, codes)
    source, target = frame_points(query_frames, query_aspect, ours), frame_points(frames, aspect, theirs)
    weights = match_weights(source, target, strictness)
    still, drift = np.full(len(codes), BITS, np.uint8), np.zeros(3)  # Summed across and down, and the count.
    supported, count, identical = np.empty(len(ours) + 1, np.int64), 0, 0
    for n, j in enumerate(theirs):
        i, supported[np.uint64(count)], count = ours[n], n, count + (weights[n] > 0)
        across = np.int32(query_frames[0, np.uint64(i)]) - frames[0, np.uint64(j)]
        down = np.int32(query_frames[1, np.uint64(i)]) - frames[1, np.uint64(j)]
        if across * across + down * down < STILL * STILL:
            still[j] = distance(query_codes[i], codes[j]) if telling[i] else BITS - 1
            identical += still[j] <= _IDENTICAL_BITS
            if still[j] <= SAME_BITS:
                drift[0], drift[1], drift[2] = drift[0] + across, drift[1] + down, drift[2] + 1
    moving, clear, fixed = weights.copy(), np.ones(len(ours), np.bool_), np.zeros(len(ours), np.bool_)
    if drift[2] >= _LEAST_SAME:
        mask = fixed_mask(places, codes, frames, aspect, still, drift[:2] / drift[2])
        # No revisit gives the very same pixels, so with those there, whatever else has not moved is suspect.
        pasted = identical >= _ENOUGH_IDENTICAL
        for n in supported[: count if mask[-1, -1] else 0]:
            i, j = ours[n], theirs[n]
            share = max(
                fixed_share(mask, query_frames, query_aspect, i), fixed_share(mask, frames, aspect, j)
            )
            fixed[n] = still[j] < BITS and (pasted or share > _TOUCHING)
            clear[n] = share <= _TOUCHING and not fixed[n]
            moving[n] *= not fixed[n] and share <= _COVERED
    motions, kept = group_by_motion(source, target, moving, strictness[3]), 0
    for n in supported[:count]:
        supported[kept], kept = n, kept + ((motions[n] < MOTIONS) | fixed[n])
    k = supported[:kept]
    return ours[k], theirs[k], weights[k], motions[k], clear[k]
