"""Numbers as people type them."""

import math
import re
import unicodedata
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

from activegp.tables.table import Table

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_GROUPED = {  # by decimal mark: numbers that may have separators between thousands
    ".": re.compile(r"[-+]?([1-9]\d{0,2}([, ']\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"[-+]?([1-9]\d{0,2}([. ']\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?"),
}


def is_number(cell: str) -> bool:
    return any(math.isfinite(_number(cell, mark)) for mark in ".,")


def read_numbers(table: Table, columns: list[int]) -> "NDArray[np.float64]":
    """Return the columns as a matrix, with whichever decimal mark fits the cells."""
    import numpy as np

    cells = [row[index] for row in table.rows for index in columns]

    def refuse(faulty: "NDArray[np.bool_]", recommendation: str) -> NoReturn:
        place = int(faulty.argmax())
        row, column = divmod(place, len(columns))
        raise ValueError(
            f"line {table.lines[row]} has {cells[place][:40]!r} in column "
            f"{table.names[columns[column]]!r}; {recommendation}"
        )

    marks = ".," if any("," in cell for cell in cells) else "."
    readings = [np.fromiter((_number(cell, mark) for cell in cells), float) for mark in marks]
    numbers = max(readings, key=lambda reading: np.isfinite(reading).sum())
    if not np.isfinite(numbers).all():
        refuse(~np.isfinite(numbers), "write a number, remove the column, or name a --text-column")
    if np.isfinite(np.stack(readings)).all() and (readings[0] != readings[-1]).any():
        refuse(readings[0] != readings[-1], "that can be read two ways, so write it like 1234.5")
    return numbers.reshape(-1, len(columns))


def _number(cell: str, mark: str) -> float:
    """Read a number with this decimal mark, or return NaN."""
    if ("," if mark == "." else ".") not in cell:
        try:
            return float(cell.replace(mark, "."))
        except ValueError:
            pass
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    if _GROUPED[mark].fullmatch(cell.strip()):
        with suppress(ValueError):
            return float(re.sub(rf"[^-+\deE{mark}]", "", cell).replace(mark, "."))
    return math.nan
