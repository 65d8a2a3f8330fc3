"""Things that stay with a camera or a publisher, drawn on RGB PIL images, and pictures that show no place."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from skimage import data

WIDTH, HEIGHT = 960, 540


def _begin(photo):
    """The photo at a common size, a pen for it, and random numbers of its own."""
    fitted = ImageOps.fit(photo, (WIDTH, HEIGHT))
    return fitted, ImageDraw.Draw(fitted, "RGBA"), np.random.default_rng(int(np.asarray(fitted).sum()))


def _write(pen, at, text, size, fill="white"):
    pen.text(at, text, font=ImageFont.load_default(size), fill=fill, anchor="mm", stroke_width=1)


def _words(rng, count):
    return " ".join("".join(rng.choice(list("etaoinshrdlucmfwyp"), rng.integers(2, 9))) for _ in range(count))


def logo(photo, moving=False):
    photo, pen, rng = _begin(photo)
    x, y, scale = (
        (*rng.uniform((150, 80), (WIDTH - 150, HEIGHT - 80)), rng.uniform(0.8, 1.25))
        if moving
        else (130, 70, 1)
    )
    pen.rounded_rectangle((x - 110 * scale, y - 50 * scale, x + 110 * scale, y + 50 * scale), 12, "darkgreen")
    _write(pen, (x, y), "Oak & Sons", 38 * scale)
    return photo


def watermark(photo, moving=False):
    photo, pen, rng = _begin(photo)
    at, size = (rng.uniform((400, 80), (560, 460)), rng.uniform(70, 90)) if moving else ((480, 300), 80)
    _write(pen, tuple(at), "(c) Photo Agency", size, (255, 255, 255, 160))
    return photo


def tiled_watermark(photo):
    photo, pen, _ = _begin(photo)
    for y in range(60, HEIGHT, 130):
        for x in range(y % 200, WIDTH + 100, 300):
            _write(pen, (x, y), "stockpix", 48, (255, 255, 255, 130))
    return photo


def slanted_watermark(photo):
    """Tiled too, but each photo's tiles lie elsewhere."""
    (photo, _, rng), layer = _begin(photo), Image.new("L", (1400, 1400))
    for row, y in enumerate(range(rng.integers(110), 1400, 110)):
        for x in range(row % 2 * 115, 1500, 230):
            _write(ImageDraw.Draw(layer), (x, y), "Sample copy", 34, 160)
    layer = layer.rotate(20, Image.Resampling.BICUBIC)
    photo.paste("white", mask=layer.crop((220, 430, 220 + WIDTH, 430 + HEIGHT)))
    return photo


def ticker(photo):
    photo, pen, rng = _begin(photo)
    pen.rectangle((0, 440, WIDTH, HEIGHT), "darkred")
    _write(pen, (300, 468), "BREAKING NEWS  Channel 7", 40)
    _write(pen, (480, 515), _words(rng, 12), 28, "yellow")
    return photo


def mount(photo):
    return ImageOps.expand(ImageOps.expand(_begin(photo)[0], 45, "ivory"), 18, "saddlebrown")


def porthole(photo):
    y, x = np.ogrid[-1:1:640j, -1:1:640j]
    light = np.clip((0.97 - np.hypot(x, y)) * 12, 0, 1)[..., None]
    return Image.fromarray((np.asarray(ImageOps.fit(photo, (640, 640))) * light).astype(np.uint8))


def cockpit(photo):
    """A detailed surround that shakes and is relit."""
    photo, _, rng = _begin(photo)
    window = Image.new("L", photo.size)
    ImageDraw.Draw(window).polygon([(120, 50), (840, 50), (920, 400), (40, 400)], 255)
    surround = np.asarray(Image.fromarray(data.coffee()).resize(photo.size)) * rng.uniform(0.5, 1)
    shift = rng.integers(-5, 6, 2)
    surround, window = (np.roll(layer, shift, (0, 1)) for layer in (surround, window))
    return Image.fromarray(np.where(window[..., None], photo, surround).astype(np.uint8))


def page(photo, size=18):
    rng, sheet = _begin(photo)[2], Image.new("RGB", (600, 800), "white")
    for y in range(50, 750, size * 3 // 2):
        line = _words(rng, 40)[: 1000 // size]
        ImageDraw.Draw(sheet).text((50, y), line, "black", ImageFont.load_default(size))
    return sheet


def caption(photo):
    frame, pen, _ = _begin(Image.new("RGB", photo.size))
    _write(pen, (480, 470), f"Camera 2 - no signal 12:{_begin(photo)[2].integers(10, 60)}", 44)
    return frame


def wall(photo):
    rng, (y, x) = _begin(photo)[2], np.ogrid[-1:1:480j, -1:1:640j]
    light = (1 - rng.uniform(0.3, 0.45) * (x * x + y * y))[..., None] * rng.uniform(150, 250, 3)
    return Image.fromarray((light + rng.normal(0, 2, (480, 640, 1))).clip(0, 255).astype(np.uint8))


OVERLAYS = {
    **{draw.__name__: draw for draw in (logo, watermark, tiled_watermark, ticker, mount, porthole, cockpit)},
    "slanted_watermark": slanted_watermark,
    "moving_logo": lambda photo: logo(photo, moving=True),
    "moving_watermark": lambda photo: watermark(photo, moving=True),
}
BLANKS = {"page": page, "large_print": lambda photo: page(photo, 32), "caption": caption, "wall": wall}
