"""Giving photos and video frames their positions on a track, by their times."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from sceneparts.errors import InputError, UnreadablePhotoError
from sceneparts.images.capture import read_capture
from sceneparts.images.positions import Position
from sceneparts.images.spelling import absolute
from sceneparts.images.tracks import Track
from sceneparts.images.video import is_video
from sceneparts.images.video.timeline import timeline
from sceneparts.retrieve.frame_names import ByFrame
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run
from sceneparts.text import name_some

_ZONES = np.array([hours for hours in range(-12, 15) if hours])
_REMEDY = "give the camera's --clock-zone, such as Europe/Paris or +02:00, or its --clock-offset"


@dataclass(frozen=True)
class Shot:
    """When a photo was taken or a video began, and the video's length in seconds."""

    taken: datetime | None
    length: float | None = None


class OnTrack(ByFrame[Position]):
    """`starts` holds each photo's and video's time on the track."""

    def __init__(self, track: Track, starts: Mapping[str, float], videos: Iterable[str]) -> None:
        super().__init__()
        self._track, self._starts, self._videos = track, starts, set(videos)

    def whole(self, name: str) -> Position | None:
        return None if name in self._videos else self.frame(name, 0, None)

    def frame(self, name: str, time: float, fps: float | None) -> Position | None:
        return self._track.at(self._starts[name] + time) if name in self._starts else None


def shots_of_files(files: Iterable[Path], run: Run) -> dict[str, Shot]:
    def shot(path: Path) -> tuple[str, Shot]:
        length = None
        with suppress(UnreadablePhotoError, OSError):  # Decoding will report it.
            length = timeline(path).length if is_video(path) else None
        return absolute(path), Shot(read_capture(path).taken, length)

    return dict(run.map(shot, list(files), "Reading times"))


def shots_of_entries(entries: Iterable[Entry]) -> dict[str, Shot]:
    return {e.image: Shot(e.taken and e.taken - timedelta(seconds=e.time or 0), e.time) for e in entries}


def on_track(track: Track, shots: Mapping[str, Shot], run: Run) -> OnTrack:
    """Raises if no shot lies on the track, or if that depends on a time zone that nothing gives."""
    videos = [name for name, shot in shots.items() if shot.length is not None]
    if track.from_start and len(videos) != 1:
        raise InputError(
            f"The times in {track.path} count from the start of one video, but there are {len(videos)}; "
            "give that one alone, or write dates such as 2024-05-01T14:30:00Z."
        )
    starts = {name: track.time_of(shot.taken) for name, shot in shots.items() if shot.taken}
    starts = {videos[0]: -track.offset} if track.from_start else starts
    stamped = [name for name in videos if (taken := shots[name].taken) and taken.tzinfo == UTC]
    if stamped and track.zone and not (track.offset or track.from_start):
        run.warn(
            f"The zone does not apply to {name_some(stamped)}, stamped in UTC. If the camera wrote its local "
            "time there, as dashcams do, give the difference with --clock-offset."
        )
    if not starts:
        raise InputError(f"None of the photos says when it was taken, so {track.path} cannot place them.")
    begins = np.array(list(starts.values()))
    ends = begins + [shots[name].length or 0 for name in starts]
    found = OnTrack(track, starts, videos)
    overlapping = (begins <= track.times[-1]) & (ends >= track.times[0])
    placed = {
        n for n, fits in zip(starts, overlapping, strict=True) if found.whole(n) or (fits and n in videos)
    }
    if not placed:
        raise InputError(
            f"The photos' times ({track.span(begins.min(), ends.max())}) do not overlap those in "
            f"{track.path} ({track.span(track.times[0], track.times[-1])}); {_REMEDY}."
        )
    if not (track.zone or track.from_start):
        mixed = [n for n, shot in shots.items() if shot.taken and bool(shot.taken.tzinfo) != track.zoned]
        _check_only_utc_fits(track, [starts[name] for name in mixed])
    if left := [name for name in shots if name not in placed]:
        run.warn(
            f"{len(left)} files have no time, or one that {track.path} does not cover, and keep any position "
            f"that they had: {name_some(left)}."
        )
    return found


def _check_only_utc_fits(track: Track, uncertain: list[float]) -> None:
    """An hour's error would put every photo somewhere else on a long track, and nothing would show it."""
    times = np.array(uncertain) - 3600 * np.append(0, _ZONES)[:, None]
    fitting = ((times >= track.times[0]) & (times <= track.times[-1])).sum(axis=1)
    if fitting[1:].max() >= max(fitting[0], 1):
        raise InputError(
            f"The {'photos' if track.zoned else 'fixes'}' times have no zone, and the photos fit "
            f"{track.path} in more zones than UTC; give --clock-zone, such as Europe/Paris, +02:00 or UTC."
        )
