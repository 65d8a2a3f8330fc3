"""Tiles and filters in the frequency domain, where correlation is a matrix product.

With X a tile's 2-D DFT and W a filter's, the scores are the DFT of Σ conj(X) · W over channels, divided
by the tile's area. Cells are real, so half the column frequencies suffice. Re and Im make one pair of 16-bit
integers, with a step for each tile or filter at each frequency.
"""

from typing import NamedTuple

import numpy as np

from sceneparts.parts.fourier import LENGTH, transform
from sceneparts.runtime.fixed_point import pair, pair_columns, step_for
from sceneparts.runtime.kernels import kernel
from sceneparts.runtime.simd import LANES, ROWS, aligned, load, store

TILE = LENGTH
HALF = TILE // 2 + 1


class Spectra(NamedTuple):
    """Frequencies count through columns, then rows."""

    pairs: np.ndarray
    steps: np.ndarray


def filter_spectra(filters: np.ndarray) -> Spectra:
    """(frequencies, depth, LANES) pairs from up to `LANES` (block, block, depth) filters."""
    count, block, _, depth = filters.shape
    cells = np.zeros((block, block, depth, LANES), np.float32)
    cells[..., :count] = np.moveaxis(filters, 0, -1)
    return Spectra(*_filter_pairs(cells.reshape(block, block, -1)))


def tile_spectra(tiles: np.ndarray) -> Spectra:
    """(groups, frequencies, 2 × ROWS, depth) pairs from a whole number of groups of `ROWS` tiles.

    A tile has two rows, whose products with a filter are Re and Im.
    """
    depth = tiles.shape[3]
    pairs = np.empty((len(tiles) // ROWS, HALF * TILE, 2 * ROWS, depth), np.int32)
    steps = np.empty(pairs.shape[:3], np.float32)
    cells = np.zeros((TILE, TILE, -(-ROWS * depth // LANES) * LANES), np.float32)
    for group, members in enumerate(tiles.reshape(-1, ROWS, TILE, TILE, depth)):
        np.concatenate(members, axis=2, out=cells[..., : ROWS * depth])
        _tile_pairs(cells, pairs[group], steps[group])
    return Spectra(pairs, steps)


@kernel
def _filter_pairs(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    by_column, depth = _along_rows(cells), cells.shape[2] // LANES
    pairs = aligned(HALF * TILE * depth).view(np.int32).reshape(HALF * TILE, depth, LANES)
    steps, column = aligned(HALF * TILE), aligned(TILE * 2 * depth).reshape(TILE, 2, depth, LANES)
    for v in range(HALF):
        _down_column(by_column, v, column)
        pair_columns(column, pairs[v * TILE :], steps[v * TILE :])
    return pairs, steps


@kernel
def _tile_pairs(cells: np.ndarray, pairs: np.ndarray, steps: np.ndarray) -> None:
    by_column, depth = _along_rows(cells), pairs.shape[2]
    column = aligned(TILE * 2 * cells.shape[2] // LANES).reshape(TILE, 2, -1)
    for v in range(HALF):
        _down_column(by_column, v, column)
        for u in range(TILE):
            for tile in range(ROWS):
                at, first, square = np.uint64(v * TILE + u), np.uint64(tile * depth), np.float32(0)
                for k in range(first, first + np.uint64(depth)):
                    square += column[u, 0, k] * column[u, 0, k] + column[u, 1, k] * column[u, 1, k]
                step = step_for(square)
                steps[at, 2 * tile] = steps[at, 2 * tile + 1] = step / np.float32(TILE**2)
                for k in range(np.uint64(depth)):
                    real, imaginary = column[u, 0, first + k] / step, column[u, 1, first + k] / step
                    pairs[at, 2 * tile, k] = pair(real, imaginary)
                    pairs[at, 2 * tile + 1, k] = pair(-imaginary, real)


@kernel
def _along_rows(cells: np.ndarray) -> np.ndarray:
    """(side, side, groups × LANES) values as (groups, column frequencies, side, [Re, Im], LANES)."""
    side, groups = len(cells), cells.shape[2] // LANES
    by_column = aligned(groups * HALF * side * 2).reshape(groups, HALF, side, 2, LANES)
    line, scratch = aligned(2 * TILE), aligned(2 * TILE)
    line[:] = 0
    for row in range(side):
        for group in range(groups):
            for column in range(side):
                store(line, 2 * column, load(cells, (row * side + column) * groups + group))
            transform(line, (0, 2), scratch, by_column, (2 * (group * HALF * side + row), 2 * side), HALF)
    return by_column


@kernel
def _down_column(by_column: np.ndarray, v: int, column: np.ndarray) -> None:
    """Set `column` to the (row frequencies, [Re, Im], groups × LANES) spectrum at column frequency v."""
    groups, side = len(by_column), by_column.shape[2]
    line, scratch, spectrum = aligned(2 * TILE), aligned(2 * TILE), aligned(2 * TILE)
    line[:] = 0
    for group in range(groups):
        for place in range(2 * side):
            store(line, place, load(by_column, 2 * (group * HALF + v) * side + place))
        transform(line, (0, 2), scratch, spectrum, (0, 2), TILE)
        for place in range(2 * TILE):
            store(column, place * groups + group, load(spectrum, place))
