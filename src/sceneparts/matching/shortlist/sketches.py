"""A first stage for a large index: each photo's word signs cut to one byte for each of the commoner words.

The byte holds the signs along the word's 8 principal axes. A query keeps its values along them, and
scores a photo by Σ max(values · signs + their usual spread, 0)² over the words, so that a few close
words outweigh many that agree by chance, as with whole summaries.

Signs along a few axes hide how like other photos a whole summary is in general, which noise and blur
lower. One more byte puts that right, so that such photos do not crowd out the true ones.
"""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from sceneparts.matching.hamming import code_signs, word_similarities
from sceneparts.runtime.execution import serial_libraries, spans
from sceneparts.runtime.kernels import intrinsic, kernel
from sceneparts.runtime.vectors import (
    TABLE,
    at,
    call,
    filled,
    integers,
    length,
    looked_up,
    looked_up_by_halves,
    prefetch,
    vectors_in,
)
from sceneparts.storage.packing import pack, unpack

GROUP = 64
"""Photos whose bytes for one word lie together, so that the processor looks them up at once."""

_WORDS, _AXES = 192, 8
_UNUSED = 0xF0  # No other byte has these high bits, at the cost of one sign along the weakest axis.
_SPREAD, _ZERO = 4, 64  # A table holds a sum of four values about this zero, at this spread for all eight.
_FLOOR = 2 * _ZERO - _SPREAD
_SQUARES, _IN_A_BYTE = (np.arange(TABLE) ** 2 // 4).tolist(), 8  # So many words' squares seldom overflow one.
_PROBES, _NO_OFFSET, _OFFSET_STEP = 64, 128, 8
_SIGNS = code_signs(np.arange(TABLE))[:, : _AXES // 2]


@dataclass(frozen=True, eq=False)
class Sketcher:
    """The numbers of the `words` that are kept, and their signs' `means` (words, 64) and `axes`
    (words, 64, 8). `probes` are some usual summaries, and `scale` turns a similarity into a score.

    A block of sketches is (groups, width, GROUP) uint8, filled up with zeros.
    """

    words: np.ndarray
    means: np.ndarray
    axes: np.ndarray
    probes: np.ndarray
    scale: np.ndarray

    @property
    def width(self) -> int:
        return len(self.words) + 1

    @staticmethod
    def learn(sample: np.ndarray) -> "Sketcher":
        """From (photos, words) summaries."""
        words = np.sort(np.argsort((sample == 0).sum(axis=0), kind="stable")[:_WORDS])
        means, axes = [], []
        with serial_libraries:
            for codes in sample.T[words]:
                signs = code_signs(codes[codes != 0])
                means.append(mean := signs.sum(axis=0) / max(len(signs), 1))
                axes.append(np.linalg.eigh((signs - mean).T @ (signs - mean))[1][:, : -_AXES - 1 : -1])
        probes = sample[:: -(-len(sample) // _PROBES)].copy()
        unscaled = Sketcher(
            words, np.array(means, np.float32), np.array(axes, np.float32), probes, np.ones(1)
        )
        scores, similarities = unscaled._probed(unscaled._without_offsets(sample), sample)
        return replace(unscaled, scale=np.array([_variation(scores) / max(_variation(similarities), 1e-6)]))

    def to_bytes(self) -> bytes:
        return pack({}, asdict(self))

    @staticmethod
    def from_bytes(data: bytes) -> "Sketcher":
        """Raises ValueError for damaged data."""
        return Sketcher(**unpack(data)[1])

    def sketches(self, summaries: np.ndarray) -> np.ndarray:
        """(photos, width) uint8. The last byte moves a photo's usual score to that of its whole summary."""
        found = self._without_offsets(summaries)
        score, similarity = (np.median(values, axis=0) for values in self._probed(found, summaries))
        found[:, -1] = np.rint(_NO_OFFSET + (self.scale * similarity - score) / _OFFSET_STEP).clip(0, 255)
        return found

    def tables(self, queries: np.ndarray) -> np.ndarray:
        """(queries, words, 2, TABLE) uint8: what the low and the high half of a photo's byte add."""
        used = queries[:, self.words] != 0
        values = self._values(queries).swapaxes(0, 1) * used[..., None]
        spreads = np.sqrt((values**2).sum(axis=(1, 2)) / np.maximum(used.sum(axis=1), 1))
        values *= _SPREAD / np.maximum(spreads, 1e-6)[:, None, None]
        sums = _ZERO + np.rint(values.reshape(*used.shape, 2, -1) @ _SIGNS.T)
        sums[~used] = sums[:, :, 1, _UNUSED // TABLE] = 0
        return sums.clip(0, 2 * _ZERO - 1).astype(np.uint8, order="C")

    def _without_offsets(self, summaries: np.ndarray) -> np.ndarray:
        found = np.empty((len(summaries), len(self.words)), np.uint8)
        for span in spans(len(summaries), GROUP):
            positive = self._values(summaries[span]) > 0
            found[span] = np.packbits(positive, bitorder="little").reshape(len(self.words), -1).T
        found[found >= _UNUSED] -= 0x80
        return np.pad(np.where(summaries[:, self.words] == 0, np.uint8(_UNUSED), found), ((0, 0), (0, 1)))

    def _probed(self, sketches: np.ndarray, summaries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(probes, photos) twice: the sketches' scores, and the summaries' similarities."""
        block = as_block(sketches)
        scores = [sketch_scores(tables[None], block)[: len(sketches)] for tables in self._probes_tables]
        return np.array(scores, np.float32), word_similarities(self.probes, summaries)

    @cached_property
    def _probes_tables(self) -> np.ndarray:
        return self.tables(self.probes)

    def _values(self, summaries: np.ndarray) -> np.ndarray:
        """(words, photos, 8)."""
        with serial_libraries:
            return (code_signs(summaries.T[self.words]) - self.means[:, None]) @ self.axes


def _variation(values: np.ndarray) -> float:
    """Of (probes, photos) values, apart from what each probe and each photo usually gets."""
    values = values - np.median(values, axis=0)
    return float(np.median(np.abs(values - np.median(values, axis=1, keepdims=True))))


def as_block(sketches: np.ndarray) -> np.ndarray:
    width, filled = sketches.shape[1], np.pad(sketches, ((0, -len(sketches) % GROUP), (0, 0)))
    return block_from_bytes(filled.reshape(-1, GROUP, width).swapaxes(1, 2).tobytes(), width)


def block_from_bytes(data: bytes, width: int) -> np.ndarray:
    """Every block comes from here and is read-only, so the scan is compiled once."""
    return np.frombuffer(data, np.uint8).reshape(-1, width, GROUP)


def in_block(block: np.ndarray) -> np.ndarray:
    """The sketches again, followed by the filling."""
    return block.swapaxes(1, 2).reshape(-1, block.shape[1])


@intrinsic
def _raise_scores(_typing: Any, tables: Any, group: Any, scores: Any, ahead: Any, stride: Any) -> Any:
    """Raise one group's scores to those by one query's tables. Meanwhile fetch memory from so many bytes
    `ahead`, at a `stride` for each word, which the processor does not do by itself past a page."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        narrow, wide = integers(8, GROUP), integers(16, GROUP)
        tables, group, scores = (
            vectors_in(context, builder, *array)
            for array in zip(signature.args, arguments, (integers(8, TABLE), narrow, wide), strict=False)
        )
        words = length(context, builder, signature.args[0], arguments[0])
        total = builder.zext(builder.load(at(builder, group, words), align=1), wide)
        total = builder.mul(total, filled(wide, _OFFSET_STEP))
        total, some = cgutils.alloca_once_value(builder, total), cgutils.alloca_once(builder, narrow)
        fetched = builder.gep(builder.bitcast(group, narrow.element.as_pointer()), [arguments[3]])
        squares, one, step = integers(8, TABLE)(_SQUARES), words.type(1), words.type(_IN_A_BYTE)
        with cgutils.for_range_slice(builder, words.type(0), words, step) as (first, _):
            stop = builder.add(first, step)
            stop = builder.select(builder.icmp_signed("<", stop, words), stop, words)
            builder.store(filled(narrow, 0), some)
            with cgutils.for_range_slice(builder, first, stop, one) as (word, _):
                both = builder.load(at(builder, group, word), align=1)
                prefetch(builder, builder.gep(fetched, [builder.mul(word, arguments[4])]))
                sums = looked_up_by_halves(builder, at(builder, tables, word, 2), both)
                above = call(builder, "usub.sat", sums, filled(narrow, _FLOOR))
                square = looked_up(builder, squares, call(builder, "umin", above, filled(narrow, TABLE - 1)))
                builder.store(call(builder, "uadd.sat", builder.load(some), square), some)
            builder.store(builder.add(builder.load(total), builder.zext(builder.load(some), wide)), total)
        best = call(builder, "umax", builder.load(scores, align=2), builder.load(total))
        builder.store(best, scores, align=2)

    return types.void(tables, group, scores, types.int64, types.int64), emit


@kernel
def sketch_scores(tables: np.ndarray, block: np.ndarray) -> np.ndarray:
    """(groups × GROUP,) uint16: each photo's best score by any of the queries."""
    scores = np.zeros((len(block), GROUP), np.uint16)
    size, share = (
        block.shape[1] * GROUP,
        -(-GROUP // len(tables)),
    )  # Each query fetches part of the next group.
    for group in range(len(block)):
        for query in range(len(tables)):
            ahead = size + size * query // len(tables)
            _raise_scores(tables[query], block[group], scores[group], ahead, share)
    return scores.reshape(-1)


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The rising rows of the best scores. Among equals, the first are taken."""
    if len(scores) <= count:
        return np.arange(len(scores))
    rows = np.flatnonzero(scores >= (least := np.partition(scores, -count)[-count]))
    return np.delete(rows, np.flatnonzero(scores[rows] == least)[count - (scores[rows] > least).sum() :])
