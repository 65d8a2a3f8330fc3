"""The local features that place search works on."""

from dataclasses import dataclass

import cv2
import numpy as np

from sceneparts.features.dense import dense_features
from sceneparts.features.learned.backbone import Tokens
from sceneparts.features.types import LocalFeatures, as_grey
from sceneparts.images import Photo, Picture, decode, half_octaves
from sceneparts.settings import setting

_DEPTH = 128
# OpenCV's descriptor has four bins, each 1.5 times the keypoint's `size`.
_PATCH_PER_SIZE = 6


@dataclass(frozen=True)
class FeatureSettings:
    kind: str = setting(
        "keypoints",
        "SIFT at keypoints or on dense grids, or DINOv2's patches.",
        choices=("keypoints", "dense", "dino"),
    )
    pixels: int = setting(667_000, "Size at which a photo is described.", least=1024, most=4_000_000)
    enlarge: bool = setting(False, "Scale smaller photos up to that size.")
    any_angle: bool = setting(False, "Search and pair at every angle, not only at quarter turns.")
    root: bool = setting(False, "Use RootSIFT.")
    keypoints: int = setting(2000, "Most keypoints in a photo.", least=1, most=50_000)
    scales: int = setting(4, "Dense grids, each √2 coarser than the last.", least=1, most=12)
    step: int = setting(5, "Pixels between dense descriptors.", least=2, most=64)
    size: int = setting(6, "Side of one bin of a dense descriptor, in pixels.", least=1, most=64)
    min_contrast: float = setting(0.003, "Mean gradient under which a dense patch is dropped.", most=1)


def place_picture(photo: Photo, settings: FeatureSettings, times: int = 1) -> Picture:
    """The photo at the size at which it is described, or `times` that area."""
    return decode(photo, settings.pixels * times, enlarge=settings.enlarge)


def local_features(picture: Picture, tokens: Tokens | None, settings: FeatureSettings) -> LocalFeatures:
    """`tokens` are the picture's own, if the settings need them."""
    if tokens and settings.kind == "dino":
        return tokens.local()
    if settings.kind == "keypoints":
        return keypoint_features(picture.grey, settings.keypoints, root=settings.root)
    grids = half_octaves(settings.scales), settings.step, settings.size
    return dense_features(
        picture.grey, *grids, root=settings.root, min_contrast=settings.min_contrast, keep_flat=False
    )


def keypoint_features(grey: np.ndarray, count: int, *, root: bool = False) -> LocalFeatures:
    """OpenCV's SIFT or RootSIFT, of unit length, at about the `count` strongest keypoints (Lowe 2004)."""
    grey = as_grey(grey)
    points, descriptors = cv2.SIFT.create(count).detectAndCompute(np.rint(grey * 255).astype(np.uint8), None)
    descriptors = np.zeros((0, _DEPTH), np.float32) if descriptors is None else descriptors
    descriptors = np.sqrt(descriptors) if root else descriptors
    descriptors /= np.maximum(np.linalg.norm(descriptors, axis=1, keepdims=True), 1e-12)
    frames = np.array([(*point.pt, point.size) for point in points]).reshape(-1, 3)
    centres = (frames[:, :2] + 0.5) / grey.shape[::-1]
    sizes = frames[:, 2] * _PATCH_PER_SIZE / np.sqrt(grey.size)
    return LocalFeatures(descriptors, centres.astype(np.float32), sizes.astype(np.float32))
