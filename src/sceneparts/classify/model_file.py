"""A model on disk: one safetensors file of arrays, with its settings and a checksum, and no pixels."""

import ast
import math
from pathlib import Path
from typing import Any

import numpy as np

from sceneparts.classify.encode.describer import SceneDescriber
from sceneparts.classify.encode.table import ENCODINGS, TOKEN
from sceneparts.classify.familiarity import Familiarity, profiled_encodings
from sceneparts.classify.model import Model
from sceneparts.classify.names import ClassNames
from sceneparts.classify.settings import ClassifierSettings
from sceneparts.classify.thumbnail_file import (
    check_thumbnail_destination,
    checked_gallery,
    load_thumbnails,
    saving_thumbnails,
)
from sceneparts.classify.train.calibration import Calibration
from sceneparts.errors import SettingsError, StorageError
from sceneparts.features import blocks, colour
from sceneparts.features.hog import CHANNELS
from sceneparts.features.learned.weights import SMALL_DEPTH
from sceneparts.geometry import Layout
from sceneparts.parts.bank import PartBank
from sceneparts.runtime.cache import Arrays
from sceneparts.runtime.execution import Run
from sceneparts.settings import flatten, override
from sceneparts.storage.kinds import MODEL, check_format, check_kind, kind_of
from sceneparts.storage.packing import pack, read_packed
from sceneparts.storage.writing import check_replaceable, replacing

FORMAT = 3
_BANK_ARRAYS = ("filters", "biases", "rounds", "curves")
_SIFT_DEPTH = 128


def check_model_destination(path: Path) -> None:
    """A model may replace an earlier one, but never a photo, an index or any other file."""
    check_replaceable(path, MODEL, lambda file: kind_of(file) == MODEL)
    check_thumbnail_destination(path)


def save_model(model: Model, path: Path) -> None:
    check_model_destination(path)
    arrays = {
        "baselines": model.baselines,
        "slopes": model.calibration.slopes,
        "offsets": model.calibration.offsets,
        "digests": model.digests,
        **_prefixed("weights", model.weights),
        **_prefixed("means", model.means),
        **_prefixed("vocabulary", model.describer.vocabulary),
        **_prefixed("familiarity", vars(model.familiarity) if model.familiarity else {}),
        **_prefixed("names", vars(model.names) if model.names else {}),
    }
    if model.prototypes is not None:
        arrays["prototypes"] = model.prototypes
    if bank := model.bank:
        classes = model.classes.tolist()
        arrays["part_classes"] = np.array([classes.index(label) for label in bank.labels.tolist()])
        arrays |= _prefixed("parts", {name: getattr(bank, name) for name in _BANK_ARRAYS})
    description = {
        "kind": "model",
        "format": FORMAT,
        "settings": flatten(model.settings),
        "classes": _literal(model.classes),
        "class_dtype": model.classes.dtype.str,
        "c": model.c,
    }
    with saving_thumbnails(bank.gallery if bank else None, path, arrays), replacing(path) as scratch:
        scratch.write_bytes(pack(description, arrays))


def load_model(path: Path) -> Model:
    check_kind(path, MODEL)
    description, arrays = read_packed(path)
    if not isinstance(description, dict) or description.get("kind") != "model":
        raise StorageError(f"{path} is not a sceneparts model; give a file that train wrote.")
    try:
        check_format(path, description["format"], FORMAT)
        return _assembled(path, description, arrays)
    except SettingsError as error:
        raise StorageError(f"{path} has settings that this version lacks; upgrade sceneparts.") from error
    except (LookupError, TypeError, ValueError, SyntaxError) as error:
        raise StorageError(f"{path} is not a whole model; restore a copy or train it again.") from error


def _assembled(path: Path, description: dict[str, Any], arrays: Arrays) -> Model:
    settings = override(ClassifierSettings(), description["settings"])
    values = ast.literal_eval(description["classes"])
    classes = np.fromiter(values, description["class_dtype"], len(values))
    inside = description["format"] == 1  # That format held the thumbnails itself.
    learned = {name: array for name, array in arrays.items() if not (inside and name.startswith("gallery."))}
    _check_arrays(learned, settings, len(classes))
    bank = None
    if settings.stack.has_parts:
        count = len(arrays["parts.filters"])
        gallery = (
            checked_gallery(_under("gallery", arrays), count) if inside else load_thumbnails(path, arrays)
        )
        bank = PartBank(
            settings,
            labels=classes[arrays["part_classes"]],
            gallery=gallery,
            run=Run(),
            **_under("parts", arrays),
        )
    weights = _under("weights", arrays)
    return Model(
        describer=SceneDescriber(settings, bank, _under("vocabulary", arrays)),
        classes=classes,
        weights={name: weights[name] for name in settings.stack.names},
        means=_under("means", arrays),
        baselines=arrays["baselines"],
        calibration=Calibration(settings.svm.calibration, arrays["slopes"], arrays["offsets"]),
        c=description["c"],
        digests=arrays["digests"],
        familiarity=Familiarity(**own) if (own := _under("familiarity", arrays)) else None,
        prototypes=arrays.get("prototypes"),
        names=ClassNames(**own) if (own := _under("names", arrays)) else None,
        file_format=description["format"],
    )


