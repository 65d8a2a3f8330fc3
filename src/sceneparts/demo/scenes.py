"""Plain scenes with known boxes, for tests and benchmarks: each class has one object, among clutter."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

SIZE = (320, 240)
_OVERSAMPLING = 2

Colour = tuple[int, ...]
Box = tuple[float, float, float, float]


@dataclass(frozen=True, eq=False)
class Scene:
    """A (240, 320, 3) uint8 `image`, and the `boxes` (n, 4) of its planted objects in pixels."""

    image: np.ndarray
    label: str
    boxes: np.ndarray


def _within(box: Box, *fractions: float) -> list[float]:
    """Points given as x, y fractions of a box."""
    return [box[i % 2] + f * (box[2 + i % 2] - box[i % 2]) for i, f in enumerate(fractions)]


def _washing_machine(pen: ImageDraw.ImageDraw, box: Box, light: Colour, dark: Colour) -> None:
    pen.rounded_rectangle(box, 8, light, dark, 4)
    pen.ellipse(_within(box, 0.15, 0.22, 0.85, 0.92), dark)
    pen.ellipse(_within(box, 0.3, 0.37, 0.7, 0.77), light)


def _bookshelf(pen: ImageDraw.ImageDraw, box: Box, light: Colour, dark: Colour) -> None:
    pen.rectangle(box, dark)
    for top in (0.06, 0.54):
        for left in np.arange(0.07, 0.9, 0.18):
            pen.rectangle(_within(box, left, top, left + 0.12, top + 0.4), light)


def _tent(pen: ImageDraw.ImageDraw, box: Box, light: Colour, dark: Colour) -> None:
    pen.polygon(_within(box, 0.5, 0, 1, 1, 0, 1), light, dark, 6)
    pen.polygon(_within(box, 0.5, 0.42, 0.72, 1, 0.28, 1), dark)


def _windmill(pen: ImageDraw.ImageDraw, box: Box, light: Colour, dark: Colour) -> None:
    pen.polygon(_within(box, 0.42, 0.45, 0.58, 0.45, 0.66, 1, 0.34, 1), light, dark, 4)
    for sail in ((0.08, 0.03, 0.92, 0.87), (0.92, 0.03, 0.08, 0.87)):
        pen.line(_within(box, *sail), dark, 20)
        pen.line(_within(box, *sail), light, 8)


OBJECTS: dict[str, Callable[[ImageDraw.ImageDraw, Box, Colour, Colour], None]] = {
    "campsite": _tent,
    "farm": _windmill,
    "laundromat": _washing_machine,
    "library": _bookshelf,
}


def draw_scene(label: str, rng: np.random.Generator) -> Scene:
    """Colours are random, so only an object's shape tells its class."""

    def colour(low: int, high: int) -> Colour:
        return tuple(rng.integers(low, high, 3).tolist())

    width, height = SIZE
    image = Image.new("RGB", (width * _OVERSAMPLING, height * _OVERSAMPLING), colour(110, 200))
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, rng.uniform(0.5, 0.8) * image.height, *image.size), colour(70, 160))
    for _ in range(14):
        corners = rng.uniform(0, image.size) + rng.uniform(-55, 55, (rng.integers(3, 6), 2))
        pen.polygon(corners.ravel().tolist(), colour(70, 200))
    boxes = []
    for half in rng.permutation(2)[: rng.integers(1, 3)]:
        side = rng.uniform(64, 96)
        x, y = half * width / 2 + rng.uniform(4, width / 2 - side - 4), rng.uniform(8, height - side - 8)
        boxes.append((x, y, x + side, y + side))
        OBJECTS[label](pen, tuple(np.array(boxes[-1]) * _OVERSAMPLING), colour(190, 256), colour(0, 70))
    noisy = np.asarray(image.reduce(_OVERSAMPLING)) + rng.normal(0, 3, (height, width, 1))
    return Scene(np.clip(noisy, 0, 255).astype(np.uint8), label, np.array(boxes))


def draw_scenes(per_class: int, seed: int) -> list[Scene]:
    rng = np.random.default_rng(seed)
    return [draw_scene(label, rng) for label in OBJECTS for _ in range(per_class)]
