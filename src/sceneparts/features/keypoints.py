"""SIFT at difference-of-Gaussian keypoints (Lowe 2004), from OpenCV."""

import cv2
import numpy as np

from sceneparts.features.types import LocalFeatures, as_grey

_DEPTH = 128
# OpenCV's descriptor has four bins, each 1.5 times the keypoint's `size`.
_PATCH_PER_SIZE = 6


def keypoint_features(grey: np.ndarray, count: int, *, root: bool = False) -> LocalFeatures:
    """Unit-length SIFT or RootSIFT at about the `count` strongest keypoints of a float image in 0..1."""
    grey = as_grey(grey)
    points, descriptors = cv2.SIFT.create(count).detectAndCompute(np.rint(grey * 255).astype(np.uint8), None)
    descriptors = np.zeros((0, _DEPTH), np.float32) if descriptors is None else descriptors
    descriptors = np.sqrt(descriptors) if root else descriptors
    descriptors /= np.maximum(np.linalg.norm(descriptors, axis=1, keepdims=True), 1e-12)
    frames = np.array([(*point.pt, point.size) for point in points]).reshape(-1, 3)
    centres = (frames[:, :2] + 0.5) / grey.shape[::-1]
    sizes = frames[:, 2] * _PATCH_PER_SIZE / np.sqrt(grey.size)
    return LocalFeatures(descriptors, centres.astype(np.float32), sizes.astype(np.float32))
