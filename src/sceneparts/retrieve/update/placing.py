"""Keeping each entry's position and time with its content, through renames, edits and new tables."""

from bisect import bisect
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from sceneparts.errors import UnreadablePhotoError
from sceneparts.images import as_photo
from sceneparts.images.capture import Capture
from sceneparts.images.positions import Position, position_in_name
from sceneparts.images.sidecars import sidecar_state
from sceneparts.images.spelling import absolute
from sceneparts.matching.verify.correspondences import QueryCodes
from sceneparts.matching.verify.evidence import CLAIMED
from sceneparts.matching.verify.verification import compare
from sceneparts.retrieve.describe import WHOLE, PlaceDescriber
from sceneparts.retrieve.frame_names import ByFrame
from sceneparts.retrieve.queries import capture_of
from sceneparts.retrieve.store.rows import Content
from sceneparts.retrieve.store.sources import Entry, Source, relative_to
from sceneparts.retrieve.store.writing import Record, Store
from sceneparts.runtime.execution import Run, spans
from sceneparts.text import name_some

_AT_ONCE = 1000
_FROM_THE_USER = ("table", "track", "given", None)  # Format 1 did not say.


def apply_table(table: ByFrame[Position], store: Store, run: Run) -> None:
    """Place the entries that a table names, and remember its rows for files that may come later."""
    outdated = []
    for span in spans(len(names := list(table.names)), _AT_ONCE):
        digests = run.map(partial(_digest_at, store, table), names[span])
        with store.writing():
            for name, digest in zip(names[span], digests, strict=True):
                if position := table.whole(name):
                    if _describes_another(name, digest, position, store):
                        outdated.append(name)
                        continue
                    if digest:
                        store.list_position(name, digest, position)
                for source in _sources_at(name, store):
                    _place_frames(source, name, table, "table", store)
    if outdated:
        run.warn(
            f"The rows for {name_some(outdated)} were left out, since the photos that they described "
            "have been renamed and keep their positions; correct the table."
        )


def apply_track(track: ByFrame[Position], files: Iterable[Path], store: Store) -> None:
    sources = [source for path in files for source in _sources_at(absolute(path), store)]
    for span in spans(len(sources), _AT_ONCE):
        with store.writing():
            for source in sources[span]:
                _place_frames(source, source.location(store.home), track, "track", store)


def place_renamed(moves: Iterable[tuple[Source, Source]], store: Store) -> None:
    """A new name of the form @east@north@ is a new position."""
    for old, new in moves:
        if (position := position_in_name(new.name or "")) and position != position_in_name(old.name or ""):
            store.place({entry_id: position for entry_id, _ in store.frames_of(old)}, "name")


def examine_files(files: Mapping[Path, Source], named: Collection[Path], store: Store, run: Run) -> None:
    """Read the captures that an earlier format did not keep, and those whose sidecars have changed."""
    states = {path: sidecar_state(path) for path in files}
    waiting = [path for path, source in files.items() if source.examined != states[path]]
    captures = run.map(
        lambda path: capture_of(store, absolute(path), path, files[path].digest), waiting, "Reading times"
    )
    for span in spans(len(waiting), _AT_ONCE):
        with store.writing():
            for path, capture in zip(waiting[span], captures[span], strict=True):
                source = files[path]
                given = source.id if source.examined is None and path in named else source.given
                entries = filter(None, (store.entry(entry_id) for entry_id, _ in store.frames_of(source)))
                merged = {e.id: _merged(e, capture.of_frame(e.time), bool(states[path])) for e in entries}
                store.examine(replace(source, examined=states[path], given=given), merged)


def with_earlier_position(record: Record, describer: PlaceDescriber, store: Store, run: Run) -> Record:
    """An edited photo keeps the position that the user gave it. Another photo under its name does not."""
    if record.content is None or record.capture.origin in ("table", "given"):
        return record
    earlier = [old for old in store.sources_at(record.source) if old.digest != record.source.digest]
    entry = store.entry(frames[0][0]) if earlier and (frames := store.frames_of(earlier[0])) else None
    if not (entry and entry.position and entry.time is None and entry.origin in _FROM_THE_USER):
        return record
    if (entry.taken and entry.taken == record.capture.taken) or _same_view(
        entry, record.content, describer, store
    ):
        return replace(record, capture=record.capture.at(entry.position, entry.origin or "given"))
    run.warn(f"{entry.image} now shows something else, so it has not kept the earlier photo's position.")
    return record


def frame_positions(video: Source, store: Store) -> Callable[[Capture, float], Capture]:
    """What carries the positions that the user gave a video's frames over to those at another rate."""
    earlier = next((old for old in store.sources_at(video) if old.digest == video.digest), None)
    frames = [
        e
        for i, _ in (store.frames_of(earlier) if earlier and earlier.fps != video.fps else ())
        if (e := store.entry(i))
    ]
    times = [entry.time or 0 for entry in frames]

    def carried(capture: Capture, time: float) -> Capture:
        after = bisect(times, time)
        around = frames[max(after - 1, 0) : after + 1]
        nearest = min(around, key=lambda entry: abs((entry.time or 0) - time), default=None)
        if not (nearest and nearest.position and nearest.origin in _FROM_THE_USER):
            return capture
        position, start, end = nearest.position, around[0].position, around[-1].position
        if len(around) == 2 and start and end and start.geographic == end.geographic:
            share = (time - times[after - 1]) / (times[after] - times[after - 1])
            position = start.towards(np.array([end.xy]), np.array([share]))
        return capture.at(position, nearest.origin or "given")

    return carried


def _same_view(entry: Entry, content: Content, describer: PlaceDescriber, store: Store) -> bool:
    if not (content.codes and (stored := store.codes([entry.id]))):
        return False
    query = QueryCodes(store.read_codes(content.codes), describer.settings.verification.spacing, WHOLE)
    return compare(query, stored[entry.id]).confidence >= CLAIMED


def _merged(entry: Entry, found: Capture, has_sidecar: bool) -> Capture:
    """What the file says now replaces what it said, but a sidecar that was left behind takes none away."""
    stays = entry.origin in _FROM_THE_USER or not (found.position or has_sidecar)
    if entry.position == found.position or not stays:
        return found
    return found.at(entry.position, entry.origin or "given")


def _place_frames(source: Source, name: str, known: ByFrame[Position], origin: str, store: Store) -> None:
    found = {entry_id: known.at(name, time, source.fps) for entry_id, time in store.frames_of(source)}
    store.place({entry_id: at for entry_id, at in found.items() if at}, origin)


def _sources_at(name: str, store: Store) -> list[Source]:
    return store.sources_at(Source(name, relative_to(name, store.home), b""))


def _digest_at(store: Store, table: ByFrame[Position], name: str) -> bytes | None:
    if sources := _sources_at(name, store):
        return sources[0].digest
    if (row := store.listed_as(name)) and row[1] and row[0] == table.whole(name):
        return row[1]
    with suppress(UnreadablePhotoError):
        return bytes.fromhex(as_photo(name).digest)
    return None


def _describes_another(name: str, digest: bytes | None, position: Position, store: Store) -> bool:
    """Whether this very row was given before, for a photo that has another name by now."""
    earlier, described = store.listed_as(name) or (None, None)
    if earlier != position or described in (None, digest):
        return False
    return any((entry := store.entry(i)) and entry.position == position for i in store.copies_of(described))
