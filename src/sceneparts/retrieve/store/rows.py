"""Reading and changing the rows of an index."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from sceneparts.images.capture import Capture
from sceneparts.images.positions import EARTH_RADIUS, Position
from sceneparts.matching.verify.codes import LocalCodes
from sceneparts.retrieve.store.connection import Database
from sceneparts.retrieve.store.sources import Entry, Source, absolute, unnamed
from sceneparts.retrieve.store.summaries import PLACE

_SOURCE = "name, relative, digest, size, stamp, fps, complete, given, examined, sources.id"
_JOINED = "entries JOIN sources ON sources.id = source"
_ENTRIES = (
    f"SELECT entries.id, time, width, height, x, y, geographic, origin, taken, {_SOURCE} FROM {_JOINED}"
)
_PLACE = "UPDATE entries SET x = ?, y = ?, geographic = ?, origin = ? WHERE"
_PAGE = 1000
# A later file of the same name is another photo, and a shared index must not say where this one was.
_FORGET_POSITION = "DELETE FROM listed WHERE name = ?1 AND NOT EXISTS (SELECT 1 FROM sources WHERE name = ?1)"


@dataclass(frozen=True)
class Content:
    """All that is computed from a photo's pixels."""

    size: tuple[int, int]
    summary: bytes
    boxes: bytes
    codes: bytes | None


@dataclass(frozen=True)
class Record:
    """An entry to write. One without `content` only says that its video is complete."""

    source: Source
    content: Content | None
    time: float | None = None
    capture: Capture = field(default_factory=Capture)


