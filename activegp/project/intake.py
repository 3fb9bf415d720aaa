"""Bringing a file's rows and labels into a project, all of them or none."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from activegp.loop.log import Annotator, Labelled
from activegp.project.classes import Classes, Entry, as_class_name, distinct_names, joined
from activegp.project.file_records import find_prefilled_labels
from activegp.project.journal import Author
from activegp.project.matching import RowMatcher, pair_columns
from activegp.project.output_columns import find_added_columns
from activegp.project.project import Project, Settings
from activegp.project.store import already_a_project, holds_project
from activegp.tables.cell_values import value_of
from activegp.tables.input_file import MAX_ROWS, InputFile, ReadOptions, read_input_file
from activegp.tables.names import MAX_CLASSES, fold, label_key


@dataclass
class Intake:
    """What came of a file."""

    source: InputFile
    rows: int = 0  # that are new
    labels: int = 0
    classes: list[str] = field(default_factory=list)  # that are new
    notes: list[str] = field(default_factory=list)


def create_project(
    folder: Path,
    path: Path,
    hints: ReadOptions,
    *,
    classes: Sequence[str] = (),
    encoder: str | None = None,
    fine_tune: bool = False,
) -> Intake:
    if holds_project(folder):
        raise already_a_project(folder)
    declared = distinct_names(classes)
    source = read_input_file(path, hints, classes=declared)
    known = Classes([Entry(index, name) for index, name in enumerate(declared)])
    suggested_fix = "name it in --classes, or pass --no-labels"
    intake = survey_labels(source, known, allow_new=not declared, suggested_fix=suggested_fix)
    names, texts, label = source.table.names, source.text_columns, source.label_column
    settings = Settings(names, texts, label, hints.sheet, encoder, fine_tune)
    with Project.creating(folder, settings) as project:
        project.add_classes(declared)
        _take(project, intake, range(len(names)), [None] * len(source.texts))
    return intake


def add_file(
    project: Project, path: Path, hints: ReadOptions, *, new_classes: bool = False
) -> Intake:
    """Add the rows that the project does not have. A label from a person is retained."""
    source = read_like(project, path, hints)
    matches, size = RowMatcher(project, source).match_rows(), project.size
    with project.changing():
        if project.size != size:  # another process has added rows meanwhile
            matches = RowMatcher(project, source).match_rows()
        if project.size + matches.count(None) > MAX_ROWS:
            raise ValueError(f"{path} would take the project past the limit of {MAX_ROWS:,} rows")
        allow_new = new_classes or not project.classes.names
        suggested_fix = "pass --add-classes, or pass --no-labels"
        intake = survey_labels(
            source, project.classes, allow_new=allow_new, suggested_fix=suggested_fix
        )
        _take(project, intake, _align_columns(project, source), matches)
    return intake


def read_like(project: Project, path: Path, hints: ReadOptions) -> InputFile:
    """Read a further file, preferring the project's own columns."""
    texts, labels = project.settings.text_names, project.settings.label_names
    classes = project.classes.names
    return read_input_file(path, hints, text_names=texts, label_names=labels, classes=classes)


def survey_labels(
    source: InputFile,
    classes: Classes,
    *,
    allow_new: bool,
    suggested_fix: str,
    labels: Sequence[str] | None = None,
) -> Intake:
    """Find the classes that a file would add, and refuse them unless `allow_new`.

    `labels` has one cell for each row of `source`, and defaults to its label column.
    """
    labels = source.labels if labels is None else labels
    counts, intake = Counter(labels), Intake(source, notes=list(source.notes))
    unknown = [cell for cell in counts if label_key(cell) and classes.find(cell) is None]
    totals = Counter[str]()
    for cell in unknown:
        totals[label_key(cell)] += counts[cell]
    rows = totals.total()
    if allow_new and len(totals) > min(max(100, rows / 2), MAX_CLASSES):
        raise ValueError(
            f"{source.path}: its labels have {len(totals):,} different values in {rows:,} rows, "
            "too many to be classes; choose another --label-column, or pass --no-labels"
        )
    keys = {*totals, *map(label_key, classes.names)}
    for cell in unknown:
        try:
            if not allow_new:
                raise ValueError(f"{classes.explain(cell)}; correct it, {suggested_fix}")
            if parts := joined(cell, keys):
                raise ValueError(
                    f"{cell[:60]!r} joins {len(parts)} classes, and a row has one label; "
                    "correct it, or declare it as a class of its own"
                )
            as_class_name(cell)
        except ValueError as error:
            line = source.table.lines[labels.index(cell)]
            raise ValueError(
                f"{source.path}, line {line}: {error}. No label was imported"
            ) from None
    usual_first = sorted(unknown, key=counts.__getitem__, reverse=True)
    intake.classes = sorted(distinct_names(usual_first), key=fold)
    lone = [name for name in intake.classes if totals[label_key(name)] == 1]
    if lone and rows >= 4 * len(totals):
        listed = ", ".join(map(repr, lone[:5]))
        intake.notes.append(f"classes with a single row may be misspelt: {listed}")
    return intake


