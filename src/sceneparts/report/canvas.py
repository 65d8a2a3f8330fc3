"""Images with boxes and lines over them. A page shows a canvas as SVG, and `draw` with Matplotlib."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sceneparts.report.page_images import PageImage

Box = Sequence[float]

COLOURS = ("#ffc933", "#38d2f5", "#ff6fae", "#7ee05a", "#b99bff", "#ff8c42")
"""Light, so that they show on photos and carry dark numbers."""

_GAP = 0.04
_BADGE = 0.047


@dataclass(frozen=True)
class Layer:
    picture: PageImage
    x: float = 0
    scale: float = 1
    grey: bool = False


@dataclass(frozen=True)
class Mark:
    """A box in the colour numbered `colour`, perhaps with a short `badge` in its corner."""

    box: Box
    colour: int
    badge: str = ""

    @property
    def area(self) -> float:
        return (self.box[2] - self.box[0]) * (self.box[3] - self.box[1])


@dataclass(frozen=True)
class Canvas:
    """`view` is the box that shows. Each of `links` is a line from x0, y0 to x1, y1."""

    view: Box
    layers: tuple[Layer, ...]
    marks: tuple[Mark, ...] = ()
    links: tuple[Mark, ...] = ()
    dashed: bool = False

    @classmethod
    def of(cls, picture: PageImage, marks: Iterable[Mark] = ()) -> "Canvas":
        return cls((0, 0, *picture.size), (Layer(picture),), tuple(marks))

    @property
    def width(self) -> float:
        return self.view[2] - self.view[0]

    @property
    def height(self) -> float:
        return self.view[3] - self.view[1]

    @property
    def badge_size(self) -> float:
        return _BADGE * (self.width * self.height) ** 0.5

    @property
    def badges(self) -> list[tuple[Mark, tuple[float, float]]]:
        """Each badge's top left corner: its box's, moved along past any badge that is there already."""
        placed: list[tuple[Mark, tuple[float, float]]] = []
        for mark in filter(lambda mark: mark.badge, self.marks):
            x, y = mark.box[:2]
            for other_x, other_y in sorted(corner for _, corner in placed):
                if max(abs(x - other_x), abs(y - other_y)) < self.badge_size:
                    x = other_x + self.badge_size
            placed.append((mark, (x, y)))
        return placed

    def cropped(self, box: Box) -> "Canvas":
        x0, y0, x1, y1 = box
        return Canvas((x0, y0, max(x1, x0 + 0.1), max(y1, y0 + 0.1)), self.layers)

    def under(self, overlay: PageImage) -> "Canvas":
        """The photo in grey beneath a translucent image."""
        return Canvas(self.view, (replace(self.layers[0], grey=True), Layer(overlay)))


def numbered(boxes: Iterable[Box]) -> list[Mark]:
    return [Mark(box, number % len(COLOURS), str(number + 1)) for number, box in enumerate(boxes)]


def joined(
    left: PageImage, right: PageImage, pairs: Sequence[tuple[Box, Box]], dashed: bool = False
) -> Canvas:
    """Two images side by side at one height, with a line between the centres of each pair of boxes."""
    width, height = left.size
    beside = Layer(right, width + _GAP * height, height / right.size[1])
    marks, links = [], []
    for colour, (ours, theirs) in zip(range(len(COLOURS)), pairs, strict=False):
        moved = [value * beside.scale + shift for value, shift in zip(theirs, 2 * (beside.x, 0), strict=True)]
        marks += [Mark(ours, colour), Mark(moved, colour)]
        links.append(Mark((*_centre(ours), *_centre(moved)), colour))
    view = (0, 0, beside.x + right.size[0] * beside.scale, height)
    return Canvas(view, (Layer(left), beside), tuple(marks), tuple(links), dashed)


def _centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
