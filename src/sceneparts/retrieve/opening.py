"""An index's settings and vocabulary: chosen when it is created, and read back ever after."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sceneparts.errors import NothingReadableError, SettingsError, StorageError, UnreadablePhotoError
from sceneparts.features.learned.pretrained import Pretrained, backbone_for, pinned
from sceneparts.features.learned.weights import anchored
from sceneparts.images import Photo, decode, try_photo
from sceneparts.images.video import spread_frames
from sceneparts.retrieve.queries import is_whole_video
from sceneparts.retrieve.settings import (
    WITH_WORDS,
    WORDS,
    IndexSettings,
    LanguageSettings,
    PlaceSettings,
    completed,
    place_settings,
)
from sceneparts.retrieve.store.connection import create_database
from sceneparts.retrieve.store.writing import Store
from sceneparts.retrieve.vocabulary import Vocabulary, learn_vocabulary, shipped_vocabulary
from sceneparts.runtime.execution import Run
from sceneparts.settings import flatten, override

_SAMPLED_PHOTOS = 200
_FEW_PHOTOS = 10


def create_index(
    path: Path, preset: str | None, changes: Mapping[str, Any], first: Sequence[Photo] | None, run: Run
) -> None:
    """Create an index. Given its `first` photos, create nothing unless they can be used."""
    preset = "default" if preset is None else preset
    settings = place_settings(preset, changes)
    settings = place_settings(preset, _for_the_one_network(settings, preset, changes))
    if (stored := settings.stored).uses_backbone:
        settings = override(settings, pinned(stored.backbone, run))
    if stored.language.weights:
        settings = override(settings, _pinned_language(stored.language, run))
    meta: dict[str, str | bytes] = {"preset": preset, "settings": json.dumps(flatten(settings))}
    if first is not None:
        _check_readable(first, run)
    if stored.vocabulary.source == "shipped":
        meta["vocabulary"] = shipped_vocabulary(stored.vocabulary, stored.bag_of_words).to_bytes()
    elif first is not None:
        meta["vocabulary"] = vocabulary_from(first, settings.stored, run).to_bytes()
    create_database(path, meta)


def stored_settings(store: Store, preset: str | None, changes: Mapping[str, Any], run: Run) -> PlaceSettings:
    """Read them, and refuse a preset or a setting that is asked for and differs.

    Any index can gain the language preset, which only adds to it.
    """
    settings = _read_settings(store)
    if preset not in (None, WITH_WORDS, made_with := store.meta("preset")):
        raise SettingsError(
            f"{store.path} was made with the {made_with} preset, not {preset}; leave that out, "
            "or make a new index."
        )
    changes = _for_the_one_network(settings, preset, changes)
    if preset == WITH_WORDS and not settings.stored.language.weights:
        own = {name: value for name, value in changes.items() if str(name).startswith("language.")}
        settings.check_same({name: value for name, value in changes.items() if name not in own})
        language = _pinned_language(override(settings, WORDS | own).stored.language, run)
        store.set_once("language", json.dumps(language))
        settings = _read_settings(store)
    for stage in ("backbone", "language"):
        if (name := f"{stage}.weights") in changes:
            changes = {**changes, name: anchored(getattr(override(settings, changes).stored, stage)).weights}
    settings.check_same(changes)
    return settings


def _read_settings(store: Store) -> PlaceSettings:
    try:
        return completed(json.loads(store.meta("settings")) | json.loads(store.meta("language") or "{}"))
    except SettingsError as error:
        raise StorageError(
            f"{store.path} has settings that this version lacks; upgrade sceneparts."
        ) from error
    except (ValueError, TypeError, KeyError) as error:
        raise store.damaged("its settings are unreadable") from error


def _for_the_one_network(
    settings: PlaceSettings, preset: str | None, changes: Mapping[str, Any]
) -> Mapping[str, Any]:
    """Where SigLIP is an index's only network, `backbone.*` names it, as it does in a model."""
    if settings.stored.uses_backbone or not (preset == WITH_WORDS or settings.stored.language.weights):
        return changes
    return {re.sub(r"^backbone\.", "language.", str(name)): value for name, value in changes.items()}


def _pinned_language(settings: LanguageSettings, run: Run) -> dict[str, object]:
    if settings.weights:
        changes, network = pinned(settings, run, "language"), backbone_for(settings, run.device)
        if isinstance(network, Pretrained) and network.reads_text:
            return changes
    raise SettingsError(f"{settings.weights!r} cannot read words; set language.weights to a SigLIP model.")


def stored_vocabulary(store: Store) -> Vocabulary | None:
    """None while an index that learns its own has had no photos."""
    try:
        with store.reading():
            data = store.meta("vocabulary")
            return None if data is None and not store.count() else Vocabulary.from_bytes(data)
    except ValueError as error:
        raise store.damaged("its vocabulary is unreadable") from error


def vocabulary_from(photos: Sequence[Photo], settings: IndexSettings, run: Run) -> Vocabulary:
    """Learn from photos and frames spread evenly through those given."""
    spread = photos[:: -(-len(photos) // _SAMPLED_PHOTOS)]
    found = [
        try_photo(lambda photo: _stills(photo, _SAMPLED_PHOTOS // len(spread)), photo) for photo in spread
    ]
    sample = [still for stills in found if isinstance(stills, list) for still in stills]
    backbone = backbone_for(settings.backbone, run.device)
    vocabulary = learn_vocabulary(
        sample, settings.features, backbone, settings.vocabulary, settings.bag_of_words, run
    )
    if len(sample) < _FEW_PHOTOS:
        run.warn(
            f"This index keeps the vocabulary of its first {len(sample)} photos; "
            "start with more for better results."
        )
    return vocabulary


def _stills(photo: Photo, count: int) -> list[Photo]:
    return spread_frames(Path(photo.name), count) if is_whole_video(photo) else [photo]


def _check_readable(photos: Sequence[Photo], run: Run) -> None:
    errors = []
    for photo in photos:
        try:
            decode(_stills(photo, 1)[0], 64)
        except UnreadablePhotoError as error:
            errors.append(error)
        else:
            return
    if len(errors) == 1:
        raise errors[0]
    for failure in errors:
        run.warn(str(failure))
    raise NothingReadableError


def requested_changes(
    settings: Mapping[str, Any] | None, method: str | None, seed: int | None
) -> dict[str, Any]:
    """Settings by dotted name, including the two that have options of their own."""
    if not isinstance(settings, Mapping | None):
        raise SettingsError("Settings must be a dict such as {'stage.name': value}.")
    own = {"shortlist.method": method, "vocabulary.seed": seed}
    return {**(settings or {}), **{name: value for name, value in own.items() if value is not None}}
