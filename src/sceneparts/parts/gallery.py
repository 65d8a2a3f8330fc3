"""Thumbnails of each part's seed, exemplars and best detections, to show parts without the photos."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sceneparts.features.pyramid import GridSettings, Pyramid, grid_picture
from sceneparts.geometry import Layout
from sceneparts.images import Photo
from sceneparts.images.thumbnails import crop, from_jpeg, to_jpeg
from sceneparts.parts.responses import respond
from sceneparts.parts.scan import Reused
from sceneparts.runtime.execution import Run

SIDE = 48
EXEMPLARS_PER_ROUND = 2
DETECTED = -1
"""In place of a round, marks a detection on a validation photo."""

_DETECTIONS = 6

SIGHTING = np.dtype([("part", np.int32), ("round", np.int32), ("photo", np.int32), ("box", np.float32, 4)])


@dataclass(frozen=True, eq=False)
class Gallery:
    """One JPEG strip for each part, end to end in `jpegs` (uint8) and cut at `ends` (parts,).

    `parts` and `rounds` (thumbnails,) say what each thumbnail shows; a seed's round is 0.
    """

    jpegs: np.ndarray
    ends: np.ndarray
    parts: np.ndarray
    rounds: np.ndarray

    def jpeg(self, part: int) -> bytes:
        """The part's thumbnails side by side, each `SIDE` pixels square."""
        return self.jpegs[self.ends[part - 1] if part else 0 : self.ends[part]].tobytes()

    def thumbnails(self, part: int) -> tuple[np.ndarray, np.ndarray]:
        """(n, SIDE, SIDE, 3) uint8 pictures and their (n,) rounds: seed, exemplars, then detections."""
        strip = from_jpeg(self.jpeg(part))
        return strip.reshape(SIDE, -1, SIDE, 3).swapaxes(0, 1), self.rounds[self.parts == part]


def best_detections(
    pyramids: Sequence[Pyramid], numbers: np.ndarray, filters: np.ndarray, run: Run
) -> np.ndarray:
    """Sightings of each filter's best few photos among `pyramids`, which are photos `numbers`."""
    scanning = partial(
        respond, reused=Reused(filters), biases=np.zeros(len(filters), np.float32), layout=Layout.of("1x1")
    )
    responses = run.map(scanning, run.batches(pyramids), "Finding the best detections")
    scores = np.concatenate([np.where(r.found, r.peaks, -np.inf) for r in responses])
    boxes = np.concatenate([r.boxes for r in responses])
    best = np.argsort(-scores.T, axis=1, kind="stable")[:, :_DETECTIONS]
    sightings = [
        (part, DETECTED, numbers[photo], boxes[photo, part])
        for part, photos in enumerate(best)
        for photo in photos
        if np.isfinite(scores[photo, part])
    ]
    return np.array(sightings, SIGHTING)


def make_gallery(sightings: np.ndarray, photos: Sequence[Photo], grid: GridSettings, run: Run) -> Gallery:
    sightings = sightings[np.argsort(sightings["part"], kind="stable")]
    rows_by_photo = {
        photo: np.flatnonzero(sightings["photo"] == photo) for photo in np.unique(sightings["photo"])
    }
    tasks = [(photos[photo], sightings["box"][rows]) for photo, rows in rows_by_photo.items()]
    thumbnails = np.empty((len(sightings), SIDE, SIDE, 3), np.uint8)
    cut = run.stream(partial(_crops, grid), tasks, "Cutting thumbnails")
    for crops, rows in zip(cut, rows_by_photo.values(), strict=True):
        thumbnails[rows] = crops
    strips = np.split(thumbnails, np.flatnonzero(np.diff(sightings["part"])) + 1)
    jpegs = run.map(lambda strip: to_jpeg(np.hstack(list(strip))), strips)
    ends = np.cumsum([len(jpeg) for jpeg in jpegs])
    return Gallery(np.frombuffer(b"".join(jpegs), np.uint8), ends, sightings["part"], sightings["round"])


def _crops(grid: GridSettings, task: tuple[Photo, np.ndarray]) -> list[np.ndarray]:
    photo, boxes = task
    rgb = grid_picture(photo, grid).rgb
    return [crop(rgb, box, SIDE) for box in boxes]
