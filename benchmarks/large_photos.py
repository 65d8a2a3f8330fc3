"""The time and memory that indexing takes on PNG files, which are decoded whole."""

import tempfile
from pathlib import Path

from PIL import Image
from places_sets import Bench
from timing import usage

FOLDERS = {"panoramas": (4, (44_000, 5_000)), "screenshots": (40, (3840, 2160))}


def large_photos(bench: Bench, folders=tuple(FOLDERS), jobs=("1", "4")) -> dict:
    results = {}
    for name in folders:
        with tempfile.TemporaryDirectory() as scratch:
            enlarge_into(photos := Path(scratch, name), bench, *FOLDERS[name])
            for count in jobs:
                index = Path(scratch, f"{count}.index")
                results[f"{name}, {count} jobs"] = usage("index", photos, "-o", index, "--jobs", count)
    return results


def enlarge_into(folder: Path, bench: Bench, count: int, size: tuple[int, int]) -> None:
    folder.mkdir()
    for path in sorted((bench.folder("streets") / "database").iterdir())[:count]:
        large = Image.open(path).resize(size, Image.Resampling.NEAREST)
        large.save(folder / f"{path.stem}.png", compress_level=1)
