"""The learner's events as a project stores them: with who caused each, how and when."""

import getpass
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from typing import Any, Literal, NamedTuple

from activegp.loop.log import Annotator, Asked, Event, Labelled, Skipped, Undone
from activegp.project.classes import Classes

COLUMNS = "at, who, via, is_model, kind, row, class, cost, reason, probability"

# file: a label that came with its row. teach: one from a filled-in table.
type Via = Literal["file", "teach", "script", "page"]


class Author(NamedTuple):
    who: str
    via: Via
    is_model: bool = False

    def to_annotator(self) -> Annotator:
        return Annotator(self.who, "model" if self.is_model else "expert")


@dataclass(frozen=True, slots=True, kw_only=True)
class Signed(Labelled):
    """An annotation as it was stored."""

    label: str = field(kw_only=False)
    author: Author
    at: str


@dataclass(frozen=True)
class AskedOnPage(Asked):
    """Other rows that wait for a label are out in somebody's batch."""


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def to_record(event: Event, author: Author, at: str, classes: Classes) -> tuple[object, ...]:
    if isinstance(event, Labelled) and event.annotator:  # as in a log that is replayed
        author = Author(event.annotator.name, author.via, event.is_from_model)
    start = at, author.who.encode(errors="replace").decode(), author.via, author.is_model
    match event:
        case Asked(row, reason, probability):
            return *start, "asked", row, None, None, reason, probability
        case Labelled(row, label, cost):
            return *start, "labelled", row, classes.id_of(str(label)), cost, None, None
    kind = "skipped" if isinstance(event, Skipped) else "undone"
    return *start, kind, event.row, None, None, None, None


def from_records(records: Iterable[tuple[Any, ...]], classes: Classes) -> Iterator[Event]:
    get_author, get_annotator = cache(Author), cache(Author.to_annotator)
    for at, who, via, is_model, kind, row, number, cost, reason, probability in records:
        if kind == "labelled":
            author, label = get_author(who, via, is_model == 1), classes.by_id[number]
            yield Signed(row, label, cost, get_annotator(author), author=author, at=at)
        elif kind == "asked":
            yield (AskedOnPage if via == "page" else Asked)(row, reason, probability)
        else:
            yield Skipped(row) if kind == "skipped" else Undone(row)
