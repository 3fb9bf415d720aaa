"""Splitting of text files into cells: at a delimiter, or one cell a line."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, islice
from statistics import mode

from activegp.tables.formula_escaping import unshield
from activegp.tables.header_detection import MAX_ONE_COLUMN_TITLES, list_candidates
from activegp.tables.header_evidence import SAMPLE_ROWS, is_column_name
from activegp.tables.table import NumberedRow, Table

_DELIMITERS = "\t;|,"  # a tie goes to the one less likely to occur within a cell
_NO_DELIMITER = "\x1f"  # the unit separator, which occurs in no text
_DELIMITER_DIRECTIVE = re.compile(r'"?sep=(.)"?\1*\s*', re.IGNORECASE)  # Excel's
_SAMPLE_LINES = 2000
_MIN_REGULAR_FRACTION = 0.8

type _Rows = list[list[str]]


class _QuotingError(ValueError):
    def __init__(self, line: int) -> None:
        super().__init__(
            f'line {line} has an unclosed or stray quote; write a quote within a cell as ""'
        )


def parse_delimited(
    lines: Iterable[str], suffix: str, expected_names: Collection[str], max_rows: int | None
) -> Table:
    """Return the first `max_rows` rows of `lines`, which must be iterable more than once."""
    previous_limit = csv.field_size_limit(2**31 - 1)
    try:
        sample = list(islice(lines, _SAMPLE_LINES))
        if directive := _DELIMITER_DIRECTIVE.fullmatch(sample[0]):
            delimiter, skipped_count = directive[1], 1
        else:
            delimiter, skipped_count = _detect_delimiter(sample, suffix, expected_names), 0
        if delimiter == _NO_DELIMITER and suffix == ".txt":
            return Table.from_grid(enumerate(([line.strip()] for line in lines), 1), max_rows)
        is_padded = _is_padded(sample[skipped_count:], delimiter)
        try:
            anchors: list[tuple[int, int]] = []
            rows = _split_quoted(lines, delimiter, skipped_count, anchors, is_padded=is_padded)
            grid = replace(Table.from_grid(rows, max_rows), row_anchors=anchors)
        except _QuotingError:
            if delimiter != "\t":
                raise
            # Many programs write tabs without quoting, so that a quote is an ordinary character.
            rows = enumerate((line.rstrip("\r\n").split("\t") for line in lines), 1)
            grid = Table.from_grid(islice(rows, skipped_count, None), max_rows)
            if len(set(dropwhile(lambda width: width == 1, map(len, grid.rows)))) > 1:
                raise
        return replace(grid, delimiter=delimiter)
    finally:
        csv.field_size_limit(previous_limit)


def looks_like_merged_rows(cells: Sequence[str], delimiter: str, terminator: str) -> bool:
    """Return whether each line of a multi-line row would be a full row if quotes were ignored."""
    lines = delimiter.join(cells).split(terminator)
    if min(len(lines), len(cells)) == 1 or any(
        line.count(delimiter) != len(cells) - 1 for line in lines
    ):
        return False
    # Other delimiters also occur as punctuation, in two-line greetings and addresses above all.
    is_punctuation = len(lines) == 2 or any(f"{delimiter} " in cell for cell in cells)
    return delimiter == "\t" or not (is_punctuation or lines[0].endswith(delimiter))


def merge_overflow_cells(table: Table, text_columns: Collection[int]) -> Table:
    """Join the cells beyond the header to the last column, which must be one of `text_columns`."""
    width = len(table.names)
    if max(map(len, table.rows)) == width:
        return table
    overflows = {i: row[width:] for i, row in enumerate(table.rows) if "".join(row[width:]).strip()}
    fragments = [cells[0] for cells in overflows.values() if not cells[0].startswith(" ")]
    is_categorical = len(fragments) > len(overflows) / 2 and 2 * len({*fragments}) < len(fragments)
    if overflows and (width - 1 not in text_columns or is_categorical):
        raise ValueError(
            f"line {table.lines[min(overflows)]} has more cells than the header; put quotes around "
            "texts that contain the delimiter, or name the extra column"
        )
    rows = [row[:width] for row in table.rows]
    for index, cells in overflows.items():
        rows[index][-1] = (table.delimiter or ",").join(filter(None, [rows[index][-1], *cells]))
    note = f"{len(overflows):,} texts ran on into unnamed columns, and were joined again"
    return replace(table, rows=rows).add_notes(*([note] if overflows else []))


def _split_quoted(
    lines: Iterable[str],
    delimiter: str,
    skipped_count: int,
    anchors: list[tuple[int, int]],
    *,
    is_padded: bool,
) -> Iterator[NumberedRow]:
    """Yield the rows after the first `skipped_count` lines, and fill `anchors` for `Table`."""
    first_line = next(islice(lines, skipped_count, None), "")
    is_always_quoted = first_line.startswith('"')
    terminator = first_line.removeprefix(first_line.rstrip("\r\n")) or "\n"
    remaining_lines = islice(lines, skipped_count, None)
    reader = csv.reader(
        remaining_lines, delimiter=delimiter, skipinitialspace=is_padded, strict=True
    )
    line = skipped_count + 1
    try:
        for number, cells in enumerate(reader, line):
            last_line = skipped_count + reader.line_num
            if last_line > line:
                if not is_always_quoted and looks_like_merged_rows(cells, delimiter, terminator):
                    raise _QuotingError(line)
                anchors.append((last_line + 1, number + 1))
            yield line, [unshield(cell) if cell[:1] == "'" else cell for cell in cells]
            line = last_line + 1
    except csv.Error:
        raise _QuotingError(line) from None


def _detect_delimiter(sample: list[str], suffix: str, expected_names: Collection[str]) -> str:
    """Return the delimiter that reveals a header, or else the one that gives regular rows."""
    no_delimiter = "\t" if suffix == ".tsv" and "\t" not in "".join(sample) else _NO_DELIMITER
    splits = {mark: _split_sample(sample, mark, is_padded=True) for mark in _DELIMITERS}
    # Compare fractions, not counts: a wrong delimiter splits quoted cells into more rows.
    regularity = {mark: _compute_regular_fraction(rows) for mark, rows in splits.items()}
    is_one_named_column = False
    for mark in sorted(_DELIMITERS, key=regularity.__getitem__, reverse=True):
        rows = splits[mark]
        for index, candidate in enumerate(list_candidates(rows, expected_names)):
            if not candidate.is_named:
                continue
            if len(rows[index]) == 1:
                is_one_named_column |= index <= MAX_ONE_COLUMN_TITLES
            elif mode(map(len, rows[index:])) == len(rows[index]) or (
                index == 0 and all(map(is_column_name, rows[0]))
            ):
                return mark

    mark = "\t" if suffix == ".txt" else max(regularity, key=regularity.__getitem__)
    is_regular = regularity[mark] > _MIN_REGULAR_FRACTION
    rows = _split_sample(sample, mark, is_padded=False)
    is_spaced = _compute_spaced_fraction(rows) > 0.5
    if is_one_named_column or not is_regular:
        # Rows may lack their last cells, but then the delimiter must not be punctuation.
        has_names = any(len(row) > 1 and all(map(is_column_name, row)) for row in rows[:1])
        is_ragged = suffix != ".txt" and (has_names or regularity[mark] > 0.5)
        return mark if (is_regular or is_ragged) and not is_spaced else no_delimiter
    return mark


def _split_sample(sample: list[str], delimiter: str, *, is_padded: bool) -> _Rows:
    reader = csv.reader(sample, delimiter=delimiter, skipinitialspace=is_padded)
    return Table.from_grid(enumerate(reader), SAMPLE_ROWS).rows


def _compute_regular_fraction(rows: _Rows) -> float:
    """Return the largest fraction of `rows` that have the same number of cells, above one."""
    counts = Counter(len(row) for row in rows if len(row) > 1)
    return max(counts.values(), default=0) / max(1, len(rows))


def _compute_spaced_fraction(rows: _Rows) -> float:
    """Return the fraction of the delimiters that are followed by a space, as punctuation is."""
    cells = [cell for row in rows for cell in row[1:] if cell]
    return sum(cell[0] == " " for cell in cells) / max(1, len(cells))


def _is_padded(sample: list[str], delimiter: str) -> bool:
    """Return whether spaces after delimiters are padding: they are everywhere, or hide quotes."""
    splits = [_split_sample(sample, delimiter, is_padded=option) for option in (False, True)]
    plain, trimmed = ([[cell.lstrip(" ") for cell in row] for row in rows] for rows in splits)
    return _compute_spaced_fraction(splits[0]) == 1 or plain != trimmed
