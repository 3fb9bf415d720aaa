"""Evidence on whether a row is a header, from comparing it with the columns below it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import islice, zip_longest

from activegp.tables.names import TEXT_NAME, fold
from activegp.tables.number_parsing import is_number

SAMPLE_ROWS = 200

_SAMPLE_COLUMNS = 100
_COMMON_NAMES = {
    *("abstract", "answer", "answers", "body", "comment", "comments", "content", "description"),
    *("document", "feedback", "id", "message", "messages", "notes", "question", "response"),
    *("responses", "review", "reviews", "sentence", "subject", "summary", "text", "texts"),
    *("title", "tweet", "utterance"),
}
_MISSING_MARKERS = {"#n/a", "-", "?", "missing", "n/a", "na", "nan", "none", "null", "unknown"}
_REPLY_WORDS = {  # which mark a short text, and occur in no column's name
    *("awful", "bad", "excellent", "fast", "fine", "good", "great", "hello", "hi", "nice", "no"),
    *("nothing", "ok", "okay", "perfect", "poor", "quick", "slow", "terrible", "thanks", "yes"),
    *_MISSING_MARKERS,
}
_SURVEY_SUBHEADER = re.compile(r'\{"ImportId"|Open-Ended Response$')  # Qualtrics, SurveyMonkey
_YEAR = re.compile(r"(19|20)\d\d")
_DIGITS = re.compile(r"\d+")


class _ColumnSample:
    """A sample of the non-empty cells below a candidate row."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = list(filter(None, map(str.strip, cells)))
        self.is_dense = len(self.cells) > len(cells) / 2

    @cached_property
    def shape(self) -> str | None:
        """The shape of nearly all cells, where they are numbers, dates or numbered codes."""
        shapes = Counter(map(_get_shape, self.cells[:50]))
        return next((shape for shape, n in shapes.items() if n >= 0.8 * shapes.total()), None)

    @cached_property
    def is_categorical(self) -> bool:
        return len(set(self.cells)) < 0.8 * len(self.cells)

    @cached_property
    def is_prose(self) -> bool:
        return sum(not is_column_name(cell) for cell in self.cells) >= max(2, 0.8 * len(self.cells))

    @cached_property
    def has_rare_words(self) -> bool:
        """Whether a further cell could well be new (Good-Turing), and is no sentence or number."""
        singleton_count = list(Counter(self.cells).values()).count(1)
        return singleton_count > len(self.cells) / 10 and not (self.is_prose or self.shape)

    def matches_shape(self, cell: str) -> bool:
        if _YEAR.fullmatch(cell):  # a year may name a column of other numbers
            return sum(bool(_YEAR.fullmatch(other)) for other in self.cells) > len(self.cells) / 5
        return (shape := _get_shape(cell)) is not None and shape == self.shape

    def contradicts_shape(self, cell: str) -> bool:
        """Return whether `cell` is a word above numbers, dates or short codes."""
        is_word = not _DIGITS.search(cell) and fold(cell) not in _MISSING_MARKERS
        return is_word and self.shape is not None and sum(map(str.isalpha, self.shape)) <= 4


