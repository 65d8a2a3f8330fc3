"""Settings of the classifier's stages, and its presets. The defaults are the paper's."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sceneparts.classify.encode.table import ENCODINGS, PARTS, TOKEN
from sceneparts.errors import SettingsError
from sceneparts.features.learned.pretrained import pinned
from sceneparts.features.learned.weights import LANGUAGE, BackboneSettings
from sceneparts.geometry import LAYOUTS
from sceneparts.parts.settings import PartsSettings
from sceneparts.runtime.execution import Run
from sceneparts.settings import flatten, override, preset_named, setting


@dataclass(frozen=True)
class SiftSettings:
    pixels: int = setting(500_000, "Photos are scaled to this area.", least=4096, most=4_000_000)
    scales: int = setting(6, "Scales, each √2 smaller than the last.", least=1, most=12)
    size: int = setting(4, "The side of one of a descriptor's 4 × 4 bins, in pixels.", least=1, most=32)
    root: bool = setting(True, "RootSIFT rather than plain SIFT.")
    min_contrast: float = setting(
        0.005, "A patch with a lower mean gradient gives a zero descriptor.", most=1
    )
    fold: bool = setting(False, "Give a patch and its mirror image the same descriptor.")
    turn_few: bool = setting(False, "With under 200 photos, learn vocabularies from turned copies.")
    samples: int = setting(200_000, "Descriptors from which a vocabulary is learned.", least=100, most=10**7)


@dataclass(frozen=True)
class WordsSettings:
    step: int = setting(4, "Pixels between descriptors for vq, kcb and llc.", least=1, most=64)
    count: int = setting(2000, "Visual words.", least=2, most=65536)
    neighbours: int = setting(5, "Words that a descriptor votes for in kcb and llc.", least=1, most=32)
    sigma: float = setting(0.2, "Width of kcb's Gaussian, for descriptors of unit length.", least=1e-3)
    regions: str = setting("1x1+2x2+4x4", "The grids over which words are pooled.", choices=LAYOUTS)


@dataclass(frozen=True)
class FisherSettings:
    step: int = setting(5, "Pixels between descriptors for fisher and vlad.", least=1, most=64)
    gaussians: int = setting(256, "Gaussians in the mixture; vlad uses their means.", least=1, most=4096)
    dimensions: int = setting(80, "PCA dimensions of a descriptor.", least=1, most=128)
    whitening: float = setting(0.0, "0 for plain PCA; up to 1 whitens, then gives unit length.", most=1)
    cutoff: float = setting(
        1e-4, "Smaller shares of a descriptor's best posterior are dropped.", least=1e-9, most=1
    )
    position: float = setting(0.0, "Weight of a patch's position and size beside its descriptor.", most=100)
    regions: str = setting("1x1+2x2", "The grids over which statistics are pooled.", choices=LAYOUTS)


@dataclass(frozen=True)
class ColourSettings:
    pixels: int = setting(35_000, "Photos are scaled to this area for colour.", least=1024, most=4_000_000)
    gaussians: int = setting(128, "Gaussians in its Fisher vector's mixture.", least=1, most=4096)
    dimensions: int = setting(63, "PCA dimensions of a colour descriptor.", least=1, most=96)
    whitening: float = setting(0.3, "From 0 for plain PCA to 1 for equal variances.", most=1)
    regions: str = setting("1x1+3x1", "The grids over which statistics are pooled.", choices=LAYOUTS)


@dataclass(frozen=True)
class BlocksSettings:
    pixels: int = setting(35_000, "Photos are scaled to this area for blocks.", least=1024, most=4_000_000)
    gaussians: int = setting(128, "Gaussians in their Fisher vector's mixture.", least=1, most=4096)
    dimensions: int = setting(63, "PCA dimensions of a block.", least=1, most=256)
    whitening: float = setting(0.5, "From 0 for plain PCA to 1 for equal variances.", most=1)
    regions: str = setting("1x1+3x1", "The grids over which statistics are pooled.", choices=LAYOUTS)


@dataclass(frozen=True)
class StackSettings:
    feature: str = setting(
        "sift", "What vq, kcb, llc, fisher, vlad and mean encode.", choices=("sift", "dino")
    )
    encoding: str = setting("bop+fisher", f"Any of {', '.join(ENCODINGS)}, joined by +.")
    part_weight: float = setting(1.0, "Variance of the parts, where each other encoding has 1.", least=1e-3)
    colour_weight: float = setting(0.35, "Variance of the colour encoding, likewise.", least=1e-3)
    blocks_weight: float = setting(0.4, "Variance of the blocks encoding, likewise.", least=1e-3)
    parts_apart: bool = setting(False, "Parts get SVMs of their own, whose scores join the rest by weight.")
    even_grids: bool = setting(False, "A dense encoding's grids weigh the same, rather than its regions.")
    mirror: bool = setting(True, "In a stack with parts, train on mirrored photos too.")
    prior: bool = setting(False, "Class names, as SigLIP reads them, are a prior. It needs the cls encoding.")

    def __post_init__(self) -> None:
        if unknown := self._named - set(ENCODINGS):
            raise SettingsError(
                f"There is no encoding {min(unknown)!r}; join any of {', '.join(ENCODINGS)} with +."
            )
        if self.prior and TOKEN not in self._named:
            raise SettingsError(f"Class names need the {TOKEN} encoding; add it, or set stack.prior=false.")

    @property
    def names(self) -> list[str]:
        named = self._named
        return [name for name in ENCODINGS if name in named]

    @property
    def has_parts(self) -> bool:
        return PARTS in self.names

    def encoding_of(self, *sources: str) -> list[str]:
        """The names in the stack that encode one of these sources."""
        return [name for name in self.names if ENCODINGS[name].source in sources]

    def weight(self, name: str) -> float:
        return vars(self).get(ENCODINGS[name].weight or "", 1.0)

    @property
    def _named(self) -> set[str]:
        return {name.strip().lower() for name in self.encoding.split("+")}


@dataclass(frozen=True)
class SvmSettings:
    loss: str = setting("hinge", "What a margin's shortfall costs.", choices=("hinge", "squares"))
    c: float = setting(0.0, "The SVM's C; 0 chooses it by cross-validation.", most=10**6)
    folds: int = setting(4, "Folds of that cross-validation.", least=2, most=20)
    calibration: str = setting("sigmoid", "How scores become probabilities.", choices=("sigmoid", "softmax"))
    mixing: bool = setting(False, "Let scores draw on other classes', if that helps. It needs squares.")
    unseen: float = setting(
        0.0, "Share of each class hidden from the parts, to choose C and calibrate.", most=0.9
    )


@dataclass(frozen=True)
class AdaptSettings:
    enlargement: float = setting(
        0.0, "Sizes shrink until sift.pixels is this many times a typical photo's area; 0 for never."
    )
    classes: int = setting(
        0, "With more classes, each gets fewer seeds, parts and selection photos; 0 for never."
    )


_ADAPTED = {
    "adapt.enlargement": ("sift.pixels", "grid.pixels"),
    "adapt.classes": ("seeding.per_class", "parts.per_class", "selection.photos"),
}
_LEAST_FACTORS = {"adapt.enlargement": 0.46, "adapt.classes": 0.3}


@dataclass(frozen=True)
class ClassifierSettings(PartsSettings):
    companion: BackboneSettings = BackboneSettings()
    sift: SiftSettings = SiftSettings()
    words: WordsSettings = WordsSettings()
    fisher: FisherSettings = FisherSettings()
    colour: ColourSettings = ColourSettings()
    blocks: BlocksSettings = BlocksSettings()
    stack: StackSettings = StackSettings()
    svm: SvmSettings = SvmSettings()
    adapt: AdaptSettings = AdaptSettings()

    @property
    def picture_areas(self) -> tuple[int, int]:
        """The sizes of a photo for the parts and for the dense encodings; the same if one will do."""
        grid, sift = self.grid.pixels, self.sift.pixels
        return grid if self.stack.has_parts else sift, grid if self.stack.names == [PARTS] else sift

    @property
    def encodes_tokens(self) -> bool:
        patches = ("words", "fisher", "descriptors") if self.stack.feature == "dino" else ()
        return bool(self.stack.encoding_of("token", "lifted", *patches))

    @property
    def prototyped(self) -> str | None:
        """The encoding in which each class has a prototype."""
        return next(iter(self.stack.encoding_of("lifted", "companion")), None)

    def regions(self, name: str) -> str:
        return getattr(self, stage).regions if (stage := ENCODINGS[name].stage) else "1x1"

    def adapted(self, classes: int, typical_area: float) -> "ClassifierSettings":
        """With less work where more would add nothing.

        Small photos have no finer detail to find. Selection costs classes² × seeds × photos, so the square
        root keeps it in proportion to the classes.
        """
        factors = {
            "adapt.enlargement": self.adapt.enlargement * typical_area / self.sift.pixels,
            "adapt.classes": math.sqrt(self.adapt.classes / classes),
        }
        values = flatten(self)
        changes = {
            name: math.ceil(values[name] * max(factor, _LEAST_FACTORS[rule]))
            for rule, factor in factors.items()
            for name in _ADAPTED[rule]
            if 0 < factor < 1
        }
        return override(self, changes | dict.fromkeys(factors, 0))

    def without_parts(self) -> "ClassifierSettings":
        """Unless they are all that the stack holds."""
        rest = [name for name in self.stack.names if name != PARTS]
        return override(self, {"stack.encoding": "+".join(rest or [PARTS])})

    def pinned(self, run: Run) -> "ClassifierSettings":
        """With the exact weights of any backbone that is used."""
        used = self.encodes_tokens or (self.stack.has_parts and self.grid.feature == "dino")
        changes = pinned(self.backbone, run) if used else {}
        if self.stack.encoding_of("companion"):
            changes |= pinned(self.companion, run, "companion")
        return override(self, changes)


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
        "sift.turn_few": True,
        "sift.samples": 100_000,
        "fisher.step": 4,
        "fisher.dimensions": 61,  # With position and size, 64.
        "fisher.whitening": 0.5,
        "fisher.cutoff": 0.01,
        "fisher.position": 0.7,
        "fisher.regions": "1x1+3x1",
        "stack.encoding": "bop+fisher+colour+blocks",
        "stack.part_weight": 0.3,
        "stack.colour_weight": 0.4,
        "stack.parts_apart": True,
        "stack.even_grids": True,
        "stack.mirror": False,
        "svm.loss": "squares",
        "svm.calibration": "softmax",
        "svm.mixing": True,
        "svm.unseen": 0.25,
        "adapt.enlargement": 1,
        "adapt.classes": 8,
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
        "stack.encoding": "bop+lifted+mean",
        "backbone.integers": True,
        "svm.mixing": False,
        "adapt.enlargement": 0,
    },
)
_LANGUAGE = override(
    _DEEP,
    {f"backbone.{name}": value for name, value in vars(LANGUAGE).items()}
    | {"companion.integers": True, "stack.encoding": "bop+cls+companion", "stack.prior": True},
)
_PAPER = override(ClassifierSettings(), {"selection.first_photos": 64})

PRESETS = {"default": _DEFAULT, "paper": _PAPER, "deep": _DEEP, "language": _LANGUAGE}


def classifier_settings(
    preset: str, changes: Mapping[str, Any] | None = None, encoding: str | None = None
) -> ClassifierSettings:
    """What `changes` sets is used as given, and never adapted unless they say so."""
    settings = override(preset_named(PRESETS, preset), changes := changes or {})
    fixed = [rule for rule, names in _ADAPTED.items() if rule not in changes and changes.keys() & names]
    settings = override(settings, dict.fromkeys(fixed, 0))
    if encoding is None:
        return settings
    prior = settings.stack.prior and TOKEN in StackSettings(encoding=encoding).names
    return override(settings, {"stack.encoding": encoding, "stack.prior": prior})
