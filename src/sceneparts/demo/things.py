"""Things that stand in the drawn landscapes. Each is drawn in a square, from 0 to 1 across and down."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import ImageDraw

Colour = str | tuple[int, ...]

_INK, _WHITE, _GLASS, _WOOD, _GOLD = "#2b2f3a", "#f7f3ea", "#bfe3f2", "#7a5236", "#ffd45e"
_PAINTS = "#d9483b", "#e98a2b", "#2f7fc1", "#2e9c83", "#c2527f", "#e0b23a", "#7161b8"


@dataclass(frozen=True)
class Pen:
    """Draws in the square of this `side` at `left`, `top`. `rng` makes each thing a little different."""

    draw: ImageDraw.ImageDraw
    left: float
    top: float
    side: float
    rng: np.random.Generator

    def paint(self) -> str:
        return str(self.rng.choice(_PAINTS))

    def shape(self, colour: Colour, *points: float) -> None:
        self.draw.polygon(self._at(points), colour)
        self.line(_INK, 0.012, *points, *points[:2])

    def box(self, colour: Colour, x0: float, y0: float, x1: float, y1: float) -> None:
        self.shape(colour, x0, y0, x1, y0, x1, y1, x0, y1)

    def disc(self, colour: Colour, x: float, y: float, radius: float) -> None:
        corners = self._at((x - radius, y - radius, x + radius, y + radius))
        self.draw.ellipse(corners, colour, _INK, max(round(0.012 * self.side), 1))

    def line(self, colour: Colour, width: float, *points: float) -> None:
        self.draw.line(self._at(points), colour, max(round(width * self.side), 1), "curve")

    def window(self, x: float, y: float, width: float, height: float) -> None:
        self.box(_GOLD if self.rng.random() < 0.3 else _GLASS, x, y, x + width, y + height)
        self.line(_INK, 0.01, x + width / 2, y, x + width / 2, y + height)
        self.line(_INK, 0.01, x, y + height / 2, x + width, y + height / 2)

    def wheel(self, x: float, radius: float) -> None:
        self.disc(_INK, x, 1 - radius, radius)
        self.disc(_WHITE, x, 1 - radius, 0.5 * radius)

    def _at(self, points: tuple[float, ...]) -> list[float]:
        return (np.reshape(points, (-1, 2)) * self.side + (self.left, self.top)).ravel().tolist()


def _tent(pen: Pen) -> None:
    for peg in (-0.02, 1.02):
        pen.line(_INK, 0.008, 0.5, 0.26, peg, 0.9, peg, 1)
    pen.shape(pen.paint(), 0.5, 0.26, 0.95, 1, 0.05, 1)
    pen.shape(_WHITE, 0.5, 0.5, 0.76, 1, 0.24, 1)
    pen.shape(_INK, 0.5, 0.5, 0.63, 1, 0.37, 1)
    pen.line(_INK, 0.015, 0.5, 0.26, 0.5, 0.1)
    pen.shape(pen.paint(), 0.5, 0.1, 0.65, 0.15, 0.5, 0.2)


def _pine(pen: Pen) -> None:
    pen.box(_WOOD, 0.45, 0.8, 0.55, 1)
    for top, reach in ((0.42, 0.36), (0.2, 0.28), (0, 0.19)):
        pen.shape(
            "#2c6e49", 0.5, top, 0.5 + reach, top + 0.15 + 0.8 * reach, 0.5 - reach, top + 0.15 + 0.8 * reach
        )


def _caravan(pen: Pen) -> None:
    pen.line(_INK, 0.02, 0.85, 0.86, 1, 0.86, 1, 1)
    pen.shape(_WHITE, 0.02, 0.88, 0.02, 0.5, 0.14, 0.36, 0.72, 0.36, 0.88, 0.54, 0.88, 0.88)
    pen.box(pen.paint(), 0.02, 0.7, 0.88, 0.78)
    pen.window(0.12, 0.47, 0.3, 0.16)
    pen.box(pen.paint(), 0.56, 0.47, 0.73, 0.88)
    pen.wheel(0.3, 0.11)


def _windmill(pen: Pen) -> None:
    pen.shape(_WHITE, 0.41, 0.38, 0.59, 0.38, 0.69, 1, 0.31, 1)
    pen.shape(pen.paint(), 0.38, 0.4, 0.5, 0.24, 0.62, 0.4)
    pen.box(_WOOD, 0.45, 0.83, 0.55, 1)
    for angle in pen.rng.uniform(0.7, 0.87) + np.arange(4) * np.pi / 2:
        axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        sail, spar = [[0.1, 0], [0.47, 0], [0.47, 0.11], [0.1, 0.08]], [[0, 0], [0.48, 0]]
        pen.shape("#e9d3a3", *(sail @ axes + (0.5, 0.38)).ravel())
        pen.line(_INK, 0.022, *(spar @ axes + (0.5, 0.38)).ravel())
    pen.disc(_WOOD, 0.5, 0.38, 0.035)


def _barn(pen: Pen) -> None:
    roof = 0.06, 0.56, 0.2, 0.3, 0.5, 0.16, 0.8, 0.3, 0.94, 0.56
    pen.shape("#b5382e", *roof, 0.9, 0.56, 0.9, 1, 0.1, 1, 0.1, 0.56)
    pen.line(_INK, 0.045, *roof)
    pen.line(_WHITE, 0.03, 0.3, 0.99, 0.3, 0.62, 0.7, 0.62, 0.7, 0.99, 0.3, 0.62, 0.3, 0.99, 0.7, 0.62)
    pen.window(0.42, 0.34, 0.16, 0.16)


def _tractor(pen: Pen) -> None:
    paint = pen.paint()
    pen.line(_INK, 0.03, 0.74, 0.62, 0.74, 0.42)
    pen.shape(paint, 0.16, 0.3, 0.5, 0.3, 0.54, 0.6, 0.92, 0.62, 0.92, 0.84, 0.16, 0.84)
    pen.box(_GLASS, 0.22, 0.36, 0.46, 0.57)
    pen.wheel(0.27, 0.22)
    pen.wheel(0.8, 0.13)


def _lighthouse(pen: Pen) -> None:
    pen.shape("#8b8f98", 0.14, 1, 0.24, 0.88, 0.74, 0.87, 0.88, 1)
    for band in range(5):
        (y0, y1), (r0, r1) = (
            0.27 + 0.125 * np.array([band, band + 1]),
            0.09 + 0.016 * np.array([band, band + 1]),
        )
        pen.shape(_WHITE if band % 2 else "#d9483b", 0.5 - r0, y0, 0.5 + r0, y0, 0.5 + r1, y1, 0.5 - r1, y1)
    pen.box(_GOLD, 0.43, 0.12, 0.57, 0.25)
    pen.box(_INK, 0.36, 0.24, 0.64, 0.27)
    pen.shape(_INK, 0.39, 0.12, 0.5, 0.01, 0.61, 0.12)


def _sailing_boat(pen: Pen) -> None:
    pen.line(_INK, 0.02, 0.52, 0.02, 0.52, 0.84)
    pen.shape(_WHITE, 0.48, 0.05, 0.48, 0.75, 0.08, 0.75)
    pen.shape(pen.paint(), 0.56, 0.18, 0.9, 0.75, 0.56, 0.75)
    pen.shape(pen.paint(), 0.03, 0.81, 0.97, 0.81, 0.8, 1, 0.18, 1)


def _steamer(pen: Pen) -> None:
    pen.box(pen.paint(), 0.4, 0.3, 0.55, 0.55)
    pen.box(_INK, 0.4, 0.3, 0.55, 0.36)
    pen.box(_WHITE, 0.2, 0.53, 0.72, 0.76)
    pen.shape("#27405f", 0, 0.76, 1, 0.72, 0.85, 1, 0.08, 1)
    for x in (0.3, 0.46, 0.62):
        pen.disc(_GLASS, x, 0.64, 0.045)
        pen.disc(_WHITE, x + 0.02, 0.87, 0.03)


def _house(pen: Pen) -> None:
    pen.box(_WOOD, 0.64, 0.06, 0.73, 0.3)
    pen.box(pen.paint(), 0.16, 0.34, 0.84, 1)
    pen.shape("#4d5566", 0.08, 0.36, 0.5, 0.04, 0.92, 0.36)
    door = pen.rng.integers(3)
    for column, x in enumerate((0.22, 0.43, 0.64)):
        pen.window(x, 0.44, 0.14, 0.18)
        if column == door:
            pen.box(_WOOD, x, 0.72, x + 0.14, 1)
        else:
            pen.window(x, 0.72, 0.14, 0.18)


def _clock_tower(pen: Pen) -> None:
    pen.box("#d8bf94", 0.31, 0.26, 0.69, 1)
    pen.shape(pen.paint(), 0.26, 0.27, 0.5, 0, 0.74, 0.27)
    pen.disc(_WHITE, 0.5, 0.46, 0.15)
    hour = pen.rng.uniform(0, 2 * np.pi)
    pen.line(_INK, 0.02, 0.5, 0.34, 0.5, 0.46, 0.5 + 0.08 * np.cos(hour), 0.46 + 0.08 * np.sin(hour))
    pen.shape(_WOOD, 0.42, 1, 0.42, 0.8, 0.5, 0.72, 0.58, 0.8, 0.58, 1)


def _bus(pen: Pen) -> None:
    pen.shape(pen.paint(), 0, 0.92, 0, 0.5, 0.92, 0.5, 1, 0.68, 1, 0.92)
    for x in (0.05, 0.27, 0.49, 0.71):
        pen.box(_GLASS, x, 0.56, x + 0.18, 0.72)
    pen.wheel(0.22, 0.1)
    pen.wheel(0.78, 0.1)


THINGS: dict[str, list[Callable[[Pen], None]]] = {
    "campsite": [_tent, _pine, _caravan],
    "farm": [_windmill, _barn, _tractor],
    "harbour": [_lighthouse, _sailing_boat, _steamer],
    "town": [_clock_tower, _house, _bus],
}
