"""How long a video's own header says that it is. FFmpeg takes an early end for the true one."""

import os
import re
import struct
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from sceneparts.images.mp4_boxes import boxes, movie_boxes
from sceneparts.storage.reading import open_file

_LONGEST_LIVE_CLIP = 5.0
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
# A transport stream's packets start with G and have 188 bytes, or 4 more before that.
_TORN_PACKET = re.compile(rb"(?:G.{187}|G.{191}){3}G.{0,186}\Z", re.DOTALL)


def is_short_clip(path: Path) -> bool:
    """Whether an MP4 or QuickTime file is as brief as a Live Photo. PyAV is too slow for every listing."""
    with suppress(OSError, KeyError, struct.error), open_file(path) as file:
        file.seek(movie_boxes(file)[b"mvhd"][0])
        head = file.read(32)
        ticks, duration = struct.unpack_from(">20xIQ" if head.startswith(b"\1") else ">12xII", head)
        return 0 < duration <= _LONGEST_LIVE_CLIP * ticks
    return False


def is_cut_short(path: Path, container: str) -> bool:
    """`container` is FFmpeg's name for the file's format."""
    with open_file(path) as file:
        head, size = file.read(4096), file.seek(0, os.SEEK_END)
        match container.partition(",")[0]:
            case "mov":
                return any(end > size for kind, _, end in boxes(file) if kind in (b"mdat", b"moof"))
            case "matroska":
                return _segment_end(head) > size
            case "avi":
                return _riff_end(file) > size
            case "asf":
                return int.from_bytes(head.partition(_ASF_PROPERTIES)[2][24:32], "little") > size
            case "mpegts":
                file.seek(max(size - 4 * 192, 0))
                return (tail := file.read())[-188:-187] != b"G" and bool(_TORN_PACKET.search(tail))
    return False


def _segment_end(head: bytes) -> int:
    """The size's first set bit gives its width, and all ones mean a recording of open length (RFC 8794)."""
    before, mark, rest = head.partition(_MATROSKA_SEGMENT)
    width = 9 - int.from_bytes(rest[:1]).bit_length()
    unknown = 2 ** (7 * width) - 1
    size = int.from_bytes(rest[:width]) & unknown
    return 0 if size == unknown else len(before + mark) + width + size


def _riff_end(file: BinaryIO) -> int:
    """A large AVI is a chain of RIFF chunks. One written to a pipe has all ones for its size."""
    end = file.seek(0)
    while (head := file.read(8)).startswith(b"RIFF") and head[4:] != b"\xff" * 4:
        end = file.seek(end + 8 + int.from_bytes(head[4:], "little"))
    return end
