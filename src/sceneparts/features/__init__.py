"""Descriptors of a photo's pixels: on a grid for parts, and as a set for encoders."""

from sceneparts.features.dense import dense_sift
from sceneparts.features.hog import hog
from sceneparts.features.types import FeatureGrid, LocalFeatures

__all__ = ["FeatureGrid", "LocalFeatures", "dense_sift", "hog"]
