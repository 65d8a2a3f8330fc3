"""`serve FOLDER`: which paths are to be indexed, and where their index is kept."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from sceneparts.images.spelling import absolute
from sceneparts.images.video import is_video
from sceneparts.runtime.cache import Cache

_LONGEST_NAME = 50


def is_collection(path: Path) -> bool:
    return path.is_dir() or (path.is_file() and is_video(path))


def index_for(folders: Sequence[Path], preset: str | None) -> Path:
    """In the user's own cache, since the photos' folder may be shared or read-only."""
    names = sorted(set(map(absolute, folders)))
    digest = hashlib.sha256(os.fsencode("\0".join([preset or "default", *names]))).hexdigest()[:12]
    home = (Cache.of_user().folder or Path()) / "indexes"
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home / digest / f"{'+'.join(Path(name).name for name in names)[:_LONGEST_NAME] or 'photos'}.index"
