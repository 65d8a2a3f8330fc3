"""From a photo to what an index stores of it or searches with, and to its salient parts."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from sceneparts.errors import BoxOutsidePhotoError, UnreadablePhotoError
from sceneparts.features import LocalFeatures
from sceneparts.features.dense import quarter_turned
from sceneparts.features.learned.pretrained import backbone_for
from sceneparts.features.local import local_features, place_picture
from sceneparts.geometry import checked_box, to_pixels
from sceneparts.images import ImageLike, Photo, Picture, as_photo, resize, try_photo
from sceneparts.images.turning import UPRIGHT, turned
from sceneparts.matching.copies.decoding import CodeDecoder
from sceneparts.matching.shortlist.bag_of_words import TfIdf
from sceneparts.matching.shortlist.extremes import Extremes
from sceneparts.matching.shortlist.part_pool import PartPool
from sceneparts.matching.shortlist.ranker import Ranker
from sceneparts.matching.shortlist.signs import WordSigns
from sceneparts.matching.verify.codes import LEAST_VARIETY, LocalCodes
from sceneparts.matching.verify.correspondences import QueryCodes
from sceneparts.regions.saliency import Regions, RegionSettings, discover_parts, labels_at
from sceneparts.retrieve.language import Language
from sceneparts.retrieve.settings import PlaceSettings, place_settings
from sceneparts.retrieve.vocabulary import Vocabulary
from sceneparts.runtime.execution import Run, serial_libraries

WHOLE = np.array([0, 0, 1, 1], np.float32)
_TILTS = (0, -30, 30)  # Degrees. Verification holds to 15 either way.
_MOST_HALF_OCTAVES = 2  # A boxed region is enlarged at most twofold.


@dataclass(frozen=True, eq=False)
class PlaceDescription:
    """The `Ranker`'s rows and the (regions, 4) boxes of the scene and its parts, and the local codes."""

    summary: np.ndarray
    boxes: np.ndarray
    codes: LocalCodes | None
    size: tuple[int, int]
    spacing: float
    """Of the codes that the index stores."""
    digest: bytes = b""
    """Of the photo, if this is all of it as it was given."""
    picture: Picture | None = None
    """Likewise, for trying other angles."""
    turn_back: np.ndarray = field(default_factory=lambda: UPRIGHT)
    meaning: bytes | None = None
    """The summary that words are compared with, once it is to be stored."""

    @cached_property
    def prepared(self) -> QueryCodes:
        assert self.codes is not None
        return QueryCodes(self.codes, self.spacing, self.boxes[0], hasty=True)

    def thinned(self) -> "PlaceDescription":
        """As an index stores it."""
        return replace(self, codes=self.codes and self.codes.thinned(self.spacing))


