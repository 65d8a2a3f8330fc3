"""Naming one frame of a video in a table, as `clip.mp4#t=1.5`."""

import math
import re
from bisect import bisect, insort
from collections import defaultdict
from collections.abc import KeysView
from pathlib import Path
from typing import Generic, TypeVar

from sceneparts.images.kinds import VIDEO_SUFFIXES
from sceneparts.images.video.sampling import DEFAULT_FPS

Value = TypeVar("Value")

_FRAME = re.compile(r"(.+)#t=(\d+\.?\d*(?:e-?\d+)?)", re.DOTALL)


def frame_name(name: str, time: float | None) -> str:
    return name if time is None else f"{name}#t={time}"


def split_frame(text: str) -> tuple[str, float | None]:
    match = _FRAME.fullmatch(text) if "#t=" in text else None
    return (
        (match[1], float(match[2]))
        if match and Path(match[1]).suffix.lower() in VIDEO_SUFFIXES
        else (text, None)
    )


class ByFrame(Generic[Value]):
    """A value for each photo or whole video, by its name, and for frames by their times too."""

    def __init__(self) -> None:
        self._values: dict[str, dict[float | None, Value]] = {}
        self._times: dict[str, list[float]] = defaultdict(list)

    @property
    def names(self) -> KeysView[str]:
        return self._values.keys()

    def setdefault(self, name: str, time: float | None, value: Value) -> Value:
        values = self._values.setdefault(name, {})
        if time is not None and time not in values:
            insort(self._times[name], time)
        return values.setdefault(time, value)

    def whole(self, name: str) -> Value | None:
        return self._values.get(name, {}).get(None)

    def frame(self, name: str, time: float, fps: float | None) -> Value | None:
        """That of the nearest frame, if it is less than half of one step at `fps` away."""
        times = self._times.get(name, [])
        around = times[max((after := bisect(times, time)) - 1, 0) : after + 1]
        nearest = min(around, key=lambda other: abs(other - time), default=math.inf)
        return self._values[name][nearest] if abs(nearest - time) * (fps or DEFAULT_FPS) < 0.5 else None

    def at(self, name: str, time: float | None, fps: float | None) -> Value | None:
        found = None if time is None else self.frame(name, time, fps)
        return self.whole(name) if found is None else found
