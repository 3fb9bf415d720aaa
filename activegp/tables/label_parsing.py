"""Reading label cells: each is one plain value, or is empty, or is refused."""

import re
from collections.abc import Collection
from typing import Any

from activegp.tables import label_studio
from activegp.tables.cell_values import as_text, parse_json_cell
from activegp.tables.names import label_key
from activegp.tables.table import Table

_SPREADSHEET_ERROR = re.compile(r"#(N/A|(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC)!|NAME\?)", re.I)
_QUOTED = r"""'([^']*)'|"([^"]*)\""""
_PYTHON_COLLECTION = re.compile(rf"[\[({{](\s*({_QUOTED})\s*,?)+\s*[\])}}]")  # NumPy's too
_PYTHON_DICT = re.compile(r"\[?\{['\"].*:.*\}\]?", re.DOTALL)
_SENTINEL = "-1"  # scikit-learn's marker for an unlabelled row


def split_label_cell(cell: str) -> list[str] | None:
    """Return the labels that `cell` holds, or None if it holds an object.

    >>> [split_label_cell(cell) for cell in ("spam", "#N/A", "[]", "['a', 'b']", '{"a": 1}')]
    [['spam'], [], [], ['a', 'b'], None]
    """
    content = cell.strip()
    if (value := parse_json_cell(cell)) is not None:
        return _flatten_labels(value)
    if _PYTHON_COLLECTION.fullmatch(content):
        return ["".join(groups) for groups in re.findall(_QUOTED, content)]
    if _PYTHON_DICT.fullmatch(content):
        return None
    return [cell] if content and not _SPREADSHEET_ERROR.fullmatch(content) else []


def parse_labels(
    table: Table, index: int, classes: Collection[str] = ()
) -> tuple[list[str], list[str]]:
    """Return each row's label in the column `index`, or "" for none, and notes on them.

    A cell that names one of `classes` is that class, whatever it looks like.
    """
    cells, class_keys = table.column(index), set(map(label_key, classes))
    name, labels_by_cell, notes = table.format_names([index]), {}, []
    for cell in dict.fromkeys(cells):
        labels = [cell] if label_key(cell) in class_keys else split_label_cell(cell)
        if labels is None or len(labels) > 1:
            problem = "is an object" if labels is None else f"joins {len(labels)} classes"
            raise ValueError(
                f"line {table.lines[cells.index(cell)]}: {cell[:60]!r} in column {name} {problem}, "
                "and a row has one label; correct it, choose another --label-column, "
                "or import the texts alone with --no-labels"
            )
        labels_by_cell[cell] = labels[0] if labels else ""
        if not labels and cell.lstrip().startswith("#"):
            notes.append(f"{cells.count(cell):,} rows with {cell!r} in {name} are unlabelled")

    keys = {cell: label_key(label) for cell, label in labels_by_cell.items()}
    sentinels = {cell for cell, key in keys.items() if key == _SENTINEL}
    if sentinels and _SENTINEL not in class_keys and keys.keys() - sentinels:
        rows = f"{sum(cell in sentinels for cell in cells):,} rows with {_SENTINEL!r} in {name}"
        if class_keys:
            labels_by_cell |= dict.fromkeys(sentinels, "")
            notes.append(f"{rows} are unlabelled, since that is not one of the classes")
        else:
            notes.append(
                f"{rows} are read as a class; if it marks unlabelled rows, "
                "clear those cells, or declare the real classes with --classes"
            )
    return [labels_by_cell[cell] for cell in cells], notes


def _flatten_labels(value: Any) -> list[str] | None:
    if isinstance(value, dict):
        return label_studio.get_choices(value)
    if not isinstance(value, list):
        return [label] if (label := as_text(value)).strip() else []
    parts = list(map(_flatten_labels, value))
    return None if None in parts else [label for part in parts for label in part or ()]
