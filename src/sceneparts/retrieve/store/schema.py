"""The index's tables: format 1, and the migration to each later format.

A new index is made by the same migrations. Until an older one is first written to, temporary views
show it in the newest format, so the code that reads knows only that one.
"""

import sqlite3
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from sceneparts.storage.kinds import INDEX_ID

FIRST_FORMAT = f"""
PRAGMA page_size = 4096;
PRAGMA auto_vacuum = FULL;
BEGIN;
PRAGMA application_id = {INDEX_ID};
PRAGMA user_version = 1;
CREATE TABLE meta (name TEXT PRIMARY KEY, value);
CREATE TABLE sources (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name BLOB UNIQUE, nearby BLOB, digest BLOB NOT NULL,
    size INTEGER NOT NULL, stamp TEXT NOT NULL, fps REAL, complete INTEGER NOT NULL
);
CREATE INDEX sources_by_digest ON sources (digest);
CREATE INDEX sources_by_nearby ON sources (nearby);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    time REAL, width INTEGER NOT NULL, height INTEGER NOT NULL, x REAL, y REAL, geographic INTEGER
);
CREATE INDEX entries_by_source ON entries (source, time);
CREATE INDEX entries_by_position ON entries (geographic, y, x) WHERE geographic IS NOT NULL;
CREATE TABLE summaries (id INTEGER PRIMARY KEY REFERENCES entries ON DELETE CASCADE, data BLOB NOT NULL);
CREATE TABLE details (
    id INTEGER PRIMARY KEY REFERENCES entries ON DELETE CASCADE, boxes BLOB NOT NULL, codes BLOB
);
CREATE TABLE surveyed (
    name BLOB PRIMARY KEY, x REAL NOT NULL, y REAL NOT NULL, geographic INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO meta VALUES ('removals', 0);
CREATE TRIGGER count_removals AFTER DELETE ON entries BEGIN
    UPDATE meta SET value = value + 1 WHERE name = 'removals';
END;
"""


@dataclass(frozen=True)
class _Migration:
    """`statements` change the file. `views` give the same rows from the earlier `{tables}`, unchanged."""

    statements: list[str]
    views: dict[str, str]


_FORMAT_2_CHECKED = {
    "meta": "name, value",
    "sources": "id, name, relative, digest, size, stamp, fps, complete, given, examined",
    "entries": "id, source, time, width, height, x, y, geographic, origin, taken",
    "summaries": "id, kind, data",
    "details": "id, boxes, codes",
    "listed": "name, x, y, geographic, digest",
}
SKETCHED_SPAN = 4096
"""The ids whose sketches share a row."""
_GIVEN = "CASE WHEN nearby IS NULL THEN id END"
_DIGEST = "(SELECT digest FROM {sources} AS named WHERE named.name = surveyed.name)"
_MIGRATIONS = [
    _Migration(
        [
            "ALTER TABLE sources ADD given INTEGER",
            "ALTER TABLE sources ADD examined TEXT",
            f"UPDATE sources SET given = {_GIVEN}",
            "ALTER TABLE sources RENAME nearby TO relative",
            "ALTER TABLE entries ADD origin TEXT",
            "ALTER TABLE entries ADD taken TEXT",
            "ALTER TABLE summaries RENAME TO earlier",
            "CREATE TABLE summaries (id INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE, "
            "kind TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (id, kind))",
            "INSERT INTO summaries SELECT id, 'place', data FROM earlier",
            "DROP TABLE earlier",
            "ALTER TABLE surveyed ADD digest BLOB",
            f"UPDATE surveyed SET digest = {_DIGEST.format(sources='sources')}",
            "ALTER TABLE surveyed RENAME TO listed",
            "CREATE INDEX listed_by_digest ON listed (digest)",
            *(f"ALTER TABLE {table} ADD checksum INTEGER" for table in _FORMAT_2_CHECKED),
            *(f"UPDATE {table} SET checksum = seal({of})" for table, of in _FORMAT_2_CHECKED.items()),
        ],
        {
            "meta": "SELECT *, NULL AS checksum FROM {meta}",
            "sources": "SELECT id, name, nearby AS relative, digest, size, stamp, fps, complete, "
            f"{_GIVEN} AS given, NULL AS examined, NULL AS checksum FROM {{sources}}",
            "entries": "SELECT *, NULL AS origin, NULL AS taken, NULL AS checksum FROM {entries}",
            "summaries": "SELECT id, 'place' AS kind, data, NULL AS checksum FROM {summaries}",
            "details": "SELECT *, NULL AS checksum FROM {details}",
            "listed": f"SELECT *, {_DIGEST} AS digest, NULL AS checksum FROM {{surveyed}} AS surveyed",
        },
    ),
    _Migration(
        [
            "CREATE TABLE sketches (span INTEGER PRIMARY KEY, checksum INTEGER, ids BLOB, data BLOB)",
            "CREATE TRIGGER drop_sketches AFTER DELETE ON entries BEGIN "
            f"DELETE FROM sketches WHERE span = OLD.id / {SKETCHED_SPAN}; END",
        ],
        {"sketches": "SELECT NULL AS span, NULL AS checksum, NULL AS ids, NULL AS data WHERE 0"},
    ),
]
_CHECKED = _FORMAT_2_CHECKED | {"sketches": "span, ids, data"}
FORMAT = 1 + len(_MIGRATIONS)


