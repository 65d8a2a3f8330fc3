"""Labels of any type, as users give them, and the numbers that stand for them inside."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from sceneparts.errors import InputError
from sceneparts.text import label_key


def label_list(given: Iterable[Any], count: int) -> list[Any]:
    """The labels of `count` images, from a list, an array or a table's column."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError("Expected a list of labels; give one label for each image.")
    if hasattr(given, "to_numpy"):
        given = given.to_numpy()
    if isinstance(given, np.ndarray) and given.shape[1:] == (1,):
        given = given[:, 0]
    values = list(given)
    if len(values) != count:
        raise InputError(f"There are {count} images but {len(values)} labels; give one label for each.")
    return values


def number_labels(values: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, each of the type that it was given as, and each label's place among them."""
    try:
        distinct = list(dict.fromkeys(values))
    except TypeError:
        raise InputError("Each image needs a single label; give strings, numbers or tuples.") from None
    if any(
        value is None or (isinstance(value, float | np.floating) and np.isnan(value)) for value in distinct
    ):
        raise InputError("Some labels are missing (None or NaN); label those images or leave them out.")
    try:
        distinct = sorted(distinct)
    except TypeError:
        distinct = sorted(distinct, key=repr)
    places = {value: place for place, value in enumerate(distinct)}
    return _label_array(distinct), np.array([places[value] for value in values], np.int64)


def _label_array(values: list[Any]) -> np.ndarray:
    """A plain array where that changes no label. NumPy would turn [1, "a"] into strings."""
    if len({type(value) for value in values}) == 1 and (
        isinstance(values[0], np.generic)
        or (type(values[0]) in (str, int, float, bool) and repr(np.array(values).tolist()) == repr(values))
    ):
        return np.array(values)
    return np.fromiter(values, object, len(values))


class _Places(Mapping[Any, int]):
    def __init__(self, classes: list[Any]) -> None:
        self._exact = {str(n): p for p, n in enumerate(classes)} | {n: p for p, n in enumerate(classes)}
        keys = [label_key(str(name)) for name in classes]
        spellings = Counter(keys)
        self._by_key = {key: place for place, key in enumerate(keys) if spellings[key] == 1}

    def __getitem__(self, label: Any) -> int:
        return self._exact[label] if label in self._exact else self._by_key[label_key(str(label))]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._exact)

    def __len__(self) -> int:
        return len(self._exact)


def class_places(classes: list[Any]) -> Mapping[Any, int]:
    """Each label's place in `classes`. A folder's name also matches a number that prints the same.

    So does another spelling, such as another case, if only one class has it.
    """
    return _Places(classes)
