"""The settings of place search. The stages' own defaults are the paper's."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sceneparts.errors import SettingsError
from sceneparts.features.learned.weights import BackboneSettings
from sceneparts.matching.hamming import BITS
from sceneparts.matching.shortlist.ranker import ShortlistSettings
from sceneparts.matching.verify.evidence import VerificationSettings
from sceneparts.regions.saliency import RegionSettings
from sceneparts.retrieve.extract import FeatureSettings
from sceneparts.retrieve.vocabulary import VocabularySettings
from sceneparts.settings import flatten, from_preset, override


@dataclass(frozen=True)
class PlaceSettings:
    features: FeatureSettings = field(default_factory=FeatureSettings)
    vocabulary: VocabularySettings = field(default_factory=VocabularySettings)
    regions: RegionSettings = field(default_factory=RegionSettings)
    shortlist: ShortlistSettings = field(default_factory=ShortlistSettings)
    verification: VerificationSettings = field(default_factory=VerificationSettings)
    backbone: BackboneSettings = field(default_factory=BackboneSettings)

    def __post_init__(self) -> None:
        if self.shortlist.coding == "signs" and self.vocabulary.dimensions != BITS:
            raise SettingsError(
                f"Sign coding needs vocabulary.dimensions={BITS}; or set shortlist.coding=floats."
            )
        if self.features.kind == "dino" and self.vocabulary.source == "shipped":
            raise SettingsError("The shipped vocabulary is for SIFT; set vocabulary.source=learned.")
        if self.regions.min_area > self.regions.max_area:
            raise SettingsError("Setting regions.min_area is above regions.max_area; lower it.")

    @property
    def bag_of_words(self) -> bool:
        return self.shortlist.method == "bow"

    @property
    def pools_extremes(self) -> bool:
        """Then DINOv2's patches make the shortlist, and `features` serve verification alone."""
        return self.shortlist.coding == "extremes" and not self.bag_of_words

    @property
    def shortlist_features(self) -> FeatureSettings:
        return replace(self.features, kind="dino") if self.pools_extremes else self.features

    @property
    def uses_backbone(self) -> bool:
        return self.shortlist_features.kind == "dino"

    @property
    def parts(self) -> int:
        return self.regions.count if self.shortlist.method == "psd" else 0

    def for_searching(self, changes: Mapping[str, Any]) -> "PlaceSettings":
        """Apply changes to an index's settings, refusing those that its stored entries rule out."""
        changed = override(self, changes)
        free = {"shortlist.scene_weight", "verification.finalists", "verification.caution"}
        if self.verification.candidates:
            free.add("verification.candidates")
        if self.shortlist.coding != "floats":  # Then only queries are cut into parts.
            free.update(name for name in flatten(self) if name.startswith("regions."))
        self.check_same(changed, but=free)
        return changed

    def check_same(self, wanted: "PlaceSettings", but: Container[str] = ()) -> None:
        for (name, stored), value in zip(flatten(self).items(), flatten(wanted).values(), strict=True):
            if value != stored and name not in but:
                raise SettingsError(
                    f"The index was made with {name}={stored}, not {value}; leave that out, "
                    "or make a new index."
                )


_DEFAULT = PlaceSettings(
    FeatureSettings(kind="dense", pixels=120_000, enlarge=True, root=True),
    # 240 words of 8 bytes, or 960 counts of 2, leave room for an id within 2 KB.
    VocabularySettings(source="shipped", words=240, bow_words=960, dimensions=64, whitening=0.5),
    RegionSettings(count=16, superpixels=150, pixels=10_000, min_area=0.05, max_overlap=0.5),
    # At this weight the scene counts as much as its 16 parts together.
    ShortlistSettings(coding="signs", scene_weight=0.94),
    VerificationSettings(candidates=200),
)
_DEEP = override(_DEFAULT, {"shortlist.coding": "extremes", "verification.candidates": 100})
# VLAD and the bag of words need words, and for DINOv2 only the collection's own will do.
# Its patches are too coarse to verify with.
_DEEP_BASELINE = override(
    _DEFAULT,
    {
        "features.kind": "dino",
        "vocabulary.source": "learned",
        "vocabulary.words": 32,
        "verification.candidates": 0,
    },
)

PRESETS = {"default": _DEFAULT, "paper": PlaceSettings(), "deep": _DEEP}


def place_settings(preset: str, changes: Mapping[str, Any] | None) -> PlaceSettings:
    settings = from_preset(PRESETS, preset, changes)
    if preset == "deep" and settings.shortlist.method != "psd":
        return override(_DEEP_BASELINE, changes or {})
    return settings
