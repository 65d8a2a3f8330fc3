"""Classify scenes and find places again through their parts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sceneparts.errors import ScenepartsError

if TYPE_CHECKING:
    from sceneparts.classify.estimators import (
        BagOfParts,
        BagOfWords,
        FisherEncoder,
        SceneClassifier,
        VladEncoder,
    )
    from sceneparts.features.learned.backbone import Tokens
    from sceneparts.features.learned.pretrained import register_backbone
    from sceneparts.images.positions import Position
    from sceneparts.images.tracks import Track
    from sceneparts.retrieve.describe import salient_parts
    from sceneparts.retrieve.index import PlaceIndex
    from sceneparts.retrieve.two_views import match

__all__ = [
    "BagOfParts",
    "BagOfWords",
    "FisherEncoder",
    "PlaceIndex",
    "Position",
    "SceneClassifier",
    "ScenepartsError",
    "Tokens",
    "Track",
    "VladEncoder",
    "match",
    "register_backbone",
    "salient_parts",
]

# Loaded on first use, so that the command line starts without Numba or scikit-learn.
_HOMES = {
    "BagOfParts": "classify.estimators",
    "BagOfWords": "classify.estimators",
    "FisherEncoder": "classify.estimators",
    "PlaceIndex": "retrieve.index",
    "Position": "images.positions",
    "SceneClassifier": "classify.estimators",
    "Tokens": "features.learned.backbone",
    "Track": "images.tracks",
    "VladEncoder": "classify.estimators",
    "match": "retrieve.two_views",
    "register_backbone": "features.learned.pretrained",
    "salient_parts": "retrieve.describe",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sceneparts' has no attribute {name!r}")
    return getattr(import_module(f"sceneparts.{_HOMES[name]}"), name)