class PlaceDescriber:
    """The stages up to matching, with one vocabulary."""

    def __init__(self, settings: PlaceSettings, vocabulary: Vocabulary, device: str) -> None:
        self.settings, self.options, self.vocabulary = settings.stored, settings.search, vocabulary
        self.backbone = backbone_for(self.settings.backbone, device)
        self.ranker, self.language = _ranker(settings, vocabulary), Language.of(self.settings, device)

    @cached_property
    def decoder(self) -> CodeDecoder | None:
        """None unless the index stores the codes of dense descriptors."""
        settings, vocabulary = self.settings, self.vocabulary
        if not (settings.verification.codes and settings.features.kind == "dense"):
            return None
        with serial_libraries:
            return CodeDecoder(lambda found: vocabulary.hashing(vocabulary.embed(found)), settings.features)

    def for_index(self, photos: Sequence[Photo]) -> list[PlaceDescription | UnreadablePhotoError]:
        """Describe a few photos on this thread."""
        outcomes = [try_photo(self._decode, photo) for photo in photos]
        readable = [(p, o) for p, o in zip(photos, outcomes, strict=True) if isinstance(o, Picture)]
        found = self._as_stored([picture for _, picture in readable], thinned=True)
        if language := self.language:
            meanings = language.summaries([language.picture(*pair) for pair in readable])
            found = [replace(each, meaning=meaning) for each, meaning in zip(found, meanings, strict=True)]
        described = iter(found)
        return [next(described) if isinstance(o, Picture) else o for o in outcomes]

    def for_query(self, photo: Photo, box: Sequence[float] | None = None) -> PlaceDescription:
        """Describe the photo, or the `box` of it that is given in pixels of the upright original."""
        picture = self._decode(photo)
        regions = self.options.regions if self.settings.shortlist.method == "psd" else None
        if box is None:
            return replace(
                self._described([picture], regions)[0],
                digest=bytes.fromhex(photo.digest) if photo.time is None else b"",
                picture=picture,
            )
        window = _window(box, photo, picture.original_size)
        # Finer scales find close-ups of the region, while the usual ones still find its whole scene.
        extra = min(int(-np.log2(window[2:] - window[:2]).sum() + 0.5), _MOST_HALF_OCTAVES)
        return self._described([self._decode(photo, 2**extra)], regions, window, extra)[0]

    def for_frame(self, photo: Photo) -> PlaceDescription:
        """A query that is quick to make, and that can be stored too."""
        return self._as_stored([self._decode(photo)])[0]

    def for_every_turn(self, photo: Photo) -> list[PlaceDescription]:
        return self.at_every_angle(self._decode(photo), Run(1))

    def at_every_angle(
        self, picture: Picture, run: Run, first: int = 0, zoom: float = 1
    ) -> list[PlaceDescription]:
        """Upright first, unless `first` is 1. They have no parts unless the index does, since fused ranks
        could not tell which angle fits."""

        def quarter_turns(tilt: int) -> list[PlaceDescription]:
            return self.at_turns(picture, range(0 if tilt else first, 4), tilt, zoom)

        tilts = _TILTS if self.settings.features.any_angle else [0]
        return list(chain.from_iterable(run.map(quarter_turns, tilts)))

    def at_turns(
        self,
        picture: Picture,
        quarters: Sequence[int],
        tilt: int = 0,
        zoom: float = 1,
        *,
        sparse: bool = False,
    ) -> list[PlaceDescription]:
        """`sparse` views, which are quicker, have a quarter of the dense features."""
        settings = self.settings.features
        pictures, backs = zip(*(turned(picture, tilt, n, zoom) for n in quarters), strict=True)
        known: Iterable[LocalFeatures] = ()
        if settings.kind == "dense":
            settings = replace(settings, step=2 * settings.step) if sparse else settings
            features = local_features(turned(picture, tilt, 0, zoom)[0], None, settings)
            known = (quarter_turned(features, n) for n in quarters)
        views = self._as_stored(pictures, known)
        return [replace(view, turn_back=back) for view, back in zip(views, backs, strict=True)]

    def is_blank(self, photo: PlaceDescription) -> bool:
        """Whether it shows too little to overlap with anything."""
        if photo.codes is None:
            return not photo.summary.any()
        return photo.codes.thinned(photo.spacing).variety() < LEAST_VARIETY

    def _as_stored(
        self, pictures: Sequence[Picture], known: Iterable[LocalFeatures] = (), thinned: bool = False
    ) -> list[PlaceDescription]:
        return self._described(
            pictures,
            self.settings.regions if self.ranker.stores_parts else None,
            known=known,
            thinned=thinned,
        )

    def _decode(self, photo: Photo, times: int = 1) -> Picture:
        return place_picture(photo, self.settings.features, times)

    def _described(
        self,
        pictures: Sequence[Picture],
        regions: RegionSettings | None,
        window: np.ndarray = WHOLE,
        extra_scales: int = 0,
        known: Iterable[LocalFeatures] = (),
        thinned: bool = False,
    ) -> list[PlaceDescription]:
        """`known` holds the pictures' local features, if the caller has them."""
        crops, stored, described = [_cropped(picture, window) for picture in pictures], self.settings, []
        tokens = self.backbone.tokens([crop for crop, _ in crops]) if stored.uses_backbone else []
        settings = replace(stored.features, scales=stored.features.scales + extra_scales)
        for picture, (crop, covered), own, ready in zip_longest(pictures, crops, tokens, known):
            features = local_features(crop, own, settings) if ready is None else ready
            features = replace(features, descriptors=self.vocabulary.embed(features.descriptors))
            pooled = own.local() if stored.shortlist.features == "dino" else features
            summary, boxes = self._summarised(crop, pooled, regions)
            corner, extent, codes = covered[:2], covered[2:] - covered[:2], None
            if stored.verification.codes:
                centres, sizes = corner + features.centres * extent, features.sizes * np.sqrt(extent.prod())
                placed, (height, width, _) = (
                    replace(features, centres=centres, sizes=sizes),
                    picture.rgb.shape,
                )
                spacing = stored.verification.spacing if thinned else 0
                codes = LocalCodes.of(placed, self.vocabulary.hashing, width / height, spacing)
            boxes = np.tile(corner, 2) + boxes * np.tile(extent, 2)
            described.append(
                PlaceDescription(summary, boxes, codes, picture.original_size, stored.verification.spacing)
            )
        return described

    def _summarised(
        self, picture: Picture, features: LocalFeatures, regions: RegionSettings | None
    ) -> tuple[np.ndarray, np.ndarray]:
        cells, membership, boxes = np.zeros(len(features), np.int32), np.ones((1, 1), bool), WHOLE[None]
        if regions and regions.count:
            parts = salient_regions(picture, features, regions)
            cells, boxes = labels_at(parts.labels, features.centres), np.vstack([WHOLE, parts.boxes])
            membership = np.vstack([np.ones(parts.members.shape[1], bool), parts.members])
        return self.ranker.summarise(features.descriptors, cells, membership), boxes


