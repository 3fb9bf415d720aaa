"""Inferring which columns of a table hold the texts, the labels and numeric features."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from activegp._checks import has_identifier_name
from activegp.tables.cell_values import parse_json_cell, value_of
from activegp.tables.label_parsing import split_label_cell
from activegp.tables.names import LABEL_NAME, MAX_CLASSES, TEXT_NAME, fold, label_key
from activegp.tables.nested_fields import iter_string_fields
from activegp.tables.number_parsing import is_number
from activegp.tables.table import Table

LABEL_NAMES = (LABEL_NAME, "labels", "class", "category", "target", "y")
SPLIT_NAME = "split"

_CERTAIN_LABEL_NAMES = LABEL_NAMES[:2]  # the others also name columns that are not labels
_SAMPLE_ROWS = 1000
_MIN_PREFIX_LENGTH = 20  # of an abbreviated column name
_MAX_UNNAMED_CODE = 10  # for integers to be taken as classes in a column with no label's name
_DATE = re.compile(r"\d+[-./]\d+[-./]\d+")
_VECTOR = re.compile(r"\[[-+\d.e,\s]+\]")


class _Column:
    """What a column holds. Properties are lazy, since a column's name often settles its role."""

    def __init__(self, table: Table, index: int) -> None:
        self._table, self.index, self.name = table, index, table.names[index]

    @cached_property
    def sample(self) -> list[str]:
        """Non-empty cells from throughout the table."""
        cells = [row[self.index] for row in _sample_rows(self._table)]
        return [cell for cell in cells if cell.strip()]

    @cached_property
    def is_dense(self) -> bool:
        return len(self.sample) > len(_sample_rows(self._table)) / 2

    @cached_property
    def is_structured(self) -> bool:
        """Whether most cells are objects, lists or vectors."""
        count = sum(
            parse_json_cell(c) is not None or bool(_VECTOR.fullmatch(c)) for c in self.sample
        )
        return count > len(self.sample) / 2

    @cached_property
    def is_numeric(self) -> bool:
        return bool(self.sample) and sum(map(is_number, self.sample)) >= len(self.sample) / 2

    @cached_property
    def has_words(self) -> bool:
        count = sum(any(map(str.isalpha, cell)) and not _DATE.match(cell) for cell in self.sample)
        return count > len(self.sample) / 4 and not (self.is_numeric or self.is_structured)

    @cached_property
    def is_varied(self) -> bool:
        return _is_varied(self.sample)

    @cached_property
    def is_prose(self) -> bool:
        return self.has_words and _is_prose(self.sample)

    @cached_property
    def label_lists(self) -> list[list[str] | None]:
        """The labels in each distinct cell; empty if there are far too many for classes."""
        cells = set(self._table.column(self.index))
        return list(map(split_label_cell, cells)) if len(cells) <= 4 * MAX_CLASSES else []

    @cached_property
    def label_keys(self) -> set[str]:
        return {label_key(label) for labels in self.label_lists for label in labels or ()} - {""}

    @cached_property
    def is_single_valued(self) -> bool:
        return all(labels is not None and len(labels) <= 1 for labels in self.label_lists)

    @cached_property
    def is_categorical(self) -> bool:
        filled_count = sum(map(bool, self._table.column(self.index))) if self.label_keys else 0
        repeats = 1 < len(self.label_keys) <= min(max(2, filled_count / 2), MAX_CLASSES)
        return repeats and not all(map(_DATE.match, self.label_keys))

    def has_class_values(self, max_code: int) -> bool:
        """Return whether the values are words or small integers, and not measurements."""
        if not all(map(is_number, self.label_keys)):
            return True
        return self.label_keys <= set(map(str, range(-1, max_code + 1)))


def get_named_column(table: Table, name: str, option: str) -> int:
    """Return the index of the column that `option` names, in full or by a long, unique prefix."""
    if (index := table.find(name)) is not None:
        return index
    prefix = fold(name)
    matches = [index for index, other in enumerate(table.names) if fold(other).startswith(prefix)]
    if len(matches) == 1 and len(prefix) >= _MIN_PREFIX_LENGTH:
        return matches[0]
    names = table.format_names(range(len(table.names)))
    raise ValueError(f"it has no column {name!r}; give {option} one of {names}")


