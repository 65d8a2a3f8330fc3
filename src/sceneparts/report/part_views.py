"""What there is to show of learned parts (Blocks that Shout, figures 1 to 5 and 7)."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from sceneparts.features.colour import cell_colours
from sceneparts.features.hog import hog
from sceneparts.features.pyramid import grid_picture, picture_pyramids
from sceneparts.geometry import to_pixels
from sceneparts.images import Photo
from sceneparts.images.thumbnails import crop, from_jpeg
from sceneparts.parts.bank import Detection, PartBank
from sceneparts.parts.gallery import DETECTED, SIDE, Gallery
from sceneparts.parts.seeding import segment
from sceneparts.report.canvas import Canvas, Mark, numbered
from sceneparts.report.page_images import PageImage, PagePhotos
from sceneparts.report.rasters import hog_template, superpixel_picture
from sceneparts.runtime.execution import Run

EXEMPLARS_SHOWN = 4
DETECTIONS_SHOWN = 6

_NO_THUMBNAILS = "No thumbnails of the training photos: they need this model's .thumbnails file beside it."
_EXEMPLAR_BYTES = 2_500_000
_GALLERY_BYTES = 14_000_000
_CURVE_POINTS = 24


@dataclass(frozen=True)
class PartView:
    """`rounds` holds the exemplars of each round of expansion, and `curve` is (ranks, 2): rank, bits.

    Only HOG filters have a `template` that means something to the eye.
    """

    number: int
    seed: Canvas | None
    template: Canvas | None
    rounds: dict[int, Canvas]
    detections: Canvas | None
    curve: np.ndarray
    entropy: float


@dataclass(frozen=True)
class SeedingView:
    photo: Photo
    original: Canvas
    superpixels: Canvas
    seeds: Canvas


@dataclass(frozen=True)
class BoxedPart:
    """A part in a photo, beside what it was learned from. `mark` is its box on the photo."""

    part: int
    label: Any
    score: float
    mark: Mark
    crop: Canvas
    exemplars: Canvas | None


@dataclass(frozen=True)
class FiringView:
    photo: Photo
    canvas: Canvas | None
    sightings: list[BoxedPart]
    error: str | None = None


PhotoDetections = tuple[Photo, Sequence[Detection] | Exception]
"""A photo with its detections, or with its error."""


def parts_by_class(bank: PartBank) -> dict[Any, list[int]]:
    classes: dict[Any, list[int]] = {}
    for part, label in enumerate(bank.labels.tolist()):
        classes.setdefault(label, []).append(part)
    return classes


def most_entropy(bank: PartBank) -> float:
    """The top of the entropy axis, in bits: that of a part which fires on all classes alike."""
    return max(math.log2(len(parts_by_class(bank))), float(bank.curves.max()), 1)


def thumbnail_note(bank: PartBank | None) -> str:
    """What a page or a figure says in place of thumbnails that are absent."""
    return _NO_THUMBNAILS if bank and bank.gallery is None else ""


def part_views(bank: PartBank, parts: Sequence[int], run: Run) -> list[PartView]:
    return run.map(partial(_part_view, bank, _GALLERY_BYTES / len(parts)), parts, "Drawing parts")


def exemplar_strips(bank: PartBank, parts: Iterable[int]) -> dict[int, Canvas]:
    """A few exemplars of each part side by side, from across its rounds: a part may drift from its seed."""
    if bank.gallery is None:
        return {}
    distinct, strips = set(parts), {}
    for part in distinct:
        mined = _mined(bank.gallery, part)
        groups = np.array_split(mined, min(EXEMPLARS_SHOWN, len(mined)))
        pixels = np.hstack([group[len(group) // 2] for group in groups])
        strips[part] = Canvas.of(PageImage.of(pixels, limit=_EXEMPLAR_BYTES / len(distinct)))
    return strips


def closest_strips(bank: PartBank, picture: PageImage, found: Sequence[Any]) -> dict[int, Canvas]:
    """For each part that was found, those of its exemplars that look most like what is in its box."""
    if bank.gallery is None:
        return {}
    rgb, strips = np.asarray(picture.image().convert("RGB")), {}
    for item in found:
        # A box may be thinner than a pixel of the page's copy.
        box = np.divide(item.box, np.tile(picture.size, 2)) + np.array([-1, -1, 1, 1]) / np.tile(
            rgb.shape[1::-1], 2
        )
        seen, mined = crop(rgb, box, SIDE), _mined(bank.gallery, item.part)
        looks = np.array([_look(seen), _look(seen[:, ::-1])])
        gaps = [np.linalg.norm(looks - _look(exemplar), axis=1).min() for exemplar in mined]
        strips[item.part] = Canvas.of(
            PageImage.of(np.hstack(list(mined[np.argsort(gaps)[:EXEMPLARS_SHOWN]])))
        )
    return strips


def _look(thumbnail: np.ndarray) -> np.ndarray:
    shapes = hog(thumbnail.mean(axis=2) / 255)
    return np.dstack([shapes, 2 * cell_colours(thumbnail.copy(), *shapes.shape[:2])]).ravel()


def _mined(gallery: Gallery, part: int) -> np.ndarray:
    thumbnails, rounds = gallery.thumbnails(part)
    return thumbnails[rounds > 0] if (rounds > 0).any() else thumbnails[rounds == 0]


def sightings_on(
    picture: PageImage, found: Sequence[Any], strips: dict[int, Canvas]
) -> tuple[Canvas, list[BoxedPart]]:
    """Box and number each `Detection` or `PartEvidence`."""
    canvas = Canvas.of(picture, numbered(item.box for item in found))
    return canvas, [
        BoxedPart(item.part, item.label, item.score, mark, canvas.cropped(item.box), strips.get(item.part))
        for item, mark in zip(found, canvas.marks, strict=True)
    ]


def firing_views(bank: PartBank, found: Sequence[PhotoDetections], pictures: PagePhotos) -> list[FiringView]:
    """Each photo's first few detections, or why it has none."""
    shown = [[] if isinstance(items, Exception) else items[:DETECTIONS_SHOWN] for _, items in found]
    strips = exemplar_strips(bank, (item.part for items in shown for item in items))
    return [
        FiringView(photo, *sightings_on(picture, items, strips))
        if (picture := pictures[photo])
        else FiringView(photo, None, [], str(outcome) if isinstance(outcome, Exception) else None)
        for (photo, outcome), items in zip(found, shown, strict=True)
    ]


