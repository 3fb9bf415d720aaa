"""A project's texts in memory, for keyword search and excerpts."""

from collections.abc import Collection, Iterable

import numpy as np

from activegp.models.copies import number_copies, text_key
from activegp.project.project import Project

_EXCERPT_LENGTH = 240  # characters


class TextIndex:
    """Rows are only ever appended, so `search` may run while another thread calls `update`."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.originals = np.empty(0, dtype=np.intp)  # each row's first duplicate; -1 without text
        self._folded_texts: list[str] = []

    def update(self, project: Project) -> None:
        """Load the rows that were added since the last call."""
        if len(self.texts) < project.size:
            new_texts = project.texts(len(self.texts))
            self.texts = self.texts + new_texts
            self.originals = number_copies(map(text_key, self.texts))
            self._folded_texts = self._folded_texts + [text.casefold() for text in new_texts]

    def search(self, words: list[str], excluded_rows: Collection[int]) -> list[int]:
        """Return the rows that contain all casefolded `words`, those with the phrase first."""
        folded, phrase = self._folded_texts, " ".join(words)
        rows: Iterable[int] = range(len(folded) if words else 0)
        for word in sorted(words, key=len, reverse=True):
            rows = [row for row in rows if word in folded[row]]
        rows = (row for row in rows if row not in excluded_rows)
        return sorted(rows, key=lambda row: phrase not in folded[row])

    def get_excerpt(self, row: int, keyword: str = "") -> str:
        """Return the start of a text, or the part around the casefolded `keyword`."""
        text, start = self.texts[row], 0
        if len(text) > _EXCERPT_LENGTH:
            start = max(0, self._folded_texts[row].find(keyword) - _EXCERPT_LENGTH // 3)
        return "…" * (start > 0) + text[start : start + _EXCERPT_LENGTH]
