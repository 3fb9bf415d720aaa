"""The files that a project wrote or was taught, identified by digest."""

from itertools import islice
from typing import Literal, NamedTuple

from activegp.loop.log import Log
from activegp.project.journal import Author, Signed
from activegp.project.project import Project

# batch, export: written by the project; an export holds labels. taught: the project holds all of
# the file's content. partly taught: the file has other content too.
type FileKind = Literal["batch", "export", "taught", "partly taught"]


class FileRecord(NamedTuple):
    kind: FileKind
    author: Author | None  # of the labels in a taught file


def record_file(
    project: Project, digest: str, kind: FileKind, author: Author | None = None
) -> None:
    """Record a file against the log as of the project's latest refresh."""
    annotator = (author.who, author.is_model) if author else (None, None)
    with project.store.transaction(writing=True):
        record = digest, kind, len(project.log.events), *annotator
        project.store.write("INSERT INTO files VALUES (?, ?, ?, ?, ?)", [record])


def find_file_records(project: Project, digest: str) -> list[FileRecord]:
    """Return the records of the file with this SHA-256 `digest`, oldest first."""
    query = "SELECT kind, who, is_model FROM files WHERE sha256 = ? ORDER BY rowid"
    return [
        FileRecord(kind, None if who is None else Author(who, "teach", bool(is_model)))
        for kind, who, is_model in project.store.read(query, digest)
    ]


def find_prefilled_labels(project: Project, digest: str | None = None) -> set[tuple[int, str]]:
    """Return the (row, label) pairs that a file can hold without anyone having entered them.

    They came with their rows, or were exported before the file with this `digest` was first taught.
    """
    query = """
        SELECT DISTINCT event_count FROM files AS export WHERE kind = 'export' AND NOT EXISTS (
            SELECT 1 FROM files WHERE sha256 = ? AND who IS NOT NULL AND rowid < export.rowid
        ) ORDER BY event_count
    """
    pairs = {
        (event.row, event.label)
        for event in project.log.events
        if isinstance(event, Signed) and event.author.via == "file"
    }
    replayed, events = Log(), iter(project.log.events)
    for (event_count,) in project.store.read(query, digest):
        new_events = list(islice(events, event_count - len(replayed.events)))
        for event in new_events:
            replayed.append(event)
        changed_rows = {event.row for event in new_events} & replayed.labels.keys()
        pairs.update((row, str(replayed.labels[row])) for row in changed_rows)
    return pairs
