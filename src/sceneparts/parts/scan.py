"""The scan: each filter's best window in each region of each photo. Score maps are never stored."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import types

from sceneparts.parts.fourier import load_complex, store_complex, transform
from sceneparts.parts.spectra import HALF, TILE, Spectra, filter_spectra
from sceneparts.parts.tiles import Tiles
from sceneparts.runtime.execution import spans
from sceneparts.runtime.fixed_point import multiply_pairs
from sceneparts.runtime.kernels import intrinsic, kernel
from sceneparts.runtime.simd import LANES, ROWS, Steps, aligned, load, pack_columns, packed_product, zeros
from sceneparts.runtime.vectors import integers, repeated, vectors_in

NO_SCORE = np.float32(-1e30)

_MOST_BYTES_KEPT = 2**27


@dataclass(frozen=True, eq=False)
class Peaks:
    """`scores` and `windows`, each (photos, regions, filters); `NO_SCORE` and −1 where none fits."""

    scores: np.ndarray
    windows: np.ndarray

    def over(self, membership: np.ndarray) -> "Peaks":
        """The peaks of larger regions, given as a (new regions, regions) bool matrix."""
        return Peaks(*_best_among(self.scores, self.windows, membership))


@dataclass(frozen=True, eq=False)
class Reused:
    """Filters that will meet many tiles, and so keep their spectra unless those are too large."""

    filters: np.ndarray

    def spectra(self) -> Iterator[Spectra]:
        size = 4 * HALF * TILE * len(self.filters) * self.filters.shape[3]
        return iter(self._kept) if size <= _MOST_BYTES_KEPT else _spectra(self.filters)

    @cached_property
    def _kept(self) -> list[Spectra]:
        return list(_spectra(self.filters))

    def __reduce__(self) -> tuple[Any, ...]:
        return Reused, (self.filters,)


def scan(tiles: Tiles, given: np.ndarray | Reused) -> Peaks:
    """The highest w · x of each (block, block, depth) filter w in each layout cell of each photo."""
    filters = given.filters if isinstance(given, Reused) else given
    if filters.shape[1:] != (expected := (tiles.block, tiles.block, tiles.depth)):
        raise ValueError(f"Expected filters of shape {expected}, not {filters.shape[1:]}.")
    scores = np.empty((*tiles.shape, len(filters)), np.float32)
    windows = np.empty(scores.shape, np.int32)
    spectra = given.spectra() if isinstance(given, Reused) and not tiles.direct else _spectra(filters)
    best, where = (aligned(math.prod(tiles.shape)).reshape(*tiles.shape, LANES) for _ in range(2))
    where = where.view(np.int32)
    for span in spans(len(filters), LANES):
        best[:], where[:] = NO_SCORE, -1
        if tiles.direct:
            _scan_directly(tiles, filters[span], best.ravel(), where.ravel())
        else:
            _scan_lanes(*tiles.spectra, tiles.slots, *next(spectra), best.ravel(), where.ravel())
        count = span.stop - span.start
        scores[..., span], windows[..., span] = best[..., :count], where[..., :count]
    return Peaks(scores, windows)


def _scan_directly(tiles: Tiles, filters: np.ndarray, best: np.ndarray, where: np.ndarray) -> None:
    scores = packed_product(tiles.matrix, pack_columns(filters.reshape(len(filters), -1).T))
    _keep_peaks(scores, (0, 1), tiles.slots.ravel()[tiles.windows], 0, best, where)
    where[where >= 0] = tiles.windows[where[where >= 0]]


def _spectra(filters: np.ndarray) -> Iterator[Spectra]:
    return (filter_spectra(filters[span]) for span in spans(len(filters), LANES))


@kernel
def _best_among(
    scores: np.ndarray, windows: np.ndarray, membership: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    photos, _, filters = scores.shape
    best = np.full((photos, len(membership), filters), NO_SCORE)
    where = np.full(best.shape, -1, np.int32)
    for photo in range(photos):
        for region in range(len(membership)):
            top, kept = best[photo, region], where[photo, region]
            for cell in np.flatnonzero(membership[region]):
                for k in range(filters):
                    kept[k] = windows[photo, cell, k] if scores[photo, cell, k] > top[k] else kept[k]
                    top[k] = max(scores[photo, cell, k], top[k])
    return best, where


@kernel
def _scan_lanes(
    tiles: np.ndarray,
    tile_steps: np.ndarray,
    slots: np.ndarray,
    filters: np.ndarray,
    filter_steps: np.ndarray,
    best: np.ndarray,
    where: np.ndarray,
) -> None:
    """Take a few tiles at a time from product to peaks, so that all of it stays in cache."""
    reach, line = slots.shape[1], 2 * HALF  # Re and Im of each column frequency.
    rows = reach + reach % 2
    products, by_row = aligned(ROWS * 2 * TILE), aligned(ROWS * rows * line)
    joined, scratch, scores = aligned(2 * TILE), aligned(2 * TILE), aligned(2 * TILE)
    for group in range(len(tiles)):
        members = min(ROWS, len(slots) - group * ROWS)
        for v in range(HALF):
            _multiply_column(tiles[group], tile_steps[group], filters, filter_steps, v, products)
            for member in range(members):
                write = member * rows * line + 2 * v, line
                transform(products, (2 * member, 2 * ROWS), scratch, by_row, write, rows)
        for member in range(members):
            tile = group * ROWS + member
            for row in range(0, reach, 2):
                if slots[tile, row, 0] < 0:
                    break
                _join_rows(by_row, (member * rows + row) * line, joined)
                transform(joined, (0, 2), scratch, scores, (0, 2), reach)
                for second in range(min(2, reach - row)):
                    first = (tile * reach + row + second) * reach
                    _keep_peaks(scores, (second, 2), slots[tile, row + second], first, best, where)


@kernel
def _multiply_column(
    tiles: np.ndarray,
    tile_steps: np.ndarray,
    filters: np.ndarray,
    filter_steps: np.ndarray,
    v: int,
    products: np.ndarray,
) -> None:
    """For each row frequency u in column v, each tile's complex product."""
    for u in range(TILE):
        if v % (HALF - 1) == 0 and u >= HALF:  # In the first and last column, −u has the conjugate of u.
            for tile in range(ROWS):
                real, imaginary = load_complex(products, 2 * ((TILE - u) * ROWS + tile))
                store_complex(products, 2 * (u * ROWS + tile), (real, zeros() - imaginary))
        else:
            at = v * TILE + u
            multiply_pairs(tiles[at], tile_steps[at], filters, filter_steps, at, products, (2 * u * ROWS, 1))


