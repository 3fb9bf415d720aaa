"""What a user has entered into a batch, an export or a table of their own."""

from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from activegp.project.file_records import find_file_records, find_prefilled_labels
from activegp.project.id_matching import match_by_ids, parse_batch_ids
from activegp.project.matching import RowIndices, RowMatcher, are_cells_equal, pair_columns
from activegp.project.output_columns import BATCH_COLUMNS, find_added_columns
from activegp.project.prediction_edits import find_unchanged_predictions
from activegp.project.project import Project, file_digest
from activegp.tables.input_file import ReadOptions, read_annotation_file
from activegp.tables.names import fold, label_key


class Cell(NamedTuple):
    file_row: int
    column_name: str
    value: str
    is_prefilled: bool = False  # the project wrote this label, or read it along with its row


class AnnotationFile:
    """A file's labels, matched to the project's rows. Raises `ValueError` if they cannot be."""

    def __init__(self, project: Project, path: Path, options: ReadOptions) -> None:
        settings = project.settings
        self.source = read_annotation_file(
            path,
            options,
            text_names=settings.text_names,
            label_names=settings.label_names,
            classes=project.classes.names,
        )
        if self.source.label_column is None:
            raise ValueError(
                f"{path}: it has no column named 'label'; choose one with --label-column"
            )
        self.digest = file_digest(path)
        self._project, self._table = project, self.source.table
        self._label_column, self._matcher = (
            self.source.label_column,
            RowMatcher(project, self.source),
        )
        self.label_column_name = self._table.names[self._label_column]
        self._find_class = cache(project.classes.find)

        pairs = pair_columns(settings.columns, self._table.names)
        self.has_all_columns = len(pairs) == len(settings.columns)
        self._is_batch = self._has_batch_columns()
        self._stored_columns = (
            {} if self._is_batch else {p.file_index: p.project_index for p in pairs}
        )
        self._added_columns = find_added_columns(self._table.names, settings.columns)
        self.rows = self._match_rows()

        label_keys = set() if self._is_batch else set(map(fold, settings.label_names))
        self._export_columns = [
            index for index, name in enumerate(self._table.names) if fold(name) in label_keys
        ]
        self._prediction_columns = [
            index
            for name, index in self._added_columns.items()
            if name in ("final_label", "predicted")
        ]
        secondary = [] if options.label_column else self._export_columns + self._prediction_columns
        self._secondary_columns = [index for index in secondary if index != self._label_column]

    @cached_property
    def label_cells(self) -> list[Cell]:
        """The label of each row that has one. Raises `ValueError` if a row has two.

        Unless a label column was named, edits of the project's own label column and of the
        predictions count too.
        """
        cells = {cell.file_row: cell for cell in self._read_label_column(self._label_column)}
        for cell in (cell for index in self._secondary_columns for cell in self._find_edits(index)):
            other = cells.get(cell.file_row)
            if other and not other.is_prefilled and label_key(other.value) != label_key(cell.value):
                raise ValueError(
                    f"{self.locate(cell)}: column {other.column_name!r} has {other.value!r}, but "
                    f"{cell.column_name!r} has {cell.value!r}; keep one. No label was imported"
                )
            cells[cell.file_row] = cell
        return sorted(cells.values())

    @cached_property
    def other_edits(self) -> list[list[Cell]]:
        """For each other column that has any, the cells that the project does not hold."""
        records = find_file_records(self._project, self.digest)
        if any(record.author is None for record in records):  # an unedited output
            return []
        table, width = self._table, len(self._table.names)
        ignored: set[int | None] = {*self.source.text_columns, self._label_column}
        ignored |= {*self._secondary_columns}
        ignored |= set(self._added_columns.values()) - set(self._prediction_columns)
        if self._is_batch:
            ignored.add(table.find("suggestion"))
        if self._batch_ids is not None or not self.source.text_columns:
            ignored.add(table.find("id"))
        edits = [self._find_edits(index) for index in range(width) if index not in ignored]
        surplus = ("".join(row[width:]).strip() for row in table.rows)
        edits.append([Cell(row, "", value) for row, value in enumerate(surplus) if value])
        return list(filter(None, edits))

    @property
    def ignored_label_count(self) -> int:
        """The number of filled label cells that hold no label, such as `#N/A` or `-1`."""
        cells = zip(self._table.column(self._label_column), self.source.labels, strict=True)
        return sum(bool(cell.strip()) and not label for cell, label in cells)

    def locate(self, cell: Cell) -> str:
        return f"{self.source.path}, line {self._table.lines[cell.file_row]}"

    def _has_batch_columns(self) -> bool:
        names = set(map(fold, self._table.names))
        if "suggestion" in map(fold, self._project.settings.columns):
            return not self.has_all_columns and names.issuperset(BATCH_COLUMNS)
        return "suggestion" in names

    @cached_property
    def _batch_ids(self) -> RowIndices | None:
        """The column `id`, if it holds row indices and not the user's own ids."""
        ids = parse_batch_ids(self._project, self.source)
        if ids is None or self._is_batch:
            return ids
        is_user_column = self._table.find("id") in self._stored_columns
        were_queried = self._project.log.asked.keys() >= set(ids)
        return ids if were_queried and not is_user_column else None

    def _match_rows(self) -> RowIndices:
        if self.source.text_columns:
            ids = self._batch_ids
            return self._matcher.match_texts() if ids is None else self._matcher.match_batch(ids)
        if self._is_batch and self._batch_ids is not None:
            return self._batch_ids
        return match_by_ids(self._project, self._matcher.project_cells, self.source)

    @cached_property
    def _prefilled_labels(self) -> set[tuple[int, str]]:
        return find_prefilled_labels(self._project, self.digest)

    def _read_label_column(self, column: int) -> list[Cell]:
        values = self.source.read_labels(column)
        if column in self._prediction_columns:
            prefilled = find_unchanged_predictions(
                self._project, self.source, column, self.rows, self._prefilled_labels
            )
        elif column in self._export_columns:
            pairs = zip(self.rows, map(self._find_class, values), strict=True)
            prefilled = [pair in self._prefilled_labels for pair in pairs]
        else:
            prefilled = [False] * len(values)
        name, filled = self._table.names[column], set(filter(label_key, set(values)))
        return [
            Cell(row, name, value, prefilled[row])
            for row, value in enumerate(values)
            if value in filled
        ]

    def _find_edits(self, column: int) -> list[Cell]:
        """Return the column's cells that differ from what the project stores or wrote."""
        name = self._table.names[column]
        is_export_label = fold(name) == fold(self._project.settings.label_names[0])
        if is_export_label or column in self._prediction_columns:
            return [cell for cell in self._read_label_column(column) if not cell.is_prefilled]
        is_label = column in self._export_columns
        values = self.source.read_labels(column) if is_label else self._table.column(column)
        return [
            Cell(row, name, value)
            for row, value in enumerate(values)
            if value.strip() and not self._is_stored(row, column)
        ]

    def _is_stored(self, file_row: int, column: int) -> bool:
        if column not in self._stored_columns or (row := self.rows[file_row]) is None:
            return False
        stored = self._matcher.project_cells[row][self._stored_columns[column]]
        return are_cells_equal(stored, self._table.rows[file_row][column])
