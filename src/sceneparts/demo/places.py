"""A small collection to search, from the photos that come with scikit-image."""

import csv
import shutil
from importlib import resources
from pathlib import Path

from PIL import Image, ImageEnhance, ImageOps

_COLLECTION = (
    "astronaut.png",
    "brick.png",
    "camera.png",
    "chelsea.png",
    "coffee.png",
    "coins.png",
    "grass.png",
    "gravel.png",
    "hubble_deep_field.jpg",
    "moon.png",
    "motorcycle_left.png",
    "rocket.jpg",
)
SECOND_VIEW = "motorcycle_right.png"
"""The only place of which there is a real second photo."""

_CROPS = {"astronaut.png": (0.05, 0.02, 0.85, 0.7), "coffee.png": (0.2, 0.05, 0.95, 0.9)}


def save_places(collection: Path, queries: Path, truth: Path) -> list[Path]:
    """Write the photos to index, the queries, and a table of correct pairs. Returns the queries."""
    collection.mkdir(parents=True)
    queries.mkdir(parents=True)
    for name in _COLLECTION:
        shutil.copyfile(_bundled(name), collection / name)
    shutil.copyfile(_bundled(SECOND_VIEW), queries / SECOND_VIEW)
    pairs = {queries / SECOND_VIEW: collection / "motorcycle_left.png"}
    for name, box in _CROPS.items():
        query = queries / f"{Path(name).stem}_cropped_and_dimmed.jpg"
        _save_altered(collection / name, box, query)
        pairs[query] = collection / name
    with truth.open("w", newline="", encoding="utf-8") as file:
        rows = [[path.relative_to(truth.parent).as_posix() for path in pair] for pair in pairs.items()]
        csv.writer(file).writerows([["query", "database"], *rows])
    return list(pairs)


def save_copies(collection: Path, folder: Path) -> None:
    """Write edited copies of two of the collection's photos."""
    folder.mkdir()
    with Image.open(collection / "chelsea.png") as cat, Image.open(collection / "rocket.jpg") as rocket:
        cat.reduce(2).save(folder / "chelsea_small.jpg")
        ImageOps.mirror(cat).convert("L").save(folder / "chelsea_grey_and_mirrored.jpg")
        rocket.transpose(Image.Transpose.ROTATE_90).save(folder / "rocket_turned.jpg", quality=50)


def _bundled(name: str) -> str:
    return str(resources.files("skimage.data") / name)


def _save_altered(source: Path, box: tuple[float, ...], target: Path) -> None:
    with Image.open(source) as image:
        x0, y0, x1, y1 = (fraction * side for fraction, side in zip(box, 2 * image.size, strict=True))
        ImageEnhance.Brightness(image.crop((x0, y0, x1, y1))).enhance(0.7).save(target)
