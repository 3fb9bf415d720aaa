"""A row as the user knows it: its id or spreadsheet row, and its other columns."""

from activegp._checks import has_identifier_name
from activegp.project.project import Project
from activegp.tables.cell_values import as_text, unpack

_ID_SAMPLE_ROWS = 100
_MAX_ID_LENGTH = 60  # characters shown


def check_row(project: Project, row: int) -> None:
    if not 0 <= row < project.size:
        raise ValueError(f"the project has no row {row}")


def find_id_column(project: Project) -> int | None:
    """Return the first column that is named as an id and whose first values are distinct."""
    records = project.store.read("SELECT cells FROM rows WHERE row < ?", _ID_SAMPLE_ROWS)
    columns = zip(*unpack([cells for (cells,) in records]), strict=False)
    for index, (name, values) in enumerate(zip(project.settings.columns, columns, strict=False)):
        is_candidate = name.strip() and index not in project.settings.text_columns
        if is_candidate and has_identifier_name(name):
            ids = [text for text in map(as_text, values) if text.strip()]
            if ids and len(set(ids)) == len(ids):
                return index
    return None


def read_caption(project: Project, row: int, id_column: int | None) -> str:
    """Return the row's id, or else its row in the user's file, or else its position from 1."""
    cells, source_row = _read_row(project, row)
    if id_column is not None and cells[id_column].strip():
        return f"{project.settings.columns[id_column]} {cells[id_column][:_MAX_ID_LENGTH]}"
    return f"Text {row + 1:,}" if source_row is None else f"Row {source_row:,}"


def read_other_cells(project: Project, row: int) -> list[tuple[str, str]]:
    """Return the column name and value of each cell that is neither empty nor the text."""
    settings, (cells, _) = project.settings, _read_row(project, row)
    return [
        (settings.columns[index], cell)
        for index, cell in enumerate(cells)
        if index not in settings.text_columns and cell.strip()
    ]


def _read_row(project: Project, row: int) -> tuple[list[str], int | None]:
    check_row(project, row)
    query = "SELECT cells, source_row FROM rows WHERE row = ?"
    [(packed_cells, source_row)] = project.store.read(query, row)
    return list(map(as_text, unpack([packed_cells])[0])), source_row
