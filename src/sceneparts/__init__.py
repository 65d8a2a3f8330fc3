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
    from sceneparts.images.positions import Position
    from sceneparts.retrieve.index import PlaceIndex
    from sceneparts.retrieve.salient import salient_parts

__all__ = [
    "BagOfParts",
    "BagOfWords",
    "FisherEncoder",
    "PlaceIndex",
    "Position",
    "SceneClassifier",
    "ScenepartsError",
    "VladEncoder",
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
    "VladEncoder": "classify.estimators",
    "salient_parts": "retrieve.salient",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sceneparts' has no attribute {name!r}")
    return getattr(import_module(f"sceneparts.{_HOMES[name]}"), name)
