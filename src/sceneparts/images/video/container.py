"""Opening a video, and naming what goes wrong while it is open."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from sceneparts.errors import UnreadablePhotoError
from sceneparts.images.kinds import MOVIE_MARK, VIDEO, what_else, why_unopened
from sceneparts.images.photo import as_photo
from sceneparts.storage.reading import open_file

# Plain containers only: a playlist under a video's name could make FFmpeg open other files and addresses.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf"}


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The file's stream of pictures."""
    video = as_photo(path)
    try:
        import av
    except ImportError:
        raise video.unreadable("video needs PyAV; install the video extra") from None
    # Older releases of PyAV refuse a tag that is not UTF-8 unless told otherwise. Newer ones lack the option.
    lenient: Any = {"metadata_errors": "ignore"} if hasattr(av.container.Container, "metadata_errors") else {}
    try:
        with (
            open_file(path) as file,
            av.open(file, "r", container_options=_options(file), **lenient) as container,
        ):
            if not container.streams.video:
                raise video.unreadable("it holds no pictures; give a video that does")
            if (stream := container.streams.video[0]).codec_context is None:
                raise video.unreadable("PyAV has no decoder for its codec; convert it to H.264")
            stream.codec_context.thread_type = "AUTO"
            yield stream
    except UnreadablePhotoError:
        raise
    except (av.FFmpegError, ValueError) as error:
        reason = what_else(path, VIDEO) or "it is damaged or not a video; replace or remove it"
        raise video.unreadable(reason) from error
    except OSError as error:
        raise video.unreadable(why_unopened(error, VIDEO)) from error


def _options(file: BinaryIO) -> dict[str, str]:
    """Only MP4 and QuickTime know of XMP, and PyAV warns of an option that goes unused."""
    head = file.read(8)
    file.seek(0)
    return _OPTIONS | ({"export_xmp": "1"} if re.match(MOVIE_MARK, head, re.DOTALL) else {})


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
