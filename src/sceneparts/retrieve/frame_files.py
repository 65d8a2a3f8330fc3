"""A video's frames as photos, for tools that take only those."""

import re
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from sceneparts.images import Photo, as_photo
from sceneparts.images.spelling import absolute
from sceneparts.images.video import DEFAULT_FPS, frames
from sceneparts.storage.writing import replacing

_QUALITY = 95


def frame_file(folder: Path, video: str, digest: bytes, time: float) -> str:
    """Named by content, so that videos of one name do not meet, and a file that is there is right."""
    stem = re.sub(r"[^\w.-]", "_", Path(video).stem)
    return absolute(folder / f"{stem}-{digest[:4].hex()}-{time:013.6f}.jpg")


def write_frames(
    video: Photo, fps: float | None, folder: Path, only: Iterable[str] | None = None
) -> list[Photo]:
    """Save the frames taken at `fps`, or `only` those that are to have these paths."""
    wanted, digest, written = None if only is None else set(only), bytes.fromhex(video.digest), []
    for frame in frames(Path(video.name), fps or DEFAULT_FPS):
        path = frame_file(folder, video.name, digest, frame.time or 0)
        if wanted is None or path in wanted:
            if not Path(path).exists():
                with replacing(Path(path)) as scratch:
                    Image.fromarray(frame.source).save(scratch, quality=_QUALITY)  # type: ignore[arg-type]
            written.append(as_photo(path))
    return written
