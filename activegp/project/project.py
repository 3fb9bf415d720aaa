"""A labelling project: rows, settings, classes and a log, which several processes may share.

This needs only the standard library.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from activegp.loop.log import Asked, Event, Log, Undone
from activegp.project import journal
from activegp.project.classes import Classes, Entry, as_class_name, distinct_names
from activegp.project.journal import AskedOnPage, Author, Signed
from activegp.project.output_columns import name_added_columns
from activegp.project.store import Store, StoreError
from activegp.tables.cell_values import pack, unpack
from activegp.tables.names import fold

_READ_AT_ONCE = 10_000  # rows; a writer waits while they are read


@dataclass(frozen=True)
class Settings:
    columns: list[str]  # the user's own, in their order
    text_columns: list[int]
    label_column: int | None = None
    sheet: str | None = None  # as it was named for the first file
    encoder: str | None = None  # chosen by the texts' language when it is first needed
    fine_tune: bool = False
    seed: int = 0
    encoder_revision: str | None = None  # the hub commit that the encoder is pinned to

    @property
    def text_names(self) -> list[str]:
        return [self.columns[index] for index in self.text_columns]

    @property
    def label_names(self) -> list[str]:
        """The names that the labels have in an export, and had in the user's file."""
        own = [] if self.label_column is None else [self.columns[self.label_column]]
        if own and fold(own[0]) == "label":
            return own
        return [*name_added_columns(["label"], self.columns), *own]


