"""Telling the corrections in a table of predictions from the predictions themselves."""

from collections import defaultdict
from functools import cache

from activegp.models.copies import text_key
from activegp.project.matching import RowIndices
from activegp.project.output_columns import PROBABILITY_PREFIX, find_added_columns
from activegp.project.project import Project
from activegp.tables.input_file import InputFile
from activegp.tables.names import label_key

_PROBABILITY_TOLERANCE = 1e-3


def find_unchanged_predictions(
    project: Project,
    source: InputFile,
    column: int,
    rows: RowIndices,
    prefilled_labels: set[tuple[int, str]],
) -> list[bool]:
    """Return whether each cell of `column`, `final_label` or `predicted`, is as it was written.

    Raises `ValueError` if the columns that would show that were deleted.
    """
    added = find_added_columns(source.table.names, project.settings.columns)
    labels = list(map(cache(project.classes.find), source.read_labels(column)))
    if "predicted" not in added:
        raise ValueError(
            f"{source.path}: without the column 'predicted', the corrections in "
            f"{source.table.names[column]!r} cannot be told from predictions; restore that "
            "column, or move the labels to 'label' and delete the other"
        )
    predictions = _read_predictions(project, source, added)
    if column == added["predicted"]:
        return [label in own for label, own in zip(labels, predictions, strict=True)]

    texts, rows_by_label = project.texts(), defaultdict(set)
    for row, label in prefilled_labels | set(project.log.labels.items()):
        rows_by_label[text_key(texts[row]) or row, label].add(row)
    origins = source.table.column(added["label_source"]) if "label_source" in added else None
    label_cells = source.labels if source.label_column != column else [""] * len(rows)

    def is_unchanged(index: int, row: int | None, label: str | None) -> bool:
        origin = label_key(origins[index]) if origins else ""
        if label in predictions[index] and origin in ("predicted", ""):
            return True
        if row is None or origin == "predicted":
            return False
        labelled_rows = rows_by_label.get((text_key(texts[row]) or row, label), set())
        exported = project.classes.find(label_cells[index])
        was_replaced = exported != label and (row, exported) in prefilled_labels
        return len(labelled_rows) > (was_replaced and row in labelled_rows)

    return list(map(is_unchanged, range(len(rows)), rows, labels))


def _read_predictions(
    project: Project, source: InputFile, added: dict[str, int]
) -> list[set[str | None]]:
    """Return each row's most probable classes, or without probabilities the one in `predicted`."""
    find_class = cache(project.classes.find)
    columns = {
        index: find_class(name.removeprefix(PROBABILITY_PREFIX))
        for name, index in added.items()
        if name.startswith(PROBABILITY_PREFIX)
    }
    predictions = []
    for row, cell in zip(source.table.rows, source.read_labels(added["predicted"]), strict=True):
        try:
            proba = {index: float(row[index].replace(",", ".")) for index in columns}
        except ValueError:
            proba = {}
        if abs(sum(proba.values()) - 1) < _PROBABILITY_TOLERANCE:
            threshold = max(proba.values()) - _PROBABILITY_TOLERANCE
            classes = {columns[index] for index, value in proba.items() if value >= threshold}
            predictions.append({find_class(cell)} & classes or classes)
        else:
            predictions.append({find_class(cell)} - {None})
    return predictions
