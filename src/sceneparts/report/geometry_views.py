"""What there is to show of two photos' geometry: their points, and one photo warped onto the other."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from matplotlib import colormaps
from scipy.interpolate import LinearNDInterpolator

from sceneparts.images import Picture, decode
from sceneparts.matching.geometry.views import View, moved, rescaling
from sceneparts.report.canvas import COLOURS, Canvas, Mark, joined
from sceneparts.report.page import Section
from sceneparts.report.page_images import PageImage
from sceneparts.report.wording import Headline, chance, counted, verdict
from sceneparts.retrieve.two_views import Geometry

_PIXELS = 500_000
_DOT, _DOT_BITS = 3, 4  # OpenCV places a dot to 2⁻⁴ of a pixel.
_SQUARES = 10
_FADED = 0.35


@dataclass(frozen=True)
class GeometryView:
    """`points` shows both photos. `warped` shows the first on the second, alone and in alternate squares."""

    points: Canvas
    warped: Canvas | None
    warping: str
    figures: dict[str, str]


def geometry(result: Geometry) -> Section:
    values = {"result": result, "view": geometry_view(result), "headline": headline(result)}
    return Section("What two photos share", "geometry.html", values)


def headline(result: Geometry) -> Headline:
    sure = chance(result.confidence)
    if result.same_place:
        detail = f"{sure} sure. The photos share {counted(len(result.points), 'point')}."
        return Headline("Same place", "found", detail)
    return Headline("No confirmed match", "doubt", f"The chance that they show the same place is {sure}.")


def geometry_view(result: Geometry) -> GeometryView:
    first, second = (decode(photo, _PIXELS, enlarge=True) for photo in (result.first, result.second))
    means = "piece by piece between the points" if result.homography is None else "by the homography"
    return GeometryView(
        _points(first, second, result.points),
        _warped(first, second, result) if len(result.points) else None,
        f"The first photo warped onto the second {means}, and the two in alternate squares",
        _figures(result),
    )


def _figures(result: Geometry) -> dict[str, str]:
    figures = {f"confidence: {verdict(result.same_place)}": chance(result.confidence)}
    figures["in both photos"] = counted(len(result.points), "point")
    if result.rotation is not None:
        figures["rotation"] = f"{math.degrees(np.linalg.norm(cv2.Rodrigues(result.rotation)[0])):.1f}°"
    return figures


def _points(first: Picture, second: Picture, points: np.ndarray) -> Canvas:
    """A point has one colour in both photos, which runs from left to right in the first."""
    points = points[np.argsort(points[:, 0], kind="stable")]
    colours = colormaps["turbo"](np.linspace(0.1, 0.9, len(points)), bytes=True)[:, :3].tolist()
    canvas = joined(_dotted(first, points[:, :2], colours), _dotted(second, points[:, 2:], colours), [])
    beside, some = (
        canvas.layers[1],
        points[len(points) // (2 * len(COLOURS)) :: len(points) // len(COLOURS) + 1] + 0.5,
    )
    links = (
        Mark((x, y, beside.x + u * beside.scale, v * beside.scale), n) for n, (x, y, u, v) in enumerate(some)
    )
    return replace(canvas, links=tuple(links))


def _dotted(picture: Picture, points: np.ndarray, colours: list[list[int]]) -> PageImage:
    rgb, centres = picture.rgb.copy(), moved(_to_picture(picture), points) * 2**_DOT_BITS
    for centre, colour in zip(np.rint(centres).astype(int).tolist(), colours, strict=True):
        for radius, paint in ((_DOT + 1, [0, 0, 0]), (_DOT, colour)):
            cv2.circle(rgb, centre, radius << _DOT_BITS, paint, cv2.FILLED, cv2.LINE_AA, _DOT_BITS)
    return PageImage.of(rgb, picture.original_size)


def _warped(first: Picture, second: Picture, result: Geometry) -> Canvas:
    rows, columns = np.indices(second.rgb.shape[:2])
    targets = moved(np.linalg.inv(_to_picture(second)), np.column_stack([columns.ravel(), rows.ravel()]))
    if result.homography is None:
        between = LinearNDInterpolator(result.points[:, 2:], result.points[:, :2], -max(first.original_size))
        sources = between(targets)
    else:
        sources = moved(np.linalg.inv(result.homography), targets)
    sources = moved(_to_picture(first), sources).reshape(*rows.shape, 2).astype(np.float32)
    laid = cv2.remap(
        first.rgb, sources[..., 0], sources[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    covered = View(first.grey).holds(sources.reshape(-1, 2)).reshape(rows.shape)
    side = max(rows.shape) // _SQUARES
    alternate = covered & ((rows // side + columns // side) % 2 == 0)
    alone = np.where(covered[..., None], laid, (_FADED * second.rgb).astype(np.uint8))
    pictures = alone, np.where(alternate[..., None], laid, second.rgb)
    left, right = (PageImage.of(rgb, second.original_size) for rgb in pictures)
    return joined(left, right, [])


def _to_picture(picture: Picture) -> np.ndarray:
    return rescaling(picture.original_size, picture.rgb.shape[1::-1])