def intact(table: str, row: str = "") -> str:
    """A condition that fails the statement if a row does not match its checksum."""
    return f"intact({_qualified(row or table, f'checksum, {_CHECKED[table]}')})"


def summary_checksum(entry_id: int, kind: bytes, data: bytes) -> int:
    """What `intact` expects of a summary, for one who reads thousands and cannot wait for SQLite to ask."""
    return zlib.crc32(data, zlib.crc32(b"%d,'%b'," % (entry_id, kind)))


def add_functions(sql: sqlite3.Connection) -> None:
    sql.create_function("seal", -1, _seal, deterministic=True)
    sql.create_function("intact", -1, _intact)


def present_newest(sql: sqlite3.Connection, found: int, writing: bool) -> None:
    """Within a transaction on a file of format `found`: migrate it for `writing`, or else view it."""
    if sql.execute("PRAGMA temp.user_version").fetchone() == (FORMAT if writing else found,):
        return
    for kind, name in sql.execute("SELECT type, name FROM temp.sqlite_master").fetchall():
        sql.execute(f"DROP {kind} temp.{name}")
    if writing and found < FORMAT:
        for migration in _MIGRATIONS[found - 1 :]:
            for statement in migration.statements:
                sql.execute(statement)
        sql.execute(f"PRAGMA user_version = {(found := FORMAT)}")
    for statement in _sealing_triggers() if found == FORMAT else _views(sql, found):
        sql.execute(statement)
    sql.execute(f"PRAGMA temp.user_version = {found}")


def _sealing_triggers() -> Iterator[str]:
    """They are temporary, since only this program has the functions that they call."""
    for table, columns in _CHECKED.items():
        key = "name" if columns.startswith("name") else "rowid"
        sealing = f"UPDATE {table} SET checksum = seal({columns}) WHERE {key} = NEW.{key};"
        yield f"CREATE TEMP TRIGGER new_{table} AFTER INSERT ON main.{table} BEGIN {sealing} END"
        if table != "meta":  # Only its count of removals changes, which nothing checks.
            changing = f"ON main.{table} BEGIN SELECT {intact(table, 'OLD')}; {sealing} END"
            yield f"CREATE TEMP TRIGGER changed_{table} AFTER UPDATE OF {columns} {changing}"


def _views(sql: sqlite3.Connection, found: int) -> list[str]:
    tables = {name: f"main.{name}" for (name,) in sql.execute("SELECT name FROM main.sqlite_master")}
    views: dict[str, str] = {}
    for migration in _MIGRATIONS[found - 1 :]:
        views |= {name: f"({query.format_map(tables | views)})" for name, query in migration.views.items()}
    return [f"CREATE TEMP VIEW {name} AS SELECT * FROM {rows}" for name, rows in views.items()]


def _qualified(row: str, columns: str) -> str:
    return ", ".join(f"{row}.{column}" for column in columns.split(", "))


def _seal(*values: object) -> int:
    checksum = 0
    for value in values:
        checksum = zlib.crc32(value if isinstance(value, bytes) else b"%a," % (value,), checksum)
    return checksum


def _intact(checksum: int | None, *values: object) -> bool:
    if checksum is not None and checksum != _seal(*values):
        raise ValueError
    return True
