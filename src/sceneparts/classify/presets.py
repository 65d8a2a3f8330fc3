"""Named values for the classifier's stages."""

from collections.abc import Mapping
from typing import Any

from sceneparts.classify.settings import ClassifierSettings
from sceneparts.settings import from_preset, override

_DEFAULT = override(
    ClassifierSettings(),
    {
        "grid.pixels": 80_000,
        "grid.colour": 0.5,
        "seeding.min_area": 200,
        "seeding.per_class": 192,
        "background.blocks": 20_000,
        "background.stationary": True,
        "background.standardise": True,
        "expansion.photos": 36,
        "selection.photos": 12,
        "selection.rank": 10,
        "parts.per_class": 40,
        "parts.mirror": True,
        "sift.pixels": 140_000,
        "sift.scales": 7,
        "sift.min_contrast": 0.0005,
        "sift.fold": True,
        "sift.samples": 100_000,
        "fisher.step": 4,
        "fisher.dimensions": 61,  # With position and size, 64.
        "fisher.whitening": 0.5,
        "fisher.position": 0.7,
        "fisher.regions": "1x1+3x1",
        "stack.encoding": "bop+fisher+colour",
        "stack.part_weight": 0.25,
        "stack.colour_weight": 0.4,
        "stack.parts_apart": True,
        "stack.even_grids": True,
        "stack.mirror": False,
        "svm.loss": "squares",
        "svm.calibration": "softmax",
        "svm.unseen": 0.25,
    },
)
_DEEP = override(
    _DEFAULT,
    {
        "grid.feature": "dino",
        "seeding.per_class": 64,
        "expansion.rounds": 3,
        "expansion.photos": 20,
        "parts.per_class": 20,
        "parts.block": 2,
        "parts.regions": "1x1",
        "parts.mirror": False,
        "sift.pixels": _DEFAULT.grid.pixels,
        "words.count": 256,
        "words.regions": "1x1",
        "fisher.gaussians": 32,
        "fisher.dimensions": 128,
        "fisher.position": 0,
        "stack.feature": "dino",
        "stack.encoding": "bop+cls+mean",
        "stack.part_weight": 0.3,
    },
)
_PAPER = override(ClassifierSettings(), {"selection.first_photos": 64})

PRESETS = {"default": _DEFAULT, "paper": _PAPER, "deep": _DEEP}


def classifier_settings(
    preset: str, changes: Mapping[str, Any] | None = None, encoding: str | None = None
) -> ClassifierSettings:
    settings = from_preset(PRESETS, preset, changes)
    return settings if encoding is None else override(settings, {"stack.encoding": encoding})
