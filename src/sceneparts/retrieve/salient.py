"""The salient parts of one photo, as place search finds them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sceneparts.features.learned.dino import Dino
from sceneparts.features.local import local_features, place_picture
from sceneparts.geometry import to_pixels
from sceneparts.images import ImageLike, as_photo
from sceneparts.retrieve.describe import salient_regions
from sceneparts.retrieve.settings import place_settings
from sceneparts.runtime.execution import serial_libraries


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
        tokens = Dino(chosen.backbone, "auto").tokens([picture])[0] if chosen.uses_backbone else None
        features = tokens.local() if tokens else local_features(picture, None, chosen.features)
        parts = salient_regions(picture, features, chosen.regions)
    boxes = to_pixels(parts.boxes, picture.original_size).tolist()
    return [
        SalientPart(box, float(saliency), members[parts.labels])
        for box, saliency, members in zip(boxes, parts.saliency, parts.members, strict=True)
    ]
