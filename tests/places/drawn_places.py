"""Drawn places to index: walls of random shapes, seen through a window that can move."""

from fractions import Fraction
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageFont

WIDTH, HEIGHT = 320, 240
QUICK_PAPER = {"regions.superpixels": 60, "regions.pixels": 5000, "vocabulary.bow_words": 128}


@cache
def wall(place, length=2):
    rng = np.random.default_rng(place)
    size = np.array([length * WIDTH, 2 * HEIGHT])
    canvas = np.full((size[1], size[0], 3), 128, np.uint8)
    for _ in range(450 * length):
        centre, colour = rng.random(2) * size, rng.integers(256, size=3).tolist()
        if rng.random() < 0.3:
            cv2.circle(canvas, centre.astype(int).tolist(), int(rng.integers(3, 16)), colour, -1, cv2.LINE_AA)
        else:
            corners = (centre + rng.normal(size=(3, 2)) * 18).astype(np.int32)
            cv2.fillPoly(canvas, [corners], colour, cv2.LINE_AA)
    return canvas


def view(place, x=0.0, y=0.0, zoom=1.0, tilt=0.0, length=2):
    """The window whose middle is `x`, `y` pixels from the first one's."""
    middle = np.array([WIDTH + x, HEIGHT + y])
    matrix = cv2.getRotationMatrix2D(middle.tolist(), tilt, zoom)
    matrix[:, 2] += np.array([WIDTH, HEIGHT]) / 2 - middle
    return cv2.warpAffine(wall(place, length), matrix, (WIDTH, HEIGHT))


def revisit(place):
    """Another visit: a step aside, in dimmer light."""
    return (view(place, 24, -10) * 0.6).astype(np.uint8)


def save(pixels, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def album(folder, places, draw=view):
    return [save(draw(place), folder / f"{place}.jpg", quality=90) for place in places]


def timed(path, place, time, fraction="", zone=""):
    """Save a place with a capture time on 1 May 2024."""
    exif, tags = Image.Exif(), ExifTags.Base
    values = {
        tags.DateTimeOriginal: f"2024:05:01 {time}",
        tags.SubsecTimeOriginal: fraction,
        tags.OffsetTimeOriginal: zone,
    }
    exif.get_ifd(ExifTags.IFD.Exif).update({tag: value for tag, value in values.items() if value})
    return save(view(place), path, exif=exif)


def film(path, shots, codec="mpeg4", rotation=0):
    """Write a video from (seconds, pixels) pairs."""
    import av

    with av.open(str(path), "w") as container:
        height, width = shots[0][1].shape[:2]
        stream = container.add_stream(codec, rate=25, width=width, height=height, bit_rate=4_000_000)
        stream.codec_context.time_base = Fraction(1, 25)
        if rotation:
            stream.set_display_rotation(rotation)
        for seconds, pixels in shots:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")
            frame.pts, frame.time_base = round(25 * seconds), Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def names(items):
    """The file names or keys of matches or entries."""
    return [Path(item.image).name for item in items]


def with_tiles(pixels, shift=0):
    """A see-through watermark all over."""
    photo = Image.fromarray(pixels).convert("RGB").resize((640, 480))
    pen, font = ImageDraw.Draw(photo, "RGBA"), ImageFont.load_default(36)
    for row, y in enumerate(range(shift - 40, photo.height, 110)):
        for x in range(shift - 200 + row % 2 * 100, photo.width, 200):
            pen.text((x, y), "stockpix", (255, 255, 255, 140), font, stroke_width=1)
    return np.asarray(photo)
