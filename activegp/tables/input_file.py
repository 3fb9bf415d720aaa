"""A user's file as a table whose text and label columns are known."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from activegp.tables import column_inference
from activegp.tables.cell_values import Typed, UncachedFormula
from activegp.tables.column_inference import LABEL_NAMES, SPLIT_NAME
from activegp.tables.csv_parsing import merge_overflow_cells
from activegp.tables.html_text import extract_text
from activegp.tables.label_parsing import parse_labels
from activegp.tables.names import TEXT_NAME
from activegp.tables.nested_fields import append_nested_columns
from activegp.tables.readers import Layout, prefix_errors_with_path, read_table
from activegp.tables.table import Table

MAX_ROWS = 1_000_000
MAX_TEXT_LENGTH = 1_000_000  # characters


@dataclass(frozen=True)
class ReadOptions:
    """What the user specified about a file. Everything else is inferred."""

    text_columns: Sequence[str] = ()
    label_column: str | None = None
    sheet: str | None = None
    labels: bool = True  # whether to look for any
    encoding: str | None = None
    header_rows: range | None = None  # empty if there is no header


@dataclass(frozen=True, eq=False)
class InputFile:
    path: Path
    table: Table
    text_columns: list[int]
    label_column: int | None
    notes: list[str]
    classes: Collection[str] = ()  # that were known before the file was read

    @cached_property
    def texts(self) -> list[str]:
        """Each row's text for the model: the visible text of its text cells, one a line."""
        columns = [map(_get_text, self.table.column(index)) for index in self.text_columns]
        texts = ["\n".join(cells).strip() for cells in zip(*columns, strict=True)]
        return texts or [""] * len(self.table.rows)

    @cached_property
    def labels(self) -> list[str]:
        """Each row's label as it was spelt, or "" for none."""
        index = self.label_column
        return [""] * len(self.table.rows) if index is None else self.read_labels(index)

    def read_labels(self, column_index: int) -> list[str]:
        """Return any column as `labels`. Raises ValueError for a cell that is not one value."""
        with prefix_errors_with_path(self.path):
            _check_formulas(self.table, [column_index])
            return parse_labels(self.table, column_index, self.classes)[0]

    def format_layout(self) -> str:
        layout = self.table.format_layout()
        return f"Read {self.path.name}" + (f": {layout}" if layout else "")

    @property
    def columns_used(self) -> str:
        """Two lines for the user: the layout that was chosen, and the columns."""
        texts = self.table.format_names(self.text_columns) or "none"
        label = (
            "none" if self.label_column is None else self.table.format_names([self.label_column])
        )
        return f"{self.format_layout()}\nColumns: text {texts}; label {label}"


def read_input_file(
    path: Path,
    options: ReadOptions,
    *,
    text_names: Sequence[str] = (),
    label_names: Sequence[str] = (),
    classes: Collection[str] = (),
) -> InputFile:
    """Read texts of which some, all or none have labels.

    Columns are chosen by `options`, or else by `text_names` and `label_names`, or else by content.
    """
    with prefix_errors_with_path(path):
        table, texts, label = _read_named_columns(
            path, options, text_names, label_names, classes, MAX_ROWS
        )
        texts = texts or column_inference.infer_text_columns(table, [label], require_prose=False)
        if not texts:
            raise ValueError("it has no column of texts; add one named 'text'")
        table = merge_overflow_cells(table, texts)
        if label is None and options.labels:
            label, notes = column_inference.infer_label_column(
                table, texts, label_names, classes, is_required=False
            )
            table = table.add_notes(*notes)
        source = _build_input_file(path, table, texts, label, classes)
        lengths = list(map(len, source.texts))
        if (max_length := max(lengths)) > MAX_TEXT_LENGTH:
            raise ValueError(
                f"line {table.lines[lengths.index(max_length)]} has a text of {max_length:,} "
                f"characters, more than the limit of {MAX_TEXT_LENGTH:,}; shorten or split it"
            )
        if max_length == 0:
            raise ValueError("it has no texts; fill some in, or choose another --text-column")
    if empty_count := lengths.count(0):
        note = f"{empty_count:,} of {len(lengths):,} rows have no text, so they are not classified"
        source.notes.append(note)
    return source


