"""Learned parts, as users hold them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sceneparts.features.learned.backbone import Backbone, Tokens
from sceneparts.features.learned.pretrained import backbone_for
from sceneparts.features.pyramid import grid_picture, picture_pyramids, pyramids_and_mirrors
from sceneparts.geometry import Layout, to_pixels
from sceneparts.images import ImageLike, Photo, Picture, as_photo, as_photos
from sceneparts.parts.gallery import Gallery
from sceneparts.parts.responses import Responses, respond
from sceneparts.parts.scan import Reused
from sceneparts.parts.settings import PartsSettings
from sceneparts.runtime.execution import Run, serial_libraries


@dataclass(frozen=True)
class Detection:
    """Where part number `part`, of class `label`, fits best. `box` is in pixels of the upright original."""

    part: int
    label: Any
    box: list[float]
    score: float


@dataclass(frozen=True, eq=False)
class PartBank:
    """Part detectors, grouped by class with each class's most distinctive first.

    A window x scores filters[i] · x + biases[i], with `filters` (parts, block, block, depth).
    `labels` is the class that each was mined from, `rounds` the round of expansion that made it, and
    `curves` (parts, rank) its entropy-rank curve in bits. `gallery` is None for a model that was loaded
    without its thumbnails. `run` says where it works.
    """

    settings: PartsSettings
    filters: np.ndarray
    biases: np.ndarray
    labels: np.ndarray
    rounds: np.ndarray
    curves: np.ndarray
    gallery: Gallery | None
    run: Run = field(default_factory=Run)

    def __len__(self) -> int:
        return len(self.filters)

    @property
    def layout(self) -> Layout:
        return Layout.of(self.settings.parts.regions)

    @property
    def backbone(self) -> Backbone:
        return backbone_for(self.settings.backbone, self.run.device)

    def document(self) -> list[dict[str, Any]]:
        """The JSON that `parts` prints. `entropy` is the mean of the entropy-rank curve; lower is better."""
        facts = zip(
            self.labels.tolist(), self.rounds.tolist(), self.curves.mean(axis=1).tolist(), strict=True
        )
        return [
            {"part": part, "label": label, "round": round_, "entropy": entropy}
            for part, (label, round_, entropy) in enumerate(facts)
        ]

    def detect(self, image: ImageLike) -> list[Detection]:
        """Each part's best place in the image, highest score first."""
        picture = grid_picture(as_photo(image), self.settings.grid)
        with serial_libraries:
            responses = self.respond([picture], self.backbone)
        scores, boxes = responses.peaks[0], to_pixels(responses.boxes[0], picture.original_size)
        labels = self.labels.tolist()
        return [
            Detection(part, labels[part], boxes[part].tolist(), float(scores[part]))
            for part in np.argsort(-scores, kind="stable").tolist()
            if responses.found[0, part]
        ]

    def transform(self, images: Iterable[ImageLike]) -> np.ndarray:
        """(images, regions × parts) float32: each part's best score in the whole, then in each region.

        With `parts.mirror`, each is the mean of the photo's and its mirror image's.
        """
        photos, run = as_photos(images), self.run
        width = len(self.layout.membership) * len(self)
        rows = run.stream(self._pooled_scores, run.batches(photos), "Finding parts", portable=True)
        return np.concatenate([np.empty((0, width), np.float32), *rows])

    def respond(
        self, pictures: Sequence[Picture], backbone: Backbone, tokens: Sequence[Tokens] = ()
    ) -> Responses:
        """`pictures` come from `grid_picture`; see `picture_pyramids` for `tokens`."""
        grid, detectors = self.settings.grid, (self._reused, self.biases, self.layout)
        if not self.settings.parts.mirror:
            return respond(picture_pyramids(pictures, grid, backbone, tokens), *detectors)
        plain, mirrors = pyramids_and_mirrors(pictures, grid, backbone, tokens)
        both = respond(plain + mirrors, *detectors)
        return both[: len(plain)].with_mirrors(both[len(plain) :])

    @cached_property
    def _reused(self) -> Reused:
        return Reused(self.filters)

    def _pooled_scores(self, photos: Sequence[Photo]) -> np.ndarray:
        pictures = [grid_picture(photo, self.settings.grid) for photo in photos]
        return self.respond(pictures, self.backbone).scores.reshape(len(photos), -1)
