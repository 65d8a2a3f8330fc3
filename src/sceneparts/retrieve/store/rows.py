"""Reading the rows of an index, each against its checksum."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from sceneparts.images.positions import EARTH_RADIUS, Position
from sceneparts.images.spelling import absolute, is_under
from sceneparts.matching.verify.codes import LocalCodes
from sceneparts.retrieve.store.connection import Database
from sceneparts.retrieve.store.schema import intact
from sceneparts.retrieve.store.sources import Entry, RealNames, Source, unnamed

_SOURCE = "name, relative, digest, size, stamp, fps, complete, given, examined, sources.id"
_SOURCES = f"SELECT {_SOURCE} FROM sources WHERE {intact('sources')}"
_JOINED = "entries LEFT JOIN sources ON sources.id = source"
_ENTRIES = f"""SELECT entries.id, time, width, height, x, y, geographic, origin, taken, {_SOURCE}
    FROM {_JOINED} WHERE {intact("entries")} AND {intact("sources")}"""
_LISTED = f"SELECT x, y, geographic, digest FROM listed WHERE {intact('listed')}"
_PAGE = 1000

PLACE = "place"
"""The kind of summary that the shortlist scans."""
MEANING = "language"
"""The kind of summary that words are compared with. An entry may lack it."""


@dataclass(frozen=True)
class Content:
    """All that is computed from a photo's pixels."""

    size: tuple[int, int]
    summary: bytes
    boxes: bytes
    codes: bytes | None
    meaning: bytes | None = None


