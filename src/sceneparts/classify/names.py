"""Class names as directions among SigLIP's embeddings of photos."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np

from sceneparts.classify.settings import ClassifierSettings
from sceneparts.encoding.pooling import unit_length
from sceneparts.errors import InputError
from sceneparts.features.learned.pretrained import Pretrained
from sceneparts.runtime.execution import Run, spans
from sceneparts.text import folded

SLOPE = 100.0
"""Times a name's fit, this gives a calibrated softmax."""
LEAST_FIT = 0.04
"""About 95% of photos fit their best name this well, when the right name is among those offered."""

_EVERYDAY = "everyday"
_PROMPTS = ("a photo of a {}.", "a photo of the {}, a type of place.")
_NAMES_PER_TASK = 4
_MOST_NAMES = 5000
_ENOUGH_PHOTOS = 12


@dataclass(frozen=True, eq=False)
class ClassNames:
    """Unit `directions` (classes, depth).

    A class that is `trusted` (classes,) knows a photo by its name alone.
    """

    directions: np.ndarray
    trusted: np.ndarray

    def fit(self, token: np.ndarray) -> bool:
        return bool((self.directions @ token).max() >= LEAST_FIT)


def trusted_names(fits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(classes,) bool, from (photos, classes) `fits`: a name that fits says more than a few photos do."""
    own = [fits[labels == label, label] for label in range(fits.shape[1])]
    return np.array([len(fit) < _ENOUGH_PHOTOS and np.median(fit) >= LEAST_FIT for fit in own])


def listed_names(given: str | Iterable[str]) -> list[str]:
    """From a list, from names joined by commas, or from the word everyday."""
    if isinstance(given, str) and given.strip().lower() == _EVERYDAY:
        given = files(__package__).joinpath("everyday.txt").read_text("utf-8")
    if isinstance(given, str):
        given = re.split("[,\n\N{FULLWIDTH COMMA}]", given)
    given = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(name, str) for name in given):
        raise InputError("Class names must be text; give a list such as ['kitchen', 'beach'].")
    names: dict[str, str] = {}
    for name in filter(None, (" ".join(name.split()) for name in given)):
        if not any(map(str.isalnum, name)):
            raise InputError(f"The class name {name!r} has no word in it; describe the scene.")
        names.setdefault(folded(_in_words(name)), name)
    if not 2 <= len(names) <= _MOST_NAMES:
        raise InputError(
            f"Expected from 2 to {_MOST_NAMES:,} different class names but found {len(names):,}; "
            f'join them with commas, as in "kitchen,beach", or give {_EVERYDAY}.'
        )
    return sorted(names.values())


def name_directions(classes: Sequence[Any], settings: ClassifierSettings, run: Run) -> np.ndarray:
    """(classes, depth) float32 of unit length."""
    texts = [[prompt.format(_in_words(str(name))) for prompt in _PROMPTS] for name in classes]
    tasks = [[text for own in texts[span] for text in own] for span in spans(len(texts), _NAMES_PER_TASK)]
    meanings = run.map(Pretrained(settings.backbone, run.device).meanings, tasks, "Reading the names")
    return unit_length(np.concatenate(meanings).reshape(len(texts), len(_PROMPTS), -1).sum(axis=1))


def _in_words(name: str) -> str:
    """ski_slope, ski-slope and SkiSlope as words. The tokenizer would drop the marks and join them."""
    return " ".join(re.sub(r"[_/-]|(?<=[a-z])(?=[A-Z])", " ", name).split())
