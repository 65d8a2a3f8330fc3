"""Drawn landscapes of four kinds: single ones to classify, and one long one to walk through."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from sceneparts.demo.things import THINGS, Pen

WIDTH, HEIGHT = 640, 480

_OVERSAMPLING = 2
_HORIZON = 0.52
_GROUNDS = {
    "campsite": (126, 178, 96),
    "farm": (190, 190, 98),
    "harbour": (84, 160, 205),
    "town": (170, 176, 168),
}


def draw_landscape(kinds: Sequence[str], rng: np.random.Generator) -> Image.Image:
    """One screen of each kind, side by side."""
    width, height = WIDTH * _OVERSAMPLING, HEIGHT * _OVERSAMPLING
    image = _sky((len(kinds) * width, height), rng)
    draw = ImageDraw.Draw(image)
    for _ in range(4 * len(kinds)):
        x, y = rng.uniform(0, image.width), rng.uniform(0.05, 0.3) * height
        for dx, radius in zip((-50, 0, 55), rng.uniform(22, 52, 3), strict=True):
            draw.chord(
                (x + dx - 1.3 * radius, y - radius, x + dx + 1.3 * radius, y + radius), 180, 0, "white"
            )
    for colour, tallest in (((150, 176, 198), 0.26), ((112, 156, 140), 0.12)):
        xs = np.linspace(0, image.width, 14 * len(kinds))
        ridge = np.column_stack([xs, height * (_HORIZON - tallest * rng.uniform(0.25, 1, len(xs)))])
        draw.polygon([0, height, *ridge.ravel().tolist(), *image.size], colour)
    for screen, kind in enumerate(kinds):
        _ground(
            draw, np.array(_GROUNDS[kind]) + rng.integers(-14, 15, 3), screen * width, (width, height), rng
        )
    for screen, kind in enumerate(kinds):
        for place, thing in enumerate(rng.permutation(3)):
            side = rng.uniform(0.25, 0.31) * width
            left = (screen + place / 3) * width + rng.uniform(0, width / 3 - side)
            THINGS[kind][thing](Pen(draw, left, rng.uniform(0.62, 0.95) * height - side, side, rng))
    return image.reduce(_OVERSAMPLING)


def save_landscapes(folder: Path, per_class: int, seed: int) -> None:
    """Write one subfolder of JPEG files for each kind."""
    rng = np.random.default_rng(seed)
    for kind in THINGS:
        (folder / kind).mkdir(parents=True)
        for number in range(1, per_class + 1):
            draw_landscape([kind], rng).save(folder / kind / f"{number:02}.jpg", quality=90)


def _sky(size: tuple[int, int], rng: np.random.Generator) -> Image.Image:
    high, low = (np.add(colour, rng.integers(-16, 17, 3)) for colour in ((128, 184, 232), (226, 232, 232)))
    column = np.linspace([high], [2 * low - high], size[1]).clip(0, 255).astype(np.uint8)
    return Image.fromarray(column).resize(size, Image.Resampling.NEAREST)


def _ground(
    draw: ImageDraw.ImageDraw, colour: np.ndarray, left: int, size: tuple[int, int], rng: np.random.Generator
) -> None:
    """Its marks pass for grass, stones or ripples, and make each spot unlike any other."""
    width, height = size
    depths = np.linspace(0, 1, 12)
    edge = np.column_stack(
        [
            left - width * (0.1 * depths + rng.uniform(0, 0.02, 12)),
            np.interp(depths, (0, 1), (_HORIZON * height, height)),
        ]
    )
    draw.polygon(
        [*edge.ravel().tolist(), left + width, height, left + width, edge[0, 1]], tuple(colour.tolist())
    )
    for x, depth, shade in rng.uniform((0, 0.03, -34), (width, 1, 34), (170, 3)):
        y, reach = height * (_HORIZON + depth * (1 - _HORIZON)), (6 + 26 * depth) * rng.uniform(0.4, 1.4)
        mark = tuple((colour + int(shade)).clip(0, 255).tolist())
        draw.ellipse((left + x - reach, y - reach / 4, left + x + reach, y + reach / 4), mark)
