"""Arrays and their description, stored with a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from sceneparts.errors import StorageError
from sceneparts.storage.reading import read_bytes

_DESCRIPTION = "sceneparts.description"
_CHECKSUM = "sceneparts.sha256"


def pack(description: Any, arrays: Mapping[str, np.ndarray]) -> bytes:
    """A JSON description and named arrays as one safetensors document with a checksum."""
    # safetensors would scramble an array that is not contiguous.
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    tensors[_DESCRIPTION] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    return safetensors.numpy.save({**tensors, _CHECKSUM: _checksum(tensors)})


def unpack(data: bytes) -> tuple[Any, dict[str, np.ndarray]]:
    """Undo `pack`. Raises ValueError for anything else, or for a single changed byte."""
    try:
        tensors = safetensors.numpy.load(data)
        stored = tensors.pop(_CHECKSUM)
    except (safetensors.SafetensorError, KeyError, TypeError) as error:
        raise ValueError("it is cut short or garbled") from error
    if stored.tolist() != _checksum(tensors).tolist():
        raise ValueError("its checksum does not match")
    return json.loads(tensors.pop(_DESCRIPTION).tobytes()), tensors


def read_packed(path: Path) -> tuple[Any, dict[str, np.ndarray]]:
    try:
        return unpack(read_bytes(path))
    except ValueError as error:
        raise StorageError(f"{path} is damaged ({error}); restore a copy or make it again.") from error


def _checksum(tensors: Mapping[str, np.ndarray]) -> np.ndarray:
    digest = hashlib.sha256()
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return np.frombuffer(digest.digest(), np.uint8)
