"""The project file's schema: format 1, and the statements that lead from each format to the next.

A new project runs them all, so that it has the same tables as a migrated one.
"""

import sqlite3

_FORMAT_1 = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)

CREATE TABLE sources (path BLOB NOT NULL, sha256 TEXT NOT NULL)

CREATE TABLE rows (row INTEGER PRIMARY KEY, text TEXT NOT NULL, cells TEXT NOT NULL)

CREATE TABLE classes (id INTEGER PRIMARY KEY, name TEXT NOT NULL, became INTEGER REFERENCES classes)

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    who TEXT NOT NULL,
    via TEXT NOT NULL,
    is_model INTEGER NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('asked', 'labelled', 'skipped', 'undone')),
    row INTEGER NOT NULL REFERENCES rows,
    class INTEGER REFERENCES classes,
    cost REAL,
    reason TEXT,
    probability REAL
)

CREATE TRIGGER events_stay BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END

CREATE TRIGGER events_stand BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END

CREATE TABLE estimates (
    labels INTEGER PRIMARY KEY, accuracy REAL, low REAL, high REAL, state TEXT, details TEXT
)
"""

# Format 1 did not record its exports, so any label in it may have been exported.
_FORMAT_2 = """
ALTER TABLE classes ADD COLUMN is_removed INTEGER NOT NULL DEFAULT 0

ALTER TABLE estimates ADD COLUMN new_rows_accuracy REAL

ALTER TABLE estimates ADD COLUMN new_rows_low REAL

ALTER TABLE estimates ADD COLUMN new_rows_high REAL

ALTER TABLE rows ADD COLUMN source_row INTEGER

CREATE TABLE shortcut_keys (key TEXT PRIMARY KEY, class INTEGER NOT NULL REFERENCES classes)

CREATE TABLE undo_stack (
    id INTEGER PRIMARY KEY,
    tab TEXT NOT NULL,
    event INTEGER REFERENCES events,
    new_class INTEGER REFERENCES classes
)

CREATE INDEX undo_stack_by_tab ON undo_stack (tab)

CREATE TABLE files (
    sha256 TEXT,
    kind TEXT NOT NULL,
    event_count INTEGER NOT NULL,
    who TEXT,
    is_model INTEGER
)

INSERT INTO files (kind, event_count) SELECT 'export', id FROM events ORDER BY id DESC LIMIT 1
"""

_MIGRATIONS = _FORMAT_1, _FORMAT_2

FORMAT = len(_MIGRATIONS)


def migrate(database: sqlite3.Connection) -> None:
    """Bring an empty or older `database` to `FORMAT`, within the caller's transaction."""
    [(version,)] = database.execute("PRAGMA user_version")
    for number, script in enumerate(_MIGRATIONS[version:], version + 1):
        for statement in [*script.split("\n\n"), f"PRAGMA user_version = {number}"]:
            database.execute(statement)
