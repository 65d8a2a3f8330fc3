"""Giving the entries that lack it the summary that words are compared with."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

from sceneparts.errors import UnreadablePhotoError
from sceneparts.images import Photo, Picture, try_photo
from sceneparts.retrieve.language import Language
from sceneparts.retrieve.store.writing import Store
from sceneparts.retrieve.update.ingesting import timed_batches
from sceneparts.runtime.execution import Run


def add_meanings(store: Store, language: Language, run: Run) -> None:
    """It commits as it goes, so a later run does only what this one did not reach."""
    lacking = [entry for entry in map(store.entry, store.without_meaning()) if entry]
    photos = {entry.id: photo for entry in lacking if (photo := entry.photo)}
    if photos:
        batches = run.stream(partial(_summaries, language), run.batches(list(photos.values())), portable=True)
        outcomes = run.track(chain.from_iterable(batches), "Describing for words", len(photos))
        for batch in timed_batches(zip(outcomes, photos, strict=True)):
            store.put_meanings({entry_id: found for found, entry_id in batch if isinstance(found, bytes)})
            for error in (found for found, _ in batch if not isinstance(found, bytes)):
                run.warn(str(error))
    if absent := [entry.image for entry in lacking if entry.id not in photos]:
        run.warn(
            f"Words cannot find {len(absent):,} of the entries, such as {absent[0]}, whose photos are out of "
            "reach, have changed or were arrays; index those again once you have them."
        )


def _summaries(language: Language, photos: Sequence[Photo]) -> list[bytes | UnreadablePhotoError]:
    outcomes = [try_photo(language.picture, photo) for photo in photos]
    found = iter(language.summaries([outcome for outcome in outcomes if isinstance(outcome, Picture)]))
    return [next(found) if isinstance(outcome, Picture) else outcome for outcome in outcomes]
