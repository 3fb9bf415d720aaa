"""Matching a file's rows to a project's by ids, which may be the user's own or a batch's."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from activegp._checks import has_identifier_name
from activegp.project.matching import RowIndices, normalize_cell, pair_columns
from activegp.project.project import Project
from activegp.tables.input_file import InputFile
from activegp.tables.names import label_key

_MAX_INDEX_DIGITS = 8
_MAX_COINCIDENCE_PROBABILITY = 1e-6

type _Cells = Sequence[Sequence[Any]]


def parse_batch_ids(project: Project, source: InputFile) -> RowIndices | None:
    """Read the column `id`, if there is one, as row indices. Other values become None."""
    if (column := source.table.find("id")) is None:
        return None
    keys = (label_key(cell).replace(",", "") for cell in source.table.column(column))
    numbers = (int(k) if k.isdecimal() and len(k) <= _MAX_INDEX_DIGITS else None for k in keys)
    return [number if number is not None and number < project.size else None for number in numbers]


def match_by_ids(project: Project, project_cells: _Cells, source: InputFile) -> RowIndices:
    """Match a file that has neither texts nor a batch's columns.

    Its ids are the user's own if a unique column of the project has the same name, and a batch's
    if all were queried. Raises `ValueError` if neither applies, or if both may.
    """
    id_column, batch_ids = source.table.find("id"), parse_batch_ids(project, source)
    user_column, user_matches = _match_user_ids(project, project_cells, source)
    if user_column not in (None, id_column):
        return user_matches

    names = project.settings.columns
    id_columns = [index for index, name in enumerate(names) if has_identifier_name(name)]
    labelled = [index for index, cell in enumerate(source.labels) if label_key(cell)]
    problem = "it has no texts, and its ids are not those of a batch"
    if batch_ids is not None:
        batch_rows = [batch_ids[index] for index in labelled]
        queried_count = sum(row in project.log.asked for row in batch_rows)
        if queried_count == len(labelled):
            # The user's own ids are all indices of queried rows with about this probability.
            probability = (len(project.log.asked) / project.size) ** len(set(batch_rows))
            keys = set(map(str, batch_rows))
            if probability < _MAX_COINCIDENCE_PROBABILITY or not any(
                keys <= {normalize_cell(row[index]) for row in project_cells}
                for index in id_columns
            ):
                return batch_ids
        may_be_batch = 2 * queried_count > len(labelled)
        if user_column is not None and (
            not may_be_batch or batch_rows == [user_matches[index] for index in labelled]
        ):
            return user_matches
        if may_be_batch and id_columns:
            problem = "its ids may be your own or a batch's"
    other_names = [names[i] for i in id_columns if source.table.find(names[i]) is None]
    renaming = f", or name the column of your own ids {other_names[0]!r}" if other_names else ""
    raise ValueError(f"{source.path}: {problem}; add the column of texts{renaming}")


def _match_user_ids(
    project: Project, project_cells: _Cells, source: InputFile
) -> tuple[int | None, RowIndices]:
    """Return the file's column that shares its name with a unique one, and the rows it matches."""
    names = project.settings.columns
    shared = pair_columns(names, source.table.names)
    shared.sort(key=lambda pair: not has_identifier_name(names[pair.project_index]))
    for project_index, file_index in shared:
        keys = [normalize_cell(row[project_index]) for row in project_cells]
        is_unique = set(Counter(filter(None, keys)).values()) == {1}
        if is_unique and file_index != source.label_column:
            rows_by_key = {key: row for row, key in enumerate(keys) if key}
            cells = source.table.column(file_index)
            return file_index, [rows_by_key.get(normalize_cell(cell)) for cell in cells]
    return None, []
