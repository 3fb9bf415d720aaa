"""Label Studio's exports as tables, and a batch as its tasks."""

import json
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

from activegp.tables.cell_values import NULL_CELL
from activegp.tables.table import Table

type Record = dict[str, Any]

_CONTROL, _OBJECT = "label", "text"  # the names of the two tags
_ANNOTATION_NAMES = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time"}


def flatten_tasks(tasks: list[Any]) -> list[Any]:
    """Return each task's data with a key for each control. Other records pass as is."""
    has_data = all(isinstance(task, dict) and isinstance(task.get("data"), dict) for task in tasks)
    if not has_data or not (
        any("annotations" in task or "predictions" in task for task in tasks)
        or all(task.keys() <= {"id", "data"} for task in tasks)
    ):
        return tasks
    task_labels = [_aggregate_annotations(task, number) for number, task in enumerate(tasks, 1)]
    _warn_of_ties([n for n, labels in enumerate(task_labels, 1) if None in labels.values()])
    controls = list(dict.fromkeys(name for labels in task_labels for name in labels))
    columns = {controls[0]: _CONTROL} if len(controls) == 1 else {name: name for name in controls}
    return [
        {
            f"data.{key}" if key in columns.values() else key: cell
            for key, cell in task["data"].items()
        }
        | {column: labels.get(name) for name, column in columns.items()}
        for task, labels in zip(tasks, task_labels, strict=True)
    ]


def merge_annotation_rows(table: Table) -> Table:
    """Return a JSON-MIN or CSV export with one row a task, and any other table as it is.

    These do not distinguish data from controls, so every cell is the majority of its task's cells.
    """
    if not {"id", "annotation_id", "annotator"}.issubset(table.names):
        return table
    id_index, row_indices_by_id = table.names.index("id"), defaultdict(list)
    for index, row in enumerate(table.rows):
        row_indices_by_id[row[id_index] or index].append(index)
    columns = [index for index, name in enumerate(table.names) if name not in _ANNOTATION_NAMES]
    rows, lines, tied = [], [], []
    for indices in row_indices_by_id.values():
        votes = (Counter(filter(None, (table.rows[i][j] for i in indices))) for j in columns)
        cells = [_find_majority(counts) if counts else NULL_CELL for counts in votes]
        rows.append([NULL_CELL if cell is None else cell for cell in cells])
        lines.append(table.lines[indices[0]])
        if None in cells:
            tied.append(lines[-1])
    _warn_of_ties(tied)
    # Label Studio overwrites the `id` of the data, so it must not be matched with the user's.
    names = ["task_id" if index == id_index else table.names[index] for index in columns]
    return replace(table, names=names, rows=rows, lines=lines)


def get_choices(value: Record) -> list[str] | None:
    """Return the classes in a `Choices` or `Taxonomy` value, with paths as `A/B`; else None."""
    paths = value.get("choices", value.get("taxonomy"))
    if not isinstance(paths, list):
        return None
    return ["/".join(map(str, path)) if isinstance(path, list) else str(path) for path in paths]


def as_tasks(batch: Iterable[tuple[int, str, tuple[str, float] | None]]) -> str:
    """Write rows, each with its position and perhaps a suggested class and its probability."""
    tasks = []
    for row, text, suggestion in batch:
        task: Record = {"data": {"id": row, _OBJECT: text, "suggestion": ""}}
        if suggestion:
            label, score = suggestion
            task["data"]["suggestion"] = label
            choice = {"from_name": _CONTROL, "to_name": _OBJECT, "type": "choices"}
            result = [choice | {"value": {"choices": [label]}}]
            task["predictions"] = [{"model_version": "activegp", "score": score, "result": result}]
        tasks.append(task)
    return json.dumps(tasks, indent=1)


def labelling_interface(classes: Sequence[str]) -> str:
    """Return the configuration that those tasks refer to."""
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Text", name=_OBJECT, value=f"${_OBJECT}")
    choices = ElementTree.SubElement(
        view, "Choices", name=_CONTROL, toName=_OBJECT, choice="single"
    )
    for name in classes:
        ElementTree.SubElement(choices, "Choice", value=name)
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"


def _aggregate_annotations(task: Record, number: int) -> dict[str, str | list[str] | None]:
    """Return each control's label: the majority of the ground truth, or else of all but skips."""
    votes: defaultdict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    try:
        annotations = [a for a in task.get("annotations") or () if not a.get("was_cancelled")]
        for annotation in [a for a in annotations if a.get("ground_truth")] or annotations:
            for result in annotation.get("result") or ():
                is_choice = result.get("type") in ("choices", "taxonomy")
                is_whole_text = is_choice and "start" not in result["value"]  # and not a span
                if is_whole_text and (choices := get_choices(result["value"])):
                    votes[result["from_name"]][tuple(sorted(choices))] += 1
    except (AttributeError, KeyError, TypeError):
        raise ValueError(f"task {number} has annotations that are not Label Studio's") from None
    winners = {name: _find_majority(counts) for name, counts in votes.items()}
    return {
        name: None if choices is None else choices[0] if len(choices) == 1 else list(choices)
        for name, choices in winners.items()
    }


def _find_majority[T](votes: Counter[T]) -> T | None:
    [(winner, count)] = votes.most_common(1)
    return winner if 2 * count > votes.total() else None


def _warn_of_ties(numbers: list[int]) -> None:
    if numbers:
        warnings.warn(
            f"{len(numbers):,} tasks have no label, because their annotations disagree with no "
            f"majority; the first is number {numbers[0]} in the file",
            stacklevel=2,
        )
