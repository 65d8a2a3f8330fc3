"""`PlaceIndex`: a file of photos' descriptions that follows a collection and answers queries."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from sceneparts.errors import InputError, NothingReadableError, UnreadablePhotoError
from sceneparts.geometry import to_pixels
from sceneparts.images import ImageLike, Photo, as_photo, as_photos
from sceneparts.images.positions import Position, read_positions
from sceneparts.images.spelling import Names
from sceneparts.images.tracks import PositionSource, Track, track_or_table
from sceneparts.retrieve.angles import rank_at_any_turn
from sceneparts.retrieve.describe import PlaceDescriber, PlaceDescription
from sceneparts.retrieve.folders import Folders, among, folder_paths, ids_in_folders
from sceneparts.retrieve.frame_names import ByFrame
from sceneparts.retrieve.geotagging import on_track, shots_of_entries, shots_of_files
from sceneparts.retrieve.groups.grouping import Group, find_groups
from sceneparts.retrieve.language import Language
from sceneparts.retrieve.locating import Location, Locator
from sceneparts.retrieve.names import listed_positions, several, sources_named
from sceneparts.retrieve.opening import (
    create_index,
    requested_changes,
    stored_settings,
    stored_vocabulary,
    vocabulary_from,
)
from sceneparts.retrieve.queries import Images, Query, as_query, check_single, gather, query_name
from sceneparts.retrieve.ranking import Allowed, Ranking
from sceneparts.retrieve.results import Match, SearchResult
from sceneparts.retrieve.routes.aligning import Task, answer_each
from sceneparts.retrieve.routes.following import Follower
from sceneparts.retrieve.routes.order import routes_of
from sceneparts.retrieve.routes.visit import DEFAULT_GAP
from sceneparts.retrieve.search import Excluded, MatchFilter, Searcher
from sceneparts.retrieve.store.connection import is_vacant
from sceneparts.retrieve.store.meanings import Meanings
from sceneparts.retrieve.store.sources import Entry
from sceneparts.retrieve.store.writing import Store
from sceneparts.retrieve.update.adding import jobs_for
from sceneparts.retrieve.update.completing import add_meanings
from sceneparts.retrieve.update.ingesting import Job, ingest
from sceneparts.retrieve.update.listing import Listing
from sceneparts.retrieve.update.sync import Changes, SyncOptions, synchronise
from sceneparts.retrieve.words import search_by_words
from sceneparts.runtime.cache import Cache
from sceneparts.runtime.execution import Run, serial_libraries
from sceneparts.settings import flatten

PathLike = str | os.PathLike[str]


class PlaceIndex:
    """Open the index at `path` with its stored settings, or create it.

    `preset`, `settings` (by dotted name), `method` and `random_state` shape a new index; given for
    an existing one, they must agree with it, except that any index can gain the language preset at its next
    `sync`. `run` replaces `n_jobs` and `device`, to hear of progress.
    Threads may share an index, and other processes may read and write its file meanwhile.
    """

    def __init__(
        self,
        path: PathLike,
        preset: str | None = None,
        settings: Mapping[str, Any] | None = None,
        *,
        method: str | None = None,
        random_state: int | None = None,
        n_jobs: int | None = -1,
        device: str = "auto",
        run: Run | None = None,
        create: bool = True,
    ) -> None:
        self.path, self.run = Path(path), run or Run(n_jobs, cache=Cache.of_user(), device=device)
        changes = requested_changes(settings, method, random_state)
        if create and is_vacant(self.path):
            create_index(self.path, preset, changes, None, self.run)
        self.store = Store(self.path)
        self._searcher: Searcher | None = None
        self._meanings = Meanings(self.store)
        try:
            self.settings = stored_settings(self.store, preset, changes, self.run)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """Sent to another process, an index opens its file again there."""
        return {**vars(self), "_searcher": None, "_meanings": Meanings(self.store)}

    def __len__(self) -> int:
        return self.store.count()

    def close(self) -> None:
        """Release the file and the memory. Every change has been committed already."""
        self._searcher, self._meanings = None, Meanings(self.store)
        self.store.close()

    def add(
        self,
        images: Iterable[ImageLike],
        keys: Iterable[object] | None = None,
        positions: Iterable[Position | None] | None = None,
    ) -> list[int | None]:
        """Index paths, PIL images or arrays, and return their ids: None for an unreadable one.

        Keys are kept as text. A path or key that is already indexed keeps its entry, unless the
        file has been edited.
        """
        photos = as_photos(images)
        if not (jobs := jobs_for(photos, keys, positions, self.store)):
            return []
        outcomes = list(ingest(jobs, len(jobs), self.describer_for(photos), self.store, self.run))
        self.store.arrange(job.name for job in jobs if isinstance(job, Job))
        self.keep_sketches()
        errors = [outcome for outcome in outcomes if isinstance(outcome, UnreadablePhotoError)]
        if len(errors) == len(outcomes) == 1:
            raise errors[0]
        for error in errors:
            self.run.warn(str(error))
        if len(errors) == len(outcomes):
            raise NothingReadableError
        return [outcome if isinstance(outcome, int) else None for outcome in outcomes]

    def sync(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        positions: PositionSource | None = None,
        fps: float | None = None,
        prune: bool = False,
    ) -> Changes:
        """Add new photos and videos, redo edited ones, relink moved ones, and drop deleted ones.

        Entries are dropped only under folders among `paths`. Dropping more than half of a folder's,
        or those of a subfolder that is now empty, needs `prune`.
        """
        options = SyncOptions(None if positions is None else track_or_table(positions), fps, prune)
        return self._sync(Listing.of(several(paths), self.run), options)

    def remove(self, images: PathLike | Iterable[PathLike]) -> int:
        """Remove the entries of these files, folders and keys, and return how many. Photos are untouched."""
        removed = self.store.delete(sources_named(self.store, several(images)))
        self.keep_sketches()
        return removed

    def search(
        self,
        image: ImageLike,
        top: int = 5,
        exclude: Excluded | Iterable[Excluded] = (),
        skip_recent: int = 0,
        *,
        box: Sequence[float] | None = None,
        same_place: bool = False,
        within: float | None = None,
        position: Position | None = None,
        inside: Folders = (),
        outside: Folders = (),
    ) -> list[Match]:
        """The best `top` matches, leaving out a file's own entry.

        `exclude` holds ids, keys, files, folders or matches, and `skip_recent` leaves out that many of the
        newest entries. `box` searches for one region, in pixels. `same_place` keeps only confident
        matches. `within` keeps those so many metres from `position`, or else from the photo's own.
        `inside` and `outside` name folders that the matches must and must not lie under.
        """
        only = ids_in_folders(self.store, inside, outside)
        wanted = MatchFilter(top, several(exclude), skip_recent, box, same_place, within, only)
        query = as_query(as_photo(image), self.store)
        check_single(query.photo)
        if not self._has_vocabulary():
            return []
        position = position or (query.position(self.store, ByFrame()) if within is not None else None)
        with serial_libraries:
            description, allowed = self.searcher.prepare(query, wanted, position)
            ranking = rank_at_any_turn(self.searcher, description, allowed, self.run, top)
            matches = self.searcher.presenter(description, ranking, wanted)(None)
        if position and within is not None:
            self._warn_of_unplaced(position.geographic)
        return matches

    def search_all(
        self,
        images: Images,
        top: int = 5,
        *,
        box: Sequence[float] | None = None,
        same_place: bool = False,
        within: float | None = None,
        positions: PositionSource | None = None,
        fps: float | None = None,
        sequence: bool = False,
        inside: Folders = (),
        outside: Folders = (),
    ) -> Iterator[SearchResult]:
        """Search with every image, photo under a folder and video frame. Unreadable ones get an `error`.

        A `sequence` is a route, whose frames help to place each other.
        """
        only = ids_in_folders(self.store, inside, outside)
        wanted = MatchFilter(top, box=box, same_place=same_place, within=within, only=only)
        photos = self.queries_in(images, sequence)
        if not self._has_vocabulary():
            yield from map(SearchResult, photos)
            return
        listed, warn_once = self.positions_in(positions, photos), cache(self._warn_of_unplaced)

        def prepare(query: Query) -> tuple[PlaceDescription, Allowed]:
            position = query.position(self.store, listed) if within is not None else None
            return self.searcher.prepare(query, wanted, position)

        def keep(query: Query, seen: PlaceDescription, ranking: Ranking) -> Callable[[Any], SearchResult]:
            photo, regions = query.reference, to_pixels(seen.boxes[1:], seen.size).tolist()
            matches = self.searcher.presenter(seen, ranking, wanted, later=sequence)
            return lambda candidates: SearchResult(photo, matches(candidates), regions)

        task = Task("Searching", prepare, keep, top, portable=True)
        for query, result in answer_each(task, photos, self.searcher, self.run, fps, sequence):
            if not isinstance(result, SearchResult):
                yield SearchResult(query.reference, error=str(result))
                continue
            if within is not None and (position := query.position(self.store, listed)):
                warn_once(position.geographic)
            yield result

    def search_text(
        self, text: str, top: int = 5, *, inside: Folders = (), outside: Folders = ()
    ) -> list[Match]:
        """The `top` photos that best fit a description in English. It needs the language preset.

        The matches have a `score`, but no parts and no confidence.
        """
        wanted = MatchFilter(top, only=ids_in_folders(self.store, inside, outside))
        stored = stored_settings(self.store, None, {}, self.run).stored  # Another process may have added it.
        return search_by_words(text, Language.of(stored, self.run.device), self._meanings, wanted, self.run)

    def follow(self, add: bool = False, gap: int = DEFAULT_GAP) -> Follower:
        """Follow a live camera, whose frames go to the follower's `step`.

        With `add`, each is indexed too, and can be matched by one that returns over `gap` frames later.
        """
        return Follower(self, add, gap)

    def locate(self, image: ImageLike, *, inside: Folders = (), outside: Folders = ()) -> Location:
        """Estimate where a photo was taken. Its own position, if it has one, plays no part."""
        check_single(photo := as_photo(image), "locate_all()")
        locator = Locator(self.searcher, self.run, ids_in_folders(self.store, inside, outside))
        [location] = locator.locate([photo], None, sequence=False)
        return location

    def locate_all(
        self,
        images: Images | None = None,
        *,
        fps: float | None = None,
        sequence: bool = False,
        inside: Folders = (),
        outside: Folders = (),
    ) -> Iterator[Location]:
        """Locate every image, photo under a folder and video frame; or else the entries with no position."""
        locator = Locator(self.searcher, self.run, only := ids_in_folders(self.store, inside, outside))
        if images is not None:
            return locator.locate(self.queries_in(images, sequence), fps, sequence)
        entries = [e for route in self.routes() for e in route] if sequence else self.entries()
        return locator.locate_entries(
            [entry for entry in among(entries, only) if not entry.position], sequence
        )

    def groups(self, duplicates: bool = False, *, inside: Folders = (), outside: Folders = ()) -> list[Group]:
        """The photos of each place, or with `duplicates` the copies of each shot, largest group first.

        It needs only the index, and leaves that unchanged. The run's cache keeps the work for next time.
        """
        scope = folder_paths(inside), folder_paths(outside)
        only = ids_in_folders(self.store, *scope)
        if not self._has_vocabulary():
            return []
        return find_groups(self.searcher, among(self.entries(), only), duplicates, scope, self.run)

    def entries(self, after: int = 0) -> Iterator[Entry]:
        """Every entry with an id above `after`, oldest first."""
        return self.store.entries(int(after))

    def entry(self, entry_id: int) -> Entry | None:
        return self.store.entry(int(entry_id))  # SQLite takes NumPy's integers for bytes.

    def routes(self) -> list[list[Entry]]:
        """The entries in the order of capture, as one route for each folder and each video."""
        return routes_of(self.entries(), self.run.warn)

    def info(self) -> dict[str, Any]:
        return {
            "kind": "index",
            "format": self.store.format,
            "preset": self.store.meta("preset"),
            "settings": flatten(self.settings),
            "images": len(self),
            "classes": None,
        }

    def tune(self, changes: Mapping[str, Any]) -> Self:
        """Change settings that affect only searching, such as `verification.candidates`. Nothing is saved."""
        self.settings, self._searcher = self.settings.tuned(changes), None
        return self

    @property
    def searcher(self) -> Searcher:
        with self.store.reading():  # Its lock lets only one thread make it.
            if self._searcher is None:
                if (vocabulary := stored_vocabulary(self.store)) is None:
                    raise InputError(f"{self.path} holds no photos; index some first.")
                describer = PlaceDescriber(self.settings, vocabulary, self.run.device)
                self._searcher = Searcher(self.store, describer)
            return self._searcher

    def queries_in(self, images: Images, in_order: bool = False) -> list[Photo]:
        return gather(images, lambda _, message: self.run.warn(message), in_order=in_order)

    def positions_in(self, source: PositionSource | None, queries: Sequence[Photo]) -> ByFrame[Position]:
        """A table's or a track's positions, by the names of these queries and of the entries."""
        if source is None:
            return ByFrame()
        if isinstance(source := track_or_table(source), Track):
            files = (photo.source for photo in queries if isinstance(photo.source, Path))
            unplaced = shots_of_entries(e for e in self.entries() if e.taken and not e.position)
            return on_track(
                source, ({} if source.from_start else unplaced) | shots_of_files(files, self.run), self.run
            )
        names = [*map(query_name, queries), *(entry.image for entry in self.entries())]
        return listed_positions(source, Names(names), self.run)

    def _sync(self, listing: Listing, options: SyncOptions) -> Changes:
        changes = synchronise(listing, self.store, self.describer_for, options, self.run)
        if language := Language.of(self.settings.stored, self.run.device):
            add_meanings(self.store, language, self.run)
        self.keep_sketches()
        return changes

    def keep_sketches(self) -> None:
        """After a change, write what lets a large index open quickly."""
        if self.store.newest_id() > self.settings.search.shortlist.exact_up_to and self._has_vocabulary():
            self.searcher.keep_sketches()

    def _warn_of_unplaced(self, geographic: bool) -> None:
        if unplaced := len(self) - self.store.count_placed(geographic):
            unit = "degrees" if geographic else "metres"
            self.run.warn(
                f"{unplaced} entries have no position in {unit}, so a search by distance leaves them out."
            )

    def _has_vocabulary(self) -> bool:
        return self._searcher is not None or stored_vocabulary(self.store) is not None

    def describer_for(self, photos: list[Photo]) -> PlaceDescriber:
        if not self._has_vocabulary():
            self.store.set_once(
                "vocabulary", vocabulary_from(photos, self.settings.stored, self.run).to_bytes()
            )
        return self.searcher.describer


def update_index(
    path: Path,
    images: Sequence[Path],
    preset: str | None,
    changes: Mapping[str, Any],
    options: SyncOptions,
    run: Run,
) -> Changes:
    """Create or open an index and sync it. Input that cannot be used leaves no new file behind."""
    listing = Listing.of(images, run)
    if is_vacant(path):
        if not listing.files:
            raise listing.empty("check the paths")
        if isinstance(options.positions, Track):
            on_track(options.positions, shots_of_files(listing.files, run), replace(run, warn=lambda _: None))
        elif options.positions:
            read_positions(options.positions)
        create_index(path, preset, changes, as_photos(listing.files), run)
    with PlaceIndex(path, preset, changes, run=run) as index:
        return index._sync(listing, options)
