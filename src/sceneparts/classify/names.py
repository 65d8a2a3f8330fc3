"""Class names as directions among SigLIP's embeddings of photos."""

import math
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

_MANY_NAMES, _CHANCE_GAIN = 50, 0.009  # Among more names, the best fits any photo better.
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
        by_chance = _CHANCE_GAIN * max(math.log(len(self.trusted) / _MANY_NAMES), 0)
        return bool((self.directions @ token).max() >= LEAST_FIT + by_chance)


def names_suit(fits: np.ndarray, labels: np.ndarray) -> bool:
    """Whether, by (photos, classes) `fits`, most photos fit their own name well and best."""
    return bool(np.mean((fits.argmax(axis=1) == labels) & (fits.max(axis=1) >= LEAST_FIT)) > 0.5)


def trusted_names(fits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(classes,) bool. A name that suits a class says more of what is known than a few photos do."""
    members = labels == np.arange(fits.shape[1])[:, None]
    return np.array([own.sum() < _ENOUGH_PHOTOS and names_suit(fits[own], labels[own]) for own in members])


def listed_names(given: str | Iterable[str]) -> list[str]:
    """From a list, or from names joined by commas. The word everyday stands for the ready list."""
    if isinstance(given, str):
        given = _split(given)
    given = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(name, str) for name in given):
        raise InputError("Class names must be text; give a list such as ['kitchen', 'beach'].")
    ready = _split(files(__package__).joinpath("everyday.txt").read_text("utf-8"))
    given = [name for text in given for name in (ready if text.strip().lower() == _EVERYDAY else [text])]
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


def contrasts(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """Directions or fits, less what all the names share, which is evidence for none."""
    return values - values.mean(axis=axis, keepdims=True)


def _split(text: str) -> list[str]:
    return re.split("[,\n\N{FULLWIDTH COMMA}]", text)


def _in_words(name: str) -> str:
    """ski_slope, ski-slope and SkiSlope as words. The tokenizer would drop the marks and join them."""
    return " ".join(re.sub(r"[_/-]|(?<=[a-z])(?=[A-Z])", " ", name).split())
