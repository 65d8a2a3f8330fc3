"""Gram matrices: built a few columns at a time from float16 vectors on disk, and summed into stacks."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from sceneparts.classify.encode.halves import widen
from sceneparts.classify.encode.table import PARTS
from sceneparts.classify.settings import StackSettings
from sceneparts.classify.train.products import centred_gram
from sceneparts.errors import StorageError
from sceneparts.runtime.execution import Run, spans

_VALUES_IN_MEMORY = 2**25
_ROWS_PER_TASK, _COLUMNS_PER_TASK = 64, 2048


class Vectors:
    """Rows of equal width in a temporary file, which the system removes however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="sceneparts-", buffering=0)  # noqa: SIM115 - see close
        self._lock = threading.Lock()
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
        pieces = (values for _, values in self._columns(rows, "Comparing photos", run))
        return centred_gram(pieces, len(rows), reference, run)

    def combine(self, rows: np.ndarray, coefficients: np.ndarray, run: Run) -> np.ndarray:
        """(n, width) float32: the sums of `rows` weighted by each row of (n, rows) `coefficients`."""
        sums = np.empty((len(coefficients), self.width), np.float32)
        weighting = partial(np.matmul, coefficients.astype(np.float32))
        for span, values in self._columns(rows, "Finishing the model", run):
            pieces = [values[:, some] for some in spans(values.shape[1], _COLUMNS_PER_TASK)]
            sums[:, span] = np.hstack(run.map(weighting, pieces))
        return sums

    def products(self, rows: np.ndarray, directions: np.ndarray, run: Run) -> np.ndarray:
        """(rows, n): the dot products with (n, width) `directions`."""
        return np.sum(
            [values @ directions[:, span].T for span, values in self._columns(rows, "", run)], axis=0
        )

    def _columns(self, rows: np.ndarray, stage: str, run: Run) -> Iterator[tuple[slice, np.ndarray]]:
        """Each float32 array is overwritten by the next."""
        width = min(_VALUES_IN_MEMORY // len(rows), self.width)
        memory = np.empty(len(rows) * width, np.float32)
        for span in run.track(spans(self.width, width), stage):
            values = memory[: len(rows) * (span.stop - span.start)].reshape(len(rows), -1)
            run.map(partial(self._read, rows, span.start, values), spans(len(rows), _ROWS_PER_TASK))
            yield span, values

    def _read(self, rows: np.ndarray, column: int, values: np.ndarray, some: slice) -> None:
        halves = np.empty(values[some].shape, np.uint16)
        with self._lock:
            for row, target in zip(rows[some].tolist(), halves, strict=True):
                self._file.seek((row * self.width + column) * halves.itemsize)
                self._file.readinto(target.data)
        widen(halves.ravel(), values[some].ravel())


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
