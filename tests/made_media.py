"""RAW files and clips, made from pixels."""

from fractions import Fraction

import numpy as np
import tifffile
from PIL import Image


def save_dng(rgb, path, orientation=1):
    """A 12-bit mosaic behind a small black preview, as cameras lay it out."""
    linear = (rgb / 255) ** 2.2 * 4095
    mosaic = linear[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = linear[::2, ::2, 0], linear[1::2, 1::2, 2]
    from_xyz = [32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570]
    camera = [
        (274, "H", 1, orientation),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "Drawn"),
        (50721, "2i", 9, [part for value in from_xyz for part in (value, 10_000)]),
        (50728, "2I", 3, [1] * 6),
    ]
    sensor = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "H", 1, 4095)]
    with tifffile.TiffWriter(path) as file:
        file.write(
            np.zeros((90, 160, 3), np.uint8), subfiletype=1, subifds=1, extratags=camera, metadata=None
        )
        file.write(mosaic.astype(np.uint16), photometric="cfa", extratags=sensor, metadata=None)
    return path


def numbered(number):
    """A frame that shows its number in binary along its top, above some noise."""
    frame = np.random.default_rng(number).integers(100, 156, (48, 160, 3), np.uint8)
    frame[:16] = 255 * (number >> np.arange(160)[:, None] // 16 & 1)
    return frame


def number_of(frame):
    return int((frame[8, 8::16, 1] > 128) @ 2 ** np.arange(10))


def save_clip(path, numbers, codec="libx264", start=0, tags=(), prepare=lambda stream: None, **options):
    """Numbered frames, 25 a second from `start` seconds. `options` are the container's."""
    import av

    with av.open(str(path), "w", options=options) as container:
        container.metadata.update(tags)
        stream = container.add_stream(codec, rate=25, width=160, height=48, options={"g": "12", "bf": "2"})
        stream.codec_context.bit_rate = 600_000
        prepare(stream)
        for place, number in enumerate(numbers):
            frame = av.VideoFrame.from_ndarray(numbered(number), "rgb24")
            frame.pts, frame.time_base = 25 * start + place, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def save_scenes(scenes, folder):
    """Write one subfolder of JPEG files for each class."""
    for number, scene in enumerate(scenes):
        (folder / scene.label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(scene.image).save(folder / scene.label / f"{number:03}.jpg", quality=92)
