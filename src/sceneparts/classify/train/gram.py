"""Gram matrices: built a few columns at a time from float16 vectors on disk, and summed into stacks."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from sceneparts.classify.encode.table import PARTS
from sceneparts.classify.settings import StackSettings
from sceneparts.errors import StorageError
from sceneparts.runtime.execution import Run, spans

_VALUES_IN_MEMORY = 2**25
_ROWS_PER_TASK = 512


class Vectors:
    """Rows of equal width in a temporary file, which the system removes however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="sceneparts-", buffering=0)  # noqa: SIM115 - see close
        self.width = 0

    def close(self) -> None:
        self._file.close()

    def append(self, rows: np.ndarray) -> None:
        self.width = rows.shape[1]
        try:
            rows.astype(np.float16, copy=False).tofile(self._file)
        except OSError as error:
            raise StorageError(
                f"There is no room for encodings in {tempfile.gettempdir()}; free space or set TMPDIR."
            ) from error

    def gram(self, rows: np.ndarray, reference: int, run: Run) -> np.ndarray:
        """(rows, rows) float32 dot products, after subtracting the mean of the first `reference` rows."""
        gram = np.zeros((len(rows), len(rows)), np.float32)
        pairs = list(combinations_with_replacement(spans(len(rows), _ROWS_PER_TASK), 2))
        for _, values in self._columns(rows, "Comparing photos", run):
            values -= values[:reference].mean(axis=0)
            for (first, second), block in zip(
                pairs, run.stream(partial(_product, values), pairs), strict=True
            ):
                gram[first, second] += block
        for first, second in pairs:
            gram[second, first] = gram[first, second].T
        return gram

    def combine(self, rows: np.ndarray, coefficients: np.ndarray, run: Run) -> np.ndarray:
        """(n, width) float32: the sums of `rows` weighted by each row of (n, rows) `coefficients`."""
        sums = np.empty((len(coefficients), self.width), np.float32)
        for span, values in self._columns(rows, "Finishing the model", run):
            sums[:, span] = coefficients.astype(np.float32) @ values
        return sums

    def products(self, rows: np.ndarray, directions: np.ndarray, run: Run) -> np.ndarray:
        """(rows, n): the dot products with (n, width) `directions`."""
        return np.sum(
            [values @ directions[:, span].T for span, values in self._columns(rows, "", run)], axis=0
        )

    def _columns(self, rows: np.ndarray, stage: str, run: Run) -> Iterator[tuple[slice, np.ndarray]]:
        for span in run.track(spans(self.width, _VALUES_IN_MEMORY // len(rows)), stage):
            values = np.empty((len(rows), span.stop - span.start), np.float16)
            for row, target in zip(rows.tolist(), values, strict=True):
                self._file.seek((row * self.width + span.start) * values.itemsize)
                self._file.readinto(target.data)
            yield span, values.astype(np.float32)


def _product(values: np.ndarray, pair: tuple[slice, slice]) -> np.ndarray:
    return values[pair[0]] @ values[pair[1]].T


@dataclass(frozen=True, eq=False)
class Stack:
    """Encodings that share their SVMs. `gram` sums theirs times `scales`; the scores count for `share`.

    `products` keeps each encoding's own term of the sum, for the rows that will be scored.
    """

    gram: np.ndarray
    scales: dict[str, float]
    share: float
    products: dict[str, np.ndarray]


def stacks(
    gram_of: Callable[[str], np.ndarray], count: int, scored: np.ndarray, settings: StackSettings
) -> list[Stack]:
    """Scale each stack so that its first `count` rows have a total variance of 1.

    `gram_of` gives an encoding's centred Gram matrix, which is overwritten. Parts make the photos
    that they were mined from look easy, so an SVM that shares them learns less from the rest;
    `parts_apart` gives them their own.
    """
    groups: dict[bool, list[str]] = {}
    for name in settings.names:
        groups.setdefault(settings.parts_apart and name == PARTS, []).append(name)
    return [_stack(names, gram_of, count, scored, settings) for names in groups.values()]


def _stack(
    names: list[str],
    gram_of: Callable[[str], np.ndarray],
    count: int,
    scored: np.ndarray,
    settings: StackSettings,
) -> Stack:
    weight, scales, products = sum(map(settings.weight, names)), {}, {}

    def scaled(name: str) -> np.ndarray:
        gram = gram_of(name)
        scales[name] = settings.weight(name) / weight / max(float(gram.diagonal()[:count].mean()), 1e-8)
        gram *= scales[name]
        products[name] = gram[np.flatnonzero(scored)]
        return gram

    total = scaled(names[0])
    for name in names[1:]:
        total += scaled(name)
    return Stack(total, scales, weight / sum(map(settings.weight, settings.names)), products)
