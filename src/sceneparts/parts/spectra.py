"""Tiles and filters in the frequency domain, where correlation is a real matrix product.

With X a tile's 2-D DFT and W a filter's, the scores are the inverse DFT of Σ X · conj(W) over
channels. Cells are real, so half the frequencies suffice. At this size, DFT matrices
beat an FFT, and the inverse computes only the windows that do not wrap around.
"""

from functools import cache

import numpy as np

from sceneparts.kernels import kernel
from sceneparts.lanes import ROWS, padded_rows

TILE = 24
HALF = TILE // 2 + 1


def filter_spectra(filters: np.ndarray) -> np.ndarray:
    """(frequencies, 2 × depth, n) from (n, block, block, depth): real parts above imaginary ones."""
    count, _, _, depth = filters.shape
    return _transform(filters.transpose(2, 1, 3, 0)).reshape(HALF * TILE, 2 * depth, count)


def tile_spectra(tiles: np.ndarray) -> np.ndarray:
    """(groups, frequencies, 2 × ROWS, 2 × depth) from a whole number of groups of `ROWS` tiles.

    Each tile has the rows [Re, Im] and [Im, −Re], so a real product with a filter's spectrum gives
    the real and imaginary parts of X · conj(W).
    """
    depth = tiles.shape[3]
    spectra = np.empty((len(tiles) // ROWS, HALF * TILE, 2 * ROWS, 2 * depth), np.float32)
    for group, cells in zip(spectra, tiles.reshape(-1, ROWS, TILE, TILE, depth), strict=True):
        _as_real_products(_transform(cells.transpose(2, 1, 0, 3)).reshape(-1, 2, ROWS, depth), group)
    return spectra


@kernel
def _as_real_products(halves: np.ndarray, spectra: np.ndarray) -> None:
    depth = halves.shape[3]
    for frequency in range(len(halves)):
        for tile in range(ROWS):
            for channel in range(depth):
                real, imaginary = halves[frequency, 0, tile, channel], halves[frequency, 1, tile, channel]
                spectra[frequency, 2 * tile, channel] = real
                spectra[frequency, 2 * tile, depth + channel] = imaginary
                spectra[frequency, 2 * tile + 1, channel] = imaginary
                spectra[frequency, 2 * tile + 1, depth + channel] = -real


def _transform(cells: np.ndarray) -> np.ndarray:
    """(column, row, ...) values as (column frequency, row frequency × [Re, Im], ...)."""
    side = len(cells)
    across, down = _forward_matrices(side)
    return down @ (across @ cells.reshape(side, -1)).reshape(HALF, 2 * side, -1)


def _waves(frequencies: int, positions: int) -> tuple[np.ndarray, np.ndarray]:
    angles = 2 * np.pi * np.outer(np.arange(frequencies), np.arange(positions)) / TILE
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


@cache
def _forward_matrices(side: int) -> tuple[np.ndarray, np.ndarray]:
    cos, sin = _waves(HALF, side)
    across = np.stack([cos, -sin], axis=1).reshape(2 * HALF, side)
    cos, sin = _waves(TILE, side)
    return across, _complex_rows(cos, -sin)


@cache
def inverse_matrices(reach: int) -> tuple[np.ndarray, np.ndarray]:
    """Take ([Re, Im] × row frequency) to (row × [Re, Im]), then (column frequency × [Re, Im]) to columns."""
    across, _ = _forward_matrices(reach)
    cos, sin = _waves(reach, TILE)
    # The half spectrum's interior frequencies stand for their mirror images too.
    weights = np.repeat(np.array([1, *[2] * (HALF - 2), 1], np.float32), 2) / TILE**2
    return padded_rows(_complex_rows(cos, sin)), padded_rows(across.T * weights)


def _complex_rows(real: np.ndarray, imaginary: np.ndarray) -> np.ndarray:
    """A complex matrix as a real one that takes ([Re, Im] × column) to (row × [Re, Im])."""
    rows = np.stack([np.hstack([real, -imaginary]), np.hstack([imaginary, real])], axis=1)
    return rows.reshape(2 * len(real), -1)
