"""Choosing a video's frames, and showing them as a player would."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sceneparts.errors import InputError
from sceneparts.images.photo import Photo, as_photo
from sceneparts.images.video.container import is_mpeg, opened
from sceneparts.images.video.decoding import Decoding
from sceneparts.images.video.timeline import timeline

DEFAULT_FPS = 1.0
_TICK = 1e-6
_NO_FRAMES = "it has no frames; replace or remove it"


def check_fps(fps: float | None) -> None:
    if fps is not None and not 0 < fps < math.inf:
        raise InputError(f"Cannot take {fps} frames a second; give a number above 0.")


def frames(path: Path, fps: float, after: float = -math.inf) -> Iterator[Photo]:
    """The first frame in each 1 / `fps` seconds that is later than `after`, holding its pixels.

    A video that is cut short or badly damaged gives what it can, and then raises.
    """
    with opened(path) as stream:
        decoding, taken, time = Decoding(path, stream), -math.inf, None
        for time, frame in decoding.frames():
            if (slot := math.floor((time + _TICK) * min(fps, 1 / _TICK))) > taken:
                taken = slot
                if time > after:
                    yield Photo(_shown(frame, stream), str(path), time)
        if fault := _NO_FRAMES if time is None else decoding.fault(time):
            raise as_photo(path).unreadable(fault)


def frame_at(path: Path, time: float) -> np.ndarray:
    """(height, width, 3) uint8: the first frame at or after `time`, or the last one."""
    # Some containers seek only roughly, so start further back until the frame has not been passed.
    for back in (0, 10, math.inf):
        with opened(path) as stream:
            decoding, reached = Decoding(path, stream), None
            if time > back:
                decoding.seek(time - back)
            for shown, frame in decoding.frames():
                if reached is None and shown > time + _TICK and time > back:
                    break
                reached = frame
                if shown >= time - _TICK:
                    break
            if reached is not None:
                return _shown(reached, stream)
    raise as_photo(path).unreadable(_NO_FRAMES)


def spread_frames(path: Path, count: int) -> list[Photo]:
    """References to `count` frames spread evenly through a video."""
    with opened(path) as stream:
        stated = None if is_mpeg(stream) else stream.container.duration
        seconds = stated / 1e6 if stated else timeline(path).length
    return [Photo(path, str(path), seconds * number / count) for number in range(count)]


def _shown(frame: Any, stream: Any) -> np.ndarray:
    """With square pixels, and turned and mirrored as tagged."""
    width, stretch = frame.width, stream.sample_aspect_ratio
    if stretch and stretch != 1 and 1 / 4 <= stretch <= 4:
        width = round(width * stretch)
    rgb = frame.to_ndarray(format="rgb24", width=width)
    # The display matrix takes the point (x, y) to (a x + c y, b x + d y).
    tag = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = np.frombuffer(tag, np.int32, 5).tolist() if tag else (1, 0, 0, 0, 1)
    if abs(b) > abs(a):
        rgb, a, d = rgb.swapaxes(0, 1), c, b
    return np.ascontiguousarray(rgb[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])
