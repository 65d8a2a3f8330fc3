"""Finding DINOv2's weights, and making sure that they are the ones a model or index was made with."""

import hashlib
import os
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from sceneparts.errors import SettingsError, StorageError
from sceneparts.settings import setting

PATCH = 14
SMALL, SMALL_DEPTH = "facebook/dinov2-small", 384
_SMALL_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_SMALL_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
_FILES = ("config.json", "model.safetensors")
_FOLDER_VARIABLE = "SCENEPARTS_WEIGHTS"


@dataclass(frozen=True)
class BackboneSettings:
    weights: str = setting(SMALL, "A DINOv2 model on the Hugging Face Hub, or a folder that holds one.")
    revision: str = setting("", "Its commit on the Hub. Filled in when a model or index is made.")
    sha256: str = setting("", "The digest of its model.safetensors. Filled in likewise.")
    depth: int = setting(0, "The length of its tokens. Filled in likewise.", most=8192)
    patches: int = setting(256, "About how many patches a photo is cut into.", least=16, most=4096)


def identified(settings: BackboneSettings) -> BackboneSettings:
    """The settings with the revision and digest of the weights that they name today."""
    folder, digest = locate(settings)
    revision = folder.name if folder.parent.name == "snapshots" else _revision(settings) or ""
    return replace(anchored(settings), revision=revision, sha256=digest)


def anchored(settings: BackboneSettings) -> BackboneSettings:
    """With a folder of weights named so that it is found from any current folder."""
    local = Path(settings.weights)
    return replace(settings, weights=str(local.resolve())) if local.is_dir() else settings


def locate(settings: BackboneSettings) -> tuple[Path, str]:
    """The folder of the weights, fetched if need be, and their checked digest."""
    if not all(map(find_spec, ("torch", "huggingface_hub"))):
        raise SettingsError(
            'The deep preset needs the deep extra; in the source folder, run pip install ".[deep]".'
        )
    expected = _expected_digest(settings)
    # The variable's folder stands in only for weights whose digest is known, so never for others unnoticed.
    local = (expected and os.environ.get(_FOLDER_VARIABLE)) or (
        settings.weights if Path(settings.weights).is_dir() else None
    )
    folder = Path(local) if local else _fetched(settings)
    for name in _FILES:
        if not (folder / name).is_file():
            raise unusable(settings, f"{folder} has no {name}")
    status = (folder / _FILES[1]).stat()
    digest = _digest(folder / _FILES[1], status.st_size, status.st_mtime_ns)
    if expected not in (None, digest):
        raise unusable(
            settings, f"{folder / _FILES[1]} is incomplete or not the file with SHA-256 {expected}"
        )
    return folder, digest


def unusable(settings: BackboneSettings, reason: str) -> StorageError:
    naming = _FOLDER_VARIABLE if _expected_digest(settings) else "backbone.weights"
    return StorageError(
        f"Cannot load the weights of {settings.weights} because {reason}; download them again, or put their "
        f"{' and '.join(_FILES)} in a folder and set {naming} to it."
    )


def _expected_digest(settings: BackboneSettings) -> str | None:
    return settings.sha256 or (_SMALL_SHA256 if _revision(settings) == _SMALL_REVISION else None)


def _revision(settings: BackboneSettings) -> str | None:
    return settings.revision or (_SMALL_REVISION if settings.weights == SMALL else None)


def _fetched(settings: BackboneSettings) -> Path:
    """With a commit as the revision, files already in the Hub's cache are used without a request."""
    from huggingface_hub import hf_hub_download

    try:
        paths = [hf_hub_download(settings.weights, name, revision=_revision(settings)) for name in _FILES]
    except Exception as error:  # The client raises its own errors, its transport's and the system's.
        raise unusable(
            settings, f"they are not on this machine and the download failed ({type(error).__name__})"
        ) from error
    return Path(paths[1]).parent


@cache
def _digest(path: Path, _size: int, _modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