def sample_photo() -> Photo:
    """Stands in for a training photo, of which a model keeps none whole. CC0, by Rachel Michetti."""
    return Photo(Path(str(resources.files("skimage.data") / "coffee.png")), "a sample photo")


def seeding_view(bank: PartBank, photo: Photo) -> SeedingView:
    """The photo's superpixels and seed blocks at the finest scale, with the bank's settings."""
    settings, block = bank.settings, bank.settings.parts.block
    picture = grid_picture(photo, settings.grid)
    size, grid = picture.original_size, picture_pyramids([picture], settings.grid, bank.backbone)[0][0]
    labels, centres = segment(picture.rgb, settings.seeding)
    if min(grid.cells.shape[:2]) < block:
        centres = centres[:0]
    boxes = np.unique(to_pixels(grid.boxes(*grid.block_around(centres, block), block), size), axis=0)
    original = PageImage.of(picture.rgb, size)
    return SeedingView(
        photo,
        Canvas.of(original),
        Canvas.of(PageImage.of(superpixel_picture(picture.rgb, labels), size)),
        Canvas.of(original, (Mark(box, 0) for box in boxes.tolist())),
    )


def _thumbnails_by_round(gallery: Gallery, part: int, limit: float) -> dict[int, Canvas]:
    rounds = gallery.rounds[gallery.parts == part]
    strip = Canvas.of(PageImage.of(from_jpeg(gallery.jpeg(part)), limit=limit))
    pieces = {}
    for round_ in dict.fromkeys(rounds.tolist()):
        first, last = np.flatnonzero(rounds == round_)[[0, -1]].tolist()
        pieces[round_] = strip.cropped((first * SIDE, 0, (last + 1) * SIDE, SIDE))
    return pieces


def _part_view(bank: PartBank, limit: float, part: int) -> PartView:
    pieces = _thumbnails_by_round(bank.gallery, part, 0.75 * limit) if bank.gallery else {}
    template = None
    if bank.settings.grid.feature == "hog":
        template = Canvas.of(PageImage.of(hog_template(bank.filters[part]), limit=0.25 * limit))
    curve = bank.curves[part]
    ranks = np.unique(np.linspace(0, len(curve) - 1, _CURVE_POINTS).round().astype(int))
    return PartView(
        number=part,
        seed=pieces.pop(0, None),
        template=template,
        detections=pieces.pop(DETECTED, None),
        rounds=pieces,
        curve=np.column_stack([ranks + 1, curve[ranks]]),
        entropy=float(curve.mean()),
    )
