"""Tiles and filters in the frequency domain, where correlation is a real matrix product.

With X a tile's 2-D DFT and W a filter's, the scores are the inverse DFT of Σ X · conj(W) over
channels. Cells are real, so half the frequencies suffice. At this size, DFT matrices beat an FFT,
and the inverse computes only the windows that do not wrap around.
"""

from functools import cache

import numpy as np

from sceneparts.kernels import kernel
from sceneparts.lanes import LANES, ROWS, multiply, padded_rows

TILE = 24
HALF = TILE // 2 + 1


def filter_spectra(filters: np.ndarray) -> np.ndarray:
    """(frequencies, 2 × depth, LANES) from up to `LANES` (block, block, depth) filters: Re above Im."""
    count, block, _, depth = filters.shape
    cells = np.zeros((block, block, depth, LANES), np.float32)
    cells[..., :count] = np.moveaxis(filters, 0, -1)
    spectra = _transform(cells.reshape(block, block, -1), *_forward_matrices(block))
    return spectra.reshape(HALF * TILE, 2 * depth, LANES)


def tile_spectra(tiles: np.ndarray) -> np.ndarray:
    """(groups, frequencies, 2 × ROWS, 2 × depth) from a whole number of groups of `ROWS` tiles.

    Each tile has the rows [Re, Im] and [Im, −Re], so a real product with a filter's spectrum gives
    the real and imaginary parts of X · conj(W).
    """
    depth = tiles.shape[3]
    spectra = np.empty((len(tiles) // ROWS, HALF * TILE, 2 * ROWS, 2 * depth), np.float32)
    cells = np.zeros((TILE, TILE, -(-ROWS * depth // LANES) * LANES), np.float32)
    for group, members in zip(spectra, tiles.reshape(-1, ROWS, TILE, TILE, depth), strict=True):
        np.concatenate(members, axis=2, out=cells[..., : ROWS * depth])
        _as_real_products(_transform(cells, *_forward_matrices(TILE)), group)
    return spectra


@cache
def inverse_matrices(reach: int) -> tuple[np.ndarray, np.ndarray]:
    """From row frequencies to rows, Re then Im; and from column frequencies to real columns."""
    across, _ = _forward_matrices(reach)
    # The half spectrum's interior frequencies stand for their mirror images too.
    weights = np.repeat(np.array([1, *[2] * (HALF - 2), 1], np.float32), 2) / TILE**2
    cos, sin = map(padded_rows, _waves(reach, TILE))
    return np.block([[cos, -sin], [sin, cos]]), padded_rows(across[: 2 * HALF].T * weights)


@cache
def _forward_matrices(side: int) -> tuple[np.ndarray, np.ndarray]:
    """From real columns, and from rows given as Re then Im. Both give Re and Im of each frequency in turn."""
    cos, sin = _waves(HALF, side)
    across = np.hstack([cos, -sin]).reshape(2 * HALF, side)
    cos, sin = _waves(TILE, side)
    return padded_rows(across), np.hstack([cos, sin, -sin, cos]).reshape(2 * TILE, 2 * side)


def _waves(frequencies: int, positions: int) -> tuple[np.ndarray, np.ndarray]:
    angles = 2 * np.pi * np.outer(np.arange(frequencies), np.arange(positions)) / TILE
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


@kernel
def _transform(cells: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """(side, side, n) values as (frequencies, [Re, Im], n), where `LANES` divides n."""
    side, groups = len(cells), cells.shape[2] // LANES
    by_column = np.empty((len(across), side, LANES), np.float32)
    spectra = np.empty((HALF * TILE, 2, cells.shape[2]), np.float32)
    for group in range(groups):
        for row in range(side):
            multiply(across, cells, (row * side * groups + group, groups), by_column, (row, side))
        for v in range(HALF):
            multiply(down, by_column, (v * 2 * side, 1), spectra, (v * 2 * TILE * groups + group, groups))
    return spectra


@kernel
def _as_real_products(halves: np.ndarray, spectra: np.ndarray) -> None:
    depth = spectra.shape[2] // 2
    for frequency in range(len(halves)):
        for tile in range(ROWS):
            for channel in range(depth):
                column = np.uint64(tile * depth + channel)
                real, imaginary = halves[frequency, 0, column], halves[frequency, 1, column]
                spectra[frequency, 2 * tile, channel] = real
                spectra[frequency, 2 * tile, depth + channel] = imaginary
                spectra[frequency, 2 * tile + 1, channel] = imaginary
                spectra[frequency, 2 * tile + 1, depth + channel] = -real
