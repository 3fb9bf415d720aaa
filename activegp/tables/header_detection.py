"""Finding a grid's header rows, and naming its columns by them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import mode

from activegp.tables.header_evidence import SAMPLE_ROWS, HeaderCandidate, is_column_name
from activegp.tables.names import TEXT_NAME, fold, label_key
from activegp.tables.table import Table

MAX_HEADER_INDEX = 30  # titles and header rows are among the first this many rows
MAX_ONE_COLUMN_TITLES = 3  # further down a single column, a name such as "text" is a text

_MIN_ROWS_FOR_DOUBT = 10  # in fewer, a value that does not recur is no evidence

type _Rows = Sequence[Sequence[str]]


def split_header(
    grid: Table,
    expected_names: Collection[str],
    header_rows: range | None = None,
    classes: Collection[str] = (),
) -> Table:
    """Return `grid` with its columns named, and without its titles and header rows.

    `header_rows` overrides the detection, which `expected_names` and `classes` assist.
    """
    expected = set(map(fold, expected_names))
    if grid.rows and grid.rows[0][0].startswith("```") and grid.rows[-1] == ["```"]:
        grid = replace(grid, rows=grid.rows[1:-1], lines=grid.lines[1:-1])  # a Markdown code block
    if not grid.rows:
        return grid
    if header_rows is None:
        start, stop = _HeaderDetector(grid, expected, classes).detect()
    else:
        start, stop = (
            bisect_left(range(len(grid.rows)), number, key=grid.get_row_number)
            for number in (header_rows.start, header_rows.stop)
        )
        if header_rows and start == stop:
            raise ValueError(f"row {header_rows[0]} is empty; choose another --header-row")
    header, rows, lines = grid.rows[start:stop], grid.rows[stop:], grid.lines[stop:]
    if header and _count_filled(header[0]) > 1 and any(row in rows for row in header):
        indices = [i for i, row in enumerate(rows) if row not in header]  # concatenated files
        rows, lines = [rows[i] for i in indices], [lines[i] for i in indices]
    names = _name_columns(header, rows, expected, can_overflow=grid.delimiter is not None)
    width = len(names)
    rows = [row if len(row) >= width else row + [""] * (width - len(row)) for row in rows]
    numbers = (
        range(grid.get_row_number(start), grid.get_row_number(stop - 1) + 1) if header else range(0)
    )
    table = replace(grid, names=names, rows=rows, lines=lines, header_rows=numbers)
    return table.select_columns(
        [i for i, name in enumerate(names) if name or any(row[i] for row in rows)]
    )


def list_candidates(rows: _Rows, expected_names: Collection[str]) -> list[HeaderCandidate]:
    indices = range(min(len(rows), MAX_HEADER_INDEX))
    return [HeaderCandidate(rows, index, expected_names) for index in indices]


class _HeaderDetector:
    """Finds the first row that is no title, and extends the header down to the first record."""

    def __init__(self, grid: Table, expected: Collection[str], classes: Collection[str]) -> None:
        self._grid, self._class_keys = grid, set(map(label_key, classes))
        self._candidates = list_candidates(grid.rows, expected)
        self._widths = list(map(_count_filled, grid.rows[:SAMPLE_ROWS]))
        self._modal_width = mode(self._widths)
        self._is_plain_text = grid.delimiter is None and grid.sheet is None

    def detect(self) -> tuple[int, int]:
        """Return the start and stop indices of the header rows, or (0, 0) without any."""
        candidates = self._candidates
        start = next(filter(self._can_start_header, range(len(candidates))), None)
        if start is None:
            return 0, int(not self._is_plain_text and candidates[0].is_one_column_header())
        start, stop = self._extend_header(start)
        if stop - start > 1 or candidates[start].is_first_header_row():
            return start, stop
        if start and min(candidates[start - 1].cells) > min(candidates[start].cells):
            return start - 1, start  # no title, but one name beside an unnamed index
        raise ValueError(
            f"row {self._grid.get_row_number(start)} is a record, not a header; add a row of "
            "column names, or pass --header-row with the header's row number or with 'none'"
        )

    def _can_start_header(self, index: int) -> bool:
        candidate, width = self._candidates[index], self._widths[index]
        is_near_top = index <= (0 if self._is_plain_text else MAX_ONE_COLUMN_TITLES)
        if width == 1:
            is_survey = any(other.is_survey_subheader for other in self._candidates[:3])
            return is_near_top and (candidate.is_named or (is_survey and self._modal_width == 1))
        if width < self._modal_width / 2 or _is_key_value_pair(self._grid.rows[index]):
            return False
        if self._modal_width > 1 or index == 0 or candidate.is_named:
            return True
        # Among rows of one cell, a wider one may be a text with a remark.
        return is_near_top and all(map(is_column_name, candidate.cells.values()))

    def _extend_header(self, start: int) -> tuple[int, int]:
        """Take in further header rows. One after a gap shows that the rows above were titles."""
        stop, get_number = start + 1, self._grid.get_row_number
        for index, candidate in enumerate(self._candidates[stop:], stop):
            cells = candidate.cells.values()
            if candidate.is_survey_subheader:
                stop = index + 1
            elif self._candidates[start].is_named and self._class_keys & {*map(label_key, cells)}:
                break
            elif self._widths[index] == 1 or _is_key_value_pair(self._grid.rows[index]):
                continue
            elif self._is_further_header_row(index, start, stop):
                has_gap = get_number(index) > get_number(stop - 1) + 1
                start, stop = index if has_gap or self._widths[start] == 1 else start, index + 1
            elif candidate.is_record and self._widths[index] >= self._modal_width:
                break
        return start, stop

    def _is_further_header_row(self, index: int, start: int, stop: int) -> bool:
        """Raises ValueError if every cell is weak evidence, and none is strong."""
        candidate, widths = self._candidates[index], self._widths
        may_be_title = widths[start] == 1 or not self._candidates[start].is_named
        stands_out = candidate.is_named or widths[index] > max(widths[start:index])
        if index > stop and not (may_be_title and stands_out):
            return False
        strong_count, weak_count = candidate.count_evidence(self._grid.rows[index - 1])
        if index == stop and weak_count == widths[index] and len(widths) > _MIN_ROWS_FOR_DOUBT:
            first, last = map(self._grid.get_row_number, (start, index))
            raise ValueError(
                f"row {last} could be a header row or a record; "
                f"pass --header-row {first}-{last} or --header-row {first}"
            )
        return strong_count > 0 and strong_count + weak_count > 1


def _name_columns(
    header: _Rows, body: _Rows, expected: set[str], *, can_overflow: bool
) -> list[str]:
    if not header:
        filled = {i for row in body for i, cell in enumerate(row) if cell.strip()}
        width, name = max(filled, default=-1) + 1, TEXT_NAME if len(filled) == 1 else "column {}"
        return [name.format(i + 1) if i in filled else "" for i in range(width)]
    names, sample = _combine_header_rows(header, expected), body[:SAMPLE_ROWS]
    if all(len(row) == len(names) + 1 and row[0] == str(n) for n, row in enumerate(sample, 1)):
        names = ["", *names] if len(sample) > 1 else names  # R omits the name of its row numbers
    # A spreadsheet program pads the header over the overflow of texts that lacked quotes.
    while can_overflow and not names[-1]:
        cells = ("".join(row[len(names) - 1 : len(names)]) for row in sample)
        if sum(cell[:1].strip() != "" for cell in cells) > len(sample) / 2:
            break
        names.pop()
    return names


def _combine_header_rows(header: _Rows, expected: set[str]) -> list[str]:
    """Take the names from the best row, and qualify its empty and repeated ones by the others."""
    width = max(map(len, header))
    rows = [[str(cell).strip() for cell in row] + [""] * (width - len(row)) for row in header]
    rows = [row for row in rows if not row[0].startswith('{"ImportId"')] or rows
    if len(rows) == 1:
        return rows[0]
    names = max(rows, key=lambda row: (len(expected & {*map(fold, row)}), len({*row} - {""})))
    counts = Counter(names)
    groups = [_fill_forward(row) for row in rows[:-1]]
    return [
        name if name and counts[name] == 1 else " ".join(dict.fromkeys(filter(None, parts)))
        for name, *parts in zip(names, *groups, rows[-1], strict=True)
    ]


def _fill_forward(row: list[str]) -> list[str]:
    """Extend each cell over the empty ones to its right, as if they were merged."""
    left = ""
    return [left := cell or left for cell in row]


def _is_key_value_pair(row: Sequence[str]) -> bool:
    """Return whether `row` is metadata such as `Exported:, 4 January`."""
    return [cell.strip().endswith(":") for cell in row if cell.strip()] == [True, False]


def _count_filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)
