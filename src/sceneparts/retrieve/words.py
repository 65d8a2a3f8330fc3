"""Finding photos by a description of them."""

from sceneparts.errors import InputError
from sceneparts.retrieve.language import Language, fits
from sceneparts.retrieve.ranking import Allowed
from sceneparts.retrieve.results import Match
from sceneparts.retrieve.search import MatchFilter
from sceneparts.retrieve.store.meanings import Meanings
from sceneparts.runtime.execution import Run


def search_by_words(
    text: str, language: Language | None, meanings: Meanings, wanted: MatchFilter, run: Run
) -> list[Match]:
    store = meanings.store
    remedy = f"run sceneparts index PHOTOS -o {store.path} --preset language"
    if language is None:
        raise InputError(f"{store.path} cannot be searched by words yet; {remedy}, which only adds to it.")
    direction = language.direction(text, run.warn)
    held = meanings.current(len(direction))
    if held.lacking and not len(held.ids):
        raise InputError(f"No photo in {store.path} has been described for words yet; {remedy}.")
    if held.lacking:
        run.warn(f"Words cannot find {held.lacking:,} of the entries yet; {remedy}.")
    allowed = Allowed(only=wanted.only).among(held.ids)
    ids, scores = held.ids[allowed], fits(direction, held.rows)[allowed]
    best = (-scores).argsort(kind="stable")[: wanted.top]
    return [
        Match(entry.id, entry.image, score, None, entry.time, entry.position, entry.available, [])
        for entry, score in zip(map(store.entry, ids[best].tolist()), scores[best].tolist(), strict=True)
        if entry  # Another process may have just removed it.
    ]