def read_annotation_file(
    path: Path,
    options: ReadOptions,
    *,
    text_names: Sequence[str],
    label_names: Sequence[str],
    classes: Collection[str] = (),
) -> InputFile:
    """Read labels for existing rows. Texts are optional, and labels are found by name alone.

    Cells beyond the header are remarks that stay in the rows, unless the last column is a text.
    """
    with prefix_errors_with_path(path):
        table, texts, label = _read_named_columns(
            path, options, text_names, label_names, classes, MAX_ROWS, sheet_names=["suggestion"]
        )
        if label is None:
            label = column_inference.find_named_label_column(table, [*label_names, *LABEL_NAMES])
        texts = texts or column_inference.infer_text_columns(table, [label], require_prose=True)
        if len(table.names) - 1 in texts:
            table = merge_overflow_cells(table, texts)
        return _build_input_file(path, table, texts, label, classes)


def read_labelled_file(
    path: Path,
    options: ReadOptions,
    *,
    text_names: Sequence[str],
    label_names: Sequence[str],
    id_names: Sequence[str] = (),
) -> tuple[InputFile, list[int]]:
    """Read a file that must have labels. Also return its feature columns, if it has no texts.

    Columns among `id_names` are given no role.
    """
    with prefix_errors_with_path(path):
        table, texts, label = _read_named_columns(path, options, text_names, label_names, (), None)
        ids = [index for name in id_names for index in table.find_all(name)]
        if label is None:
            label, _ = column_inference.infer_label_column(
                table, texts, label_names, (), is_required=True, excluded=ids
            )
        if label is None:
            raise ValueError("it has no column of labels; name one 'label', or pass --label-column")
        excluded = [label, *ids, *table.find_all(SPLIT_NAME)]
        features = [] if texts else column_inference.find_feature_columns(table, excluded)
        texts = texts or column_inference.infer_text_columns(
            table, excluded, require_prose=bool(features)
        )
        if not texts and not features:
            raise ValueError("it has labels only; add a column of texts, or columns of numbers")
        table = merge_overflow_cells(table, texts)
        return _build_input_file(path, table, texts, label, ()), [] if texts else features


def _read_named_columns(
    path: Path,
    options: ReadOptions,
    text_names: Sequence[str],
    label_names: Sequence[str],
    classes: Collection[str],
    max_rows: int | None,
    *,
    sheet_names: Sequence[str] = (),
) -> tuple[Table, list[int], int | None]:
    """Return the table, the text columns that have a known name, and the requested label column."""
    known_texts = options.text_columns or text_names
    known_labels = [options.label_column] if options.label_column else label_names
    table = read_table(
        path,
        Layout(options.sheet, options.encoding, options.header_rows),
        text_names=[*known_texts, *sheet_names],
        expected_names=[*known_labels, TEXT_NAME, *LABEL_NAMES[:-1]],  # a lone "y" may mean yes
        classes=classes,
        max_rows=max_rows,
    )
    if not table.rows:
        raise ValueError("it has no rows; give a header and then one row for each text")
    table, label = append_nested_columns(table, [*known_texts, *known_labels]), None
    if options.label_column is not None:
        label = column_inference.get_named_column(table, options.label_column, "--label-column")
    texts = column_inference.find_named_text_columns(table, options.text_columns, text_names, label)
    if not texts:
        table = append_nested_columns(table, column_inference.find_nested_text_paths(table))
    return table, texts, label


def _build_input_file(
    path: Path, table: Table, texts: list[int], label: int | None, classes: Collection[str]
) -> InputFile:
    """Check the cells of the chosen columns."""
    _check_formulas(table, texts if label is None else [*texts, label])
    for index in texts:
        column_inference.check_text_column(table, index)
    label_notes = [] if label is None else parse_labels(table, label, classes)[1]
    return InputFile(path, table, texts, label, [*table.notes, *label_notes], classes)


def _check_formulas(table: Table, indices: Sequence[int]) -> None:
    for index in indices if table.sheet else ():
        for cell in table.column(index):
            if isinstance(cell, UncachedFormula):
                raise ValueError(
                    f"cell {cell.reference} has a formula with no cached value; "
                    "open the workbook in a spreadsheet program and save it"
                )


def _get_text(cell: str) -> str:
    if isinstance(cell, Typed) and isinstance(cell.value, list):
        cell = "\n".join(map(str, cell.value))
    return extract_text(cell)
