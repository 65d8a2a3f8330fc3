"""Feature pyramids cut into overlapping square tiles, ready for the scan.

Every window of a pyramid lies whole in exactly one tile. A window is named by one integer, which
counts through tiles, then a tile's rows, then its columns.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sceneparts.features.pyramid import Pyramid
from sceneparts.geometry import Layout
from sceneparts.parts.spectra import TILE, tile_spectra
from sceneparts.runtime.simd import ROWS, padded_rows

_LARGEST_DIRECT_BLOCK = 2


class Tiles:
    """All `block` × `block` windows of some photos, each photo divided into the cells of a layout.

    `photos` (windows,) and `boxes` (windows, 4) say where each window is. `slots` (tiles, reach,
    reach) numbers the photo and cell that hold its centre, or is −1 where it hangs over the edge;
    `windows` lists the others. The scan multiplies `operand`: those windows' cells if they are small
    enough to take `direct`, and otherwise the tiles' spectra.
    """

    def __init__(self, pyramids: Sequence[Pyramid], block: int, layout: Layout) -> None:
        self.block, self.reach = block, TILE - block + 1
        self.shape = (len(pyramids), layout.cell_count)
        self._first_tile: dict[tuple[int, int], tuple[int, int]] = {}
        corners = self._lay_out(pyramids)
        self.depth = pyramids[0][0].cells.shape[2]
        self._cells = np.zeros((-(-len(corners) // ROWS) * ROWS, TILE, TILE, self.depth), np.float32)
        self.slots = np.full((len(corners), self.reach, self.reach), -1, np.int32)
        boxes = np.zeros((*self.slots.shape, 4), np.float32)
        down, across = np.mgrid[: self.reach, : self.reach]
        for tile, (photo, level, row, column) in enumerate(corners):
            grid = pyramids[photo][level]
            cells = grid.cells[row : row + TILE, column : column + TILE]
            self._cells[tile, : cells.shape[0], : cells.shape[1]] = cells
            boxes[tile] = grid.boxes(row + down, column + across, block)
            self.slots[tile, : cells.shape[0] - block + 1, : cells.shape[1] - block + 1] = (
                photo * layout.cell_count
            )
        within = layout.cells((boxes[..., :2] + boxes[..., 2:]) / 2)
        self.slots += np.where(self.slots >= 0, within, 0)
        self.boxes = boxes.reshape(-1, 4)
        self.photos = np.repeat(np.array([corner[0] for corner in corners], np.int32), self.reach**2)
        self.direct = block <= _LARGEST_DIRECT_BLOCK
        self.windows = np.flatnonzero(self.slots >= 0).astype(np.int32)
        self.operand = padded_rows(self.blocks(self.windows)) if self.direct else tile_spectra(self._cells)

    def window_at(self, photo: int, level: int, row: int, column: int) -> int:
        first, across = self._first_tile[photo, level]
        tile = first + row // self.reach * across + column // self.reach
        return (tile * self.reach + row % self.reach) * self.reach + column % self.reach

    def blocks(self, windows: np.ndarray) -> np.ndarray:
        """(n, block × block × depth) float32: the cells under each of (n,) windows."""
        count, _, _, depth = self._cells.shape
        rows = self._cells.reshape(count, TILE, TILE * depth)
        views = sliding_window_view(rows, (self.block, self.block * depth), axis=(1, 2))[:, :, ::depth]
        return views[np.unravel_index(windows, self.slots.shape)].reshape(len(windows), self.block**2 * depth)

    def _lay_out(self, pyramids: Sequence[Pyramid]) -> list[tuple[int, int, int, int]]:
        corners: list[tuple[int, int, int, int]] = []
        for photo, pyramid in enumerate(pyramids):
            for level, grid in enumerate(pyramid):
                rows, columns = (range(0, side - self.block + 1, self.reach) for side in grid.cells.shape[:2])
                self._first_tile[photo, level] = len(corners), len(columns)
                corners += [(photo, level, row, column) for row in rows for column in columns]
        return corners