class Rows(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.home, self._positions_checked = Path(absolute(path)).parent, False

    @property
    def format(self) -> int:
        return self._all("PRAGMA user_version")[0][0]

    def meta(self, name: str) -> Any:
        rows = self._all(f"SELECT value FROM meta WHERE name = ? AND {intact('meta')}", name)
        return rows[0][0] if rows else None

    def count(self) -> int:
        return int(self._all("SELECT count(*) FROM entries")[0][0])

    def has_over(self, count: int) -> bool:
        """Whether there are more entries than that, without counting them all."""
        return bool(self._all("SELECT 1 FROM entries LIMIT 1 OFFSET ?", count))

    def newest_id(self) -> int:
        """0 if there are no entries."""
        return self._all("SELECT max(id) FROM entries")[0][0] or 0

    def removals(self) -> int:
        """How many entries have ever been removed."""
        return self._all("SELECT max(value) FROM meta WHERE name = 'removals'")[0][0]

    def ids(self) -> list[int]:
        return [entry_id for (entry_id,) in self._all("SELECT id FROM entries ORDER BY id")]

    def entry(self, entry_id: int) -> Entry | None:
        with self.reading():
            rows = self._all(f"{_ENTRIES} AND entries.id = ?", entry_id) or self._check_removed(entry_id)
        return self._entry(rows[0]) if rows else None

    def entries(self, after: int = 0) -> Iterator[Entry]:
        """In the order added, a page at a time so that no writer is kept waiting."""
        while rows := self._all(f"{_ENTRIES} AND entries.id > ? ORDER BY entries.id LIMIT {_PAGE}", after):
            yield from map(self._entry, rows)
            after = rows[-1][0]

    def sources(self) -> list[Source]:
        return [self._source(row) for row in self._all(f"{_SOURCES} ORDER BY id")]

    def sources_like(self, name: str, relative: str | None = None, digest: bytes = b"") -> list[Source]:
        """Those with any of this name, this path from the index, or this content."""
        query = f"{_SOURCES} AND (name = ? OR relative = ? OR digest = ?) ORDER BY id"
        return [self._source(row) for row in self._all(query, blob(name), blob(relative), digest)]

    def sources_at(self, new: Source) -> list[Source]:
        """Those that have a new source's name, or have moved to it with the index."""
        named = self.sources_like(new.name, new.relative) if new.name else []
        return [old for old in named if new.name in (old.name, old.location(self.home))]

    def sources_under(self, folder: str) -> list[Source]:
        """Those that lie under a folder, wherever the index has moved and however a link names it."""
        prefix, below = blob(folder.rstrip(os.sep) + os.sep) or b"", blob(folder + chr(ord(os.sep) + 1))
        if not (
            Path(folder).is_dir()
            or self._all("SELECT 1 FROM sources WHERE name > ? AND name < ?", prefix, below)
        ):
            return []
        real, folders = RealNames(), (folder, os.path.realpath(folder))
        places = ((source, source.location(self.home)) for source in self.sources() if source.is_file)
        return [source for source, at in places if is_under(at, folders[0]) or is_under(real(at), folders[1])]

    def frames_of(self, source: Source) -> list[tuple[int, float | None]]:
        """The ids and times of a source's entries, in order of time."""
        return self._all(
            f"SELECT id, time FROM entries WHERE source = ? AND {intact('entries')} ORDER BY time", source.id
        )

    def copies_of(self, digest: bytes, most: int = -1) -> list[int]:
        """The ids of the photos with this digest."""
        query = f"SELECT entries.id FROM {_JOINED} WHERE digest = ? AND time IS NULL LIMIT ?"
        return [entry_id for (entry_id,) in self._all(query, digest, most)]

    def content_like(self, digest: bytes) -> Content | None:
        """What was computed from any photo with this digest."""
        with self.reading():
            for entry_id in self.copies_of(digest, 1):
                query = f"SELECT data FROM summaries WHERE id = ? AND kind = ? AND {intact('summaries')}"
                content, meanings = self.content(entry_id), self._all(query, entry_id, MEANING)
                return replace(content, meaning=meanings[0][0]) if content and meanings else content
        return None

    def content(self, entry_id: int) -> Content | None:
        tables = "entries", "summaries", "details"
        query = "SELECT width, height, data, boxes, codes FROM entries"
        query += " JOIN summaries USING (id) JOIN details USING (id)"
        rows = self._all(
            f"{query} WHERE id = ? AND kind = ? AND {' AND '.join(map(intact, tables))}", entry_id, PLACE
        )
        return Content(rows[0][:2], *rows[0][2:]) if rows else None

    def codes(self, entry_ids: Iterable[int]) -> dict[int, LocalCodes]:
        """By id, without any entry that has none or that another process has just removed."""
        query = f"SELECT codes FROM details WHERE id = ? AND {intact('details')}"
        with self.reading() as sql:
            rows = {i: sql.execute(query, (i,)).fetchone() or self._check_removed(i) for i in entry_ids}
        return {i: self.read_codes(row[0]) for i, row in rows.items() if row and row[0]}

    def read_codes(self, data: bytes) -> LocalCodes:
        try:
            return LocalCodes.from_bytes(data)
        except (ValueError, TypeError) as error:
            raise self.damaged(error) from error

    def near(self, position: Position, metres: float) -> np.ndarray:
        """The ids of the entries within reach of a position of the same kind."""
        if not self._positions_checked:  # SQLite's own index of them has no checksums.
            if (found := self._all("PRAGMA main.integrity_check(entries)")) != [("ok",)]:
                raise self.damaged(found[0][0])
            self._positions_checked = True
        reach = 1.001 * (math.degrees(metres / EARTH_RADIUS) if position.geographic else metres)
        y = position.xy[1]
        query = "SELECT id, x, y FROM entries WHERE geographic = ? AND y BETWEEN ? AND ?"
        rows = np.array(self._all(query, position.geographic, y - reach, y + reach)).reshape(-1, 3)
        return rows[position.metres_to(rows[:, 1:]) <= metres, 0].astype(np.int64)

    def placed(self) -> np.ndarray:
        """The ids of the entries that have a position."""
        return np.array(self._all("SELECT id FROM entries WHERE geographic NOTNULL"), np.int64).reshape(-1)

    def count_placed(self, geographic: bool) -> int:
        return self._all("SELECT count(*) FROM entries WHERE geographic = ?", geographic)[0][0]

    def listed_as(self, name: str) -> tuple[Position, bytes | None] | None:
        """The row that a table had for this name, and the digest of what the name held then."""
        rows = self._all(f"{_LISTED} AND name = ?", blob(name))
        return (Position.at(*rows[0][:3]), rows[0][3]) if rows else None

    def listed_position(self, name: str, digest: bytes) -> Position | None:
        """What a table gave for this content, whether it is indexed or not. Copies must agree."""
        if (row := self.listed_as(name)) and row[1] in (None, digest):
            return row[0]
        positions = {Position.at(*row[:3]) for row in self._all(f"{_LISTED} AND digest = ?", digest)}
        return positions.pop() if len(positions) == 1 else None

    def without_codes(self) -> set[int]:
        """The ids of the photos' sources whose entry cannot be verified."""
        query = (
            "SELECT source FROM entries JOIN details USING (id) WHERE typeof(codes) = 'null' AND time IS NULL"
        )
        return {source for (source,) in self._all(query)}

    def without_meaning(self) -> list[int]:
        """The ids of the entries that words cannot find."""
        query = "SELECT id FROM entries EXCEPT SELECT id FROM summaries WHERE kind = ? ORDER BY id"
        return [entry_id for (entry_id,) in self._all(query, MEANING)]

    def _all(self, query: str, *values: Any) -> list[Any]:
        with self.reading() as sql:
            return sql.execute(query, values).fetchall()

    def _check_removed(self, entry_id: int) -> list[Any]:
        """No rows, for an entry that lacks one. It may have been removed, but then it has no other."""
        if self._all("SELECT 1 FROM summaries WHERE id = ?", entry_id):
            raise self.damaged(f"entry {entry_id} lacks a row")
        return []

    def _entry(self, row: Sequence[Any]) -> Entry:
        entry_id, time, width, height, x, y, geographic, origin, taken = row[:9]
        source = self._source(row[9:])
        try:
            position = None if geographic is None else Position.at(x, y, geographic)
            image, size = source.location(self.home) or unnamed(entry_id), (int(width), int(height))
        except (TypeError, ValueError) as error:
            raise self.damaged(f"entry {entry_id} is unreadable") from error
        return Entry(
            entry_id, image, time, position, size, source, taken and datetime.fromisoformat(taken), origin
        )

    def _source(self, row: Sequence[Any]) -> Source:
        if not (all(isinstance(name, bytes | None) for name in row[:2]) and isinstance(row[4], str)):
            raise self.damaged("a file's row is missing or unreadable")
        name, relative = (None if value is None else os.fsdecode(value) for value in row[:2])
        return Source(name, relative, *row[2:])


def blob(name: str | None) -> bytes | None:
    """Names are stored as bytes, since a file's need not be valid UTF-8."""
    return None if name is None else os.fsencode(name)