class Project:
    """Its attributes show the file as of the latest `refresh` or change."""

    settings: Settings
    size: int  # in rows, whose positions never shift
    classes: Classes
    log: Log

    def __init__(self, store: Store) -> None:
        self.store, self.folder = store, store.path.parent
        self._forget()

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Self:
        project = cls(Store(Path(folder).expanduser().absolute()))
        project.refresh()
        return project

    @classmethod
    @contextmanager
    def creating(cls, folder: Path, settings: Settings) -> Iterator[Self]:
        """Give an empty project to fill, which exists only once that has succeeded."""
        with closing(Store(folder, create=True)) as store, store.transaction(writing=True):
            store.lay_out()
            project = cls(store)
            project._write_settings(settings)
            yield project

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def refresh(self) -> None:
        """Take in what has been written since, by any process."""
        with self.store.transaction(writing=False):
            settings = self.store.read("SELECT name, value FROM settings")
            [(size,)] = self.store.read("SELECT coalesce(max(row) + 1, 0) FROM rows")
            query = "SELECT id, name, became, is_removed FROM classes ORDER BY id"
            entries = list(map(Entry._make, self.store.read(query)))
            classes = self.classes if entries == self.classes.entries else Classes(entries)
            if not self.classes.by_id.items() <= classes.by_id.items():
                self._forget()  # a class was renamed, so the labels read differently
            query = f"SELECT {journal.COLUMNS} FROM events WHERE id > ? ORDER BY id"
            records = self.store.read(query, len(self.log.events))
        self.settings = Settings(**{name: json.loads(value) for name, value in settings})
        self.size, self.classes = size, classes
        for event in journal.from_records(records, self.classes):
            self._take(event)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Hold off other writers, and keep all of the changes made within, or none."""
        before = self.store.changes
        try:
            with self.store.transaction(writing=True):
                self.refresh()
                yield
                self.refresh()
        except BaseException:
            if self.store.changes != before:
                self._forget()
                with suppress(StoreError):
                    self.refresh()
            raise

    def record(self, events: Iterable[Event], author: Author) -> None:
        """Append to the log. A label must name a class, in any spelling."""
        events = list(events)
        with self.changing():
            at, marks = journal.now(), ", ".join("?" for _ in journal.COLUMNS.split())
            records = (journal.to_record(event, author, at, self.classes) for event in events)
            self.store.write(f"INSERT INTO events ({journal.COLUMNS}) VALUES ({marks})", records)
            if undone_rows := [event.row for event in events if isinstance(event, Undone)]:
                self.refresh()  # an earlier label may now apply again, in a class since removed
                self.add_classes(self.label(r).label for r in undone_rows if r in self.log.labels)

    def add_rows(
        self,
        texts: Sequence[str],
        cells: Iterable[Sequence[object]],
        source_rows: Sequence[int | None] | None = None,
    ) -> None:
        """Append rows. `source_rows` are their numbers in the user's file."""
        with self.changing():
            positions = range(self.size, self.size + len(texts))
            rows = zip(
                positions, texts, map(pack, cells), source_rows or [None] * len(texts), strict=True
            )
            self.store.write("INSERT INTO rows VALUES (?, ?, ?, ?)", rows)

    def add_source(self, path: Path) -> None:
        with self.changing():
            source = os.fsencode(path.resolve()), file_digest(path)
            self.store.write("INSERT INTO sources VALUES (?, ?)", [source])

    def add_classes(self, spellings: Iterable[str]) -> None:
        """Add those that it does not have."""
        with self.changing():
            names = distinct_names(s for s in spellings if self.classes.current(s) is None)
            self.classes.check_room(len(names))
            self.store.write("INSERT INTO classes (name) VALUES (?)", zip(names))

    def rename_class(self, old: str, new: str) -> None:
        """Rename a class, or merge it into another if `new` names one."""
        with self.changing():
            if (name := self.classes.current(old)) is None:
                raise ValueError(self.classes.explain(old))
            other, number = self.classes.current(new), self.classes.id_of(name)
            if other is None or other == name:
                successor = len(self.classes.entries) + 1
                entry = successor, as_class_name(new)
                self.store.write("INSERT INTO classes (id, name) VALUES (?, ?)", [entry])
            else:
                successor = self.classes.id_of(other)
            self.store.write("UPDATE classes SET became = ? WHERE id = ?", [(successor, number)])

    def remove_class(self, spelling: str) -> None:
        """Remove a class. Raises `ValueError` if it is the label of any row."""
        with self.changing():
            if (name := self.classes.current(spelling)) is None:
                raise ValueError(self.classes.explain(spelling))
            if row_count := list(self.log.labels.values()).count(name):
                raise ValueError(
                    f"cannot remove the class {name!r}: it is the label of {row_count:,} rows; "
                    "relabel them, or merge it into another class"
                )
            statement = "UPDATE classes SET is_removed = 1 WHERE id = ?"
            self.store.write(statement, [(self.classes.id_of(name),)])

    def configure(self, **changes: Any) -> None:
        with self.changing():
            self._write_settings(replace(self.settings, **changes))

    def texts(self, start: int = 0) -> list[str]:
        return [text for part in self._column("text", start) for text in part]

    def cells(self) -> list[list[Any]]:
        """Return the user's own cells. Rows lack none, though a later file brought more columns."""
        width = len(self.settings.columns)
        rows = (row for part in self._column("cells", 0) for row in unpack(part))
        return [row if len(row) == width else row + [None] * (width - len(row)) for row in rows]

    def sources(self) -> list[tuple[Path, str]]:
        """Return the files that the rows came from, with the digests that they had then."""
        found = self.store.read("SELECT path, sha256 FROM sources")
        return [(Path(os.fsdecode(path)), digest) for path, digest in found]

    def labels(self, row: int) -> list[Signed]:
        """Return the row's labels that were not undone, oldest first."""
        return [answer for answer in self.log.answers.get(row, ()) if isinstance(answer, Signed)]

    def label(self, row: int) -> Signed:
        """Return the annotation that determines a labelled row's label."""
        annotation = self.log.annotations[row]
        assert isinstance(annotation, Signed)
        return annotation

    @property
    def state(self) -> str:
        """Changes whenever a model fitted on the project would."""
        renamed = len(self.classes.entries) - len(self.classes.names)
        return f"{self.size}-{len(self.classes.entries)}-{renamed}-{self._answers}"

    @property
    def queue(self) -> list[int]:
        """The rows that were chosen for the page and have no answer, oldest first."""
        return [row for row in self._on_page if row not in self.log.answers]

    def _take(self, event: Event) -> None:
        self.log.append(event)
        if isinstance(event, AskedOnPage):
            self._on_page[event.row] = None
        elif not isinstance(event, Asked):
            self._answers += 1

    def _forget(self) -> None:
        self.classes, self.log, self._answers = Classes(), Log(), 0
        self._on_page: dict[int, None] = {}

    def _write_settings(self, settings: Settings) -> None:
        values = ((name, json.dumps(value)) for name, value in asdict(settings).items())
        self.store.write("REPLACE INTO settings VALUES (?, ?)", values)
        self.refresh()

    def _column(self, name: str, start: int) -> Iterator[list[str]]:
        query = f"SELECT {name} FROM rows WHERE row >= ? AND row < ? ORDER BY row"
        for first in range(start, self.size, _READ_AT_ONCE):
            found = self.store.read(query, first, min(first + _READ_AT_ONCE, self.size))
            yield [value for (value,) in found]


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file, or of the names and contents of a directory's .txt files."""
    if path.is_dir():
        files = sorted(filter(Path.is_file, path.rglob("*.txt", case_sensitive=False)))
        entries = [(file.relative_to(path).as_posix(), file_digest(file)) for file in files]
        return hashlib.sha256(json.dumps(entries).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
