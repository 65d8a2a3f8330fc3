"""Whether the classifier knows what it does not know, and finds wrong labels."""

import time
from pathlib import Path

import numpy as np
import skimage
from PIL import Image, ImageDraw, ImageFont
from timing import seconds

from sceneparts import SceneClassifier
from sceneparts.images.labelled import labelled_photos

THINGS = {
    "animals": ["chelsea.png", "horse.png"],
    "people": ["astronaut.png", "camera.png"],
    "text": ["page.png", "text.png"],
    "objects": [
        "coffee.png",
        "coins.png",
        "motorcycle_left.png",
        "logo.png",
        "clock_motion.png",
        "retina.jpg",
    ],
}
# Classes of the other sets that overlap one of sun8's, by their names.
LIKE_SUN8 = {"aquarium", "desert_sand", "laundromat", "bamboo_forest", "swamp", "playground", "driveway"}
LIKE_SUN8 |= {"Highway", "Kitchen", "Forest", "OpenCountry"}


def labelled(bench, name: str, split: str):
    photos, labels = labelled_photos(bench.data / name / split, None, print)
    return np.array(photos), np.array(labels)


def percent(flags) -> float:
    return round(100 * float(np.mean(flags)), 1)


def not_scenes(seed: int = 0) -> dict[str, list[np.ndarray]]:
    """Forty of each kind: crops of scikit-image's samples, its faces, drawn text, and noise."""
    rng, folder = np.random.default_rng(seed), Path(skimage.data_dir)

    def crop(name):
        image = np.asarray(Image.open(folder / name).convert("RGB"))
        height, width = (int(side * rng.uniform(0.6, 1)) for side in image.shape[:2])
        top, left = rng.integers(image.shape[0] - height + 1), rng.integers(image.shape[1] - width + 1)
        return image[top : top + height, left : left + width]

    def writing():
        paper, ink = (tuple(rng.integers(*levels, 3).tolist()) for levels in ((180, 256), (0, 90)))
        image, words = Image.new("RGB", (640, 480), paper), rng.choice(list("etaoin shrdlu cm"), (40, 90))
        font = ImageFont.load_default(int(rng.integers(12, 60)))
        ImageDraw.Draw(image).text((20, 20), "\n".join(map("".join, words)), ink, font)
        return np.asarray(image)

    def noise():
        grain = rng.integers(0, 256, (side := int(2 ** rng.uniform(4, 9)), side, 3), np.uint8)
        return np.asarray(Image.fromarray(grain).resize((512, 384), Image.Resampling.BICUBIC))

    kinds = {kind: [crop(names[n % len(names)]) for n in range(40)] for kind, names in THINGS.items()}
    kinds["text"][20:] = [writing() for _ in range(20)]
    kinds["people"][20:] = list(skimage.data.lfw_subset()[rng.permutation(100)[:20]])
    return kinds | {"noise": [noise() for _ in range(40)]}


def none_of_these(bench, presets=("default", "deep"), splits=("test",)) -> dict:
    """A model of sun8, against other sets' classes and things that are no scene."""
    results, (split,) = {}, splits
    for preset in presets:
        model = SceneClassifier(preset).fit(*labelled(bench, "sun8", "train"))
        row = {"kept": percent(model.known(labelled(bench, "sun8", "test")[0]))}
        for name in ("places50", "scene15"):
            photos, labels = labelled(bench, name, split)
            others = photos[~np.isin(labels, list(LIKE_SUN8))]
            row[name] = percent(np.logical_not(model.known(others[:: len(others) // 300])))
        things = {kind: np.logical_not(model.known(images)) for kind, images in not_scenes().items()}
        row |= {kind: percent(flags) for kind, flags in things.items()}
        results[preset] = row | {"not scenes": percent(list(things.values()))}
    return results


def withheld_classes(bench, presets=("default", "deep"), sets=("sun8", "scene15")) -> dict:
    """Every third class is left out of training, so the outsiders are photos of the same kind and size."""
    results = {}
    for preset in presets:
        for name in sets:
            (photos, labels), test = labelled(bench, name, "train"), labelled(bench, name, "test")
            taught = ~np.isin(labels, np.unique(labels)[::3])
            tested = SceneClassifier(preset).fit(photos[taught], labels[taught]).evaluate(*test)
            results[f"{name} {preset}"] = {"kept": percent(tested.kept), "rejected": percent(tested.rejected)}
    return results


def swapped_labels(bench, sets=("sun8",), seeds=("0", "1", "2")) -> dict:
    """With 5% of the labels changed, the share of those among an audit's first 8% of all photos."""
    results = {}
    for name in sets:
        photos, labels = labelled(bench, name, "train")
        for seed in seeds:
            rng, given = np.random.default_rng(int(seed)), labels.copy()
            wrong = rng.permutation(len(labels))[: round(0.05 * len(labels))]
            given[wrong] = [rng.choice(np.setdiff1d(labels, [label])) for label in labels[wrong]]
            start = time.perf_counter()
            first = {s.image for s in SceneClassifier().audit(photos, given)[: round(0.08 * len(labels))]}
            found = percent([photo.name in first for photo in photos[wrong]])
            results[f"{name}, seed {seed}"] = {"found": found, "s": round(time.perf_counter() - start, 1)}
        results[f"{name}, one training"] = {"s": round(seconds(SceneClassifier().fit, photos, labels), 1)}
    return results
