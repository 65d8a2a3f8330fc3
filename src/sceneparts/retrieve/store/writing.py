"""Changing the rows of an index. Each call is one transaction."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sceneparts.images.capture import Capture
from sceneparts.images.positions import Position
from sceneparts.retrieve.store.rows import MEANING, PLACE, Content, Rows, blob
from sceneparts.retrieve.store.sources import Source

_PLACE = "UPDATE entries SET x = ?, y = ?, geographic = ?, origin = ? WHERE id = ?"
# A shared index must not say where a removed photo was.
_FORGET = "DELETE FROM listed WHERE digest = ?1 AND NOT EXISTS (SELECT 1 FROM sources WHERE digest = ?1)"


@dataclass(frozen=True)
class Record:
    """An entry to write. One without `content` only says that its video is complete."""

    source: Source
    content: Content | None
    time: float | None = None
    capture: Capture = field(default_factory=Capture)


class Store(Rows):
    def set_once(self, name: str, value: str | bytes) -> None:
        """Set a value for good, unless another writer already has."""
        with self.writing() as sql:
            sql.execute("INSERT OR IGNORE INTO meta VALUES (?, ?, NULL)", (name, value))

    def put(self, records: Sequence[Record]) -> list[int | None]:
        """Write entries, and return their ids.

        One that is already there stays, but takes what it lacks and a position that the user gave.
        """
        ids: list[int | None] = []
        new: list[tuple[int | None, Content]] = []
        with self.writing() as sql:
            for record in records:
                key, content = (self._claim(record.source), record.time), record.content
                known = self._all("SELECT id FROM entries WHERE source = ? AND time IS ?", *key)
                entry_id, capture = known[0][0] if known else None, record.capture
                if known and content:
                    filling = "UPDATE details SET codes = ? WHERE id = ? AND codes IS NULL"
                    sql.execute(filling, (content.codes, entry_id))
                    if capture.origin == "given":
                        sql.execute(_PLACE, (*_placed(capture), entry_id))
                elif content:
                    row = (*key, *content.size, *_placed(capture), _taken(capture))
                    adding = f"INSERT INTO entries VALUES (NULL{', ?' * len(row)}, NULL)"
                    new.append((entry_id := sql.execute(adding, row).lastrowid, content))
                ids.append(entry_id)
            # A table at a time keeps the summaries together on disk, which makes opening quick.
            summaries, details = (
                [(i, PLACE, c.summary) for i, c in new],
                [(i, c.boxes, c.codes) for i, c in new],
            )
            sql.executemany("INSERT INTO summaries VALUES (?, ?, ?, NULL)", summaries)
            sql.executemany("INSERT INTO details VALUES (?, ?, ?, NULL)", details)
            stored = zip(ids, (record.content for record in records), strict=True)
            self.put_meanings({i: c.meaning for i, c in stored if i and c and c.meaning})
        return ids

    def put_meanings(self, meanings: Mapping[int, bytes]) -> None:
        """By id, for those entries that lack one and that no other writer has removed."""
        with self.writing() as sql:
            adding = "INSERT OR IGNORE INTO summaries SELECT id, ?, ?, NULL FROM entries WHERE id = ?"
            sql.executemany(adding, [(MEANING, data, entry_id) for entry_id, data in meanings.items()])

    def place(self, positions: Mapping[int, Position], origin: str) -> None:
        """Give entries, by id, new positions."""
        with self.writing() as sql:
            sql.executemany(_PLACE, [(*_placed(Capture(None, at, origin)), i) for i, at in positions.items()])

    def list_position(self, name: str, digest: bytes, position: Position) -> None:
        """Remember a table's row, with the digest of what its name holds now."""
        with self.writing() as sql:
            row = blob(name), *position.xy, position.geographic, digest
            sql.execute("INSERT OR REPLACE INTO listed VALUES (?, ?, ?, ?, ?, NULL)", row)

    def examine(self, source: Source, captures: Mapping[int, Capture]) -> None:
        """Store the capture of each of a source's entries, by id, and the source's `examined` and `given`."""
        with self.writing() as sql:
            sql.execute(
                "UPDATE sources SET examined = ?, given = ? WHERE id = ?",
                (source.examined, source.given, source.id),
            )
            for entry_id, capture in captures.items():
                sql.execute(_PLACE, (*_placed(capture), entry_id))
                sql.execute("UPDATE entries SET taken = ? WHERE id = ?", (_taken(capture), entry_id))

    def arrange(self, names: Iterable[str]) -> None:
        """Put those of these files and keys that were given one by one in this order, in the same slots."""
        with self.reading():
            query = "SELECT given, id FROM sources WHERE name = ? AND given NOTNULL"
            rows = [row for name in dict.fromkeys(names) for row in self._all(query, blob(name))]
        if rows != sorted(rows):
            with self.writing() as sql:
                slots = [(given, source) for (given, _), (_, source) in zip(sorted(rows), rows, strict=True)]
                sql.executemany("UPDATE sources SET given = ? WHERE id = ?", slots)

    def relink(self, moves: Sequence[tuple[Source, Source]]) -> None:
        """Give each old source the place of the file that now holds its content."""
        if not moves:
            return
        with self.writing() as sql:
            sql.executemany("UPDATE sources SET name = NULL WHERE id = ?", [(old.id,) for old, _ in moves])
            for old, new in moves:
                # Another writer may have dropped the old source since; then nothing takes the name.
                if self._all("SELECT 1 FROM sources WHERE id = ?", old.id):
                    self.delete(self.sources_like(new.name or ""))
                    row = (blob(new.name), blob(new.relative), new.stamp, old.id)
                    sql.execute("UPDATE sources SET name = ?, relative = ?, stamp = ? WHERE id = ?", row)

    def delete(self, sources: Sequence[Source]) -> int:
        """Remove sources, and return how many entries they had."""
        if not sources:
            return 0
        with self.writing() as sql:
            removed = 0
            for source in sources:
                frames = len(self.frames_of(source))
                # One that another writer has relinked since no longer has its name, and stays.
                removing = "DELETE FROM sources WHERE id = ? AND name IS ?"
                removed += frames * sql.execute(removing, (source.id, blob(source.name))).rowcount
                sql.execute(_FORGET, (source.digest,))
                sql.execute(
                    "DELETE FROM listed WHERE name = ? AND coalesce(digest, ?2) = ?2",
                    (blob(source.name), source.digest),
                )
            return removed

    def _claim(self, source: Source) -> int:
        """The id of the row for a source, replacing whatever other content had its name."""
        with self.writing() as sql:
            given = source.given and self._all("SELECT coalesce(max(id), 0) + 1 FROM sources")[0][0]
            for old in self.sources_at(source):
                if (old.digest, old.fps) == (source.digest, source.fps):
                    if source.complete:
                        sql.execute("UPDATE sources SET complete = 1 WHERE id = ?", (old.id,))
                    return old.id
                self.delete([old])
                given = old.given  # An edited photo keeps its place in its route.
            state = (
                source.digest,
                source.size,
                source.stamp,
                source.fps,
                source.complete,
                given,
                source.examined,
            )
            row = blob(source.name), blob(source.relative), *state
            return (
                sql.execute(f"INSERT INTO sources VALUES (NULL{', ?' * len(row)}, NULL)", row).lastrowid or 0
            )


def _placed(capture: Capture) -> tuple[Any, ...]:
    position = capture.position
    return (*position.xy, position.geographic, capture.origin) if position else (None,) * 4


def _taken(capture: Capture) -> str | None:
    return capture.taken.isoformat() if capture.taken else None
