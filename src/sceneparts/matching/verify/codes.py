"""A photo's local features as sign codes: all that verification needs, at about 8 bytes each."""

import struct
import zlib
from dataclasses import dataclass

import numpy as np

from sceneparts.encoding.codebook import Projection
from sceneparts.features import LocalFeatures
from sceneparts.matching.hamming import MAX_CODES, count_alike, sign_codes
from sceneparts.runtime.kernels import kernel
from sceneparts.settings import setting

LEAST_VARIETY = 100
"""A photo with less shows too little to overlap with anything."""

_HEADER = struct.Struct("<If")
_STEPS = 256
_STEPS_PER_OCTAVE = 16
_ALIKE_BITS = 12


@dataclass(frozen=True)
class CodeSettings:
    codes: bool = setting(False, "Store local codes. A new index does if it has candidates to verify.")
    spacing: float = setting(0.5, "Distance between stored codes, in patch sides.", least=0.05, most=4)


@dataclass(frozen=True, eq=False)
class LocalCodes:
    """`codes` (n,) int64, `frames` (3, n) uint8, and the photo's width over its height.

    A frame is x and y in 256ths of the photo, then −16·log₂ of the patch's size.
    """

    codes: np.ndarray
    frames: np.ndarray
    aspect: float

    @staticmethod
    def of(features: LocalFeatures, hashing: Projection, aspect: float, spacing: float = 0) -> "LocalCodes":
        """With a `spacing`, already `thinned`, which is quicker."""
        features = features[:: len(features) // MAX_CODES + 1]
        levels = np.rint(-_STEPS_PER_OCTAVE * np.log2(features.sizes))
        frames = (
            np.vstack([features.centres.T * _STEPS, levels]).clip(0, _STEPS - 1).astype(np.uint8, order="C")
        )
        rows = _thinning(frames, aspect, spacing)[0] if spacing else slice(None)
        return LocalCodes(sign_codes(hashing(features.descriptors[rows])), frames[:, rows].copy(), aspect)

    @property
    def extent(self) -> np.ndarray:
        """The photo's width and height, in units that make its area 1."""
        return np.array([self.aspect**0.5, self.aspect**-0.5], np.float32)

    def points(self) -> np.ndarray:
        """(3, n) float32: x and y in the units of `extent`, and log₂ of the patch's side."""
        return frame_points(self.frames, self.aspect, np.arange(len(self.codes)))

    def thinning(self, spacing: float) -> tuple[np.ndarray, np.ndarray]:
        """One row for each half octave of size and each square `spacing` patch sides wide, and which of
        those stands for each code."""
        return _thinning(self.frames, self.aspect, spacing)

    def thinned(self, spacing: float) -> "LocalCodes":
        return self.at(self.thinning(spacing)[0])

    def at(self, rows: np.ndarray) -> "LocalCodes":
        return LocalCodes(self.codes[rows], self.frames.take(rows, axis=1), self.aspect)

    def repeats(self) -> np.ndarray:
        """(n,): how often each code's look occurs in this photo, as along an edge or on a page of text."""
        return count_alike(self.codes, _ALIKE_BITS)

    def variety(self) -> float:
        """How many different looks its codes have."""
        return float((1 / self.repeats()).sum())

    def to_bytes(self) -> bytes:
        # Frames lie on grids, so they compress to almost nothing; codes do not compress.
        header = _HEADER.pack(len(self.codes), self.aspect)
        return header + self.codes.tobytes() + zlib.compress(self.frames.tobytes())

    @staticmethod
    def from_bytes(data: bytes) -> "LocalCodes":
        """Raises ValueError for damaged data."""
        try:
            count, aspect = _HEADER.unpack_from(data)
            frames = zlib.decompress(data[_HEADER.size + 8 * count :])
        except (struct.error, zlib.error) as error:
            raise ValueError("a photo's local codes are unreadable") from error
        if not 0 < aspect < np.inf:
            raise ValueError("a photo's shape is unreadable")
        codes = np.frombuffer(data, "<i8", count, _HEADER.size).copy()
        return LocalCodes(codes, np.frombuffer(frames, np.uint8).reshape(3, count).copy(), aspect)


def _thinning(frames: np.ndarray, aspect: float, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    points = frame_points(frames, aspect, np.arange(frames.shape[1]))
    level = np.rint(2 * (points[2] - points[2].min(initial=0)))
    x, y = (points[:2] / (spacing * 2 ** points[2])).astype(np.int64)
    keys = (level.astype(np.int64) << 48) | (y << 24) | x
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


@kernel
def frame_points(frames: np.ndarray, aspect: float, rows: np.ndarray) -> np.ndarray:
    """`LocalCodes.points` for some of the codes."""
    across, down = np.float32(aspect**0.5) / np.float32(_STEPS), np.float32(aspect**-0.5) / np.float32(_STEPS)
    points = np.empty((3, len(rows)), np.float32)
    for n in range(len(rows)):
        row = np.uint64(rows[n])
        points[0, n] = (np.float32(frames[0, row]) + np.float32(0.5)) * across
        points[1, n] = (np.float32(frames[1, row]) + np.float32(0.5)) * down
        points[2, n] = np.float32(frames[2, row]) * np.float32(-1 / _STEPS_PER_OCTAVE)
    return points


@kernel
def frame_cell(frames: np.ndarray, row: int, side: int) -> tuple[int, int]:
    """The row and column that hold a code, in a `side` × `side` grid over its photo."""
    return frames[1, row] * side // _STEPS, frames[0, row] * side // _STEPS
