"""Reading one sheet of an Excel or OpenDocument workbook as a grid of cells."""

import io
import zipfile
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import date, datetime, time

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from activegp.tables.cell_values import NULL_CELL, UncachedFormula, as_cell
from activegp.tables.header_detection import MAX_HEADER_INDEX
from activegp.tables.names import fold
from activegp.tables.table import NumberedRow, Table
from activegp.tables.workbook_xml import (
    CellRange,
    find_ods_merged_ranges,
    find_uncached_formulas,
    is_ods,
)

_MAX_NOTES_ROWS = 5  # of a sheet that is passed over beside any larger one
_MAX_EXACT_INTEGER = 2**53


def read_workbook(
    data: bytes, sheet_name: str | None, text_names: Collection[str], max_rows: int | None
) -> Table:
    """Read `sheet_name`, or else the only sheet that has one of `text_names` or can be the data."""
    archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
    ods_archive = archive if archive and is_ods(archive) else None
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            metadata = [m for m in workbook.sheets_metadata if m.typ == SheetTypeEnum.WorkSheet]
            sheets = [
                workbook.get_sheet_by_name(m.name, load_merged_cells=ods_archive is None)
                for m in metadata
            ]
    except PasswordError:
        raise ValueError("it is encrypted; save it without a password") from None
    except CalamineError as error:
        raise ValueError(
            f"it is not an Excel or OpenDocument workbook that can be read ({error}); "
            "save it again as .xlsx or .csv"
        ) from None
    filled = [sheet for sheet in sheets if _preview_rows(sheet)]
    if not filled:
        return Table([], [], [])
    if sheet_name is None:
        visible_names = {m.name for m in metadata if m.visible == SheetVisibleEnum.Visible}
        visible = [sheet for sheet in filled if sheet.name in visible_names]
        matches = _find_data_sheets(visible, text_names) if visible else []
    else:
        matches = [sheet for sheet in sheets if fold(sheet.name) == fold(sheet_name)]
    if len(matches) != 1:
        names = ", ".join(repr(sheet.name) for sheet in matches or filled)
        raise ValueError(f"choose one of its sheets with --sheet: {names}")

    [sheet] = matches
    formulas = find_uncached_formulas(archive, sheet.name) if archive else {}
    grid = Table.from_grid(_iter_rows(sheet, formulas), max_rows)
    merged_ranges = (
        find_ods_merged_ranges(ods_archive, sheet.name) if ods_archive else sheet.merged_cell_ranges
    )
    _fill_merged_cells(grid, merged_ranges)
    other_sheets = [other.name for other in filled if other is not sheet]
    grid = replace(grid, sheet=sheet.name, other_sheets=other_sheets)
    if formulas:
        first = next(iter(formulas.values()))
        return grid.add_notes(f"{len(formulas):,} formulas have no cached value, such as {first}")
    return grid


def _find_data_sheets(
    sheets: list[CalamineSheet], text_names: Collection[str]
) -> list[CalamineSheet]:
    previews = {sheet.name: _preview_rows(sheet) for sheet in sheets}
    keys = set(map(fold, text_names))
    named = [s for s in sheets if any(keys & {*map(fold, row)} for row in previews[s.name])]
    largest = max(sheets, key=lambda sheet: sheet.height)

    def holds_notes(sheet: CalamineSheet) -> bool:
        rows = previews[sheet.name]
        is_table = sum(len(list(filter(None, row))) > 1 for row in rows) > 2
        is_small = len(rows) <= _MAX_NOTES_ROWS or 10 * len(rows) <= largest.height
        return sheet is not largest and is_small and len(rows) < MAX_HEADER_INDEX and not is_table

    return named or [sheet for sheet in sheets if not holds_notes(sheet)]


def _preview_rows(sheet: CalamineSheet) -> list[list[str]]:
    return Table.from_grid(_iter_rows(sheet, {}), MAX_HEADER_INDEX).rows


def _iter_rows(sheet: CalamineSheet, formulas: dict[tuple[int, int], str]) -> Iterator[NumberedRow]:
    """Yield rows of equal width that start at column A."""
    if sheet.start is None or sheet.end is None:
        return
    width = 1 + max([sheet.end[1], *(column for _, column in formulas)])
    left, right = [NULL_CELL] * sheet.start[1], [NULL_CELL] * (width - sheet.end[1] - 1)
    formulas_by_row = defaultdict(list)
    for (row, column), reference in formulas.items():
        formulas_by_row[row].append((column, UncachedFormula.from_reference(reference)))
    for row, values in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True)):
        if row in formulas_by_row or values.count(None) < len(values):
            cells = [*left, *map(_convert_value, values), *right]
            for column, formula in formulas_by_row.pop(row, ()):
                cells[column] = formula
            yield row + 1, cells
    for row, row_formulas in formulas_by_row.items():  # below the last row that has a value
        by_column = dict(row_formulas)
        yield row + 1, [by_column.get(column, NULL_CELL) for column in range(width)]


def _convert_value(value: object) -> str:
    """Workbooks have one type for all numbers, and one for dates with or without a time."""
    if isinstance(value, str):
        return value or NULL_CELL
    if isinstance(value, float) and value.is_integer() and abs(value) <= _MAX_EXACT_INTEGER:
        return as_cell(int(value))
    if type(value) is date:
        return as_cell(datetime.combine(value, time()))
    return value.value if isinstance(value, CellError) else as_cell(value)


def _fill_merged_cells(grid: Table, merged_ranges: list[CellRange]) -> None:
    """Copy each merged value down its first column. Across columns it would change its meaning."""
    for (first_row, column), (last_row, _) in merged_ranges:
        start, stop = bisect_left(grid.lines, first_row + 1), bisect_left(grid.lines, last_row + 2)
        if start < stop and grid.lines[start] == first_row + 1 and column < len(grid.rows[start]):
            for row in grid.rows[start + 1 : stop]:
                row[column] = grid.rows[start][column]
