"""The scan: each filter's best window in each region of each photo. Score maps are never stored."""

from dataclasses import dataclass

import numpy as np

from sceneparts.execution import spans
from sceneparts.kernels import kernel
from sceneparts.lanes import LANES, ROWS, multiply
from sceneparts.parts.spectra import HALF, TILE, filter_spectra, inverse_matrices
from sceneparts.parts.tiles import Tiles

NO_SCORE = np.float32(-1e30)


@dataclass(frozen=True, eq=False)
class Peaks:
    """`scores` and `windows`, each (photos, regions, filters); `NO_SCORE` and −1 where none fits."""

    scores: np.ndarray
    windows: np.ndarray

    def over(self, membership: np.ndarray) -> "Peaks":
        """The peaks of larger regions, given as a (new regions, regions) bool matrix."""
        best = np.stack(
            [np.flatnonzero(members)[self.scores[:, members].argmax(axis=1)] for members in membership],
            axis=1,
        )
        return Peaks(np.take_along_axis(self.scores, best, 1), np.take_along_axis(self.windows, best, 1))


def scan(tiles: Tiles, filters: np.ndarray) -> Peaks:
    """The highest w · x of each (block, block, depth) filter w in each layout cell of each photo."""
    scores = np.empty((*tiles.shape, len(filters)), np.float32)
    windows = np.empty(scores.shape, np.int32)
    down, across = inverse_matrices(tiles.reach)
    for span in spans(len(filters), LANES):
        best = np.full((*tiles.shape, LANES), NO_SCORE)
        where = np.full(best.shape, -1, np.int32)
        spectra = filter_spectra(filters[span])
        _scan_lanes(tiles.spectra, tiles.slots, spectra, down, across, best.ravel(), where.ravel())
        count = span.stop - span.start
        scores[..., span], windows[..., span] = best[..., :count], where[..., :count]
    return Peaks(scores, windows)


@kernel
def _scan_lanes(
    tiles: np.ndarray,
    slots: np.ndarray,
    filters: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    best: np.ndarray,
    where: np.ndarray,
) -> None:
    """Take a few tiles at a time from product to peaks, so that all of it stays in cache."""
    reach, channels, padded = slots.shape[1], filters.shape[1], len(across)
    products = np.empty((ROWS, 2, TILE, LANES), np.float32)
    by_row = np.empty((ROWS, HALF, 2, padded, LANES), np.float32)
    row_scores = np.empty((padded, LANES), np.float32)
    for group in range(len(tiles)):
        members = min(ROWS, len(slots) - group * ROWS)
        for v in range(HALF):
            for u in range(TILE):
                frequency = v * TILE + u
                multiply(tiles[group, frequency], filters, (frequency * channels, 1), products, (u, TILE))
            for member in range(members):
                multiply(
                    down, products, (member * 2 * TILE, 1), by_row, ((member * HALF + v) * 2 * padded, 1)
                )
        for member in range(members):
            tile = group * ROWS + member
            for row in range(reach):
                if slots[tile, row, 0] < 0:
                    break
                multiply(across, by_row, (member * HALF * 2 * padded + row, padded), row_scores, (0, 1))
                _keep_peaks(row_scores, slots[tile, row], (tile * reach + row) * reach, best, where)


@kernel
def _keep_peaks(
    scores: np.ndarray, slots: np.ndarray, first: int, best: np.ndarray, where: np.ndarray
) -> None:
    for column, slot in enumerate(slots):
        if slot < 0:
            break
        for lane in range(LANES):
            at, score = np.uint64(slot * LANES + lane), scores[column, lane]
            where[at] = np.int32(first + column) if score > best[at] else where[at]
            best[at] = max(score, best[at])
