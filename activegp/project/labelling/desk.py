"""Leasing rows to tabs and storing their answers. Nothing here waits for a model."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice, takewhile
from typing import Any, Literal

import numpy as np

from activegp.loop.chance import audit_whole_pool, leftovers
from activegp.loop.log import Asked, Event, Labelled, Skipped, Undone
from activegp.project.journal import Author, Signed
from activegp.project.labelling.class_editing import add_class, remove_unused_class
from activegp.project.labelling.insight import Insight
from activegp.project.labelling.leases import (
    ACTIVE_TIMEOUT_SECONDS,
    LEASE_TIMEOUT_SECONDS,
    RowLeases,
)
from activegp.project.labelling.row_details import check_row, find_id_column, read_caption
from activegp.project.labelling.shortcut_keys import update_shortcut_keys
from activegp.project.labelling.text_index import TextIndex
from activegp.project.labelling.undo_stack import UndoStack
from activegp.project.project import Project
from activegp.project.status import get_new_rows_curve, latest_estimate, status

_PROGRESS_FIELDS = "phase", "encoded", "seconds_left", "problem"

type Card = dict[str, Any]
type RowFilter = Literal["all", "doubted", "model"]


class ConflictError(ValueError):
    """Another tab or process has the row, or has changed it."""


class Desk:
    """Thread-safe. A `tab` is any name for one of the clients that label at the same time.

    A row's number of `answers` lets a tab say which state of the row it acts on.
    """

    def __init__(self, project: Project, labeller: str) -> None:
        self.insight = Insight()
        self._project, self._author = project, Author(labeller, "page")
        self._lock = threading.RLock()
        self._leases, self._undo_stack, self._index = RowLeases(), UndoStack(project), TextIndex()
        self._summary: dict[str, Any] = {"state": None}
        self._id_column = find_id_column(project)
        self._index.update(project)

    @contextmanager
    def lock_project(self) -> Iterator[Project]:
        """Give one thread at a time the project, refreshed."""
        with self._lock:
            self._project.refresh()
            self._index.update(self._project)
            yield self._project

    def next(self, tab: str, *, leave: bool = False) -> Card | None:
        """Return the row that the tab has and does not `leave`, or else the next, if any."""
        with self.lock_project():
            lease = self._leases.get_lease(tab)
            if lease and not leave and lease.answer_count == self._count_answers(lease.row):
                return self._lease_row(tab, lease.row)
            return self._lease_row(tab, self._choose_row(tab))

    def open(self, tab: str, row: int) -> Card | None:
        """Lease a row that the tab has searched for, or wants to review."""
        with self.lock_project():
            self._check_available(tab, row)
            return self._lease_row(tab, row)

    def expire_lease(self, tab: str) -> None:
        with self._lock:
            self._leases.expire(tab)

    def answer(
        self, tab: str, row: int, answers: int, label: str | None, *, new: bool = False
    ) -> Card | None:
        """Save a label, which may be of a `new` class, or a skip. Return the next row."""
        with self.lock_project() as project:
            check_row(project, row)
            with project.changing():
                new_class_id = add_class(project, label) if new and label is not None else None
                name = None if label is None else project.classes.find(label)
                if label is not None and name is None:
                    raise ValueError(project.classes.explain(label))
                if not self._is_repeat(row, answers, name):
                    event = Labelled(row, name, 1.0) if name else Skipped(row)
                    project.record([event], self._author)
                    self._undo_stack.push(tab, has_answer=True, new_class_id=new_class_id)
                next_row = self._choose_row(tab)
            return self._lease_row(tab, next_row)

    def add_class(self, tab: str, name: str) -> None:
        """Add a class without labelling a row. The tab can undo it."""
        with self.lock_project() as project, project.changing():
            if (class_id := add_class(project, name)) is None:
                raise ValueError(f"the class {project.classes.current(name)!r} exists already")
            self._undo_stack.push(tab, has_answer=False, new_class_id=class_id)

    def undo(self, tab: str) -> dict[str, Any]:
        """Revert the tab's latest action. Return its row's `card` and the `removed_class`, if any.

        Raises `ConflictError`, and discards the action, if the row has a later answer.
        """
        with self.lock_project() as project:
            with project.changing():
                if (entry := self._undo_stack.peek(tab)) is None:
                    raise ConflictError("this tab has no answer to undo in this project")
                self._undo_stack.remove(entry)
                answer, removed_class = entry.answer, None
                is_outdated = answer is not None and not self._is_latest(answer)
                if answer and not is_outdated:
                    self._check_available(tab, answer.row)
                    project.record([Undone(answer.row)], self._author)
                if entry.new_class_id is not None:
                    removed_class = remove_unused_class(project, entry.new_class_id)
            if answer and is_outdated:
                caption = read_caption(project, answer.row, self._id_column)
                raise ConflictError(f"{caption} has been changed elsewhere since")
            card = self._lease_row(tab, answer.row) if answer else None
            return {"card": card, "removed_class": removed_class}

    def search(self, query: str, count: int) -> list[Card]:
        """Return unlabelled rows that contain every word, those with the whole phrase first."""
        words = query.casefold().split()
        with self.lock_project() as project:
            labelled_rows = set(project.log.labels)
        rows = self._index.search(words, labelled_rows)
        return self.listed(rows, count, words[0] if words else "")

    def listed(self, rows: Iterable[int], count: int, keyword: str = "") -> list[Card]:
        """Return excerpts of the first `count` rows that are not duplicates of one another."""
        with self.lock_project():
            first: dict[int, int] = {}
            for row in takewhile(lambda _: len(first) < count, rows):
                first.setdefault(int(self._index.originals[row]), row)
            return [self._get_excerpt(row, keyword) for row in first.values()]

    def earlier(self, label: str | None, count: int, row_filter: RowFilter = "all") -> list[Card]:
        """Return answered rows, latest first. Up to half of "all" are the most doubted."""
        with self.lock_project() as project:
            log = project.log

            def select_label(rows: Iterable[int]) -> Iterator[int]:
                return (row for row in rows if label is None or log.labels.get(row) == label)

            doubted, latest = select_label(self._get_doubted_rows()), reversed(log.answers)
            rows: Iterable[int]
            match row_filter:
                case "doubted":
                    rows = doubted
                case "model":
                    rows = filter(self._get_model_name, select_label(latest))
                case "all":
                    first = list(islice(doubted, count // 2))
                    rows = chain(first, (row for row in select_label(latest) if row not in first))
            return [self._get_excerpt(row) for row in islice(rows, count)]

    def overview(self, tab: str) -> dict[str, Any]:
        """Return the project's status, and renew the tab's lease."""
        with self.lock_project() as project:
            self._leases.renew(tab)
            if self._summary["state"] != project.state:
                keys, summary = update_shortcut_keys(project), status(project)
                classes = list(summary["classes"].items())  # JavaScript would sort numeric keys
                self._summary = summary | {"state": project.state, "classes": classes, "keys": keys}
            lease, settings = self._leases.get_lease(tab), project.settings
            leased_rows = self._leases.get_other_tabs_rows(tab, LEASE_TIMEOUT_SECONDS)
            return self._summary | {
                "name": project.folder.name,
                "has_other_columns": len(settings.columns) > len(settings.text_columns),
                "estimate": latest_estimate(project),
                "curve": get_new_rows_curve(project),
                "doubted": self._get_doubted_rows(),
                "model": {name: getattr(self.insight, name) for name in _PROGRESS_FIELDS},
                "holding": lease and lease.row,
                "rows_in_other_tabs": sum(row not in project.log.answers for row in leased_rows),
                "can_undo": self._undo_stack.peek(tab) is not None,
            }

    def _choose_row(self, tab: str) -> int | None:
        """Choose an unleased row, or as a last resort one whose tab is closed or hidden."""
        for timeout_seconds in (LEASE_TIMEOUT_SECONDS, ACTIVE_TIMEOUT_SECONDS):
            leased_rows = self._leases.get_other_tabs_rows(tab, timeout_seconds)
            if (row := self._choose_row_excluding(leased_rows)) is not None or not leased_rows:
                break
        return row

    def _choose_row_excluding(self, excluded_rows: set[int]) -> int | None:
        """Take the model's oldest pick, or else draw an audit row, or else take a leftover."""
        project = self._project
        if (row := next((r for r in project.queue if r not in excluded_rows), None)) is not None:
            return row
        with project.changing():
            self._index.update(project)
            log, seed, originals = project.log, project.settings.seed, self._index.originals
            # Excluded before the draw, so that the logged probability is the true one.
            is_excluded = np.isin(originals, originals[list(excluded_rows)])
            asks = audit_whole_pool(np.where(is_excluded, -1, originals), log, 1, seed)
            if not asks:
                free = originals >= 0
                free[[*log.answers, *excluded_rows]] = False
                rows = leftovers(originals, log.pending, free, np.random.default_rng(seed))
                asks = [Asked(row, "leftover") for row in rows[:1].tolist()]
            project.record(asks, self._author)
        return asks[0].row if asks else None

    def _lease_row(self, tab: str, row: int | None) -> Card | None:
        if row is None:
            self._leases.release(tab)
            return None
        self._leases.acquire(tab, row, self._count_answers(row))
        caption = read_caption(self._project, row, self._id_column)
        card = self._get_excerpt(row) | {"text": self._index.texts[row], "caption": caption}
        label, probability = self.insight.suggestions.get(row, ("", None))
        name = self._project.classes.find(label)
        if name and not card["audit"] and card["label"] is None:
            card |= {"suggestion": name, "probability": probability}
        return card

    def _get_excerpt(self, row: int, keyword: str = "") -> Card:
        log, favoured_class = self._project.log, self._get_favoured_class(row)
        is_audit = log.asked.get(row) == "audit"
        return {
            "row": row,
            "text": self._index.get_excerpt(row, keyword),
            "answers": self._count_answers(row),
            "label": log.labels.get(row),
            "model_name": self._get_model_name(row),
            "audit": is_audit,
            "doubted": favoured_class is not None,
            "suggestion": None if is_audit else favoured_class,
        }

    def _get_model_name(self, row: int) -> str | None:
        """Return the annotator of the row's label, if that is a model."""
        author = self._project.label(row).author if row in self._project.log.labels else None
        return author.who if author and author.is_model else None

    def _get_doubted_rows(self) -> list[int]:
        return list(filter(self._get_favoured_class, self.insight.disputes))

    def _get_favoured_class(self, row: int) -> str | None:
        """Return the class that the model prefers to the label, unless the page has reviewed it."""
        project = self._project
        if row not in project.log.labels:
            return None
        annotation = project.label(row)
        if annotation.author.via == "page" and annotation is not project.labels(row)[0]:
            return None
        favoured_class = project.classes.find(self.insight.disputes.get(row, ""))
        return None if favoured_class == annotation.label else favoured_class

    def _is_repeat(self, row: int, answers: int, label: str | None) -> bool:
        """Whether this answer was saved already, though the tab got no response."""
        later = self._project.log.answers.get(row, [])[answers:]
        if later and isinstance(last := later[-1], Signed):
            return (last.label, last.author) == (label, self._author)
        return bool(later) and label is None

    def _is_latest(self, answer: Event) -> bool:
        answers = self._project.log.answers.get(answer.row)
        return answers is not None and answers[-1] is answer

    def _count_answers(self, row: int) -> int:
        return len(self._project.log.answers.get(row, ()))

    def _check_available(self, tab: str, row: int) -> None:
        check_row(self._project, row)
        if row in self._leases.get_other_tabs_rows(tab, ACTIVE_TIMEOUT_SECONDS):
            caption = read_caption(self._project, row, self._id_column)
            raise ConflictError(f"{caption} is open in another tab")
