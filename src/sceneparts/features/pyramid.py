"""A photo as feature grids at several scales, on which parts are learned and found."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneparts.features.colour import cell_colours
from sceneparts.features.hog import CELL, cell_counts, hog_beside
from sceneparts.features.learned.backbone import Backbone, Tokens
from sceneparts.features.types import FeatureGrid
from sceneparts.images import Photo, Picture, decode, resize
from sceneparts.settings import setting

Pyramid = list[FeatureGrid]


@dataclass(frozen=True)
class GridSettings:
    feature: str = setting(
        "hog", "What a cell holds. dino has one level and no colour.", choices=("hog", "dino")
    )
    pixels: int = setting(500_000, "Photos are scaled to this area.", least=4096, most=4_000_000)
    scales: int = setting(4, "Levels of the pyramid.", least=1, most=12)
    per_octave: float = setting(3.0, "Levels for each halving of size.", least=0.5, most=12)
    colour: float = setting(0.0, "Weight of each cell's mean colour beside its HOG; 0 for none.", most=10)

    @property
    def factors(self) -> list[float]:
        return [2 ** (-level / self.per_octave) for level in range(self.scales)]


def grid_picture(photo: Photo, settings: GridSettings) -> Picture:
    return decode(photo, settings.pixels, enlarge=True)


def photo_pyramids(photos: Sequence[Photo], grid: GridSettings, backbone: Backbone) -> list[Pyramid]:
    return picture_pyramids([grid_picture(photo, grid) for photo in photos], grid, backbone)


def picture_pyramids(
    pictures: Sequence[Picture], grid: GridSettings, backbone: Backbone, tokens: Sequence[Tokens] = ()
) -> list[Pyramid]:
    """`tokens` are the pictures' own, where the caller has them already."""
    if grid.feature == "dino":
        return [[own.grid()] for own in tokens or backbone.tokens(pictures)]
    return [_hog_pyramid(_levels(picture, grid)) for picture in pictures]


def pyramids_and_mirrors(
    pictures: Sequence[Picture], grid: GridSettings, backbone: Backbone, tokens: Sequence[Tokens] = ()
) -> tuple[list[Pyramid], list[Pyramid]]:
    """Those of the pictures, and those of their mirror images, which share the work of scaling."""
    if grid.feature == "dino":
        mirrors = [picture.mirror() for picture in pictures]
        return picture_pyramids(pictures, grid, backbone, tokens), picture_pyramids(mirrors, grid, backbone)
    levels = [_levels(picture, grid) for picture in pictures]
    flipped = [[(grey[:, ::-1], colours[:, ::-1]) for grey, colours in own] for own in levels]
    return [_hog_pyramid(own) for own in levels], [_hog_pyramid(own) for own in flipped]


def _levels(picture: Picture, grid: GridSettings) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each level's grey image, and its cells' weighted colours if they are wanted."""
    greys = [resize(picture.grey, factor) for factor in grid.factors]
    if not grid.colour:
        return [(grey, np.empty((*cell_counts(grey), 0), np.float32)) for grey in greys]
    return [(grey, grid.colour * cell_colours(picture.rgb, *cell_counts(grey))) for grey in greys]


def _hog_pyramid(levels: Sequence[tuple[np.ndarray, np.ndarray]]) -> Pyramid:
    return [
        FeatureGrid(hog_beside(grey, colours), (CELL / grey.shape[1], CELL / grey.shape[0]))
        for grey, colours in levels
    ]