class HeaderCandidate:
    """The evidence for and against one row being a header row."""

    def __init__(
        self, rows: Sequence[Sequence[str]], index: int, expected_names: Collection[str]
    ) -> None:
        self._rows, self._index = rows, index
        self._known_names = known_names = _COMMON_NAMES.union(map(fold, expected_names))
        filled = [(i, cell.strip()) for i, cell in enumerate(rows[index]) if cell.strip()]
        named = [pair for pair in filled[_SAMPLE_COLUMNS:] if fold(pair[1]) in known_names]
        self.cells = dict(filled[:_SAMPLE_COLUMNS] + named)

    @cached_property
    def _columns(self) -> list[_ColumnSample]:
        row = self._rows[self._index]
        body = self._rows[self._index + 1 : self._index + SAMPLE_ROWS]
        transposed = zip_longest(row, *(other for other in body if other != row), fillvalue="")
        return [_ColumnSample(cells[1:]) for cells in transposed]

    @cached_property
    def is_named(self) -> bool:
        """Whether a cell is a known column name that its column does not repeat."""
        names = ((i, cell) for i, cell in self.cells.items() if fold(cell) in self._known_names)
        return any(cell not in self._columns[i].cells for i, cell in names)

    @cached_property
    def is_record(self) -> bool:
        """Whether a cell has the shape of its column, or is one of its column's categories."""
        return any(self._columns[i].matches_shape(cell) for i, cell in self.cells.items()) or any(
            self._recurs(i, cell) for i, cell in self.cells.items()
        )

    @property
    def is_survey_subheader(self) -> bool:
        return any(map(_SURVEY_SUBHEADER.match, self.cells.values()))

    def is_one_column_header(self) -> bool:
        """Return whether the first cell is a name rather than a short text."""
        [(index, cell), *_] = self.cells.items()
        words = re.split(r"[\s_]+", fold(cell))
        if not is_column_name(cell) or self.is_record or not _REPLY_WORDS.isdisjoint(words):
            return False
        if len(words) == 1 or "_" in cell:
            return self._columns[index].is_prose or not cell.isalpha()
        return not _COMMON_NAMES.isdisjoint(words)

    def is_first_header_row(self) -> bool:
        """Return whether the row is a header, which it is unless it resembles a record."""
        is_numbering = list(self.cells.values()) == list(map(str, range(len(self.cells))))
        pairs = [(cell, self._columns[i]) for i, cell in self.cells.items()]
        if self.is_named or is_numbering or any(c.contradicts_shape(cell) for cell, c in pairs):
            return True
        # Beside a sentence, a word that its column lacks may be a rare class as well as a name.
        has_sentence = any(c.is_prose and not is_column_name(cell) for cell, c in pairs)
        has_rare_class = any(c.has_rare_words and is_column_name(cell) for cell, c in pairs)
        return not (self.is_record or (has_sentence and has_rare_class))

    def count_evidence(self, row_above: Sequence[str]) -> tuple[int, int]:
        """Count the cells that are strong and weak evidence of a header row below `row_above`."""
        if self.is_record or any(is_number(c) and not _YEAR.match(c) for c in self.cells.values()):
            return 0, 0
        above = [*map(_squeeze, row_above), *[""] * len(self._columns)]
        strong_count = weak_count = 0
        for i, cell in self.cells.items():
            column = self._columns[i]
            is_under_group = i > 0 and above[i] in ("", above[i - 1]) and column.is_dense
            # Words such as "feedback" also name classes.
            is_class_name = fold(cell) in _COMMON_NAMES - {TEXT_NAME} and not column.is_prose
            if (
                is_under_group
                or _squeeze(cell) == above[i] != ""
                or (fold(cell) in self._known_names and not is_class_name)
                or (len(column.cells) > 1 and column.contradicts_shape(cell))
            ):
                strong_count += 1
            elif is_column_name(cell) and (column.is_prose or column.is_categorical):
                weak_count += 1
        return strong_count, weak_count

    def _recurs(self, index: int, cell: str) -> bool:
        column, row = self._columns[index], self._rows[self._index]
        body = islice(self._rows, self._index + 1, None if column.is_categorical else SAMPLE_ROWS)
        return cell in column.cells or any(
            len(other) > index and other[index] == row[index] and other != row for other in body
        )


def is_column_name(cell: str) -> bool:
    """Return whether `cell` could name a column, unlike a sentence."""
    is_short = len(cell.split(maxsplit=3)) <= 3 and len(cell) <= 40
    return is_short and not re.search(r"[,;!?\u3001\u3002\uff01\uff0c\uff1f]|\.$", cell)


def _get_shape(cell: str) -> str | None:
    """Return `cell` with each number as 0, or None if it has no digits."""
    if not _DIGITS.search(cell):
        return None
    return "0" if is_number(cell) else _DIGITS.sub("0", cell)


def _squeeze(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())
