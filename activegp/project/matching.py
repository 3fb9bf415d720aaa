"""Matching a file's rows to a project's by their texts, so that their order does not matter."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from difflib import SequenceMatcher
from functools import cache, cached_property
from typing import Any, NamedTuple

from activegp._checks import has_identifier_name
from activegp.models.copies import text_key
from activegp.project.project import Project
from activegp.tables.cell_values import as_text
from activegp.tables.formula_escaping import looks_like_formula
from activegp.tables.input_file import InputFile
from activegp.tables.names import fold, label_key
from activegp.tables.writers import to_workbook_text

type RowIndices = list[int | None]  # for each row of the file, its index in the project
type _KeyFunction = Callable[[int], Hashable]

_COMPARED_CHARACTERS = 600
_ASCII_LETTER = re.compile("[A-Za-z]")
_AGREEMENT_SAMPLE_SIZE = 500
_MIN_ANCHORS = 3  # fewer shared texts may be a coincidence
_MIN_STABLE_AGREEMENT = 0.95


class ColumnPair(NamedTuple):
    project_index: int
    file_index: int


def pair_columns(project_names: Sequence[str], file_names: Sequence[str]) -> list[ColumnPair]:
    """Pair the columns of equal name. Those of a repeated name are paired in order."""
    unpaired: defaultdict[str, deque[int]] = defaultdict(deque)
    for index, name in enumerate(file_names):
        unpaired[fold(name)].append(index)
    return [
        ColumnPair(index, unpaired[fold(name)].popleft())
        for index, name in enumerate(project_names)
        if unpaired[fold(name)]
    ]


def normalize_cell(cell: object) -> str:
    """Return a key that survives a spreadsheet, which drops an id's leading zeros."""
    key = label_key(as_text(cell))
    return key.lstrip("0") or key[:1]


def are_cells_equal(stored: object, cell: str) -> bool:
    """Whether a file's `cell` is the `stored` value, perhaps as saved by a spreadsheet."""
    if stored == cell:
        return True
    text = as_text(stored)
    return text == cell or normalize_cell(cell) in map(
        normalize_cell, (text, to_workbook_text(text))
    )


