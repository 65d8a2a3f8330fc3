"""Tiles and filters in the frequency domain, where correlation is a real matrix product.

With X a tile's 2-D DFT and W a filter's, the scores are the inverse DFT of Σ X · conj(W) over
channels. Cells are real, so half the frequencies suffice. At this size, DFT matrices beat an FFT,
and the inverse computes only the windows that do not wrap around.
"""

from functools import cache

import numpy as np

from sceneparts.runtime.kernels import kernel
from sceneparts.runtime.simd import LANES, ROWS, aligned, multiply, padded_rows

TILE = 24
HALF = TILE // 2 + 1
# 0, −1, 1, −2, 2 and so on to −12: the order in which the scan reads them.
_ROW_FREQUENCIES = np.array(sorted(range(-TILE // 2, TILE // 2), key=abs))


def filter_spectra(filters: np.ndarray) -> np.ndarray:
    """(frequencies, 2 × depth, LANES) from up to `LANES` (block, block, depth) filters: Re above Im.

    The filters are moved down by half the reach, so that a tile's middle row of scores becomes row 0.
    """
    count, block, _, depth = filters.shape
    cells = np.zeros((block, block, depth, LANES), np.float32)
    cells[..., :count] = np.moveaxis(filters, 0, -1)
    spectra = _transform(cells.reshape(block, block, -1), *_forward_matrices(block, (TILE - block + 1) // 2))
    return spectra.reshape(HALF * TILE, 2 * depth, LANES)


def tile_spectra(tiles: np.ndarray) -> np.ndarray:
    """(groups, frequencies, 2 × ROWS, depth) from a whole number of groups of `ROWS` tiles: Re above Im."""
    depth = tiles.shape[3]
    spectra = np.empty((len(tiles) // ROWS, HALF * TILE, 2, ROWS * depth), np.float32)
    cells = np.zeros((TILE, TILE, -(-ROWS * depth // LANES) * LANES), np.float32)
    for group, members in zip(spectra, tiles.reshape(-1, ROWS, TILE, TILE, depth), strict=True):
        np.concatenate(members, axis=2, out=cells[..., : ROWS * depth])
        group[:] = _transform(cells, *_forward_matrices(TILE, 0))[..., : ROWS * depth]
    return spectra.reshape(len(spectra), HALF * TILE, 2 * ROWS, depth)


@cache
def inverse_matrices(reach: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From row frequencies 0 to 12 to the even part of the rows, and from 1 to 11 to their odd part.

    The third goes from column frequencies to real columns.
    """
    # Interior frequencies stand for their mirror images too.
    weights = np.array([1, *[2] * (HALF - 2), 1], np.float32)
    cos, sin = _waves(np.arange(reach // 2 + 1), np.arange(HALF))
    across = _forward_matrices(reach, 0)[0][: 2 * HALF].T * np.repeat(weights, 2) / TILE**2
    return padded_rows(cos * weights / 2), padded_rows(sin[:, 1:-1]), padded_rows(across)


@cache
def _forward_matrices(side: int, first_row: int) -> tuple[np.ndarray, np.ndarray]:
    """From real columns, and from rows given as Re then Im. Both give Re and Im of each frequency in turn."""
    cos, sin = _waves(np.arange(HALF), np.arange(side))
    across = np.hstack([cos, -sin]).reshape(2 * HALF, side)
    cos, sin = _waves(_ROW_FREQUENCIES, first_row + np.arange(side))
    return padded_rows(across), np.hstack([cos, sin, -sin, cos]).reshape(2 * TILE, 2 * side)


def _waves(frequencies: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    angles = 2 * np.pi * np.outer(frequencies, positions) / TILE
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


@kernel
def _transform(cells: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """(side, side, n) values as (frequencies, [Re, Im], n), where `LANES` divides n."""
    side, groups = len(cells), cells.shape[2] // LANES
    by_column = aligned(len(across) * side)
    spectra = aligned(HALF * TILE * 2 * groups).reshape(HALF * TILE, 2, cells.shape[2])
    for group in range(groups):
        for row in range(side):
            multiply(across, cells, (row * side * groups + group, groups), by_column, (row, side))
        for v in range(HALF):
            multiply(down, by_column, (v * 2 * side, 1), spectra, (v * 2 * TILE * groups + group, groups))
    return spectra
