"""The nested boxes that MP4, QuickTime and Canon's CR3 files are made of (ISO/IEC 14496-12)."""

import os
from collections.abc import Iterator
from typing import BinaryIO


def boxes(file: BinaryIO, start: int = 0, end: int | None = None) -> Iterator[tuple[bytes, int, int]]:
    """Each box's type, and where it says that its content starts and ends."""
    end = file.seek(0, os.SEEK_END) if end is None else end
    while start + 8 <= end:
        file.seek(start)
        head = file.read(16)
        size, inside = int.from_bytes(head[:4]), 8
        if size == 1:
            size, inside = int.from_bytes(head[8:]), 16
        if size < inside:  # A last box of open length, or damage.
            return
        yield head[4:8], start + inside, start + size
        start += size


def movie_boxes(file: BinaryIO) -> dict[bytes, tuple[int, int]]:
    """The boxes in the file's `moov`, by type."""
    size = file.seek(0, os.SEEK_END)
    start, end = next(((start, end) for kind, start, end in boxes(file) if kind == b"moov"), (0, 0))
    return {kind: (first, last) for kind, first, last in boxes(file, start, min(end, size))}
