"""Cells that are not text: numbers, dates and lists, from workbooks, JSON and Parquet."""

import json
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Self

from activegp._checks import is_missing

_TAG = "$activegp"
# What JSON lacks: by tag, the type and its conversions. A datetime is also a date, so it is first.
_TAGGED: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "seconds": (timedelta, timedelta.total_seconds, lambda seconds: timedelta(seconds=seconds)),
    "decimal": (Decimal, str, Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
}


class Typed(str):
    """A cell's text, which remembers the value that it stands for."""

    __slots__ = ("value",)
    value: object


class UncachedFormula(Typed):
    """A workbook's formula that no spreadsheet program has calculated."""

    __slots__ = ("reference",)
    reference: str  # such as "C2"

    @classmethod
    def from_reference(cls, reference: str) -> Self:
        cell = cls("#N/A")
        cell.value, cell.reference = None, reference
        return cell


NULL_CELL = Typed()
NULL_CELL.value = None


def as_cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if is_missing(value):
        return NULL_CELL
    cell = Typed(as_text(value))
    cell.value = value
    return cell


def value_of(cell: str) -> object:
    return cell.value if isinstance(cell, Typed) else cell


def as_text(value: object) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None else str(value)


def parse_json_cell(cell: str) -> Any:
    """Return a cell's list or object, also where a CSV file holds it as JSON; else None."""
    if not cell.lstrip().startswith(("[", "{")):
        return None
    try:
        return cell.value if isinstance(cell, Typed) else json.loads(cell)
    except (json.JSONDecodeError, RecursionError):
        return None


def pack(values: Sequence[object]) -> str:
    """Return a row as JSON, from which `unpack` gives the same values again."""
    return _PACKER.encode(values)


def unpack(rows: Sequence[str]) -> list[list[Any]]:
    return json.loads(f"[{','.join(rows)}]", object_hook=_untagged)


def _tagged(value: object) -> object:
    for tag, (kind, convert, _) in _TAGGED.items():
        if isinstance(value, kind):
            return {_TAG: [tag, convert(value)]}
    return str(value)


def _untagged(node: dict[str, Any]) -> object:
    match node.get(_TAG):
        case [str(tag), value] if tag in _TAGGED:
            return _TAGGED[tag][2](value)
    return node


_PACKER = json.JSONEncoder(default=_tagged, separators=(",", ":"))
