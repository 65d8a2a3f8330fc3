"""Making an index follow its collection, without ever losing entries to an unplugged drive."""

import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from sceneparts.errors import NothingReadableError, UnreadablePhotoError
from sceneparts.images import Photo, as_photo
from sceneparts.images.spelling import Names, absolute, is_under
from sceneparts.images.tracks import Track
from sceneparts.images.video import DEFAULT_FPS, check_fps, is_video
from sceneparts.retrieve.describe import PlaceDescriber
from sceneparts.retrieve.geotagging import on_track, shots_of_files
from sceneparts.retrieve.names import listed_positions
from sceneparts.retrieve.queries import count_known
from sceneparts.retrieve.store.sources import RealNames, Source
from sceneparts.retrieve.store.writing import Store
from sceneparts.retrieve.update.ingesting import Job, Step, ingest, video_steps
from sceneparts.retrieve.update.listing import Listing
from sceneparts.retrieve.update.placing import apply_table, apply_track, examine_files, place_renamed
from sceneparts.retrieve.update.planning import Plan, is_gone, looks_unplugged, plan_changes, source_at
from sceneparts.runtime.execution import Run


@dataclass(frozen=True)
class SyncOptions:
    """A table or a track, the frames to take from a second of video, and whether to drop offline files."""

    positions: Path | Track | None = None
    fps: float | None = None
    prune: bool = False

    def __post_init__(self) -> None:
        check_fps(self.fps)


@dataclass(frozen=True)
class Changes:
    """`added`, `removed` and the final `images` count entries; the others count files.

    `added` includes edited photos, and `missing` files were kept because they may only be offline.
    """

    added: int
    relinked: int
    removed: int
    unchanged: int
    unreadable: int
    missing: int
    images: int

    def document(self) -> dict[str, int]:
        return asdict(self)


def synchronise(
    listing: Listing,
    store: Store,
    describer_for: Callable[[list[Photo]], PlaceDescriber],
    options: SyncOptions,
    run: Run,
) -> Changes:
    stored = store.sources()
    plan = plan_changes(listing.files, stored, store.home, options.fps, run)
    known = [*map(absolute, listing.files), *(plan.where.get(s.id, s.name) for s in stored if s.name)]
    positions = options.positions
    table = listed_positions(positions, Names(known), run) if isinstance(positions, Path) else None
    track = (
        on_track(positions, shots_of_files(listing.files, run), run) if isinstance(positions, Track) else None
    )
    gone, missing = _deletions(listing, plan, options.prune)
    if not listing.files and not gone:
        remedy = "connect the drive, or pass --prune to drop their entries" if missing else "check the paths"
        raise listing.empty(remedy)

    renamed = [(old, new) for old, new in plan.moves if new.name != old.name]
    # Once the others are relinked, nothing would show that the missing ones moved with them.
    left = [
        (old, source_at(old, at, store.home))
        for old, at in plan.unclaimed.items()
        if at in missing and at != old.name
    ]
    store.relink(plan.moves + left)
    place_renamed(renamed, store)

    added = unreadable = 0
    if photos := [as_photo(path) for path in plan.todo]:
        for outcome in ingest(
            _steps(plan, listing, store, options.fps), count_known(photos), describer_for(photos), store, run
        ):
            if isinstance(outcome, UnreadablePhotoError):
                unreadable += 1
                run.warn(str(outcome))
            else:
                added += 1
        if not added and unreadable == len(listing.files):
            raise NothingReadableError
    _fill_in(plan, listing, store, describer_for, run)
    if table:
        apply_table(table, store, run)
    if track:
        apply_track(track, listing.files, store)
    store.arrange(absolute(path) for path in listing.files if path in listing.named)
    if missing:
        run.warn(
            f"Kept the entries of {len(missing)} missing files, such as {min(missing)}, in case their drive "
            "is unplugged; pass --prune to drop them."
        )
    removed = store.delete(gone)
    return Changes(added, len(renamed), removed, len(plan.unchanged), unreadable, len(missing), store.count())


def _fill_in(
    plan: Plan,
    listing: Listing,
    store: Store,
    describer_for: Callable[[list[Photo]], PlaceDescriber],
    run: Run,
) -> None:
    """Give unchanged files' entries what only the files can supply, if they lack it."""
    examine_files(plan.unchanged, listing.named, store, run)
    if plan.unchanged and (describer := describer_for([])).settings.verification.codes:
        lacking = store.without_codes()
        if jobs := [Job(as_photo(path)) for path, source in plan.unchanged.items() if source.id in lacking]:
            list(ingest(jobs, len(jobs), describer, store, run))


def _steps(plan: Plan, listing: Listing, store: Store, fps: float | None) -> Iterator[Step]:
    for path, old in plan.todo.items():
        if is_video(path):
            yield from video_steps(
                path, fps or (old and old.fps) or DEFAULT_FPS, path in listing.named, store
            )
        else:
            yield Job(as_photo(path), named=path in listing.named)


def _deletions(listing: Listing, plan: Plan, prune: bool) -> tuple[list[Source], set[str]]:
    """The sources to drop, and the names of those that are kept only because `prune` is off."""
    real, twins = RealNames(), set(map(absolute, listing.twins))
    absent = {source: at for source, at in plan.unclaimed.items() if is_gone(at)}

    def within(folder: str) -> Callable[[str], bool]:
        target = os.path.realpath(folder)
        return lambda at: is_under(at, folder) or is_under(real(at), target)

    gone = [source for source, at in plan.unclaimed.items() if at in twins and not source.given]
    kept: dict[Source, str] = {}
    for inside in map(within, listing.folders):
        deleted = {
            s: at
            for s, at in absent.items()
            if inside(at) and not any(within(f)(at) for f in listing.unlisted)
        }
        if deleted and not prune:
            most = 2 * len(deleted) > sum(map(inside, plan.where.values()))
            kept |= {source: at for source, at in deleted.items() if most or looks_unplugged(at)}
        gone += deleted
    return [source for source in dict.fromkeys(gone) if source not in kept], set(kept.values())
