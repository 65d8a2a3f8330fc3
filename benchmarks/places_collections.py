"""Collections to group, made from the photo sets: known places among strangers, and edited copies."""

import random
import shutil
from pathlib import Path

from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps
from places_sets import Bench

from sceneparts.images import as_photo, decode, find_photos

SCENE_SETS = ("sun8", "scene15", "places50")
WALKS = ("gardens_point/database", "msls_london/database", "nordland/database", "office_loop", "drone")
_ORIGINALS_PER_SET, _RUN = 24, 6


def known_places(bench: Bench) -> dict[Path, str]:
    """Each photo's place. The castle and the fountain share a courtyard, so they are one."""
    folders = [*(bench.data / "planes").iterdir(), *(bench.data / "buildings").iterdir()]
    return {
        photo: "courtyard" if folder.parent.name == "buildings" else folder.name
        for folder in [*folders, bench.data / "formats/gps"]
        for photo in find_photos([folder])
    }


def strangers(bench: Bench, draw: int, count: int = 2000) -> list[Path]:
    """Photos of the scene sets. Even and odd draws have none in common."""
    half = find_photos([bench.data / name for name in SCENE_SETS])[draw % 2 :: 2]
    return random.Random(draw // 2).sample(half, count)


def _resized(photo, rng):
    return ImageOps.scale(photo, rng.uniform(0.4, 0.8), Image.Resampling.LANCZOS)


def _recoloured(photo, rng):
    gamma = rng.uniform(0.65, 1.5)
    photo = ImageEnhance.Contrast(photo.point(lambda v: 255 * (v / 255) ** gamma)).enhance(
        rng.uniform(0.7, 1.3)
    )
    sepia = ImageOps.colorize(photo.convert("L"), "#201000", "#fff0d0")
    return rng.choice([photo.convert("L"), sepia, ImageEnhance.Color(photo).enhance(1.8)])


def _cropped(photo, rng):
    """Up to a tenth from each side."""
    return ImageOps.crop(photo, tuple(round(side * rng.uniform(0, 0.1)) for side in photo.size * 2))


def _watermarked(photo, rng):
    photo, (width, height) = photo.copy(), photo.size
    pen = ImageDraw.Draw(photo, "RGBA")
    if rng.random() < 0.5:
        at, size, ink = (width / 2, height / 2), width / 11, (255, 255, 255, 140)
    else:
        pen.rectangle((0.66 * width, 0.85 * height, 0.98 * width, 0.97 * height), "navy")
        at, size, ink = (0.82 * width, 0.91 * height), width / 28, "white"
    pen.text(at, "(c) Photo Agency", ink, ImageFont.load_default(size), "mm", stroke_width=width // 500)
    return photo


EDITS = {
    "resized": _resized,
    "recompressed": lambda photo, _: photo,
    "recoloured": _recoloured,
    "cropped": _cropped,
    "watermarked": _watermarked,
    "turned": lambda photo, rng: photo.rotate(rng.choice([90, 180, 270]), expand=True),
    "mirrored": lambda photo, _: ImageOps.mirror(photo),
}


def copies(bench: Bench, draw: int) -> Path:
    """A folder of `SHOT/EDIT.jpg`. The walks give runs of consecutive frames, which are different shots.

    Even and odd draws take their photos from different halves of each set.
    """
    folder, rng, half = bench.work / f"copies-{draw}", random.Random(draw), draw % 2
    if folder.exists():
        return folder
    originals = [*sorted(known_places(bench))[half::2], *strangers(bench, draw, 4 * _ORIGINALS_PER_SET)]
    for name in WALKS:
        frames = bench.route("streets", "database") if "msls" in name else find_photos([bench.data / name])
        runs = [frames[start : start + _RUN] for start in range(0, len(frames) - _RUN, _RUN)][half::2]
        originals += [frame for run in rng.sample(runs, _ORIGINALS_PER_SET // _RUN) for frame in run]
    for original in originals:
        shot = folder / "-".join(original.relative_to(bench.data).with_suffix("").parts)
        shot.mkdir(parents=True)
        for name in ("original", "exact"):
            shutil.copyfile(original, shot / f"{name}{original.suffix}")
        photo = Image.fromarray(decode(as_photo(original), 4_000_000).rgb)
        for name, edit in EDITS.items():
            quality = rng.randint(20, 50) if name == "recompressed" else 85
            edit(photo, rng).save(shot / f"{name}.jpg", quality=quality)
    return folder
