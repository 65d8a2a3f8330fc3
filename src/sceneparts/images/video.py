"""Frames of a video, upright and with their true times, through PyAV."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sceneparts.errors import InputError
from sceneparts.images.photo import Photo, as_photo
from sceneparts.storage import open_file

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mts", ".m2ts", ".mpg", ".mpeg", ".wmv", ".3gp"}
)
DEFAULT_FPS = 1.0
# Plain containers only: a playlist under a video's name could make FFmpeg open other files and addresses.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,asf"
_TICK = 1e-6


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def check_fps(fps: float | None) -> None:
    if fps is not None and not 0 < fps < math.inf:
        raise InputError(f"Cannot take {fps} frames a second; give a number above 0.")


def frames(path: Path, fps: float, after: float = -math.inf) -> Iterator[Photo]:
    """The first frame in each 1 / `fps` seconds that is later than `after`, holding its pixels."""
    with _opened(path) as (container, stream):
        taken = -math.inf
        for time, frame in _timed(container, stream):
            if (slot := math.floor((time + _TICK) * fps)) > taken:
                taken = slot
                if time > after:
                    yield Photo(_upright(frame), str(path), time)
        if taken == -math.inf:
            raise ValueError("it has no frames")


def frame_at(path: Path, time: float) -> np.ndarray:
    """(height, width, 3) uint8: the first frame at or after `time`, or the last one."""
    # Some containers seek only roughly, so start further back until the frame has not been passed.
    for back in (0, 10, math.inf):
        with _opened(path) as (container, stream):
            if time > back:
                container.seek(
                    int((time - back) / stream.time_base) + (stream.start_time or 0), stream=stream
                )
            reached = None
            for shown, frame in _timed(container, stream):
                if reached is None and shown > time + _TICK and time > back:
                    break
                reached = frame
                if shown >= time - _TICK:
                    break
            if reached is not None:
                return _upright(reached)
    raise as_photo(path).unreadable("it has no frames; replace or remove it")


def spread_frames(path: Path, count: int) -> list[Photo]:
    """References to `count` frames spread evenly through a video."""
    with _opened(path) as (container, _):
        seconds = (container.duration or 0) / 1e6
    return [Photo(path, str(path), seconds * number / count) for number in range(count)]


def video_tags(path: Path) -> dict[str, str]:
    with _opened(path) as (container, _):
        return dict(container.metadata)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    video = as_photo(path)
    try:
        import av
    except ImportError:
        raise video.unreadable("video needs PyAV; install the video extra") from None
    try:
        with (
            open_file(path) as file,
            av.open(
                file, "r", container_options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore"
            ) as container,
        ):
            if not container.streams.video:
                raise ValueError("it has no pictures")
            container.streams.video[0].thread_type = "AUTO"
            yield container, container.streams.video[0]
    except (av.FFmpegError, ValueError) as error:
        raise video.unreadable("it is damaged or not a video; replace or remove it") from error
    except OSError as error:
        raise video.unreadable(f"{error.strerror}; check the path and its permissions") from error


def _timed(container: Any, stream: Any) -> Iterator[tuple[float, Any]]:
    """Frames with their presentation times, counted from the stream's start as a player shows them."""
    for frame in container.decode(stream):
        if frame.pts is not None:
            yield round(float((frame.pts - (stream.start_time or 0)) * stream.time_base), 6), frame


def _upright(frame: Any) -> np.ndarray:
    # Both the tag and rot90 count anticlockwise.
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)))
