"""Is the evidence faithful? python benchmarks/faithfulness.py MODEL FOLDER

Each photo's top evidence is painted over in the photo's mean colour, and the fall in its predicted
class's score is compared with that from the same mask moved to random places. A mask wraps around
the edges as it moves, so it keeps its area.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from sceneparts.classify.model import Explanation, Model
from sceneparts.classify.model_file import load_model
from sceneparts.images import Photo, as_photo, as_photos, decode, find_photos, or_raise
from sceneparts.runtime.execution import Run

HOTTEST_SHARE = 0.1
RANDOM_MASKS = 2


def boxed_parts(explanation: Explanation) -> np.ndarray:
    mask = np.zeros(explanation.size[::-1], bool)
    for part in explanation.parts:
        x0, y0, x1, y1 = map(round, part.box)
        mask[y0:y1, x0:x1] = True
    return mask


def hottest_cells(explanation: Explanation) -> np.ndarray:
    if (heat := explanation.heat) is None:
        return np.zeros(explanation.size[::-1], bool)
    cells = Image.fromarray(heat > np.quantile(heat, 1 - HOTTEST_SHARE))
    return np.asarray(cells.resize(explanation.size, Image.Resampling.NEAREST))


def falls(model: Model, numbered: tuple[int, Photo]) -> dict[str, tuple[float, float, float]]:
    """For each kind of evidence: its share of the area, its fall in score, and random masks' mean fall."""
    rng, settings = np.random.default_rng(numbered[0]), model.settings
    rgb = decode(numbered[1], max(settings.grid.pixels, settings.sift.pixels)).rgb
    (whole,) = map(or_raise, model.answers([as_photo(rgb)], Run(1), heat=True))
    colour, found = rgb.mean(axis=(0, 1)).astype(np.uint8), {}
    for name, mask in {"boxed parts": boxed_parts(whole), "hottest cells": hottest_cells(whole)}.items():
        if mask.any():
            masks = [mask, *(np.roll(mask, rng.integers(mask.shape), (0, 1)) for _ in range(RANDOM_MASKS))]
            painted = as_photos([np.where(each[..., None], colour, rgb) for each in masks])
            answers = model.answers(painted, Run(1), label=whole.label)
            top, *random = (whole.score - or_raise(answer).score for answer in answers)
            found[name] = mask.mean(), top, np.mean(random)
    return found


def measure(model: Model, photos: list[Photo]) -> dict[str, dict[str, float]]:
    found, summary = Run().map(partial(falls, model), list(enumerate(photos))), {}
    for name in dict.fromkeys(name for kinds in found for name in kinds):
        area, top, random = np.array([kinds[name] for kinds in found if name in kinds]).T
        figures = {
            "area": area.mean(),
            "fall": top.mean(),
            "random_fall": random.mean(),
            "standard_error": (top - random).std(ddof=1) / np.sqrt(len(top)),
            "wins": (top > random).mean(),
        }
        summary[name] = {"photos": len(top)} | {key: round(float(value), 3) for key, value in figures.items()}
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path, help="photos that the model was not trained on")
    arguments = parser.parse_args()
    summary = measure(load_model(arguments.model), as_photos(find_photos([arguments.folder])))
    print(json.dumps(summary, indent=2))


if __name__ == "__main__":
    main()
