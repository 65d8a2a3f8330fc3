"""Describing photos in parallel and committing them in small batches, so that little work is ever lost."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar, cast

from sceneparts.errors import UnreadablePhotoError
from sceneparts.images import Photo, or_raise
from sceneparts.images.capture import Capture
from sceneparts.images.positions import Position
from sceneparts.images.spelling import absolute
from sceneparts.images.video import frames
from sceneparts.retrieve.describe import PlaceDescriber, PlaceDescription
from sceneparts.retrieve.queries import capture_of
from sceneparts.retrieve.store.rows import Content
from sceneparts.retrieve.store.sources import Source
from sceneparts.retrieve.store.writing import Record, Store
from sceneparts.retrieve.update.placing import frame_positions, with_earlier_position
from sceneparts.runtime.execution import Run

Item = TypeVar("Item")

_BATCH_ENTRIES = 128
_BATCH_SECONDS = 1.0


@dataclass(frozen=True)
class Job:
    """A photo to index. A file's `source` is left out, so that the workers do the hashing."""

    photo: Photo
    source: Source | None = None
    position: Position | None = None
    named: bool = False
    """It was given by itself, rather than found in a folder."""
    capture: Capture | None = None

    @property
    def name(self) -> str:
        return (self.source.name or "") if self.source else absolute(self.photo.name)


@dataclass(frozen=True)
class _Undescribed:
    photo: Photo
    record: Record


Step = Job | Record | UnreadablePhotoError


def ingest(
    steps: Iterable[Step], total: int | None, describer: PlaceDescriber, store: Store, run: Run
) -> Iterator[int | UnreadablePhotoError]:
    """For each job in order, its entry's id once that is committed, or its error."""
    inner = replace(run, jobs=1) if total == 1 else run
    looked_up = inner.stream(partial(_look_up, store, describer), steps)
    # With no total there are videos, whose frames wait at their full size.
    batched = describer.settings.uses_backbone or describer.language or run.scheduler
    size = run.batch_size(total) if total and batched else 1
    groups = iter(lambda: list(islice(looked_up, size)), [])
    described = chain.from_iterable(inner.stream(partial(_describe, describer), groups, portable=True))
    for batch in timed_batches(run.track(described, "Indexing", total)):
        ids = iter(
            store.put(
                [with_earlier_position(r, describer, store, run) for r in batch if isinstance(r, Record)]
            )
        )
        for item in batch:
            if isinstance(item, UnreadablePhotoError):
                yield item
            elif (entry_id := next(ids)) is not None:
                yield entry_id


def ingest_described(
    step: Step, description: PlaceDescription, describer: PlaceDescriber, store: Store, run: Run
) -> int:
    """Commit one photo that has been described already, and return its entry's id."""
    found = _look_up(store, describer, step)
    if isinstance(found, _Undescribed):
        if language := describer.language:
            description = replace(description, meaning=language.summaries([language.picture(found.photo)])[0])
        found = _filled(describer, found.record, description.thinned())
    [entry_id] = store.put([with_earlier_position(or_raise(found), describer, store, run)])
    return cast(int, entry_id)


def video_steps(path: Path, fps: float, named: bool, store: Store) -> Iterator[Step]:
    """A job for each frame that is not in yet, and then the record that the video is complete."""
    try:
        source = Source.of_file(path, store.home, fps)
        begun = [
            old
            for old in store.sources_like(source.name or "")
            if (old.digest, old.fps) == (source.digest, fps)
        ]
        done = [shown or 0 for old in begun for _, shown in store.frames_of(old)]
        capture = capture_of(store, absolute(path), path, source.digest)
        earlier = frame_positions(source, store)
        for frame in frames(path, fps, after=max(done, default=-math.inf)):
            yield Job(
                frame, source, named=named, capture=earlier(capture.of_frame(frame.time), frame.time or 0)
            )
        yield Record(replace(source, complete=True), None)
    except UnreadablePhotoError as error:
        yield error


def _look_up(
    store: Store, describer: PlaceDescriber, step: Step
) -> _Undescribed | Record | UnreadablePhotoError:
    """All that needs the index, which a cluster's workers never open."""
    if not isinstance(step, Job):
        return step
    photo = step.photo
    path = photo.source if isinstance(photo.source, Path) else None
    try:
        source = step.source or Source.of_file(Path(photo.name), store.home)
    except UnreadablePhotoError as error:
        return error
    content = store.content_like(source.digest) if photo.time is None else None
    capture = (step.capture or capture_of(store, source.name or "", path, source.digest)).at(
        step.position, "given"
    )
    record = Record(replace(source, given=step.named or None), content, photo.time, capture)
    with_codes, with_meaning = describer.settings.verification.codes, describer.language
    whole = content and (content.codes or not with_codes) and (content.meaning or not with_meaning)
    return record if whole else _Undescribed(photo, record)


def _describe(
    describer: PlaceDescriber, steps: list[_Undescribed | Record | UnreadablePhotoError]
) -> list[Record | UnreadablePhotoError]:
    found = iter(describer.for_index([step.photo for step in steps if isinstance(step, _Undescribed)]))
    return [_filled(describer, s.record, next(found)) if isinstance(s, _Undescribed) else s for s in steps]


def _filled(
    describer: PlaceDescriber, record: Record, found: PlaceDescription | UnreadablePhotoError
) -> Record | UnreadablePhotoError:
    if isinstance(found, UnreadablePhotoError):
        return found
    summary, boxes = describer.ranker.to_bytes(found.summary), found.boxes.astype("<f4").tobytes()
    codes = found.codes.to_bytes() if found.codes else None
    return replace(record, content=Content(found.size, summary, boxes, codes, found.meaning))


def timed_batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """What to commit at once."""
    batch, due = [], time.monotonic() + _BATCH_SECONDS
    for item in items:
        batch.append(item)
        if len(batch) >= _BATCH_ENTRIES or time.monotonic() >= due:
            yield batch
            batch, due = [], time.monotonic() + _BATCH_SECONDS
    if batch:
        yield batch