class Store(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.home = Path(absolute(path)).parent

    @property
    def format(self) -> int:
        return self._all("PRAGMA user_version")[0][0]

    def meta(self, name: str) -> Any:
        rows = self._all("SELECT value FROM meta WHERE name = ?", name)
        return rows[0][0] if rows else None

    def set_once(self, name: str, value: str | bytes) -> None:
        """Set a value for good, unless another writer already has."""
        with self.writing() as sql:
            sql.execute("INSERT OR IGNORE INTO meta VALUES (?, ?)", (name, value))

    def count(self) -> int:
        return int(self._all("SELECT count(*) FROM entries")[0][0])

    def entry(self, entry_id: int) -> Entry | None:
        return next(map(self._entry, self._all(f"{_ENTRIES} WHERE entries.id = ?", entry_id)), None)

    def entries(self, after: int = 0) -> Iterator[Entry]:
        """In the order added, a page at a time so that no writer is kept waiting."""
        while rows := self._all(f"{_ENTRIES} WHERE entries.id > ? ORDER BY entries.id LIMIT {_PAGE}", after):
            yield from map(self._entry, rows)
            after = rows[-1][0]

    def sources(self) -> list[Source]:
        return [_source(row) for row in self._all(f"SELECT {_SOURCE} FROM sources ORDER BY id")]

    def sources_like(self, name: str, relative: str | None = None, digest: bytes = b"") -> list[Source]:
        """Those with any of this name, this path from the index, or this content."""
        query = f"SELECT {_SOURCE} FROM sources WHERE name = ? OR relative = ? OR digest = ? ORDER BY id"
        return [_source(row) for row in self._all(query, _blob(name), _blob(relative), digest)]

    def frames_of(self, source: Source) -> list[tuple[int, float | None]]:
        """The ids and times of a source's entries, in order of time."""
        return self._all("SELECT id, time FROM entries WHERE source = ? ORDER BY time", source.id)

    def copies_of(self, digest: bytes) -> list[int]:
        """The ids of the photos with this digest."""
        return [
            i
            for (i,) in self._all(
                f"SELECT entries.id FROM {_JOINED} WHERE digest = ? AND time IS NULL", digest
            )
        ]

    def content_like(self, digest: bytes) -> Content | None:
        """What was computed from any photo with this digest."""
        with self.reading():
            rows = self._all(
                f"SELECT entries.id FROM {_JOINED} WHERE digest = ? AND time IS NULL LIMIT 1", digest
            )
            return self.content(rows[0][0]) if rows else None

    def content(self, entry_id: int) -> Content | None:
        tables = "entries JOIN summaries USING (id) JOIN details USING (id)"
        rows = self._all(
            f"SELECT width, height, data, boxes, codes FROM {tables} WHERE id = ? AND kind = ?",
            entry_id,
            PLACE,
        )
        return Content(rows[0][:2], *rows[0][2:]) if rows else None

    def codes(self, entry_ids: Iterable[int]) -> dict[int, LocalCodes]:
        """By id, without any entry that has none or that another process has just removed."""
        with self.reading() as sql:
            rows = {
                i: sql.execute("SELECT codes FROM details WHERE id = ?", (i,)).fetchone() for i in entry_ids
            }
        return {i: self.read_codes(row[0]) for i, row in rows.items() if row and row[0]}

    def read_codes(self, data: bytes) -> LocalCodes:
        try:
            return LocalCodes.from_bytes(data)
        except (ValueError, TypeError) as error:
            raise self.damaged(error) from error

    def near(self, position: Position, metres: float) -> np.ndarray:
        """The ids of the entries within reach of a position of the same kind."""
        reach = 1.001 * (math.degrees(metres / EARTH_RADIUS) if position.geographic else metres)
        y = position.xy[1]
        query = "SELECT id, x, y FROM entries WHERE geographic = ? AND y BETWEEN ? AND ?"
        rows = np.array(self._all(query, position.geographic, y - reach, y + reach)).reshape(-1, 3)
        return rows[position.metres_to(rows[:, 1:]) <= metres, 0].astype(np.int64)

    def has_positions(self, geographic: bool) -> bool:
        return bool(self._all("SELECT 1 FROM entries WHERE geographic = ? LIMIT 1", geographic))

    def listed(self, name: str) -> Position | None:
        """The position that a table gave for this file or key, whether it is indexed or not."""
        rows = self._all("SELECT x, y, geographic FROM listed WHERE name = ?", _blob(name))
        return Position.at(*rows[0]) if rows else None

    def list_positions(self, positions: Mapping[str, Position]) -> None:
        with self.writing() as sql:
            for name, position in positions.items():
                row = (_blob(name), *_columns(position))
                sql.execute("INSERT OR REPLACE INTO listed VALUES (?, ?, ?, ?)", row)
                sql.execute(
                    f"{_PLACE} source IN (SELECT id FROM sources WHERE name = ?)", (*row[1:], "table", row[0])
                )

    def put(self, records: Sequence[Record]) -> list[int | None]:
        """Write entries in one transaction, and return their ids.

        One that is already there stays, but takes codes that it lacks and a position that the user gave.
        """
        ids: list[int | None] = []
        new: list[tuple[int | None, Content]] = []
        with self.writing() as sql:
            for record in records:
                key, capture, content = (
                    (self._claim(record.source), record.time),
                    record.capture,
                    record.content,
                )
                known = self._all("SELECT id FROM entries WHERE source = ? AND time IS ?", *key)
                ids.append(known[0][0] if known else None)
                if known and content:
                    sql.execute(
                        "UPDATE details SET codes = ? WHERE id = ? AND codes IS NULL",
                        (content.codes, ids[-1]),
                    )
                    if capture.origin == "given":
                        sql.execute(f"{_PLACE} id = ?", (*_columns(capture.position), "given", ids[-1]))
                elif content:
                    row = (*key, *content.size, *_columns(capture.position), _taken(capture), capture.origin)
                    ids[-1] = sql.execute(
                        f"INSERT INTO entries VALUES (NULL{', ?' * len(row)})", row
                    ).lastrowid
                    new.append((ids[-1], content))
            # A table at a time keeps the summaries together on disk, which makes opening quick.
            sql.executemany("INSERT INTO summaries VALUES (?, ?, ?)", [(i, PLACE, c.summary) for i, c in new])
            sql.executemany("INSERT INTO details VALUES (?, ?, ?)", [(i, c.boxes, c.codes) for i, c in new])
        return ids

    def examine(self, source: Source, capture: Capture, named: bool) -> None:
        """Fill in what an earlier format did not keep of a file. A position that it has stays."""
        with self.writing() as sql:
            sql.execute(
                "UPDATE sources SET examined = 1, given = CASE WHEN ? THEN id END WHERE id = ?",
                (named, source.id),
            )
            for entry in filter(None, (self.entry(entry_id) for entry_id, _ in self.frames_of(source))):
                own = capture.of_frame(entry.time)
                own = (
                    own if entry.position == own.position else own.at(entry.position, entry.origin or "given")
                )
                sql.execute(f"{_PLACE} id = ?", (*_columns(own.position), own.origin, entry.id))
                sql.execute("UPDATE entries SET taken = ? WHERE id = ?", (_taken(own), entry.id))

    def arrange(self, names: Iterable[str]) -> None:
        """Put those of these files and keys that were given one by one in this order, in the same slots."""
        with self.reading():
            query = "SELECT given, id FROM sources WHERE name = ? AND given NOTNULL"
            rows = [row for name in dict.fromkeys(names) for row in self._all(query, _blob(name))]
        if rows != sorted(rows):
            with self.writing() as sql:
                slots = [(given, source) for (given, _), (_, source) in zip(sorted(rows), rows, strict=True)]
                sql.executemany("UPDATE sources SET given = ? WHERE id = ?", slots)

    def without_codes(self) -> set[int]:
        """The ids of the photos' sources whose entry cannot be verified."""
        query = (
            "SELECT source FROM entries JOIN details USING (id) WHERE typeof(codes) = 'null' AND time IS NULL"
        )
        return {source for (source,) in self._all(query)}

    def relink(self, moves: Sequence[tuple[Source, Source]]) -> None:
        """Give each old source the place of the file that now holds its content, all at once."""
        if not moves:
            return
        with self.writing() as sql:
            listed = {
                new.name: self.listed(new.name) or self.listed(old.name)
                for old, new in moves
                if old.name and new.name
            }
            sql.executemany("UPDATE sources SET name = NULL WHERE id = ?", [(old.id,) for old, _ in moves])
            for old, new in moves:
                # Another writer may have dropped the old source since; then nothing takes the name.
                if self._all("SELECT 1 FROM sources WHERE id = ?", old.id):
                    sql.execute("DELETE FROM sources WHERE name = ?", (_blob(new.name),))
                    row = (_blob(new.name), _blob(new.relative), new.stamp, old.id)
                    sql.execute("UPDATE sources SET name = ?, relative = ?, stamp = ? WHERE id = ?", row)
            sql.executemany(_FORGET_POSITION, [(_blob(old.name),) for old, _ in moves])
            self.list_positions({name: position for name, position in listed.items() if position})

    def delete(self, sources: Sequence[Source]) -> int:
        """Remove sources, and return how many entries they had."""
        if not sources:
            return 0
        with self.writing() as sql:
            before = self.count()
            # One that another writer has relinked since no longer has its name, and stays.
            rows = [(source.id, _blob(source.name)) for source in sources]
            sql.executemany("DELETE FROM sources WHERE id = ? AND name IS ?", rows)
            sql.executemany(_FORGET_POSITION, [(name,) for _, name in rows])
            return before - self.count()

    def _claim(self, source: Source) -> int:
        """The id of the row for a source, replacing whatever other content had its name."""
        with self.writing() as sql:
            given = source.given and self._all("SELECT coalesce(max(id), 0) + 1 FROM sources")[0][0]
            for old in self.sources_like(source.name, source.relative) if source.name else []:
                if source.name not in (old.name, old.location(self.home)):
                    continue  # It lay at the same path from the index's former folder.
                if (old.digest, old.fps) == (source.digest, source.fps):
                    if source.complete:
                        sql.execute("UPDATE sources SET complete = 1 WHERE id = ?", (old.id,))
                    return old.id
                sql.execute("DELETE FROM sources WHERE id = ?", (old.id,))
                given = old.given  # An edited photo keeps its place in its route.
            names = (_blob(source.name), _blob(source.relative))
            state = (source.digest, source.size, source.stamp, source.fps, source.complete, given)
            return (
                sql.execute(
                    "INSERT INTO sources VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 1)", names + state
                ).lastrowid
                or 0
            )

    def _all(self, query: str, *values: Any) -> list[Any]:
        with self.reading() as sql:
            return sql.execute(query, values).fetchall()

    def _entry(self, row: Sequence[Any]) -> Entry:
        entry_id, time, width, height, x, y, geographic, origin, taken = row[:9]
        source = _source(row[9:])
        position = None if geographic is None else Position.at(x, y, geographic)
        image = source.location(self.home) or unnamed(entry_id)
        return Entry(
            entry_id,
            image,
            time,
            position,
            (width, height),
            source,
            taken and datetime.fromisoformat(taken),
            origin,
        )


def _source(row: Sequence[Any]) -> Source:
    name, relative = (None if value is None else os.fsdecode(value) for value in row[:2])
    return Source(name, relative, *row[2:])


def _blob(name: str | None) -> bytes | None:
    """Names are stored as bytes, since a file's need not be valid UTF-8."""
    return None if name is None else os.fsencode(name)


def _columns(position: Position | None) -> tuple[Any, ...]:
    return (*position.xy, position.geographic) if position else (None, None, None)


def _taken(capture: Capture) -> str | None:
    return capture.taken.isoformat() if capture.taken else None
