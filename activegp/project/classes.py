"""A project's classes, by any spelling and by any name that they have had."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from activegp.tables.names import MAX_CLASSES, label_key, label_name

MAX_NAME_LENGTH = 200

_JOINS = re.compile(r"[,;|/+&#\n]| and | or ")


class Entry(NamedTuple):
    id: int
    name: str
    successor_id: int | None = None  # the class that it was renamed to or merged into
    is_removed: bool = False


class Classes:
    """Renaming points a class at another. The log keeps the ids that labels were given under."""

    def __init__(self, entries: Sequence[Entry] = ()) -> None:
        self.entries = list(entries)
        entries_by_id = {entry.id: entry for entry in entries}
        resolved: dict[int, Entry] = {}
        for entry in entries:
            last = entry
            while last.successor_id is not None:
                last = entries_by_id[last.successor_id]
            resolved[entry.id] = last
        # In order of creation; a renamed class retains its index.
        self._ids = {last.name: last.id for last in resolved.values() if not last.is_removed}
        self.names = list(self._ids)
        self._current = {label_key(name): name for name in self.names}
        self.by_id = {  # the current name for every id; a removed class may have been added again
            class_id: self._current.get(label_key(last.name), last.name)
            for class_id, last in resolved.items()
        }
        former = {label_key(entry.name): self.by_id[entry.id] for entry in entries}
        self._by_key = {key: name for key, name in former.items() if name in self._ids}
        self._by_key |= self._current

    def find(self, spelling: str) -> str | None:
        """Return the class that has or had this name."""
        return self._by_key.get(label_key(spelling))

    def current(self, spelling: str) -> str | None:
        """Return the class that has this name today."""
        return self._current.get(label_key(spelling))

    def id_of(self, spelling: str) -> int:
        if (name := spelling if spelling in self._ids else self.find(spelling)) is None:
            raise ValueError(self.explain(spelling))
        return self._ids[name]

    def explain(self, spelling: str) -> str:
        """Say that this is no class, and what may have been meant."""
        start = f"{spelling.strip()[:60]!r} is not a class"
        if parts := joined(spelling, self._by_key):
            return f"{start} but joins {len(parts)}, and a row has one label"
        if close := difflib.get_close_matches(label_key(spelling)[:MAX_NAME_LENGTH], self._current):
            return f"{start} (did you mean {self._current[close[0]]!r}?)"
        listed = ", ".join(map(repr, self.names[:8])) + ", ..." * (len(self.names) > 8)
        return f"{start} (the classes are {listed})" if self.names else start

    def check_room(self, more: int) -> None:
        if len(self.names) + more > MAX_CLASSES:
            raise ValueError(f"a project has at most {MAX_CLASSES:,} classes; merge some")


def as_class_name(spelling: str) -> str:
    name = label_name(spelling)
    if not label_key(name):
        raise ValueError(f"{spelling!r} cannot be a class; give it a name")
    if len(name) > MAX_NAME_LENGTH or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise ValueError(
            f"{name[:60]!r} cannot be a class; use at most {MAX_NAME_LENGTH} printable characters"
        )
    return name


def distinct_names(spellings: Iterable[str]) -> list[str]:
    """Return a name for each class among the spellings: the first."""
    names: dict[str, str] = {}
    for spelling in spellings:
        names.setdefault(label_key(spelling), as_class_name(spelling))
    return list(names.values())


def joined(spelling: str, keys: Collection[str]) -> list[str]:
    """Return the classes that a cell such as `billing, delivery` lists, if it lists several."""
    parts = [label_key(part.strip(" []'\"")) for part in _JOINS.split(spelling.casefold())]
    return parts if len(parts) > 1 and all(part in keys for part in parts) else []
