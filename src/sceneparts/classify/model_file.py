"""A model on disk: one safetensors file of arrays, with its settings and a checksum."""

import ast
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from sceneparts.classify.encode.describer import SceneDescriber
from sceneparts.classify.model import Model
from sceneparts.classify.settings import ClassifierSettings
from sceneparts.classify.train.calibration import Calibration
from sceneparts.errors import SettingsError, StorageError
from sceneparts.parts.bank import PartBank
from sceneparts.parts.gallery import Gallery
from sceneparts.runtime.cache import Arrays
from sceneparts.settings import flatten, override
from sceneparts.storage import check_format, check_writable, is_index, is_packed, pack, read_packed, replacing

FORMAT = 1
_BANK_ARRAYS = ("filters", "biases", "rounds", "curves")


def check_model_destination(path: Path) -> None:
    """A model may replace an earlier one, but never a photo, an index or any other file."""
    check_writable(path)
    if path.exists() and path.stat().st_size and (is_index(path) or not is_packed(path)):
        raise StorageError(f"{path} exists and is not a model; choose another name, or delete it first.")


def save_model(model: Model, path: Path) -> None:
    check_model_destination(path)
    describer = model.describer
    arrays = {
        "baselines": model.baselines,
        "slopes": model.calibration.slopes,
        "offsets": model.calibration.offsets,
        "digests": model.digests,
        **_prefixed("weights", model.weights),
        **_prefixed("means", model.means),
        **_prefixed("vocabulary", describer.vocabulary),
    }
    if bank := describer.bank:
        classes = model.classes.tolist()
        arrays["part_classes"] = np.array([classes.index(label) for label in bank.labels.tolist()])
        arrays |= _prefixed("parts", {name: getattr(bank, name) for name in _BANK_ARRAYS})
        arrays |= _prefixed("gallery", {f.name: getattr(bank.gallery, f.name) for f in fields(Gallery)})
    description = {
        "kind": "model",
        "format": FORMAT,
        "settings": flatten(describer.settings),
        "classes": _literal(model.classes),
        "class_dtype": model.classes.dtype.str,
        "c": model.c,
    }
    with replacing(path) as scratch:
        scratch.write_bytes(pack(description, arrays))


def load_model(path: Path) -> Model:
    if is_index(path):
        raise StorageError(f"{path} is an index, not a model; use it with search, or give a trained model.")
    description, arrays = read_packed(path, "model")
    if not isinstance(description, dict) or description.get("kind") != "model":
        raise StorageError(f"{path} is not a sceneparts model; give a file that train wrote.")
    try:
        check_format(path, description["format"], FORMAT)
        return _assembled(description, arrays)
    except SettingsError as error:
        raise StorageError(f"{path} has settings that this version lacks; upgrade sceneparts.") from error
    except (LookupError, TypeError, ValueError, SyntaxError) as error:
        raise StorageError(f"{path} is not a whole model; restore a copy or train it again.") from error


def _assembled(description: dict[str, Any], arrays: Arrays) -> Model:
    settings = override(ClassifierSettings(), description["settings"])
    values = ast.literal_eval(description["classes"])
    classes = np.fromiter(values, description["class_dtype"], len(values))
    bank = None
    if "part_classes" in arrays:
        gallery = Gallery(**_under("gallery", arrays))
        bank = PartBank(
            settings, labels=classes[arrays["part_classes"]], gallery=gallery, **_under("parts", arrays)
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
    )


def describe_model(model: Model) -> dict[str, Any]:
    """The JSON that `info` prints."""
    return {
        "kind": "model",
        "format": FORMAT,
        "images": len(model.digests),
        "classes": model.classes.tolist(),
        "parts": len(model.describer.bank or ()),
        "c": model.c,
        "settings": flatten(model.describer.settings),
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
