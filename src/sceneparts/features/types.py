"""The two shapes that features take. Positions are fractions of the photo's width and height."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneparts.errors import InputError


@dataclass(frozen=True, eq=False)
class LocalFeatures:
    """`descriptors` (n, depth), `centres` (n, 2) as x, y, and `sizes` (n,), all float32.

    A size is the side of the described patch over the square root of the photo's area.
    """

    descriptors: np.ndarray
    centres: np.ndarray
    sizes: np.ndarray

    def __len__(self) -> int:
        return len(self.descriptors)

    def __getitem__(self, rows: np.ndarray | slice) -> "LocalFeatures":
        return LocalFeatures(self.descriptors[rows], self.centres[rows], self.sizes[rows])

    @staticmethod
    def none(depth: int) -> "LocalFeatures":
        return LocalFeatures(*(np.empty(shape, np.float32) for shape in ((0, depth), (0, 2), 0)))

    @staticmethod
    def of_windows(
        descriptors: np.ndarray, rows: int, columns: int, side: int, way: int = 1
    ) -> "LocalFeatures":
        """One for each square of `side` cells in a grid, row by row. A `way` of −1 is from right to left."""
        down, across = np.divmod(np.arange(len(descriptors)), columns - side + 1)
        across = across if way > 0 else columns - side - across
        centres = (np.stack([across, down], axis=1) + side / 2) / (columns, rows)
        sizes = np.full(len(descriptors), side / np.sqrt(rows * columns), np.float32)
        return LocalFeatures(descriptors, centres.astype(np.float32), sizes)

    @staticmethod
    def join(pieces: Sequence["LocalFeatures"]) -> "LocalFeatures":
        return LocalFeatures(
            np.concatenate([piece.descriptors for piece in pieces]),
            np.concatenate([piece.centres for piece in pieces]),
            np.concatenate([piece.sizes for piece in pieces]),
        )


@dataclass(frozen=True, eq=False)
class FeatureGrid:
    """`cells` (rows, columns, depth) float32; the x, y extent of a cell and corner of the first."""

    cells: np.ndarray
    stride: tuple[float, float]
    origin: tuple[float, float] = (0.0, 0.0)

    def boxes(self, rows: np.ndarray, columns: np.ndarray, block: int) -> np.ndarray:
        """(..., 4) float32 boxes of the square blocks whose first cells are at `rows`, `columns`."""
        corners = np.stack([columns, rows, columns + block, rows + block], axis=-1)
        return (corners * np.tile(self.stride, 2) + np.tile(self.origin, 2)).astype(np.float32)

    def block_around(self, centres: np.ndarray, block: int) -> tuple[np.ndarray, np.ndarray]:
        """The first row and column of the whole block nearest to each of (n, 2) x, y centres."""
        corners = np.rint((centres - self.origin) / self.stride - block / 2).astype(np.int32)
        rows, columns, _ = self.cells.shape
        return np.clip(corners[:, 1], 0, rows - block), np.clip(corners[:, 0], 0, columns - block)


def as_grey(grey: np.ndarray) -> np.ndarray:
    """Check a public kernel's input, and fix its type and layout so that the kernel compiles once."""
    grey = np.asarray(grey)
    if grey.ndim != 2 or grey.dtype.kind != "f":
        raise InputError(
            f"Expected a grey image but got {grey.dtype} of shape {grey.shape}; "
            "give (height, width) floats in 0..1."
        )
    if not np.isfinite(grey).all():
        raise InputError("The grey image holds NaN or infinity; replace them with values in 0..1.")
    return np.require(grey, np.float32, ["C", "W"])