def find_named_text_columns(
    table: Table, requested: Sequence[str], preferred: Sequence[str], label_column: int | None
) -> list[int]:
    """Return the `requested` columns, or else all `preferred` ones, or `text`, or none."""
    if requested:
        indices = [get_named_column(table, name, "--text-column") for name in requested]
        if label_column in indices:
            raise ValueError("--text-column and --label-column must name different columns")
        return indices
    for names in (preferred, [TEXT_NAME]):
        matches = [_find_text_column(table, name) for name in names]
        if matches and None not in matches and label_column not in matches:
            return [index for index in matches if index is not None]
    return []


def infer_text_columns(
    table: Table, excluded: Collection[int | None], *, require_prose: bool
) -> list[int]:
    """Return the only column of prose or, unless `require_prose`, of words; or none."""
    columns = [c for c in _list_columns(table, excluded) if fold(c.name) not in LABEL_NAMES]
    candidates = [column for column in columns if column.is_prose]
    if not candidates and not require_prose:
        words = [c for c in columns if c.has_words and not _is_identifier(c)]
        phrases = [c for c in words if any(" " in cell.strip() for cell in c.sample)]
        candidates = [c for c in words if c.is_varied] or phrases
    return [_get_only(table, candidates, "text")] if candidates else []


def find_nested_text_paths(table: Table) -> list[str]:
    """Return the paths of the nested fields that hold prose, or that are named `label`."""
    values_by_path = defaultdict(list)
    for row in _sample_rows(table):
        for name, cell in zip(table.names, row, strict=False):
            if isinstance(node := value_of(cell), dict):
                for path, value in iter_string_fields(node, name):
                    values_by_path[path].append(value)
    return [
        path
        for path, values in values_by_path.items()
        if _is_prose(values) or path.endswith(f".{LABEL_NAME}")
    ]


def check_text_column(table: Table, index: int) -> None:
    """Raise ValueError if the column holds objects or vectors."""
    column = _Column(table, index)
    if not column.is_structured:
        return
    values = list(map(value_of, column.sample))
    if all(isinstance(v, list) and all(isinstance(part, str) for part in v) for v in values):
        return  # paragraphs or tokens
    if any(isinstance(v, dict | list) or _VECTOR.fullmatch(str(v)) for v in values):
        fields = iter_string_fields(values[0], column.name)
        path = max(fields, key=lambda field: len(field[1]), default=("", ""))[0]
        raise ValueError(
            f"column {column.name!r} holds objects or vectors, not texts; choose another "
            f"--text-column{f', such as {path!r}' if path else ''}"
        )


def find_named_label_column(table: Table, names: Iterable[str]) -> int | None:
    """Return the column of the first of `names` that is present.

    A repeated generic name, such as Jira's `Labels`, marks a list of tags and does not count.
    """
    for name in names:
        is_tag_list = name in LABEL_NAMES[1:] and len(table.find_all(name)) > 1
        if not is_tag_list and (index := table.find(name)) is not None:
            return index
    return None


