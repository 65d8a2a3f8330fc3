"""Feature pyramids cut into overlapping square tiles, ready for the scan.

Every window of a pyramid lies whole in exactly one tile. A window is named by one integer, which
counts through tiles, then a tile's rows, then its columns.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from sceneparts.features.pyramid import Pyramid
from sceneparts.features.types import FeatureGrid
from sceneparts.geometry import Layout
from sceneparts.parts.spectra import TILE, tile_spectra
from sceneparts.runtime.kernels import kernel
from sceneparts.runtime.simd import ROWS, padded_rows

_LARGEST_DIRECT_BLOCK = 2


class Tiles:
    """All `block` × `block` windows of some photos, each photo divided into the cells of a layout.

    `photos` (windows,) and `boxes` (windows, 4) say where each window is. `slots` (tiles, reach,
    reach) numbers the photo and cell that hold its centre, or is −1 where it hangs over the edge;
    `windows` lists the others. The scan multiplies the `matrix` of those windows' cells if they are small
    enough to take `direct`, and otherwise the tiles' `spectra`.
    """

    def __init__(self, pyramids: Sequence[Pyramid], block: int, layout: Layout) -> None:
        self.block, self.reach = block, TILE - block + 1
        self.shape = (len(pyramids), layout.cell_count)
        self.depth = pyramids[0][0].cells.shape[2]
        grids = [(photo, level, grid) for photo, own in enumerate(pyramids) for level, grid in enumerate(own)]
        plans = [_plan(g.cells.shape[:2], g.stride, g.origin, block, layout) for _, _, g in grids]
        count = sum(len(plan.corners) for plan in plans)
        self._cells = np.zeros((-(-count // ROWS) * ROWS, TILE, TILE, self.depth), np.float32)
        self._first_tile: dict[tuple[int, int], tuple[int, int]] = {}
        owners: list[int] = []
        for (photo, level, grid), plan in zip(grids, plans, strict=True):
            self._first_tile[photo, level] = len(owners), plan.across
            for row, column in plan.corners:
                cells = grid.cells[row : row + TILE, column : column + TILE]
                self._cells[len(owners), : cells.shape[0], : cells.shape[1]] = cells
                owners.append(photo)
        photos, within = np.array(owners, np.int32), np.concatenate([plan.cells for plan in plans])
        self.slots = np.where(within < 0, within, within + photos[:, None, None] * layout.cell_count)
        self.boxes = np.concatenate([plan.boxes for plan in plans]).reshape(-1, 4)
        self.photos = np.repeat(photos, self.reach**2)
        self.windows = np.flatnonzero(self.slots >= 0).astype(np.int32)
        self.direct = block <= _LARGEST_DIRECT_BLOCK
        if self.direct:
            self.matrix = padded_rows(self.blocks(self.windows))
        else:
            self.spectra = tile_spectra(self._cells)

    def window_at(self, photo: int, level: int, row: int, column: int) -> int:
        first, across = self._first_tile[photo, level]
        tile = first + row // self.reach * across + column // self.reach
        return (tile * self.reach + row % self.reach) * self.reach + column % self.reach

    def blocks(self, windows: np.ndarray) -> np.ndarray:
        """(n, block × block × depth) float32: the cells under each of (n,) windows."""
        return self.block_sums(windows[:, None])

    def block_sums(self, windows: np.ndarray) -> np.ndarray:
        """The sum of the `blocks` in each row of (n, m) windows, where −1 is none."""
        sums = np.zeros((len(windows), self.block, self.block * self.depth), np.float32)
        _add_blocks(self._cells.ravel(), self.depth, np.ascontiguousarray(windows, np.int32), sums)
        return sums.reshape(len(windows), self.block**2 * self.depth)


class _Plan(NamedTuple):
    """One grid's tiles: their first cells, how many lie `across`, and each window's box and layout cell."""

    corners: list[tuple[int, int]]
    across: int
    boxes: np.ndarray
    cells: np.ndarray


@lru_cache(maxsize=64)
def _plan(
    shape: tuple[int, int],
    stride: tuple[float, float],
    origin: tuple[float, float],
    block: int,
    layout: Layout,
) -> _Plan:
    reach = TILE - block + 1
    tops, lefts = (range(0, side - block + 1, reach) for side in shape)
    corners = list(product(tops, lefts))
    rows, columns = (
        np.array(corners, int).reshape(-1, 2).T[..., None, None] + np.mgrid[:reach, :reach][:, None]
    )
    boxes = FeatureGrid(np.empty((*shape, 0)), stride, origin).boxes(rows, columns, block)
    inside = (rows + block <= shape[0]) & (columns + block <= shape[1])
    cells = np.where(inside, layout.cells((boxes[..., :2] + boxes[..., 2:]) / 2), -1)
    return _Plan(corners, len(lefts), boxes, cells)


@kernel
def _add_blocks(cells: np.ndarray, depth: int, windows: np.ndarray, sums: np.ndarray) -> None:
    _, block, width = sums.shape
    reach = TILE - block + 1
    for i in range(len(windows)):
        for window in windows[i]:
            tile, row, column = window // reach**2, window // reach % reach, window % reach
            for down in range(block if window >= 0 else 0):
                first = np.uint64(((tile * TILE + row + down) * TILE + column) * depth)
                for k in range(np.uint64(width)):
                    sums[i, down, k] += cells[first + k]
