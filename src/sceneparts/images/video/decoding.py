"""Every frame that decodes, with its time, and what the file has lost."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from sceneparts.images.video.container import is_mpeg, opened, packets, seconds
from sceneparts.images.video.lengths import is_cut_short
from sceneparts.images.video.timeline import restarts, timeline

_TOLERATED_LOSS = 0.1


class Decoding:
    """One pass over an open stream, which goes on past bad packets."""

    def __init__(self, path: Path, stream: Any) -> None:
        self._path, self._stream = path, stream
        self._timeline = timeline(path) if is_mpeg(stream) else None
        self._read = self._failed = self._latest = 0
        self._torn = self._restarted = False

    def seek(self, time: float) -> None:
        """Go to a keyframe that is probably not after `time`, or stay at the start."""
        import av

        stream = self._stream
        with suppress(av.FFmpegError):
            if self._timeline:
                stream.container.seek(self._timeline.byte_before(time), unsupported_byte_offset=True)
            else:
                stream.container.seek(int(time / stream.time_base) + (stream.start_time or 0), stream=stream)

    def frames(self) -> Iterator[tuple[float, Any]]:
        reached = -math.inf
        for reached, frame in self._decoded():
            yield reached, frame
        if reached < seconds(self._stream, self._latest):
            # At the end, one thread's error costs the frames that all the others hold.
            with opened(self._path) as stream:
                stream.codec_context.thread_type = "SLICE"
                again = Decoding(self._path, stream)
                again.seek(max(reached, 0))
                yield from ((time, frame) for time, frame in again._decoded() if time > reached)

    def fault(self, reached: float) -> str | None:
        """After a whole pass whose last frame was at `reached`, why that was not the whole video."""
        if self._restarted:
            return (
                f"its clock starts again after {reached:g} s; give its clips apart, or join them in an editor"
            )
        if self._torn or is_cut_short(self._path, self._stream.container.format.name):
            return f"it is cut short after {reached:g} s; replace it with a whole copy"
        if self._failed > max(1, _TOLERATED_LOSS * self._read):
            return f"{self._failed} of its {self._read} frames are damaged; replace it with a sound copy"
        return None

    def _decoded(self) -> Iterator[tuple[float, Any]]:
        import av

        last, end = None, self._timeline.length if self._timeline else math.inf
        for packet in self._packets():
            if packet is not None:
                last, self._torn, self._read = packet.pts, False, self._read + 1
            try:
                decoded = self._stream.decode(packet)
            except av.FFmpegError:
                decoded, self._failed = [], self._failed + 1
            for frame in decoded:
                # Where no header states a length, only a broken last frame shows a cut.
                self._torn |= frame.is_corrupt and frame.pts == last and is_mpeg(self._stream)
                if frame.pts is not None and (time := seconds(self._stream, frame.pts)) <= end:
                    yield time, frame

    def _packets(self) -> Iterator[Any]:
        """With their times on the file's one clock, and then None to drain the decoder."""
        import av

        stream, shift = self._stream, 0
        is_matroska = stream.container.format.name.startswith("matroska")
        try:
            for packet in packets(stream):
                if self._timeline:
                    shift = shift if packet.pos is None else self._timeline.shift_at(packet.pos)
                    packet.pts = None if packet.pts is None else packet.pts + shift
                elif packet.is_corrupt:  # Half a packet, whose error would cost the frames before it too.
                    continue
                if packet.pts is not None:
                    # FFmpeg cannot seek in Matroska clips that were appended to each other.
                    if is_matroska and restarts(packet, self._latest):
                        self._restarted = True
                        break
                    self._latest = max(self._latest, packet.pts)
                yield packet
        except av.FFmpegError:
            self._torn = True
        yield None
