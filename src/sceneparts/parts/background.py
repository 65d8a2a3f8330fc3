"""One model of all blocks, against which every detector is fitted (section 2.2, LDA acceleration).

A detector is w = Σ⁻¹(x̄ − μ₀), for the mean x̄ of its exemplars and the background's mean μ₀ and
covariance Σ. Standardised, it scores w · (x − μ₀) / √(wᵀΣw).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sceneparts.errors import InputError
from sceneparts.features.learned.backbone import Backbone
from sceneparts.features.pyramid import Pyramid, photo_pyramids
from sceneparts.images import Photo
from sceneparts.parts.settings import PartsSettings
from sceneparts.runtime.execution import Run, spans
from sceneparts.runtime.simd import pack_columns, packed_product, padded_rows

_BLOCKS_PER_TASK = 4000
_FEWEST_BLOCKS_PER_PHOTO = 100


@dataclass(frozen=True, eq=False)
class Background:
    """`mean` (d,) and `precision` (d, d), float32, for blocks of d values."""

    mean: np.ndarray
    precision: np.ndarray
    standardise: bool

    def detectors(self, exemplar_means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Filters (n, d) and biases (n,) from (n, d) means."""
        offsets = exemplar_means - self.mean
        filters = packed_product(padded_rows(offsets), self._packed)[: len(offsets), : len(self.mean)]
        if not self.standardise:
            return filters, np.zeros(len(filters), np.float32)
        variances = np.einsum("ij,ij->i", filters, offsets)
        filters /= np.sqrt(np.maximum(variances, np.float32(1e-12)))[:, None]
        return filters, -(filters @ self.mean)

    @cached_property
    def _packed(self) -> np.ndarray:
        """BLAS would pack the precision again for every few detectors."""
        return pack_columns(self.precision)


def fit_background(
    photos: Sequence[Photo], settings: PartsSettings, backbone: Backbone, rng: np.random.Generator, run: Run
) -> Background:
    wanted = settings.background
    chosen = rng.permutation(len(photos))[: wanted.blocks // _FEWEST_BLOCKS_PER_PHOTO]
    per_photo = -(-wanted.blocks // len(chosen))
    tasks = [
        ([photos[i] for i in chosen[span]], rng.spawn(1)[0])
        for span in spans(len(chosen), max(_BLOCKS_PER_TASK // per_photo, 1))
    ]
    count, total, products = 0, np.zeros(1), np.zeros(1)
    for more, sums, outer in run.stream(
        partial(_moments, settings, backbone, per_photo), tasks, "Modelling the background"
    ):
        count, total, products = count + more, total + sums, products + outer
    if count == 0:
        raise InputError("No photo has room for a part; raise grid.pixels or lower parts.block.")
    mean = total / count
    covariance = products / count - np.outer(mean, mean)
    if wanted.stationary:
        mean, covariance = _stationary(mean, covariance, settings.parts.block)
    # Averaging over offsets can leave slightly negative variances, which a plain inverse would keep.
    variances, axes = np.linalg.eigh(covariance.astype(np.float32))
    axes /= np.sqrt(np.maximum(variances, 0) + np.float32(wanted.ridge))
    return Background(mean.astype(np.float32), axes @ axes.T, wanted.standardise)


def _moments(
    settings: PartsSettings, backbone: Backbone, per_photo: int, task: tuple[list[Photo], np.random.Generator]
) -> tuple[int, np.ndarray, np.ndarray]:
    photos, rng = task
    pyramids = photo_pyramids(photos, settings.grid, backbone)
    blocks = np.concatenate([_random_blocks(p, settings.parts.block, per_photo, rng) for p in pyramids])
    return len(blocks), blocks.sum(axis=0, dtype=np.float64), blocks.T @ blocks


def _random_blocks(pyramid: Pyramid, block: int, count: int, rng: np.random.Generator) -> np.ndarray:
    grids = [grid.cells for grid in pyramid]
    shape = (block, block, grids[0].shape[2])
    levels = [sliding_window_view(cells, shape)[:, :, 0] for cells in grids if min(cells.shape[:2]) >= block]
    share = min(count / max(sum(level.shape[0] * level.shape[1] for level in levels), 1), 1)
    blocks = [level[rng.random(level.shape[:2]) < share] for level in levels]
    return np.concatenate([np.empty((0, *shape), np.float32), *blocks]).reshape(-1, np.prod(shape))


def _stationary(mean: np.ndarray, covariance: np.ndarray, block: int) -> tuple[np.ndarray, np.ndarray]:
    """Average over all pairs of cells with the same offset (Hariharan et al. 2012)."""
    cells, depth = block**2, len(mean) // block**2
    rows, columns = np.divmod(np.arange(cells), block)
    offsets = (rows[:, None] - rows) * 2 * block + (columns[:, None] - columns)
    pairs = covariance.reshape(cells, depth, cells, depth).transpose(0, 2, 1, 3).copy()
    for offset in np.unique(offsets):
        pairs[offsets == offset] = pairs[offsets == offset].mean(axis=0)
    cell_mean = mean.reshape(cells, depth).mean(axis=0)
    return np.tile(cell_mean, cells), pairs.transpose(0, 2, 1, 3).reshape(covariance.shape)
