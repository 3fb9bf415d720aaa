"""Writing a project's tables without overwriting its sources, or labels that it lacks."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from pathlib import Path

from activegp.project.file_records import FileKind, find_file_records, record_file
from activegp.project.output_columns import BATCH_COLUMNS, DETAIL_COLUMNS, name_added_columns
from activegp.project.project import Project, file_digest
from activegp.project.store import StoreError
from activegp.tables.cell_values import as_text
from activegp.tables.names import fold, label_key
from activegp.tables.writers import (
    Rows,
    check_format,
    check_writable,
    drafting,
    write_table,
)

CACHE = "cache"  # the folder in a project that only saves time

_NUMERIC = int, float, bool


def check_output(project: Project, path: Path, *inputs: Path, batch: bool = False) -> None:
    """Raise unless `path` can be written without losing anything.

    An existing file must be an unedited output of this project, or have only imported content.
    """
    if not (batch and is_for_label_studio(path)):
        check_format(path)
    check_writable(path.parent)
    if not path.exists():
        return
    sources, digest = project.sources(), file_digest(path)
    paths = [*inputs, *(source for source, _ in sources)]
    if digest in dict(sources).values() or any(p.exists() and path.samefile(p) for p in paths):
        raise FileExistsError(f"{path} is a file that rows were read from; choose another --out")
    if path.stat().st_size == 0 or any(
        record.kind != "partly taught" for record in find_file_records(project, digest)
    ):
        return
    from activegp.project.overwrite_guard import describe_unimported_content  # imports NumPy

    if description := describe_unimported_content(project, path):
        raise FileExistsError(
            f"{path} was not replaced: {description}. Import its labels with `activegp teach`, "
            "delete it, or choose another --out"
        )


def write_output(
    project: Project, path: Path, names: Sequence[str], rows: Rows, kind: FileKind = "export"
) -> list[str]:
    """Return notes on what the format could not hold."""
    check_output(project, path)
    notes = write_table(path, names, rows)
    _record_output(project, path, kind)
    return notes


def is_for_label_studio(path: Path) -> bool:
    return path.suffix.lower() == ".json" and not path.is_dir()


def write_batch(
    project: Project, path: Path, batch: Sequence[tuple[int, str, tuple[str, float] | None]]
) -> list[str]:
    """Write rows to label, each with its position and any suggestion, as a table or as tasks."""
    if not is_for_label_studio(path):
        rows = [[row, text, None, guess and guess[0]] for row, text, guess in batch]
        return write_output(project, path, BATCH_COLUMNS, rows, "batch")
    from activegp.tables.label_studio import as_tasks, labelling_interface

    check_output(project, path, batch=True)
    interface = project.folder / "label-studio.xml"
    for file, text in {
        interface: labelling_interface(project.classes.names),
        path: as_tasks(batch),
    }.items():
        with drafting(file.parent) as draft:
            (draft / file.name).write_text(text, "utf-8")
    _record_output(project, path, "batch")
    return [f"these tasks fit the labelling interface in {interface}"]


def labelled_table(
    project: Project, *, details: bool = False
) -> tuple[list[str], list[list[object]]]:
    """Return the user's own columns with the labels, and with `details` who gave each and when."""
    settings, labels = project.settings, project.log.labels
    names, rows, name = list(settings.columns), project.cells(), settings.label_names[0]
    values = label_values(project, rows)
    if name not in names:
        names.append(name)
        for row in rows:
            row.append(None)
    column = names.index(name)
    for position, row in enumerate(rows):
        row[column] = values.get(labels.get(position))
    if details:
        names += name_added_columns(DETAIL_COLUMNS, names)
        for position, row in enumerate(rows):
            last = project.label(position) if position in labels else None
            row += (
                [last.author.who, last.author.is_model, last.at, last.cost] if last else [None] * 4
            )
    return names, rows


def label_values(project: Project, rows: Rows = ()) -> dict[Hashable, object]:
    """Return what to write for each class: its name, or a number if the file had numbers."""
    names, column = project.classes.names, project.settings.label_column
    cells = [] if column is None else [row[column] for row in rows or project.cells()]
    typed = {cell for cell in cells if type(cell) in _NUMERIC}
    numbers = {label_key(as_text(value)): value for value in typed}
    if numbers.keys() >= set(map(fold, names)):
        return {name: numbers[fold(name)] for name in names}
    return dict(zip(names, names, strict=True))


def _record_output(project: Project, path: Path, kind: FileKind) -> None:
    with suppress(StoreError):  # a read-only project can still be exported
        record_file(project, file_digest(path), kind)