class RowMatcher:
    def __init__(self, project: Project, source: InputFile) -> None:
        self._project, self._source = project, source

    @cached_property
    def project_cells(self) -> list[list[Any]]:
        return self._project.cells()

    def match_rows(self) -> RowIndices:
        """Match the rows that agree in their text and in the columns that identify a row.

        Among rows that are equal in all those, the ones with the same label are matched first.
        """
        matches: RowIndices = [None] * len(self._source.table.rows)
        for columns in self._identity_columns:
            for row, file_row in self._anchors:
                if all(self._are_cells_equal(row, file_row, pair) for pair in columns):
                    matches[file_row] = row
        self._match_repeated_texts(matches)
        return matches

    def match_texts(self) -> RowIndices:
        """As `match_rows`, and then by text alone. A text that the file repeats may match twice."""
        project_keys, file_keys = self._text_keys
        matches: RowIndices = [None] * len(file_keys)
        for row, file_row in self._anchors:
            matches[file_row] = row
        if None not in matches:
            return matches
        self._match_repeated_texts(matches)
        self._match_on_keys(matches, project_keys.__getitem__, file_keys.__getitem__)
        pairs = list(zip(file_keys, matches, strict=True))
        rows_by_key = {key: row for key, row in pairs if row is not None}
        return [rows_by_key.get(key) if row is None else row for key, row in pairs]

    def match_batch(self, batch_ids: RowIndices) -> RowIndices:
        """Use each of the `batch_ids` that agrees with its text, and otherwise the text."""
        project_keys, file_keys = self._text_keys
        by_text: RowIndices = []
        matches: RowIndices = []
        for file_row, row in enumerate(batch_ids):
            if row is None or project_keys[row] != file_keys[file_row]:
                by_text = by_text or self.match_texts()
                if by_text[file_row] is not None or not self._is_corrupted_copy(file_row, row):
                    row = by_text[file_row]
            matches.append(row)
        return matches

    @cached_property
    def _project_texts(self) -> list[str]:
        return self._project.texts()

    @cached_property
    def _text_keys(self) -> tuple[list[bytes], list[bytes]]:
        """The keys of the project's texts and of the file's.

        Texts that match nothing are compared once more, as raw cells in a workbook: that undoes
        the removal of markup, and the replacement and truncation in an .xlsx output.
        """
        project_keys = list(map(text_key, self._project_texts))
        file_keys = list(map(text_key, self._source.texts))
        known_keys, matched_keys = set(project_keys), set(file_keys)
        rows, text_columns = self._source.table.rows, self._source.text_columns
        raw_keys = {
            file_row: _get_workbook_key(rows[file_row][index] for index in text_columns)
            for file_row, key in enumerate(file_keys)
            if key not in known_keys
        }
        candidates, shared_keys = set(raw_keys.values()) - {b""}, set()
        for row, key in enumerate(project_keys if candidates else ()):
            if key not in matched_keys:
                cells = [self.project_cells[row][i] for i in self._project.settings.text_columns]
                variants = {tuple(map(as_text, cells)), (self._project_texts[row],)}
                if found := candidates.intersection(map(_get_workbook_key, variants)):
                    project_keys[row] = min(found)
                    shared_keys.add(project_keys[row])
        for file_row, key in raw_keys.items():
            if key in shared_keys:
                file_keys[file_row] = key
        return project_keys, file_keys

    @cached_property
    def _unique_texts(self) -> list[dict[bytes, int]]:
        return list(map(_index_unique_keys, self._text_keys))

    @cached_property
    def _anchors(self) -> list[tuple[int, int]]:
        """The (project row, file row) pairs whose text occurs once on each side."""
        project_rows, file_rows = self._unique_texts
        return [(row, file_rows[key]) for key, row in project_rows.items() if key in file_rows]

    @cached_property
    def _identity_columns(self) -> list[list[ColumnPair]]:
        """The sets of columns that identify a row together with its text, strictest first.

        Other columns, such as a ticket's status, may have changed between two exports.
        """
        settings, source = self._project.settings, self._source
        shared = [
            pair
            for pair in pair_columns(settings.columns, source.table.names)
            if pair.project_index not in (*settings.text_columns, settings.label_column)
            and pair.file_index not in (*source.text_columns, source.label_column)
        ]
        if not shared:
            return [[]]
        smaller_count = min(map(len, self._unique_texts))
        is_reexport = len(self._anchors) >= max(_MIN_ANCHORS, smaller_count / 2)
        agreement = {pair: self._measure_agreement(pair) for pair in shared}
        stable = [pair for pair in shared if agreement[pair] >= _MIN_STABLE_AGREEMENT]
        named = [
            pair
            for pair in shared
            if has_identifier_name(settings.columns[pair.project_index])
            and not (is_reexport and pair not in stable and self._is_row_number(pair))
        ]
        candidates = sorted(dict.fromkeys(named + stable), key=lambda pair: -agreement[pair])
        if key := next(filter(self._is_unique, candidates), None):
            return [[key]]
        return [shared, *([named] if named else []), *([stable] if is_reexport else [])]

    def _measure_agreement(self, pair: ColumnPair) -> float:
        sample = self._anchors[:: 1 + len(self._anchors) // _AGREEMENT_SAMPLE_SIZE]
        return sum(self._are_cells_equal(*rows, pair) for rows in sample) / max(1, len(sample))

    def _are_cells_equal(self, row: int, file_row: int, pair: ColumnPair) -> bool:
        stored = self.project_cells[row][pair.project_index]
        return are_cells_equal(stored, self._source.table.rows[file_row][pair.file_index])

    def _get_columns(self, pair: ColumnPair) -> tuple[list[str], list[str]]:
        project_column = [as_text(row[pair.project_index]) for row in self.project_cells]
        return project_column, self._source.table.column(pair.file_index)

    def _is_unique(self, pair: ColumnPair) -> bool:
        return all(len(set(column) - {""}) == len(column) for column in self._get_columns(pair))

    def _is_row_number(self, pair: ColumnPair) -> bool:
        return all(
            any(column == list(map(str, range(start, start + len(column)))) for start in (0, 1))
            for column in self._get_columns(pair)
        )

    def _match_repeated_texts(self, matches: RowIndices) -> None:
        file_labels = list(map(cache(self._project.classes.find), self._source.labels))
        for columns in self._identity_columns:
            self._match_on_columns(matches, columns, file_labels)

    def _match_on_columns(
        self, matches: RowIndices, columns: list[ColumnPair], file_labels: list[str | None]
    ) -> None:
        (project_keys, file_keys), labels = self._text_keys, self._project.log.labels

        def get_project_key(row: int) -> Hashable:
            cells = (self.project_cells[row][pair.project_index] for pair in columns)
            return project_keys[row], *map(normalize_cell, cells)

        def get_file_key(row: int) -> Hashable:
            cells = (self._source.table.rows[row][pair.file_index] for pair in columns)
            return file_keys[row], *map(normalize_cell, cells)

        self._match_on_keys(
            matches,
            lambda row: (get_project_key(row), labels[row]) if row in labels else None,
            lambda row: (get_file_key(row), file_labels[row]),
        )
        self._match_on_keys(matches, get_project_key, get_file_key)

    def _match_on_keys(
        self, matches: RowIndices, get_project_key: _KeyFunction, get_file_key: _KeyFunction
    ) -> None:
        """Give each unmatched row of the file the first unmatched project row with its key."""
        project_keys, file_keys = self._text_keys
        unmatched = [file_row for file_row, row in enumerate(matches) if row is None]
        matched_rows, unmatched_keys = set(matches), {file_keys[row] for row in unmatched}
        available: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for row, key in enumerate(project_keys):
            if key in unmatched_keys and row not in matched_rows:
                available[get_project_key(row)].append(row)
        available.pop(None, None)
        for file_row in unmatched if available else ():
            if rows := available.get(get_file_key(file_row)):
                matches[file_row] = rows.popleft()

    def _is_corrupted_copy(self, file_row: int, row: int | None) -> bool:
        """Whether a spreadsheet could have made the file's text from that of a row in a batch."""
        if row is None or row not in self._project.log.asked:
            return False
        original, copy = self._project_texts[row], self._source.texts[file_row]
        if copy.startswith("#") and looks_like_formula(original):  # such as #NAME?
            return True
        # Code pages corrupt all but ASCII, and numbers and dates are reformatted.
        first, second = (
            "".join(_ASCII_LETTER.findall(text[:_COMPARED_CHARACTERS])[: _COMPARED_CHARACTERS // 4])
            for text in (original, copy)
        )
        if len(first + second) > 4:
            return SequenceMatcher(None, first, second).ratio() > 0.8
        return copy.isascii() or 0.9 <= len(copy) / max(1, len(original.encode())) <= 1


def _get_workbook_key(cells: Iterable[str]) -> bytes:
    return text_key("".join(map(to_workbook_text, cells)))


def _index_unique_keys(keys: Sequence[bytes]) -> dict[bytes, int]:
    counts = Counter(keys)
    return {key: row for row, key in enumerate(keys) if key and counts[key] == 1}
