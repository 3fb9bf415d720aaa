"""A table of strings, and the record of how its file was read."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter
from typing import Self

from activegp.tables.names import fold

type NumberedRow = tuple[int, list[str]]  # the line on which a row starts, and its cells

_MAX_LISTED_NAMES = 12


@dataclass(frozen=True)
class Table:
    """Named columns of cells. Until its header is split off, a grid of cells has no `names`."""

    names: list[str]
    rows: list[list[str]]  # at least as wide as `names`; further cells are overflow
    lines: list[int]  # the line, spreadsheet row or record number of each row, from 1
    other_sheets: list[str] = field(default_factory=list)  # non-empty ones, hidden ones included
    sheet: str | None = None
    header_rows: range | None = (
        None  # row numbers: empty without a header, None if the format has keys
    )
    encoding: str | None = None
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)
    # After each row with quoted line breaks: the next line, and its row number in a spreadsheet.
    row_anchors: list[tuple[int, int]] = field(default_factory=list)

    @classmethod
    def from_grid(cls, numbered_rows: Iterable[NumberedRow], max_rows: int | None) -> Self:
        """Return a table without names, of the first `max_rows` rows that are not blank."""
        grid = cls([], [], [])
        for line, cells in numbered_rows:
            if (cells and cells[0].strip()) or "".join(cells).strip():
                grid.lines.append(line)
                grid.rows.append(cells)
                if len(grid.rows) == max_rows:
                    break
        return grid

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def get_row_number(self, index: int) -> int:
        """Return the number that a spreadsheet shows for a row, from 1."""
        line = self.lines[index]
        count = bisect_right(self.row_anchors, line, key=itemgetter(0))
        anchor_line, anchor_number = self.row_anchors[count - 1] if count else (0, 0)
        return anchor_number + line - anchor_line

    def find(self, name: str) -> int | None:
        """Return the index of the column `name`, or None. Raises ValueError if it is repeated."""
        indices = self.find_all(name)
        if len(indices) > 1:
            raise ValueError(
                f"{len(indices)} columns are named {name!r}; "
                f"rename all but one, or refer to one as {self.format_names(indices)}"
            )
        return indices[0] if indices else None

    def find_all(self, name: str) -> list[int]:
        """Return the indices of the columns `name`. Case counts only between them."""
        indices = self._indices_by_name.get(fold(name), [])
        return [index for index in indices if self.names[index] == name] or indices

    def get_unique_name(self, index: int) -> str:
        """Return a one-line name for a column, with its number if the name is empty or repeated."""
        name = " ".join(self.names[index].split())
        return name if name and self.find_all(name) == [index] else f"{name}#{index + 1}"

    def format_names(self, indices: Sequence[int]) -> str:
        names = ", ".join(repr(self.get_unique_name(i)) for i in indices[:_MAX_LISTED_NAMES])
        return names + (", ..." if len(indices) > _MAX_LISTED_NAMES else "")

    def format_layout(self) -> str:
        """Return the sheet, header rows and encoding that were chosen, if any."""
        parts = [] if self.sheet is None else [f"sheet {self.sheet!r}"]
        match self.header_rows:
            case []:
                parts.append("no header row")
            case [number]:
                parts.append(f"header row {number}")
            case [first, *_, last]:
                parts.append(f"header rows {first}-{last}")
        return ", ".join(parts + ([f"encoding {self.encoding}"] if self.encoding else []))

    def append_column(self, name: str, cells: Iterable[str]) -> Self:
        width = len(self.names)
        pairs = zip(self.rows, cells, strict=True)
        rows = [[*row[:width], cell, *row[width:]] for row, cell in pairs]
        return replace(self, names=[*self.names, name], rows=rows)

    def select_columns(self, indices: Sequence[int]) -> Self:
        """Return the columns at the ascending `indices`, and any overflow cells."""
        width = len(self.names)
        if len(indices) == width:
            return self
        rows = [[row[index] for index in indices] + row[width:] for row in self.rows]
        return replace(self, names=[self.names[index] for index in indices], rows=rows)

    def add_notes(self, *notes: str) -> Self:
        return replace(self, notes=[*self.notes, *notes])

    @cached_property
    def _indices_by_name(self) -> dict[str, list[int]]:
        indices = defaultdict(list)
        for index, name in enumerate(self.names):
            indices[fold(name)].append(index)
        numbered = {f"{fold(name)}#{index + 1}": [index] for index, name in enumerate(self.names)}
        return numbered | indices
