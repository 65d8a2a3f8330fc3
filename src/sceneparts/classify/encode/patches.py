"""The patches of a picture that the dense encodings see, with their descriptors and context."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sceneparts.classify.settings import ClassifierSettings
from sceneparts.encoding.codebook import Projection
from sceneparts.features import LocalFeatures
from sceneparts.features.blocks import block_features
from sceneparts.features.colour import colour_features
from sceneparts.features.dense import dense_features
from sceneparts.features.folding import fold_mirrors
from sceneparts.features.learned.backbone import Tokens
from sceneparts.images import Picture, half_octaves

_BLOCK_HEIGHT_WEIGHT = 0.7


@dataclass(frozen=True, eq=False)
class Patches:
    """`descriptors` (n, depth) at `centres` (n, 2), with (n, 0 to 3) `context` that bypasses PCA."""

    descriptors: np.ndarray
    centres: np.ndarray
    context: np.ndarray
    unit: bool

    def projected(self, projection: Projection) -> np.ndarray:
        """The points that a mixture models: PCA, then any unit length, then the context."""
        return projection(self.descriptors, unit_length=self.unit, appended=self.context)


def dense_descriptors(
    picture: Picture, tokens: Tokens | None, settings: ClassifierSettings, step: int
) -> tuple[LocalFeatures, np.ndarray]:
    """Dense SIFT at every scale or DINOv2's patches, and (n,) bool for those that folding mirrored."""
    if tokens and settings.stack.feature == "dino":
        features = tokens.local()
        return features, np.zeros(len(features), bool)
    sift = settings.sift
    features = dense_features(
        picture.grey,
        half_octaves(sift.scales),
        step,
        sift.size,
        root=sift.root,
        min_contrast=sift.min_contrast,
    )
    return features, fold_mirrors(features.descriptors) if sift.fold else np.zeros(len(features), bool)


def _shape_patches(picture: Picture, tokens: Tokens | None, settings: ClassifierSettings) -> Patches:
    fisher = settings.fisher
    features, mirrored = dense_descriptors(picture, tokens, settings, fisher.step)
    context = np.empty((len(features), 0), np.float32)
    if fisher.position:
        x, y = (features.centres - 0.5).T
        context = fisher.position * np.stack(
            [np.where(mirrored, -x, x), y, np.log2(features.sizes * 10) / 4], 1
        )
    return Patches(features.descriptors, features.centres, context, unit=fisher.whitening > 0)


def _colour_patches(picture: Picture, _: Tokens | None, settings: ClassifierSettings) -> Patches:
    features = colour_features(picture.rgb_at(settings.colour.pixels))
    return Patches(features.descriptors, features.centres, features.centres[:, 1:], unit=False)


def _block_patches(picture: Picture, _: Tokens | None, settings: ClassifierSettings) -> Patches:
    features = block_features(picture.rgb_at(settings.blocks.pixels))
    return Patches(
        features.descriptors, features.centres, _BLOCK_HEIGHT_WEIGHT * features.centres[:, 1:], unit=True
    )


CHANNELS: dict[str, Callable[[Picture, Tokens | None, ClassifierSettings], Patches]] = {
    "fisher": _shape_patches,
    "colour": _colour_patches,
    "blocks": _block_patches,
}
"""What each mixture of Gaussians models, by the name of its stage of settings.

Colour has a mixture of its own: beside SIFT in one descriptor, it splits the Gaussians by colour
and adds almost nothing.
"""
