"""A photo as feature grids at several scales, on which parts are learned and found."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sceneparts.features.colour import cell_colours
from sceneparts.features.hog import CELL, hog
from sceneparts.features.learned.dino import dino_tokens
from sceneparts.features.learned.weights import BackboneSettings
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


@dataclass(frozen=True)
class PyramidSettings:
    grid: GridSettings = GridSettings()
    backbone: BackboneSettings = field(default_factory=BackboneSettings)


def grid_picture(photo: Photo, settings: GridSettings) -> Picture:
    return decode(photo, settings.pixels, enlarge=True)


def photo_pyramid(photo: Photo, settings: PyramidSettings) -> Pyramid:
    return picture_pyramids([grid_picture(photo, settings.grid)], settings)[0]


def picture_pyramids(pictures: Sequence[Picture], settings: PyramidSettings) -> list[Pyramid]:
    grid = settings.grid
    if grid.feature == "dino":
        return [[tokens.grid()] for tokens in dino_tokens(pictures, settings.backbone)]
    return [[_hog_grid(picture, factor, grid.colour) for factor in grid.factors] for picture in pictures]


def _hog_grid(picture: Picture, factor: float, colour: float) -> FeatureGrid:
    grey = resize(picture.grey, factor)
    cells = hog(grey)
    if colour:
        cells = np.concatenate([cells, colour * cell_colours(picture.rgb, *cells.shape[:2])], axis=2)
    return FeatureGrid(cells, (CELL / grey.shape[1], CELL / grey.shape[0]))
