"""Numbers as pictures: HOG templates, heat maps and superpixels."""

from functools import cache

import cv2
import numpy as np

from sceneparts.report.page_images import PageImage

FOR, AGAINST = (255, 84, 20), (30, 130, 255)
"""The colours of evidence in a heat map."""

_GLYPH = 15
_DIRECTIONS = 9
_MOST_OPACITY = 0.8


def hog_template(weights: np.ndarray) -> np.ndarray:
    """Grey uint8 pixels of a (rows, columns, 31 or more) filter: the edges that each cell rewards."""
    rows, columns, _ = weights.shape
    signed, unsigned = weights[..., : 2 * _DIRECTIONS], weights[..., 2 * _DIRECTIONS : 3 * _DIRECTIONS]
    # An edge excites its unsigned channel and one of its two signed ones.
    rewards = np.maximum(unsigned + signed.reshape(rows, columns, 2, _DIRECTIONS).max(axis=2), 0)
    cells = (rewards[..., None, None] * _glyphs()).max(axis=2)
    image = cells.swapaxes(1, 2).reshape(rows * _GLYPH, columns * _GLYPH)
    brightest = max(np.quantile(rewards, 0.98), 1e-12)  # A few outliers would leave the rest black.
    return np.rint(255 * np.minimum(image / brightest, 1) ** 1.5).astype(np.uint8)


def heat_overlay(heat: np.ndarray, size: tuple[int, int]) -> PageImage:
    """One translucent pixel for each cell; whatever stretches it over the photo smooths it.

    What most cells have, such as a share of a class token, says nothing of place and is left out.
    """
    usual = float(np.median(heat))
    heat = heat - np.clip(heat, min(usual, 0), max(usual, 0))
    opacity = _MOST_OPACITY * np.abs(heat) / max(np.abs(heat).max(), 1e-12)
    colours = np.where(heat[..., None] > 0, FOR, AGAINST)
    return PageImage.exact(np.dstack([colours, np.rint(255 * opacity)]).astype(np.uint8), size)


def superpixel_picture(rgb: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each superpixel in its mean colour, with darker borders."""
    from skimage.segmentation import find_boundaries

    flat = labels.ravel()
    sums = np.stack([np.bincount(flat, channel) for channel in rgb.reshape(-1, 3).T], axis=1)
    picture = (sums / np.maximum(np.bincount(flat), 1)[:, None])[labels]
    picture[find_boundaries(labels + 1, mode="outer")] *= 0.6
    return picture.astype(np.uint8)


@cache
def _glyphs() -> np.ndarray:
    """(directions, side, side): a stroke at right angles to each direction of gradient."""
    glyphs, middle = np.zeros((_DIRECTIONS, _GLYPH, _GLYPH), np.uint8), _GLYPH // 2
    for glyph, angle in zip(glyphs, np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS, strict=True):
        dx, dy = round(-np.sin(angle) * middle), round(np.cos(angle) * middle)
        cv2.line(glyph, (middle - dx, middle - dy), (middle + dx, middle + dy), (255,), 1, cv2.LINE_AA)
    return glyphs / np.float32(255)
