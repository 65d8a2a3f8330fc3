"""Stacking encodings, as sums of their Gram matrices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sceneparts.classify.settings import StackSettings


@dataclass(frozen=True, eq=False)
class Stack:
    """Encodings that share their SVMs. `gram` sums theirs times `scales`; the scores count for `share`."""

    gram: np.ndarray
    scales: dict[str, float]
    share: float


def stacks(gram_of: Callable[[str], np.ndarray], count: int, settings: StackSettings) -> list[Stack]:
    """Scale each stack so that its first `count` rows have a total variance of 1.

    `gram_of` gives an encoding's centred Gram matrix, which is overwritten. Parts make the photos
    that they were mined from look easy, so an SVM that shares them learns less from the rest;
    `parts_apart` gives them their own.
    """
    groups: dict[bool, list[str]] = {}
    for name in settings.names:
        groups.setdefault(settings.parts_apart and name == "bop", []).append(name)
    return [_stack(names, gram_of, count, settings) for names in groups.values()]


def _stack(
    names: list[str], gram_of: Callable[[str], np.ndarray], count: int, settings: StackSettings
) -> Stack:
    weight, scales = sum(map(settings.weight, names)), {}

    def scaled(name: str) -> np.ndarray:
        gram = gram_of(name)
        scales[name] = settings.weight(name) / weight / max(float(gram.diagonal()[:count].mean()), 1e-8)
        return np.multiply(gram, scales[name], out=gram)

    total = scaled(names[0])
    for name in names[1:]:
        total += scaled(name)
    return Stack(total, scales, weight / sum(map(settings.weight, settings.names)))
