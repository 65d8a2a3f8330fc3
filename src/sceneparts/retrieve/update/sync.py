"""Making an index follow its collection, without ever losing entries to an unplugged drive."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from sceneparts.errors import NothingReadableError, UnreadablePhotoError
from sceneparts.images import Photo, as_photo
from sceneparts.images.positions import position_in_name
from sceneparts.images.video import DEFAULT_FPS, check_fps, is_video
from sceneparts.retrieve.describe import PlaceDescriber
from sceneparts.retrieve.names import Names, listed_positions
from sceneparts.retrieve.queries import capture_of, count_known
from sceneparts.retrieve.store.rows import Store
from sceneparts.retrieve.store.sources import Source, absolute, is_under
from sceneparts.retrieve.update.ingesting import Job, Step, ingest, video_steps
from sceneparts.retrieve.update.listing import Listing
from sceneparts.retrieve.update.planning import Plan, deleted_under, looks_unplugged, plan_changes
from sceneparts.runtime.execution import Run, spans

_EXAMINED_AT_ONCE = 1000


@dataclass(frozen=True)
class SyncOptions:
    """A table of positions, the frames to take from a second of video, and whether to drop offline files."""

    positions: Path | None = None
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
    known = [
        *map(absolute, listing.files),
        *(source.location(store.home) for source in stored if source.name),
    ]
    table = listed_positions(options.positions, Names(known), run) if options.positions else {}
    gone, missing = _deletions(listing, stored, plan, store.home, options.prune)
    if not listing.files and not gone:
        remedy = "connect the drive, or pass --prune to drop their entries" if missing else "check the paths"
        raise listing.empty(remedy)

    renamed = {new.name or "": old.name or "" for old, new in plan.moves if new.name != old.name}
    store.relink(plan.moves)
    for name, former in renamed.items():
        if (position := position_in_name(name)) and position != position_in_name(former):
            table.setdefault(name, position)
    if table:
        store.list_positions(table)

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
    store.arrange(absolute(path) for path in listing.files if path in listing.named)
    if missing:
        run.warn(
            f"Kept the entries of {len(missing)} missing files, such as {missing[0]}, in case their drive is "
            "unplugged; pass --prune to drop them."
        )
    removed = store.delete(gone)
    return Changes(added, len(renamed), removed, len(plan.unchanged), unreadable, len(missing), store.count())


def _steps(plan: Plan, listing: Listing, store: Store, fps: float | None) -> Iterator[Step]:
    for path, old in plan.todo.items():
        if is_video(path):
            yield from video_steps(path, fps or (old and old.fps) or DEFAULT_FPS, store)
        else:
            yield Job(as_photo(path), named=path in listing.named)


def _fill_in(
    plan: Plan,
    listing: Listing,
    store: Store,
    describer_for: Callable[[list[Photo]], PlaceDescriber],
    run: Run,
) -> None:
    """Give unchanged files' entries what only the files can supply, if they lack it."""
    waiting = [path for path, source in plan.unchanged.items() if not source.examined]
    captures = run.map(lambda path: capture_of(store, absolute(path), path), waiting, "Reading times")
    for span in spans(len(waiting), _EXAMINED_AT_ONCE):
        with store.writing():
            for path, capture in zip(waiting[span], captures[span], strict=True):
                store.examine(plan.unchanged[path], capture, path in listing.named)
    if plan.unchanged and (describer := describer_for([])).settings.verification.codes:
        lacking = store.without_codes()
        if jobs := [Job(as_photo(path)) for path, source in plan.unchanged.items() if source.id in lacking]:
            list(ingest(jobs, len(jobs), describer, store, run))


def _deletions(
    listing: Listing, stored: Sequence[Source], plan: Plan, home: Path, prune: bool
) -> tuple[list[Source], list[str]]:
    """The sources to drop, and the names of those that are kept only because `prune` is off."""
    gone: dict[Source, str] = {}
    kept: dict[Source, str] = {}
    for folder in listing.folders:
        deleted = {
            source: name
            for source, name in deleted_under(folder, plan.unclaimed, home).items()
            if not any(is_under(name, unlisted) for unlisted in listing.unlisted)
        }
        if deleted and not prune:
            held = sum(any(is_under(place, folder) for place in source.places(home)) for source in stored)
            most = 2 * len(deleted) > held
            kept |= {source: name for source, name in deleted.items() if most or looks_unplugged(name)}
        gone |= deleted
    return [source for source in gone if source not in kept], list(kept.values())
