"""The scan: each filter's best window in each region of each photo. Score maps are never stored.

With Zᵤ the product of a tile's and a filter's spectra at row frequency u, the rows r above and below
the tile's middle are Σ (Zᵤ + Z₋ᵤ) cos ± Σ i(Zᵤ − Z₋ᵤ) sin over half the frequencies. Inverting these
even and odd parts takes a third of the work of inverting each row.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sceneparts.parts.spectra import HALF, TILE, filter_spectra, inverse_matrices
from sceneparts.parts.tiles import Tiles
from sceneparts.runtime.execution import spans
from sceneparts.runtime.kernels import kernel
from sceneparts.runtime.simd import LANES, ROWS, aligned, load, multiply, pack_columns, packed_product, store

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
    if filters.shape[1:] != (expected := (tiles.block, tiles.block, tiles.depth)):
        raise ValueError(f"Expected filters of shape {expected}, not {filters.shape[1:]}.")
    scores = np.empty((*tiles.shape, len(filters)), np.float32)
    windows = np.empty(scores.shape, np.int32)
    scan_lanes = _scan_directly if tiles.direct else _scan_spectra
    for span in spans(len(filters), LANES):
        best = np.full((*tiles.shape, LANES), NO_SCORE)
        where = np.full(best.shape, -1, np.int32)
        scan_lanes(tiles, filters[span], best.ravel(), where.ravel())
        count = span.stop - span.start
        scores[..., span], windows[..., span] = best[..., :count], where[..., :count]
    return Peaks(scores, windows)


def _scan_directly(tiles: Tiles, filters: np.ndarray, best: np.ndarray, where: np.ndarray) -> None:
    scores = packed_product(tiles.operand, pack_columns(filters.reshape(len(filters), -1).T))
    _keep_peaks(scores, scores, np.float32(0), tiles.slots.ravel()[tiles.windows], 0, best, where)
    where[where >= 0] = tiles.windows[where[where >= 0]]


def _scan_spectra(tiles: Tiles, filters: np.ndarray, best: np.ndarray, where: np.ndarray) -> None:
    matrices = inverse_matrices(tiles.reach)
    _scan_lanes(tiles.operand, tiles.slots, filter_spectra(filters), *matrices, best, where)


@kernel
def _scan_lanes(
    tiles: np.ndarray,
    slots: np.ndarray,
    filters: np.ndarray,
    cos: np.ndarray,
    sin: np.ndarray,
    across: np.ndarray,
    best: np.ndarray,
    where: np.ndarray,
) -> None:
    """Take a few tiles at a time from product to peaks, so that all of it stays in cache."""
    reach, rows = slots.shape[1], len(cos)
    line = 2 * HALF  # Re and Im of each column frequency.
    products, folded = aligned(2 * 4 * ROWS), aligned(ROWS * 4 * HALF)
    by_row, even, odd = aligned(ROWS * 2 * rows * line), aligned(len(across)), aligned(len(across))
    for group in range(len(tiles)):
        members, spectra = min(ROWS, len(slots) - group * ROWS), tiles[group]
        for v in range(HALF):
            _fold_products(spectra, filters, v, products, folded)
            for member in range(members):
                for part in range(2):
                    source, target = (4 * member + part) * HALF, 2 * member * rows * line + 2 * v + part
                    multiply(cos, folded, (source, 1), by_row, (target, line))
                    multiply(sin, folded, (source + 2 * HALF + 1, 1), by_row, (target + rows * line, line))
        for member in range(members):
            tile, middle = group * ROWS + member, reach // 2
            for distance in range(middle, -1, -1):
                if slots[tile, middle - distance, 0] < 0:
                    break
                multiply(across, by_row, ((2 * member * rows + distance) * line, 1), even, (0, 1))
                multiply(across, by_row, (((2 * member + 1) * rows + distance) * line, 1), odd, (0, 1))
                for row in range(middle - distance, min(middle + distance + 1, reach), max(2 * distance, 1)):
                    sign, first = np.float32(np.sign(row - middle)), (tile * reach + row) * reach
                    _keep_peaks(even, odd, sign, slots[tile, row], first, best, where)


@kernel
def _fold_products(
    tiles: np.ndarray, filters: np.ndarray, v: int, products: np.ndarray, folded: np.ndarray
) -> None:
    """For each tile and each u in column v, Re and Im of Zᵤ + Z₋ᵤ, then of i(Zᵤ − Z₋ᵤ)."""
    depth = tiles.shape[2]
    for u in range(HALF):
        own_mirror = u % (HALF - 1) == 0
        conjugate = v % (HALF - 1) == 0  # In the first and last column, Z₋ᵤ is the conjugate of Zᵤ.
        for side in range(1 if own_mirror or conjugate else 2):
            frequency = v * TILE + (max(2 * u - 1, 0) + side)
            for part in range(2):
                read, write = (2 * frequency + part) * depth, (2 * side + part) * 2 * ROWS
                multiply(tiles[frequency], filters, (read, 1), products, (write, 1))
        for tile in range(ROWS):
            real, imaginary = mirror_real, mirror_imaginary = _complex_product(products, tile)
            if not (own_mirror or conjugate):
                real, imaginary = _complex_product(products, 4 * ROWS + tile)
            elif not own_mirror:
                imaginary = real - real - imaginary
            store(folded, 4 * tile * HALF + u, real + mirror_real)
            store(folded, (4 * tile + 1) * HALF + u, imaginary + mirror_imaginary)
            store(folded, (4 * tile + 2) * HALF + u, mirror_imaginary - imaginary)
            store(folded, (4 * tile + 3) * HALF + u, real - mirror_real)


@kernel
def _complex_product(products: np.ndarray, at: int) -> Any:
    """(a + ib) · conj(c + id), from ac, bc, ad and bd at `ROWS` places apart."""
    ac, bc = load(products, at), load(products, at + ROWS)
    ad, bd = load(products, at + 2 * ROWS), load(products, at + 3 * ROWS)
    return ac + bd, bc - ad


@kernel
def _keep_peaks(
    even: np.ndarray,
    odd: np.ndarray,
    sign: np.float32,
    slots: np.ndarray,
    first: int,
    best: np.ndarray,
    where: np.ndarray,
) -> None:
    for column, slot in enumerate(slots):
        if slot < 0:
            break
        for lane in range(LANES):
            at, score = np.uint64(slot * LANES + lane), even[column, lane] + sign * odd[column, lane]
            where[at] = np.int32(first + column) if score > best[at] else where[at]
            best[at] = max(score, best[at])
