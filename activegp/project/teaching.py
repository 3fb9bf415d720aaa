"""Importing the labels of a filled-in batch, an edited export or a table of the user's own."""

from collections import Counter, defaultdict
from enum import Enum, auto
from functools import cache
from pathlib import Path

from activegp.loop.log import Labelled
from activegp.project.annotation_file import AnnotationFile, Cell
from activegp.project.file_records import find_file_records, record_file
from activegp.project.intake import Intake, survey_labels
from activegp.project.journal import Author, Signed, user_name
from activegp.project.overwrite_guard import describe_other_content
from activegp.project.project import Project
from activegp.tables.input_file import ReadOptions


class _Outcome(Enum):
    NEW = auto()
    REPLACING = auto()
    AGREEING = auto()
    OUTRANKED = auto()
    REPEATED = auto()
    PREFILLED = auto()
    OUTDATED = auto()


_NOT_STORED = _Outcome.REPEATED, _Outcome.PREFILLED, _Outcome.OUTDATED
_NOTES = {
    _Outcome.REPLACING: "rows had another label, which this replaces",
    _Outcome.AGREEING: "labels agree with another annotator's, and are stored beside them",
    _Outcome.OUTRANKED: "labels are stored, but their rows keep the label that a person gave",
    _Outcome.REPEATED: "rows had the same label already",
    _Outcome.PREFILLED: "labels are as the project wrote or first read them; --confirm stores them",
    _Outcome.OUTDATED: "labels were left out, having been corrected or undone since they were "
    "first given; --overrule imports them",
}


def teach_file(
    project: Project,
    path: Path,
    options: ReadOptions,
    author: Author | None,
    *,
    price: float = 1.0,
    new_classes: bool = False,
    overrule: bool = False,
    confirm: bool = False,
) -> Intake:
    """Store the annotations that the file adds to the project, all of them or none.

    `author` defaults to the one under whom this very file was taught before, or else the user.
    Labels that were corrected or undone since the file was made are left out unless `overrule`,
    and those that the project itself wrote into it unless `confirm`.
    """
    file = AnnotationFile(project, path, options)
    _check_rows_exist(file)
    if options.label_column is None:
        _check_other_columns(project, file)
    labels = [""] * len(file.rows)
    for cell in file.label_cells:
        labels[cell.file_row] = cell.value
    other_content = describe_other_content(file)

    with project.changing():
        intake = survey_labels(
            file.source,
            project.classes,
            allow_new=new_classes or not project.classes.names,
            suggested_fix="or pass --add-classes",
            labels=labels,
        )
        project.add_classes(intake.classes)
        is_author_named = author is not None
        author = author or _get_default_author(project, file.digest)
        policy = _ImportPolicy(project, author, is_author_named, overrule, confirm)
        outcomes = policy.classify_labels(file)
        events = [
            Labelled(*key, price) for key, kind in outcomes.items() if kind not in _NOT_STORED
        ]
        project.record(events, author)
        record_file(project, file.digest, "partly taught" if other_content else "taught", author)

    intake.labels, counts = len(events), Counter(outcomes.values())
    intake.notes += [f"{counts[kind]:,} {note}" for kind, note in _NOTES.items() if counts[kind]]
    if names := [cells[0].column_name for cells in file.other_edits]:
        intake.notes.append(f"not imported: the edits in {', '.join(map(repr, names[:8]))}")
    return intake


class _ImportPolicy:
    """Decides which of a file's labels are new annotations."""

    def __init__(
        self, project: Project, author: Author, is_author_named: bool, overrule: bool, confirm: bool
    ) -> None:
        self._project, self._annotator = project, author.to_annotator()
        self._is_author_named, self._overrule, self._confirm = is_author_named, overrule, confirm
        self._history: defaultdict[int, list[Signed]] = defaultdict(list)  # undone ones included
        for event in project.log.events:
            if isinstance(event, Signed):
                self._history[event.row].append(event)

    def classify_labels(self, file: AnnotationFile) -> dict[tuple[int, str], _Outcome]:
        """Return the outcome of each (row, label) pair. Raises `ValueError` if a row has two."""
        outcomes, first_cells = {}, dict[int, tuple[str, Cell]]()
        find_class = cache(self._project.classes.find)
        for cell in file.label_cells:
            row, label = file.rows[cell.file_row], find_class(cell.value)
            if row is None or label is None:  # a prediction for a row that the project lacks
                continue
            first_label, first_cell = first_cells.setdefault(row, (label, cell))
            if label != first_label:
                raise ValueError(
                    f"{file.locate(cell)} gives the label {label!r} to the row that has "
                    f"{first_label!r} on line {file.source.table.lines[first_cell.file_row]}; "
                    "keep one. No label was imported"
                )
            outcomes[row, label] = self._classify(row, label, cell, file.has_all_columns)
        return outcomes

    def _classify(self, row: int, label: str, cell: Cell, has_all_columns: bool) -> _Outcome:
        current, annotator = self._project.log.annotations.get(row), self._annotator
        is_current = current is not None and current.label == label
        retained = self._project.labels(row)
        same_role = [a for a in retained if a.is_from_model == (annotator.role == "model")]
        own = [a for a in same_role if a.annotator == annotator]
        if own and own[-1].label == same_role[-1].label == label:
            return _Outcome.REPEATED

        # A named annotator's first label for a row is their own opinion, and not a stale copy.
        is_stale = not is_current and any(
            cell.is_prefilled
            or earlier.annotator == annotator
            or not (self._is_author_named or earlier.is_from_model)
            for earlier in self._history[row]
            if earlier.label == label
        )
        if is_stale and not self._overrule:
            return _Outcome.OUTDATED
        # Under a name, a table without an export's columns is a second opinion, unless storing it
        # could turn a model's output into a person's label.
        confirms_person = is_current and current is not None and not current.is_from_model
        is_second_opinion = confirms_person and self._is_author_named and not has_all_columns
        if cell.is_prefilled and not (is_stale or is_second_opinion or self._confirm):
            return _Outcome.PREFILLED

        if current is None:
            return _Outcome.NEW
        if is_current:
            return _Outcome.AGREEING
        is_outranked = annotator.role == "model" and not current.is_from_model
        return _Outcome.OUTRANKED if is_outranked else _Outcome.REPLACING


def _get_default_author(project: Project, digest: str) -> Author:
    authors = [record.author for record in find_file_records(project, digest) if record.author]
    return authors[-1] if authors else Author(user_name(), "teach")


def _check_rows_exist(file: AnnotationFile) -> None:
    for cell in file.label_cells:
        if file.rows[cell.file_row] is None and not cell.is_prefilled:
            identity = "text" if file.source.text_columns else "id"
            raise ValueError(
                f"{file.locate(cell)}: the project has no such row; restore its {identity}, or "
                "bring in new rows with `activegp add`. No label was imported"
            )


def _check_other_columns(project: Project, file: AnnotationFile) -> None:
    """Refuse a file whose labels seem to have been entered into a column that is not read."""
    entered_rows = {cell.file_row for cell in file.label_cells if not cell.is_prefilled}
    find_class = cache(project.classes.find)
    for cells in file.other_edits:
        class_cells = [cell for cell in cells if find_class(cell.value)]
        suspects = [cell for cell in class_cells if cell.file_row not in entered_rows]
        if not entered_rows or (suspects and 2 * len(class_cells) >= len(cells)):
            cell = (suspects or cells)[0]
            raise ValueError(
                f"{file.locate(cell)}: column {cell.column_name!r} has {cell.value[:60]!r} where "
                f"{file.label_column_name!r} has no new label; name the column of labels with "
                "--label-column. No label was imported"
            )
