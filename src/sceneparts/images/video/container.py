"""Opening a video, and naming what goes wrong while it is open."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sceneparts.errors import UnreadablePhotoError
from sceneparts.images.kinds import VIDEO, what_else, why_unopened
from sceneparts.images.photo import as_photo
from sceneparts.storage import open_file

# Plain containers only: a playlist under a video's name could make FFmpeg open other files and addresses.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf", "export_xmp": "1"}


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The file's stream of pictures."""
    video = as_photo(path)
    try:
        import av
    except ImportError:
        raise video.unreadable("video needs PyAV; install the video extra") from None
    try:
        with (
            open_file(path) as file,
            av.open(file, "r", container_options=_OPTIONS, metadata_errors="ignore") as container,
        ):
            if not container.streams.video:
                raise video.unreadable("it holds no pictures; give a video that does")
            if (stream := container.streams.video[0]).codec_context is None:
                raise video.unreadable("PyAV has no decoder for its codec; convert it to H.264")
            stream.thread_type = "AUTO"
            yield stream
    except UnreadablePhotoError:
        raise
    except (av.FFmpegError, ValueError) as error:
        reason = what_else(path, VIDEO) or "it is damaged or not a video; replace or remove it"
        raise video.unreadable(reason) from error
    except OSError as error:
        raise video.unreadable(why_unopened(error, VIDEO)) from error


def video_tags(path: Path) -> dict[str, str]:
    """By their names in lower case."""
    with opened(path) as stream:
        return {name.lower(): value for name, value in stream.container.metadata.items()}


def packets(stream: Any) -> Iterator[Any]:
    """Those that hold data, from where the file now stands."""
    while True:
        with suppress(BlockingIOError):  # FFmpeg pauses in a long stretch of a transport stream that is junk.
            yield from (packet for packet in stream.container.demux(stream) if packet.size)
            return


def is_mpeg(stream: Any) -> bool:
    """MPEG's streams have no header: they state no length, and clips are joined by appending their bytes."""
    return stream.container.format.name in ("mpeg", "mpegts")


def seconds(stream: Any, stamp: int) -> float:
    """Counted from the stream's start, as a player shows it."""
    return round(float((stamp - (stream.start_time or 0)) * stream.time_base), 6)
