"""One clock for a whole file, though clips that were joined each start their own."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any

from sceneparts.images.video.container import opened, packets, seconds

# In seconds. FFmpeg takes a long step back for the clock running over, and makes it a day's step forward.
_STEP_BACK, _LEAP = 0.25, 3600


@dataclass(frozen=True)
class Timeline:
    """`keys` pairs each keyframe's time with its byte, and `joins` each clip's byte with its ticks to add."""

    keys: list[tuple[float, int]]
    joins: list[tuple[int, int]]
    length: float

    def byte_before(self, time: float) -> int:
        """One keyframe early, since FFmpeg may mistime the first frames after a seek."""
        place = bisect_right(self.keys, time, key=itemgetter(0))
        return self.keys[place - 2][1] if place > 1 else 0

    def shift_at(self, byte: int) -> int:
        place = bisect_right(self.joins, byte, key=itemgetter(0))
        return self.joins[place - 1][1] if place else 0


def timeline(path: Path) -> Timeline:
    """From one pass over the packets, without decoding them."""
    status = path.stat()
    return _scan(path, status.st_ino, status.st_size, status.st_ctime_ns)


def restarts(packet: Any, latest: int) -> bool:
    """A keyframe is shown after all that came before it, unless it begins another clip."""
    return packet.is_keyframe and (latest - packet.pts) * packet.time_base > _STEP_BACK


@lru_cache(maxsize=64)
def _scan(path: Path, *_state: int) -> Timeline:
    keys, joins, shift, byte = [], [], 0, 0
    with opened(path) as stream:
        latest = stream.start_time or 0
        duration, leap = 1, _LEAP / stream.time_base
        for packet in packets(stream):
            byte = packet.pos or byte
            if packet.pts is None:
                continue
            if restarts(packet, latest) or (packet.is_keyframe and packet.pts - latest > leap):
                shift += latest + duration - packet.pts
                joins.append((byte, shift))
                latest = packet.pts
            if latest <= packet.pts <= latest + leap:  # A wilder stamp is damaged.
                latest, duration = packet.pts, packet.duration or duration
            if packet.is_keyframe:
                keys.append((seconds(stream, packet.pts + shift), byte))
        return Timeline(keys, joins, seconds(stream, latest + shift + duration))
