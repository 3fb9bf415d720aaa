"""Fields within JSON objects and Parquet structs, addressed by paths such as `ticket.text`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from activegp.tables.cell_values import as_cell, parse_json_cell
from activegp.tables.table import Table


def append_nested_columns(table: Table, paths: Iterable[str]) -> Table:
    """Append a column for each of `paths` that is no column's name, and that some row has."""
    for path in paths:
        root, _, subpath = path.partition(".")
        if subpath and not table.find_all(path) and (indices := table.find_all(root)):
            parents = map(parse_json_cell, table.column(indices[0]))
            values = [_get_field(parent, subpath) for parent in parents]
            if any(value is not None for value in values):
                table = table.append_column(path, map(as_cell, values))
    return table


def iter_string_fields(node: Any, path: str) -> Iterator[tuple[str, str]]:
    """Yield the path and the value of each string within the nested objects of `node`."""
    if isinstance(node, str):
        yield path, node
    elif isinstance(node, dict):
        for key, value in node.items():
            yield from iter_string_fields(value, f"{path}.{key}")


def find_redundant_columns(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> set[int]:
    """Return the indices of the columns that only repeat a nested field of another column."""
    indices, redundant = {name: index for index, name in enumerate(names)}, set()
    for index, name in enumerate(names):
        root, _, subpath = name.partition(".")
        if (
            subpath
            and root in indices
            and any(row[index] is not None for row in rows)
            and all(_get_field(row[indices[root]], subpath) == row[index] for row in rows)
        ):
            redundant.add(index)
    return redundant


def _get_field(node: Any, path: str) -> Any:
    key, _, subpath = path.partition(".")
    if isinstance(node, dict):
        if path in node:
            return node[path]
        return _get_field(node.get(key), subpath) if subpath else None
    if isinstance(node, list) and key.isdecimal() and int(key) < len(node):
        return _get_field(node[int(key)], subpath) if subpath else node[int(key)]
    return None