@kernel
def _join_rows(by_row: np.ndarray, first: int, joined: np.ndarray) -> None:
    """The whole spectrum of one real row plus i times the next, so that one transform gives both."""
    for v in range(HALF):
        (a, b), (c, d) = load_complex(by_row, first + 2 * v), load_complex(by_row, first + 2 * (HALF + v))
        store_complex(joined, 2 * ((TILE - v) % TILE), (a + d, c - b))
        store_complex(joined, 2 * v, (a - d, c + b))


@kernel
def _keep_peaks(
    scores: np.ndarray, read: Steps, slots: np.ndarray, first: int, best: np.ndarray, where: np.ndarray
) -> None:
    for column, slot in enumerate(slots):
        if slot < 0:
            break
        _keep_greater(best, where, slot, load(scores, read[0] + column * read[1]), first + column)


@intrinsic
def _keep_greater(_: Any, best: Any, where: Any, place: Any, scores: Any, window: Any) -> Any:
    """In the lanes whose score beats the one at a place in `best`, keep it and its window."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        tops, windows = (
            builder.gep(vectors_in(context, builder, kind, array, vector), [arguments[2]])
            for kind, array, vector in zip(
                (best, where), arguments, (scores.vector, integers(32, LANES)), strict=False
            )
        )
        better = builder.fcmp_ordered(">", arguments[3], builder.load(tops, align=4))
        for kept, new in ((tops, arguments[3]), (windows, repeated(builder, arguments[4], LANES))):
            builder.store(builder.select(better, new, builder.load(kept, align=4)), kept, align=4)

    return types.void(best, where, types.intp, scores, types.int32), emit