def salient_regions(picture: Picture, features: LocalFeatures, settings: RegionSettings) -> Regions:
    shrink = min(math.sqrt(settings.pixels / picture.grey.size), 1)
    return discover_parts(resize(picture.rgb, shrink), features, settings)


def _ranker(settings: PlaceSettings, vocabulary: Vocabulary) -> Ranker:
    stored, words, weight = settings.stored, vocabulary.words, settings.search.shortlist.scene_weight
    if stored.bag_of_words:
        return TfIdf(words)
    if stored.shortlist.coding == "extremes":
        depth = stored.backbone.depth if stored.shortlist.features == "dino" else words.shape[1]
        return Extremes(depth, weight)
    if stored.shortlist.coding == "signs":
        return WordSigns(words, weight)
    return PartPool(words, stored.regions.count if stored.shortlist.method == "psd" else 0, weight)


def _window(box: Sequence[float], photo: Photo, size: tuple[int, int]) -> np.ndarray:
    window = np.clip(checked_box(box) / np.tile(size, 2), 0, 1)
    if (window[:2] >= window[2:]).any():
        raise BoxOutsidePhotoError(
            f"The box lies outside the {size[0]} × {size[1]} pixels of {photo.name}; give one within them."
        )
    return window


def _cropped(picture: Picture, window: np.ndarray) -> tuple[Picture, np.ndarray]:
    """The whole pixels that cover `window`, and the window that they make."""
    size = np.array(picture.rgb.shape[1::-1])
    (x0, y0), (x1, y1) = np.floor(window[:2] * size).astype(int), np.ceil(window[2:] * size).astype(int)
    covered = np.array([x0, y0, x1, y1]) / np.tile(size, 2)
    return replace(picture, rgb=picture.rgb[y0:y1, x0:x1]), covered.astype(np.float32)


@dataclass(frozen=True, eq=False)
class SalientPart:
    """`box` is in pixels of the upright original, and `saliency` is a share of the whole photo's.

    `mask` is a bool array that covers the whole photo, at the size at which it was segmented.
    """

    box: list[float]
    saliency: float
    mask: np.ndarray


def salient_parts(
    image: ImageLike, preset: str = "default", settings: Mapping[str, Any] | None = None
) -> list[SalientPart]:
    """A photo's parts, most salient first. One without texture has none."""
    chosen = place_settings(preset, settings).stored
    with serial_libraries:
        picture = place_picture(as_photo(image), chosen.features)
        tokens = backbone_for(chosen.backbone, "auto").tokens([picture])[0] if chosen.uses_backbone else None
        features = tokens.local() if tokens else local_features(picture, None, chosen.features)
        parts = salient_regions(picture, features, chosen.regions)
    boxes = to_pixels(parts.boxes, picture.original_size).tolist()
    return [
        SalientPart(box, float(saliency), members[parts.labels])
        for box, saliency, members in zip(boxes, parts.saliency, parts.members, strict=True)
    ]
