"""A project's SQLite file: its format, and transactions that outlast a kill or a power cut.

It uses a rollback journal rather than a write-ahead log, so that at rest the one file holds every
label, and can be read on a disk that is full or read-only.
"""

import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from activegp.project.migrations import FORMAT, migrate

FILE_NAME = "project.sqlite"

_APPLICATION = int.from_bytes(b"acGP")
_BUSY_TIMEOUT_SECONDS = 60  # for another process's transaction


class StoreError(OSError):
    """The file could not be read or written. A failed change leaves no trace."""


class Store:
    """One connection, for one thread at a time."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.path = folder / FILE_NAME
        if create:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
        elif not self.path.is_file():
            raise _no_project(folder)
        with self._reporting("read"):
            self._database = self._connect(self.path)
        self._write_error: StoreError | None = None
        try:
            for setting in ("synchronous = EXTRA", "fullfsync = ON", "foreign_keys = ON"):
                self.read(f"PRAGMA {setting}")
            if not create and self._read_format() < FORMAT:
                self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def lay_out(self) -> None:
        """Make the tables, within the transaction that fills them. Until that ends, none exist."""
        if self.read("SELECT 1 FROM sqlite_master"):
            raise already_a_project(self.path.parent)
        self._database.execute(f"PRAGMA application_id = {_APPLICATION}")
        migrate(self._database)

    def read(self, query: str, *values: object) -> list[Any]:
        with self._reporting("read"):
            return self._database.execute(query, values).fetchall()

    def write(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        assert self._database.in_transaction
        self._database.executemany(statement, rows)

    @property
    def changes(self) -> int:
        """How many rows this connection has written, whether or not they were kept."""
        return self._database.total_changes

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        """Once this ends without an error, the changes are on the disk. It may be nested."""
        if self._database.in_transaction:
            yield
            return
        if writing and self._write_error:
            raise self._write_error
        with self._reporting("save to" if writing else "read"):
            try:
                self._database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield
                self._database.commit()
            finally:
                with suppress(sqlite3.Error):  # the next reader will then roll back
                    self._database.rollback()

    def _connect(self, path: Path | str) -> sqlite3.Connection:
        database = sqlite3.connect(
            path, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
        )
        weakref.finalize(self, database.close)
        return database

    def _migrate(self) -> None:
        """Migrate the file in one transaction, or a copy in memory if the file is not writable."""
        try:
            with self.transaction(writing=True):
                migrate(self._database)
        except StoreError as error:
            with self._reporting("read"), closing(self._database) as original:
                self._database, self._write_error = self._connect(":memory:"), error
                original.backup(self._database)
                migrate(self._database)

    def _read_format(self) -> int:
        if not self.read("SELECT 1 FROM sqlite_master"):
            raise _no_project(self.path.parent)
        [(application,)], [(version,)] = map(
            self.read, ["PRAGMA application_id", "PRAGMA user_version"]
        )
        if application != _APPLICATION:
            raise StoreError(f"{self.path} is not activegp's; give a folder that `init` made")
        if version > FORMAT:
            raise StoreError(
                f"{self.path} has format {version}, and this version reads up to {FORMAT}; "
                "upgrade activegp"
            )
        return version

    @contextmanager
    def _reporting(self, action: str) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise StoreError(f"cannot {action} {self.path}: {error}") from None


def holds_project(folder: Path) -> bool:
    """An `init` that was cut short leaves an empty file, or one that its journal will empty."""
    if not (folder / FILE_NAME).is_file():
        return False
    try:
        Store(folder).close()
    except FileNotFoundError:
        return False
    return True


def already_a_project(folder: Path) -> FileExistsError:
    return FileExistsError(
        f"{folder} already holds a project, which is left as it is; "
        "choose another --project, or give it more rows with `activegp add`"
    )


def _no_project(folder: Path) -> FileNotFoundError:
    return FileNotFoundError(f"{folder} is not a project; make one with `activegp init`")
