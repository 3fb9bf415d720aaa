"""Vectors on disk, by model and text. Texts are stored only as hashes."""

import hashlib
import os
import sqlite3
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from platformdirs import user_cache_path

type Entry = tuple[str, bytes, bytes]  # a text, its sentence embedding and its middle layers


def cache_folder() -> Path:
    return Path(os.environ.get("ACTIVEGP_CACHE") or user_cache_path("activegp"))


class VectorCache:
    """One SQLite file for each key, which any number of processes may share or delete."""

    def __init__(self, key: str) -> None:
        self._path = cache_folder() / f"{key}.sqlite"

    def read(self, texts: Iterable[str]) -> Iterator[Entry]:
        """Yield the entries of those texts that have one."""
        query = "SELECT sentence, layers FROM vectors WHERE hash = ?"
        with self._survive_failure(), closing(self._connect()) as database:
            database.execute("BEGIN")  # one lock for all rows
            for text in texts:
                if found := database.execute(query, (_hash(text),)).fetchone():
                    yield text, found[0], found[1]

    def write(self, entries: Iterable[Entry]) -> None:
        rows = ((_hash(text), *vectors) for text, *vectors in entries)
        with self._survive_failure(), closing(self._connect()) as database, database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        database = sqlite3.connect(self._path, timeout=60)
        try:
            database.execute(
                "CREATE TABLE IF NOT EXISTS vectors (hash BLOB PRIMARY KEY, sentence, layers)"
            )
        except sqlite3.Error:
            database.close()
            raise
        return database

    @contextmanager
    def _survive_failure(self) -> Iterator[None]:
        """A full, read-only or damaged cache costs only time, so the work goes on."""
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            warnings.warn(
                f"cannot use the cache {self._path} ({error}); delete it, or set ACTIVEGP_CACHE",
                stacklevel=1,
            )


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
