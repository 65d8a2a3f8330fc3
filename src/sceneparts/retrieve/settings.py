"""What an index stores, what a search may change, and the presets. The defaults are the paper's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sceneparts.errors import SettingsError
from sceneparts.features.learned.weights import LANGUAGE, BackboneSettings
from sceneparts.features.local import FeatureSettings
from sceneparts.matching.hamming import BITS
from sceneparts.matching.shortlist.ranker import ShortlistOptions, ShortlistSettings
from sceneparts.matching.verify.codes import CodeSettings
from sceneparts.matching.verify.verification import VerificationOptions
from sceneparts.regions.saliency import RegionSettings
from sceneparts.retrieve.vocabulary import VocabularySettings
from sceneparts.settings import checked_changes, flatten, override, preset_named, setting

WITH_WORDS = "language"
"""The preset that can be searched by words, and that an index of any other can gain."""


@dataclass(frozen=True)
class LanguageSettings(BackboneSettings):
    weights: str = setting("", "The SigLIP model for search by words, or a folder that holds one.")


@dataclass(frozen=True)
class IndexSettings:
    """Stored entries depend on these, so they never change, except that `language` can be set once."""

    features: FeatureSettings = FeatureSettings()
    vocabulary: VocabularySettings = VocabularySettings()
    regions: RegionSettings = RegionSettings()
    shortlist: ShortlistSettings = ShortlistSettings()
    verification: CodeSettings = CodeSettings()
    backbone: BackboneSettings = BackboneSettings()
    language: LanguageSettings = LanguageSettings()

    def __post_init__(self) -> None:
        if self.shortlist.coding == "signs" and self.vocabulary.dimensions != BITS:
            raise SettingsError(
                f"Sign coding needs vocabulary.dimensions={BITS}; or set shortlist.coding=floats."
            )
        if self.features.kind == "dino" and self.vocabulary.source == "shipped":
            raise SettingsError("The shipped vocabulary is for SIFT; set vocabulary.source=learned.")
        if self.shortlist.features == "dino" and (self.bag_of_words or self.shortlist.coding != "extremes"):
            raise SettingsError("Visual words belong to features.kind; set shortlist.features=same.")

    @property
    def bag_of_words(self) -> bool:
        return self.shortlist.method == "bow"

    @property
    def uses_backbone(self) -> bool:
        return "dino" in (self.features.kind, self.shortlist.features)


@dataclass(frozen=True)
class SearchOptions:
    """An index keeps those that it was made with, and any search may use others."""

    regions: RegionSettings = RegionSettings()
    shortlist: ShortlistOptions = ShortlistOptions()
    verification: VerificationOptions = VerificationOptions()


@dataclass(frozen=True)
class PlaceSettings:
    stored: IndexSettings = IndexSettings()
    search: SearchOptions = SearchOptions()

    def __post_init__(self) -> None:
        if self.search.verification.candidates and not self.stored.verification.codes:
            raise SettingsError(
                "This index stores no local codes; keep verification.candidates=0, or make a new one."
            )

    def tuned(self, changes: Mapping[str, Any]) -> "PlaceSettings":
        """Change the search options. Any other setting that is named must agree with the index."""
        options = flatten(self.search)
        self.check_same({name: value for name, value in changes.items() if name not in options})
        return replace(self, search=override(self, changes).search)

    def check_same(self, changes: Mapping[str, Any]) -> None:
        stored = flatten(self)
        for name, value in checked_changes(self, changes).items():
            if value != stored[name]:
                raise SettingsError(
                    f"The index was made with {name}={stored[name]}, not {value}; leave that out, "
                    "or make a new index."
                )


def completed(values: Mapping[str, Any]) -> PlaceSettings:
    """Settings from checked values. Two that are left out follow from the rest."""
    extremes = values["shortlist.coding"] == "extremes" and values["shortlist.method"] != "bow"
    implied = {
        "shortlist.features": "dino" if extremes else "same",
        "verification.codes": values["verification.candidates"] > 0,
    }
    return override(PlaceSettings(), implied | dict(values))


_PAPER = {"shortlist.method": "psd", "shortlist.coding": "floats", "verification.candidates": 0}
_DEFAULT = _PAPER | {
    "features.kind": "dense",
    "features.pixels": 120_000,
    "features.enlarge": True,
    "features.root": True,
    "vocabulary.source": "shipped",
    "vocabulary.words": 240,  # At 8 bytes each, or 960 counts of 2, an id fits beside them in 2 KB.
    "vocabulary.bow_words": 960,
    "vocabulary.dimensions": 64,
    "vocabulary.whitening": 0.5,
    "regions.count": 16,
    "regions.superpixels": 150,
    "regions.pixels": 10_000,
    "regions.min_area": 0.05,
    "regions.max_overlap": 0.5,
    "shortlist.coding": "signs",
    "shortlist.scene_weight": 0.94,  # The scene counts as much as its 16 parts together.
    "verification.candidates": 200,
}
_DEEP = _DEFAULT | {"shortlist.coding": "extremes", "verification.candidates": 100}
# VLAD and the bag of words need words, and for DINOv2 only the collection's own will do.
# Its patches are too coarse to verify with.
_DINO_WORDS = {
    "features.kind": "dino",
    "vocabulary.source": "learned",
    "vocabulary.words": 32,
    "shortlist.coding": "signs",
    "verification.candidates": 0,
}
# 196 patches are what SigLIP was trained on.
WORDS = {"language.weights": LANGUAGE.weights, "language.patches": 196, "language.integers": True}

PRESETS = {
    "default": (_DEFAULT, {}),
    "paper": (_PAPER, {}),
    "deep": (_DEEP, _DINO_WORDS),
    WITH_WORDS: (_DEFAULT | WORDS, {}),
}
"""Each one's values, and what the baseline methods change in them."""


def place_settings(preset: str, changes: Mapping[str, Any] | None = None) -> PlaceSettings:
    values, for_baselines = preset_named(PRESETS, preset)
    changes = checked_changes(PlaceSettings(), changes or {})
    return completed(
        values | (for_baselines if changes.get("shortlist.method", "psd") != "psd" else {}) | changes
    )