def _check_arrays(arrays: Arrays, settings: ClassifierSettings, classes: int) -> None:
    """Raise unless the arrays are just those that these settings need, in shapes that fit together."""
    unseen = set(arrays)

    def expect(name: str, *shape: int | None, kind: str = "f4") -> tuple[int, ...]:
        array = arrays[name]
        wanted = [found if size is None else size for size, found in zip(shape, array.shape, strict=True)]
        if (array.dtype.str[1:], list(array.shape)) != (kind, wanted) or not (
            (array.size or name == "digests") and np.isfinite(array).all()
        ):
            raise ValueError(name)
        unseen.discard(name)
        return array.shape

    tokens, stack = settings.backbone.depth or SMALL_DEPTH, settings.stack
    local = tokens if stack.feature == "dino" else _SIFT_DEPTH
    widths = {"token": tokens, "descriptors": local}
    for name in ("baselines", "slopes", "offsets"):
        expect(name, classes, kind="f8")
    if "names.directions" in arrays and TOKEN in stack.names:
        expect("names.directions", classes, tokens)
        expect("names.trusted", classes, kind="b1")
    if "familiarity.tops" in arrays:
        width = len(profiled_encodings(stack.names)) * (classes + 1)
        measures = 3 if settings.prototyped else 2
        shapes = {"centres": [classes, width], "within": [width, width], "overall": [width, width]}
        shapes |= {"middle": [width], "tops": [classes], "members": [classes]}
        shapes |= {"usual": [measures], "weights": [measures]}
        if settings.prototyped:
            expect("prototypes", classes, *arrays[f"means.{settings.prototyped}"].shape)
        for name, shape in shapes.items():
            expect(f"familiarity.{name}", *shape, kind="f8")
    expect("digests", None, kind="u8")
    for source, depth in (("lifted", tokens), ("companion", settings.companion.depth)):
        if stack.encoding_of(source):
            mean = expect(f"vocabulary.{source}.mean", depth)
            widths[source] = expect(f"vocabulary.{source}.signs", None, *mean, kind="i1")[0]
    if stack.has_parts:
        cell = tokens if settings.grid.feature == "dino" else CHANNELS + 3 * bool(settings.grid.colour)
        widths["parts"] = count = expect("parts.filters", None, *[settings.parts.block] * 2, cell)[0]
        expect("parts.biases", count)
        expect("parts.curves", count, None)
        for name in ("part_classes", "parts.rounds"):
            expect(name, count, kind="i8")
    if stack.encoding_of("words"):
        widths["words"] = expect("vocabulary.words", None, local)[0]
    channels = {
        "fisher": (local, 3 * bool(settings.fisher.position)),
        "colour": (colour.DEPTH, 1),
        "blocks": (blocks.DEPTH, 1),
    }
    for channel in filter(stack.encoding_of, channels):
        (depth, context), prefix = channels[channel], f"vocabulary.{channel}"
        axes = expect(f"{prefix}.pca_axes", *expect(f"{prefix}.pca_mean", depth), None)[1]
        mixture = expect(f"{prefix}.means", *expect(f"{prefix}.priors", None), axes + context)
        widths[channel] = math.prod(expect(f"{prefix}.variances", *mixture))
    for name in stack.names:
        encoding, regions = ENCODINGS[name], len(Layout.of(settings.regions(name)).membership)
        width = regions * widths[encoding.source] * encoding.values * (3 if encoding.chi2 else 1)
        expect(f"weights.{name}", classes, *expect(f"means.{name}", width))
    if unseen:
        raise ValueError(min(unseen))


def describe_model(model: Model) -> dict[str, Any]:
    """The JSON that `info` prints."""
    return {
        "kind": "model",
        "format": model.file_format or FORMAT,
        "images": len(model.digests),
        "classes": model.classes.tolist(),
        "parts": len(model.bank or ()),
        "thumbnails": bool(model.bank and model.bank.gallery),
        "c": model.c,
        "decides_known": bool(model.familiarity or model.names),
        "settings": flatten(model.settings),
    }


def _literal(classes: np.ndarray) -> str:
    """Labels as a Python literal, which keeps tuples and mixed types that JSON would change."""
    values = [_plain(value) for value in classes.tolist()]
    try:
        ast.literal_eval(ascii(values))
    except (ValueError, SyntaxError):
        raise StorageError(
            f"Labels such as {values[0]!r} cannot be saved; train with strings, numbers or tuples of them."
        ) from None
    return ascii(values)


def _plain(label: Any) -> Any:
    if isinstance(label, tuple):
        return tuple(map(_plain, label))
    return label.item() if isinstance(label, np.generic) else label


def _prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}