def class_of_each_row(source: InputFile, classes: Classes) -> list[str | None]:
    found = {cell: classes.find(cell) for cell in set(source.labels)}
    return [found[cell] for cell in source.labels]


def _take(
    project: Project, intake: Intake, columns: Sequence[int | None], matches: Sequence[int | None]
) -> None:
    """`columns` gives the file's column for each of the project's, and `matches` its known rows."""
    source, start = intake.source, project.size
    new = [row for row, match in enumerate(matches) if match is None]
    rows = map(source.table.rows.__getitem__, new)
    cells = ([None if at is None else value_of(row[at]) for at in columns] for row in rows)
    project.add_source(source.path)
    row_numbers = list(map(source.table.get_row_number, new))
    project.add_rows([source.texts[row] for row in new], cells, row_numbers)
    project.add_classes(intake.classes)

    new_rows = iter(range(start, project.size))
    _import_labels(project, intake, [next(new_rows) if row is None else row for row in matches])
    intake.rows = len(new)
    if len(new) < len(matches):
        intake.notes.append(f"{len(matches) - len(new):,} rows were in the project already")


def _import_labels(project: Project, intake: Intake, rows: Sequence[int]) -> None:
    """Store labels for the `rows` that have none from a person, unless the project wrote them."""
    source, annotations = intake.source, project.log.annotations
    labels, annotators = class_of_each_row(source, project.classes), _read_annotators(source)
    prefilled, events, differing_count = find_prefilled_labels(project), [], 0
    for row, label, annotator in zip(rows, labels, annotators, strict=True):
        if label is None:
            continue
        current = annotations.get(row)
        if (current is None or current.is_from_model) and (row, label) not in prefilled:
            events.append(Labelled(row, label, 0.0, annotator))
        elif current is None or current.label != label:
            differing_count += 1
    project.record(events, Author(source.path.name, "file"))
    intake.labels = len(events)
    if differing_count:
        intake.notes.append(
            f"{differing_count:,} labels were left out, since their rows have been labelled in the "
            "project; `activegp teach` changes labels"
        )


def _read_annotators(source: InputFile) -> list[Annotator | None]:
    """Return the model behind each label that another project's output marks as a model's."""
    table, added = source.table, find_added_columns(source.table.names, ())
    markers = {"model_labelled": {"true", "1"}, "label_source": {"model-labelled"}}
    if source.label_column == added.get("final_label"):
        markers["label_source"].add("predicted")
    columns = [(added[name], values) for name, values in markers.items() if name in added]

    def get_annotator(row: Sequence[str]) -> Annotator | None:
        if not any(fold(row[index]) in values for index, values in columns):
            return None
        name = row[added["labelled_by"]] if "labelled_by" in added else ""
        return Annotator(name or source.path.name, "model")

    return list(map(get_annotator, table.rows))


def _align_columns(project: Project, source: InputFile) -> list[int | None]:
    """Return the file's column for each of the project's, once that has gained those it lacked."""
    settings, file_names = project.settings, source.table.names
    paired = dict(pair_columns(settings.columns, file_names))
    roles = [(settings.label_column, source.label_column)]
    if len(settings.text_columns) == len(source.text_columns):
        roles += zip(settings.text_columns, source.text_columns, strict=True)
    for project_index, file_index in roles:  # a text or label column may have been renamed
        if project_index is None or file_index is None or file_index in paired.values():
            continue
        paired.setdefault(project_index, file_index)
    extra = sorted(set(range(len(file_names))) - set(paired.values()))
    export_name = fold(settings.label_names[0])
    if source.label_column in extra and fold(file_names[source.label_column]) == export_name:
        extra.remove(source.label_column)  # the column that an export adds
    project.configure(columns=[*settings.columns, *(file_names[index] for index in extra)])
    return [*map(paired.get, range(len(settings.columns))), *extra]
