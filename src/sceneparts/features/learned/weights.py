"""Finding a network's weights, and making sure that they are the ones a model or index was made with."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from sceneparts.errors import SettingsError, StorageError
from sceneparts.settings import setting

SMALL, SMALL_DEPTH = "facebook/dinov2-small", 384
SIGLIP = "google/siglip-base-patch16-224"
CONFIG, TENSORS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.json"
_FOLDER_VARIABLE = "SCENEPARTS_WEIGHTS"


@dataclass(frozen=True)
class BackboneSettings:
    weights: str = setting(
        SMALL, "A DINOv2 or SigLIP model on the Hugging Face Hub, or a folder that holds one."
    )
    revision: str = setting("", "Its commit on the Hub. Filled in when a model or index is made.")
    sha256: str = setting("", "The digest of its model.safetensors. Filled in likewise.")
    config_sha256: str = setting("", "The digest of its configuration and tokenizer. Filled in likewise.")
    depth: int = setting(0, "The length of its tokens. Filled in likewise.", most=8192)
    patches: int = setting(256, "About how many patches a photo is cut into.", least=16, most=4096)
    integers: bool = setting(False, "Multiply in eight bits on an x86 processor that lacks bfloat16.")


LANGUAGE = BackboneSettings(SIGLIP, patches=144, integers=True)

_PUBLISHED = {
    SMALL: BackboneSettings(
        SMALL,
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        "1809f83e3bdb1609a501a610ad4a742f4fd8ae44d72ca4aa0df52d1f2ac8628d",
    ),
    SIGLIP: BackboneSettings(
        SIGLIP,
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
        "48931c2313bcaef21ebbf4ef684cb6f6b2271f6a31a9d35ce4dd70f89dfd67df",
    ),
}
_MEGABYTES = {SMALL: 88, SIGLIP: 815}


@dataclass(frozen=True)
class Weights:
    folder: Path
    sha256: str
    config_sha256: str


def identified(settings: BackboneSettings) -> BackboneSettings:
    """The settings with the revision and digests of the weights that they name today."""
    found = locate(settings)
    revision = found.folder.name if found.folder.parent.name == "snapshots" else _expected(settings).revision
    return replace(
        anchored(settings), revision=revision, sha256=found.sha256, config_sha256=found.config_sha256
    )


def announce_download(settings: BackboneSettings, say: Callable[[str], None]) -> None:
    _check_extra()
    from huggingface_hub import try_to_load_from_cache

    expected = _expected(settings)
    if (
        _local_folder(expected) is None
        and settings.weights in _MEGABYTES
        and not try_to_load_from_cache(settings.weights, TENSORS, revision=expected.revision)
    ):
        say(f"Downloading {settings.weights}, {_MEGABYTES[settings.weights]} MB; later runs work offline.")


def anchored(settings: BackboneSettings) -> BackboneSettings:
    """With a folder of weights named so that it is found from any current folder."""
    local = Path(settings.weights)
    return replace(settings, weights=str(local.resolve())) if local.is_dir() else settings


def locate(settings: BackboneSettings) -> Weights:
    """The weights, fetched if need be, with their checked digests."""
    _check_extra()
    expected = _expected(settings)
    local = _local_folder(expected)

    def file(name: str) -> Path:
        path = local / name if local else _fetched(expected, name)
        if not path.is_file():
            raise unusable(settings, f"{path.parent} has no {name}")
        return path

    descriptions = [file(CONFIG).read_bytes()]
    if b'"siglip"' in descriptions[0]:
        descriptions.append(file(TOKENIZER).read_bytes())
    tensors = file(TENSORS)
    found = Weights(tensors.parent, _digest(tensors), hashlib.sha256(b"".join(descriptions)).hexdigest())
    if expected.sha256 not in ("", found.sha256):
        raise unusable(settings, f"{tensors} is incomplete or not the file with SHA-256 {expected.sha256}")
    if expected.config_sha256 not in ("", found.config_sha256):
        raise unusable(settings, f"the configuration or tokenizer in {found.folder} is not the one recorded")
    return found


def unusable(settings: BackboneSettings, reason: str) -> StorageError:
    naming = _FOLDER_VARIABLE if _expected(settings).sha256 else "backbone.weights"
    return StorageError(
        f"Cannot load the weights of {settings.weights} because {reason}; download them again, or put their "
        f"{CONFIG}, {TENSORS} and any {TOKENIZER} in a folder and set {naming} to it."
    )


def _check_extra() -> None:
    if not all(map(find_spec, ("torch", "huggingface_hub", "tokenizers"))):
        raise SettingsError(
            'A pretrained network needs the deep extra; in the source folder, run pip install ".[deep]".'
        )


def _expected(settings: BackboneSettings) -> BackboneSettings:
    """What a file records, or else what was published."""
    published = _PUBLISHED.get(settings.weights)
    return (
        published
        if published and not settings.sha256 and settings.revision in ("", published.revision)
        else settings
    )


def _local_folder(expected: BackboneSettings) -> Path | None:
    # The variable's folder stands in only for weights whose digest is known, so never for others unnoticed.
    if expected.sha256 and (folder := os.environ.get(_FOLDER_VARIABLE)):
        own = Path(folder, Path(expected.weights).name)
        return own if own.is_dir() else Path(folder)
    return Path(expected.weights) if Path(expected.weights).is_dir() else None


def _fetched(settings: BackboneSettings, name: str) -> Path:
    """With a commit as the revision, a file already in the Hub's cache is used without a request."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(settings.weights, name, revision=settings.revision or None))
    except Exception as error:  # The client raises its own errors, its transport's and the system's.
        raise unusable(
            settings, f"they are not on this machine and the download failed ({type(error).__name__})"
        ) from error


def _digest(path: Path) -> str:
    status = path.stat()
    return _digest_of_version(path, status.st_size, status.st_mtime_ns)


@cache
def _digest_of_version(path: Path, _size: int, _modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
