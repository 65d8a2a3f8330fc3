"""The index's tables: format 1, and the migration to each later format.

A new index is made by the same migrations. Until an older one is first written to, temporary views
show it in the newest format, so the code that reads knows only that one.
"""

import sqlite3
from dataclasses import dataclass

from sceneparts.storage import INDEX_ID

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


_GIVEN = "CASE WHEN nearby IS NULL THEN id END"
_MIGRATIONS = [
    _Migration(
        [
            "ALTER TABLE sources ADD given INTEGER",
            "ALTER TABLE sources ADD examined INTEGER",
            f"UPDATE sources SET given = {_GIVEN}, examined = nearby IS NULL",
            "ALTER TABLE sources RENAME nearby TO relative",
            "ALTER TABLE entries ADD taken TEXT",
            "ALTER TABLE entries ADD origin TEXT",
            "ALTER TABLE summaries RENAME TO earlier",
            "CREATE TABLE summaries (id INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE, "
            "kind TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (id, kind))",
            "INSERT INTO summaries SELECT id, 'place', data FROM earlier",
            "DROP TABLE earlier",
            "ALTER TABLE surveyed RENAME TO listed",
        ],
        {
            "sources": "SELECT id, name, nearby AS relative, digest, size, stamp, fps, complete, "
            f"{_GIVEN} AS given, nearby IS NULL AS examined FROM {{sources}}",
            "entries": "SELECT *, NULL AS taken, NULL AS origin FROM {entries}",
            "summaries": "SELECT id, 'place' AS kind, data FROM {summaries}",
            "listed": "SELECT * FROM {surveyed}",
        },
    )
]
FORMAT = 1 + len(_MIGRATIONS)


def present_newest(sql: sqlite3.Connection, found: int, writing: bool) -> None:
    """Within a transaction on a file of format `found`: migrate it for `writing`, or else view it."""
    viewed = 0 if writing or found == FORMAT else found
    if sql.execute("PRAGMA temp.user_version").fetchone() != (viewed,):
        for (name,) in sql.execute("SELECT name FROM temp.sqlite_master WHERE type = 'view'").fetchall():
            sql.execute(f"DROP VIEW temp.{name}")
        for name, rows in _views(sql, viewed).items() if viewed else ():
            sql.execute(f"CREATE TEMP VIEW {name} AS SELECT * FROM {rows}")
        sql.execute(f"PRAGMA temp.user_version = {viewed}")
    if writing and found < FORMAT:
        for migration in _MIGRATIONS[found - 1 :]:
            for statement in migration.statements:
                sql.execute(statement)
        sql.execute(f"PRAGMA user_version = {FORMAT}")


def _views(sql: sqlite3.Connection, found: int) -> dict[str, str]:
    tables = {name: f"main.{name}" for (name,) in sql.execute("SELECT name FROM main.sqlite_master")}
    views: dict[str, str] = {}
    for migration in _MIGRATIONS[found - 1 :]:
        views |= {name: f"({query.format_map(tables | views)})" for name, query in migration.views.items()}
    return views