def infer_label_column(
    table: Table,
    text_columns: Collection[int],
    preferred: Sequence[str],
    classes: Collection[str],
    *,
    is_required: bool,
    excluded: Collection[int] = (),
) -> tuple[int | None, list[str]]:
    """Return the label column, or None and a note on the candidates.

    It has a label's name, or holds the `classes`, or is the only column beside the texts and ids.
    Only if labels are required is the one categorical column among several taken for them.
    """
    text_names = {fold(table.names[index]) for index in text_columns}

    def find_by_name(names: Iterable[str]) -> int | None:
        return find_named_label_column(table, (n for n in names if fold(n) not in text_names))

    if (index := find_by_name([*preferred, *_CERTAIN_LABEL_NAMES])) is not None:
        return index, []
    columns = _list_columns(table, {*text_columns, *excluded, *table.find_all(SPLIT_NAME)})
    columns = [c for c in columns if not _is_identifier(c) and (c.sample or c.label_keys)]
    categorical = [column for column in columns if column.is_categorical]
    candidates = [column for column in categorical if column.is_single_valued]
    if class_keys := set(map(label_key, classes)):
        matches = [
            c for c in columns if 0 < len(c.label_keys) <= 2 * len(c.label_keys & class_keys)
        ]
        if matches:
            return _get_only(table, matches, "label"), []
    elif (index := find_by_name(LABEL_NAMES)) is not None and _can_hold_labels(table, index):
        return index, []
    elif is_required:
        # Beside texts, a column of stars is as likely a label as one of topics.
        has_texts = text_columns or any(c.is_prose and not c.is_categorical for c in columns)
        words = [] if has_texts else [column for column in candidates if column.has_words]
        return _get_only(table, words or candidates, "label") if candidates else None, []
    elif len(columns) == len(candidates) == 1 and columns[0].has_class_values(_MAX_UNNAMED_CODE):
        return columns[0].index, []
    names = table.format_names([column.index for column in categorical])
    note = f"no labels were taken; if they are in {names}, say so with --label-column"
    return None, [note] if categorical else []


def find_feature_columns(table: Table, excluded: Collection[int | None]) -> list[int]:
    """Return the columns that could be inputs, or none if no column is numeric."""
    # Remarks in a few rows, one word throughout and ids that are not numbers are not inputs.
    columns = [
        c
        for c in _list_columns(table, excluded)
        if c.is_numeric or (c.is_dense and len(set(c.sample)) > 1 and not _is_identifier(c))
    ]
    return [c.index for c in columns] if any(c.is_numeric for c in columns) else []


def _can_hold_labels(table: Table, index: int) -> bool:
    """Return whether a column named `class`, `category`, `target` or `y` holds classes."""
    column = _Column(table, index)
    is_sparse = bool(column.label_lists) and len(column.label_keys) <= 2
    if not (column.is_single_valued and (column.is_categorical or is_sparse)):
        return False
    max_code = 1 if table.find_all("x") else len(column.label_keys)  # `y` may be a coordinate
    return fold(column.name) != "y" or not column.label_keys or column.has_class_values(max_code)


def _find_text_column(table: Table, name: str) -> int | None:
    """Among columns of one name, such as those under a merged header, prefer that of prose."""
    indices = table.find_all(name)
    prose = [i for i in indices if _Column(table, i).is_prose] if len(indices) > 1 else []
    return prose[0] if len(prose) == 1 else table.find(name)


def _list_columns(table: Table, excluded: Collection[int | None]) -> list[_Column]:
    return [_Column(table, index) for index in range(len(table.names)) if index not in excluded]


def _get_only(table: Table, candidates: list[_Column], role: str) -> int:
    if len(candidates) > 1:
        names = table.format_names([column.index for column in candidates])
        raise ValueError(f"the {role} could be in {names}; choose with --{role}-column")
    return candidates[0].index


def _sample_rows(table: Table) -> list[list[str]]:
    return table.rows[:: -(-len(table.rows) // _SAMPLE_ROWS)]


def _is_identifier(column: _Column) -> bool:
    """An unnamed column is an index only if it comes first."""
    return has_identifier_name(column.name) and bool(column.name or column.index == 0)


def _is_varied(cells: list[str]) -> bool:
    return len(set(cells)) > min(len(cells) / 2, 20)


def _is_prose(cells: list[str]) -> bool:
    """Return whether `cells` are varied and of several words, unlike categories and codes."""
    letter_count = sum(sum(map(str.isalpha, cell[:200])) for cell in cells)
    spaced_count = sum(" " in cell.strip() or not cell.isascii() for cell in cells)
    return _is_varied(cells) and letter_count >= 8 * len(cells) and spaced_count >= len(cells) / 2
