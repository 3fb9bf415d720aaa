"""Reading JSON and JSON Lines as tables."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from activegp.tables import label_studio
from activegp.tables.cell_values import as_cell
from activegp.tables.names import TEXT_NAME
from activegp.tables.table import Table


def parse_json_lines(lines: Iterable[str], max_rows: int | None) -> Table:
    numbered = list(islice(_iter_values(lines), max_rows))
    return _build_table([value for _, value in numbered], [number for number, _ in numbered])


def parse_json(text: str, key: str | None, max_rows: int | None) -> Table:
    """Read a list of records, an object of columns, or the list that an object has at `key`."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        hint = "; one object a line goes in a .jsonl file" if error.msg == "Extra data" else ""
        raise ValueError(f"line {error.lineno} is not JSON ({error.msg}){hint}") from None
    if key is None and (columns := _get_columns(document)):
        document = [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(document, list) and key is None:
        records = document
    else:
        lists = dict(_iter_lists(document))
        if not lists:
            raise ValueError("it holds no list of records under a key; write a list of objects")
        key = next(iter(lists)) if key is None and len(lists) == 1 else key
        if key not in lists:
            keys = ", ".join(map(repr, islice(lists, 12)))
            raise ValueError(f"choose one of its lists with --sheet: {keys}")
        records = lists[key]
    records = label_studio.flatten_tasks(records[:max_rows])
    return replace(_build_table(records, range(1, len(records) + 1)), sheet=key)


def _iter_values(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                value = json.loads(line)
            except json.JSONDecodeError:
                value = None
            if not isinstance(value, dict | str):
                raise ValueError(f"line {number} is not a JSON object; write one on each line")
            yield number, value


def _get_columns(document: Any) -> list[list[Any]]:
    """Return the columns of `{"text": [...], "label": [...]}`, or of pandas' default layout."""
    if not isinstance(document, dict) or len(document) < 2:
        return []
    columns = [
        list(value.values()) if isinstance(value, dict) and "0" in value else value
        for value in document.values()
    ]
    is_flat = all(isinstance(c, list) and c and not isinstance(c[0], dict | list) for c in columns)
    return columns if is_flat and len(set(map(len, columns))) == 1 else []


def _iter_lists(node: Any, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Yield the dotted path and the value of each non-empty list within nested objects."""
    for key, value in node.items() if isinstance(node, dict) else ():
        if isinstance(value, list) and value:
            yield prefix + key, value
        yield from _iter_lists(value, f"{prefix}{key}.")


def _build_table(values: list[Any], numbers: Sequence[int]) -> Table:
    """Lists of cells give a grid, whose header is still to be found."""
    if values and all(isinstance(value, list) for value in values):
        rows = (list(map(as_cell, value)) for value in values)
        return Table.from_grid(zip(numbers, rows, strict=True), None)
    records = [{TEXT_NAME: v} if v is None or isinstance(v, str) else v for v in values]
    for number, record in zip(numbers, records, strict=True):
        if not isinstance(record, dict):
            raise ValueError(f"record {number} is neither an object nor a string")
    names = list(dict.fromkeys(name for record in records for name in record))
    if not names:
        return Table([], [], [])
    cells = [[as_cell(record.get(name)) for name in names] for record in records]
    return Table(names, cells, list(numbers))
