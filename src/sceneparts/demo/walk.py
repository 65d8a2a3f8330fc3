"""A drawn walk once round an island and a little further, and part of it again in the evening."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image

from sceneparts.demo.landscapes import HEIGHT, WIDTH, draw_landscape

_SCREENS = ["town", "town", "farm", "farm", "campsite", "harbour"]
_LAP, _FURTHER = 18, 4  # Frames.
_EVENING = range(6, 15)
_DUSK = 0.95, 0.7, 0.62
_RADIUS = 120  # Metres.


def save_walks(day: Path, evening: Path, positions: Path) -> None:
    """Write both walks' frames, and a table of where the first walk's were taken."""
    rng = np.random.default_rng(3)
    island = np.asarray(draw_landscape(_SCREENS, rng))
    twice = Image.fromarray(np.hstack([island, island]))
    day.mkdir(parents=True)
    evening.mkdir(parents=True)
    rows: list[list[object]] = [["file", "east", "north"]]
    for step in range(_LAP + _FURTHER):
        _view(twice, step, 0 if step < _LAP else 0.12).save(
            path := day / f"day-{step + 1:02}.jpg", quality=90
        )
        angle, radius = 2 * np.pi * step / _LAP, _RADIUS * rng.uniform(0.93, 1.07)
        name = path.relative_to(positions.parent).as_posix()
        rows.append([name, round(1.5 * radius * np.cos(angle)), round(radius * np.sin(angle))])
    for number, step in enumerate(_EVENING, 1):
        dusk = np.asarray(_view(twice, step + rng.uniform(-0.15, 0.15) - 0.1, 0.2)) * _DUSK
        noisy = (dusk + rng.normal(0, 2, (HEIGHT, WIDTH, 1))).clip(0, 255)
        Image.fromarray(noisy.astype(np.uint8)).save(evening / f"evening-{number}.jpg", quality=90)
    with positions.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def _view(landscape: Image.Image, step: float, turn: float) -> Image.Image:
    """What is seen so many frames along the way. A camera that is turned sees one side nearer."""
    left, (near, far) = step / _LAP * len(_SCREENS) * WIDTH, HEIGHT * np.array([abs(turn), abs(turn) / 5])
    lean = turn * WIDTH / 2
    corners = left, near, left + lean, HEIGHT - near / 3, left + lean + WIDTH, HEIGHT, left + WIDTH, far
    return landscape.transform((WIDTH, HEIGHT), Image.Transform.QUAD, corners, Image.Resampling.BICUBIC)
