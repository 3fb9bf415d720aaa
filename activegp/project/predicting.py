"""A table of rows with their given labels and the model's predictions."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from activegp.loop.log import Labelled
from activegp.models.copies import text_key
from activegp.project.intake import class_of_each_row
from activegp.project.learner import ProjectLearner
from activegp.project.output_columns import (
    PREDICTION_COLUMNS,
    PROBABILITY_PREFIX,
    name_added_columns,
)
from activegp.project.outputs import label_values, labelled_table
from activegp.project.project import Project
from activegp.tables.cell_values import value_of
from activegp.tables.input_file import InputFile

_DECIMALS = 6

type _Given = tuple[str, str] | None  # a label, and its source


class Predictions(NamedTuple):
    names: list[str]
    rows: list[list[object]]
    tally: Counter[str]  # of the labels' sources, and of the outliers


def predicted_table(project: Project, source: InputFile | None) -> Predictions:
    """Return the rows of a file, or else the project's own, with the columns of `predict` added."""
    learner = ProjectLearner(project)
    learner.estimate()  # which the project keeps
    # This is the last refresh, so that labels and predictions show the project at one moment.
    proba, outliers = learner.classify(source.texts if source else None)
    classes, values = learner.classes_.tolist(), label_values(project)
    if source is None:
        texts, (names, rows) = learner.texts, labelled_table(project)
        given = _get_project_labels(project, texts)
    else:
        texts, names = source.texts, list(source.table.names)
        rows = [list(map(value_of, row)) for row in source.table.rows]
        given = _get_file_labels(project, learner.texts, source)
    added = [*PREDICTION_COLUMNS, *(PROBABILITY_PREFIX + name for name in classes)]
    names += name_added_columns(added, names)
    guesses = zip(
        proba.argmax(1).tolist(), outliers.tolist(), proba.round(_DECIMALS).tolist(), strict=True
    )
    for row, text, label, (best, outlier, chances) in zip(rows, texts, given, guesses, strict=True):
        if text:
            name, origin = label or (classes[best], "predicted")
            row += [values[name], origin, values[classes[best]], outlier, *chances]
        else:
            row += [values[label[0]], label[1]] if label else [None, None]
            row += [None] * (len(added) - 2)
    tally = Counter(str(row[1 - len(added)]) for row in rows if row[1 - len(added)])
    tally["flagged as outliers"] = int(outliers.sum())
    return Predictions(names, rows, tally)


def _get_project_labels(project: Project, texts: Sequence[str]) -> list[_Given]:
    """A row without a label by a person takes the one of an identical text."""
    by_text, annotations = _index_annotations_by_text(project, texts), project.log.annotations
    given = []
    for row, text in enumerate(texts):
        candidates = filter(None, [annotations.get(row), by_text.get(text_key(text))])
        given.append(_describe_label(min(candidates, key=_is_from_model, default=None)))
    return given


def _get_file_labels(project: Project, texts: Sequence[str], source: InputFile) -> list[_Given]:
    """A person's label in the project outranks the file's, which outranks a model's."""
    by_text, given = _index_annotations_by_text(project, texts), list[_Given]()
    for text, label in zip(source.texts, class_of_each_row(source, project.classes), strict=True):
        annotation = by_text.get(text_key(text))
        if label and (
            annotation is None or (annotation.is_from_model and annotation.label != label)
        ):
            given.append((label, "given"))
        else:
            given.append(_describe_label(annotation))
    return given


def _index_annotations_by_text(project: Project, texts: Sequence[str]) -> dict[bytes, Labelled]:
    """Among identical texts, the latest label by a person applies, or else that by a model."""
    rows = [row for row in project.log.answers if row in project.log.labels and texts[row]]
    annotations = sorted(map(project.label, rows), key=_is_from_model, reverse=True)
    return {text_key(texts[annotation.row]): annotation for annotation in annotations}


def _is_from_model(annotation: Labelled) -> bool:
    return annotation.is_from_model


def _describe_label(annotation: Labelled | None) -> _Given:
    if annotation is None:
        return None
    return str(annotation.label), "model-labelled" if annotation.is_from_model else "given"
