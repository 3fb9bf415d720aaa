"""Writing a table in the format that its name asks for, whole or not at all."""

import csv
import json
import math
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import Any

from activegp.tables.cell_values import as_text
from activegp.tables.csv_parsing import looks_like_merged_rows
from activegp.tables.formula_escaping import looks_like_formula, shield
from activegp.tables.nested_fields import find_redundant_columns

type Rows = Sequence[Sequence[Any]]

DRAFT_PREFIX = ".activegp-draft-"

_CELL_LENGTH = 32_767  # the most that Excel holds, in UTF-16 units
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_DATE_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def write_table(path: Path, names: Sequence[str], rows: Rows) -> list[str]:
    """Return a note on whatever the format could not hold. None is an empty cell."""
    check_format(path)
    with drafting(path.parent) as draft:
        return _WRITERS[path.suffix.lower()](draft / path.name, names, rows)


def check_format(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS or path.is_dir():
        raise ValueError(f"cannot write {path}; name a file that ends in {', '.join(_WRITERS)}")


def check_writable(folder: Path) -> None:
    """Fail before the work, rather than after it, and create nothing."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise OSError(f"{existing} is not a folder that can be written to; choose another --out")


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """Give a place aside to write in, whose files move into `folder` once all are written."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=DRAFT_PREFIX) as name:
        draft = Path(name)
        yield draft
        for file in list(draft.iterdir()):
            with file.open("r+b") as written:
                os.fsync(written.fileno())
            file.replace(folder / file.name)


def _write_delimited(path: Path, names: Sequence[str], rows: Rows) -> list[str]:
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    fields = [
        [cell if type(cell) is str and cell[:1].isalnum() else _as_field(cell) for cell in row]
        for row in (names, *rows)
    ]
    # A quoted header tells the reader that a cell which resembles several rows is one cell.
    is_ambiguous = any(looks_like_merged_rows(row, delimiter, "\r\n") for row in fields)
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(
            file, delimiter=delimiter, quoting=csv.QUOTE_ALL if is_ambiguous else csv.QUOTE_MINIMAL
        ).writerows(fields)
    return []


def _as_field(cell: object) -> str:
    return shield(cell) if isinstance(cell, str) else as_text(cell)


def _write_json_lines(path: Path, names: Sequence[str], rows: Rows) -> list[str]:
    names, rows = _drop_redundant_columns(names, rows)
    keys, encoder = _deduplicate_names(names), json.JSONEncoder(ensure_ascii=False, default=as_text)
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines(encoder.encode(dict(zip(keys, row, strict=True))) + "\n" for row in rows)
    return []


def _write_parquet(path: Path, names: Sequence[str], rows: Rows) -> list[str]:
    import pyarrow
    from pyarrow import parquet

    names, rows = _drop_redundant_columns(names, rows)
    columns, notes = {}, []
    for index, name in enumerate(_deduplicate_names(names)):
        cells = [row[index] for row in rows]
        if any(cell is not None and not isinstance(cell, str) for cell in cells):
            cells = [None if cell == "" else cell for cell in cells]
        try:
            columns[name] = pyarrow.array(cells)
        except (pyarrow.ArrowException, OverflowError, UnicodeError):
            texts = (
                cell if cell is None else as_text(cell).encode(errors="replace") for cell in cells
            )
            columns[name] = pyarrow.array(texts, pyarrow.string())
            notes.append(f"the cells of column {name!r} fit no one type, and were written as text")
    parquet.write_table(pyarrow.table(columns), path)
    return notes


def _write_workbook(path: Path, names: Sequence[str], rows: Rows) -> list[str]:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    book = Workbook(path, {"constant_memory": True, "tmpdir": path.parent})
    sheet = book.add_worksheet()
    styles = {kind: book.add_format({"num_format": code}) for kind, code in _DATE_FORMATS.items()}
    quoted = book.add_format({"quote_prefix": True})  # stays text even once it is edited
    sheet.freeze_panes(1, 0)
    for column, cells in enumerate(zip(names, *rows[:100], strict=True)):
        sheet.set_column(column, column, min(100, max(12, *(len(as_text(c)) + 2 for c in cells))))
    changes: Counter[str] = Counter()
    for number, row in enumerate((names, *rows)):
        for column, cell in enumerate(row):
            if cell is None or cell == "":
                continue
            if isinstance(cell, str) or not _fits_excel(cell):
                text = to_workbook_text(as_text(cell), changes)
                sheet.write_string(
                    number, column, text, quoted if looks_like_formula(text) else None
                )
            else:
                sheet.write(number, column, cell, styles.get(type(cell)))
    try:
        book.close()
    except FileCreateError as error:
        raise OSError(f"cannot write {path.name}: {error}") from None
    return [f"in {times:,} of the cells, {what}" for what, times in changes.items()]


def _fits_excel(value: Any) -> bool:
    """Excel keeps 15 digits, and knows no time zones and no days before 1900."""
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int | Decimal):
        return len(str(value).lstrip("-").replace(".", "")) <= 15
    naive = getattr(value, "tzinfo", None) is None
    return type(value) in _DATE_FORMATS and naive and getattr(value, "year", 1901) > 1900


def to_workbook_text(text: str, changes: Counter[str] | None = None) -> str:
    """Return `text` as a workbook's cell can hold it, and count what changed in `changes`."""
    changes = Counter() if changes is None else changes
    text, replaced = _NOT_IN_XML.subn("\N{REPLACEMENT CHARACTER}", text)
    if replaced:
        changes["characters that a workbook cannot hold were replaced by U+FFFD"] += 1
    if 2 * len(text) > _CELL_LENGTH and len(units := text.encode("utf-16-le")) > 2 * _CELL_LENGTH:
        changes[f"the text was cut at Excel's {_CELL_LENGTH:,} characters; .csv holds it all"] += 1
        return units[: 2 * _CELL_LENGTH].decode("utf-16-le", errors="ignore")
    return text


def _deduplicate_names(names: Sequence[str]) -> list[str]:
    """Number the names that repeat, for formats that find a column by its name."""
    original_names, keys = set(names), []
    counters: dict[str, Iterator[int]] = {}
    for name in names:
        if name in counters:
            numbered = (f"{name}.{number}" for number in counters[name])
            keys.append(next(key for key in numbered if key not in original_names))
        else:
            keys.append(name)
            counters[name] = count(1)
    return keys


def _drop_redundant_columns(names: Sequence[str], rows: Rows) -> tuple[Sequence[str], Rows]:
    """Leave a field such as `ticket.text` in its object alone, for formats that nest."""
    if not (redundant := find_redundant_columns(names, rows)):
        return names, rows
    indices = [index for index in range(len(names)) if index not in redundant]
    return [names[i] for i in indices], [[row[i] for i in indices] for row in rows]


_WRITERS: dict[str, Callable[[Path, Sequence[str], Rows], list[str]]] = {
    ".csv": _write_delimited,
    ".tsv": _write_delimited,
    ".jsonl": _write_json_lines,
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
}
