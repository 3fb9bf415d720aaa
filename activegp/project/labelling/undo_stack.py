"""Each tab's undoable actions. They are stored in the project, with the actions themselves."""

from typing import NamedTuple

from activegp.loop.log import Event
from activegp.project.project import Project


class UndoEntry(NamedTuple):
    id: int
    answer: Event | None  # None if the tab only added a class
    new_class_id: int | None  # the class that the action added


class UndoStack:
    """Call `push` and `remove` within `Project.changing`."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def push(self, tab: str, *, has_answer: bool, new_class_id: int | None) -> None:
        """Record an action. With `has_answer`, its answer is the project's latest event."""
        event_id = len(self._project.log.events) if has_answer else None
        statement = "INSERT INTO undo_stack (tab, event, new_class) VALUES (?, ?, ?)"
        self._project.store.write(statement, [(tab, event_id, new_class_id)])

    def peek(self, tab: str) -> UndoEntry | None:
        query = "SELECT id, event, new_class FROM undo_stack WHERE tab = ? ORDER BY id DESC LIMIT 1"
        for entry_id, event_id, new_class_id in self._project.store.read(query, tab):
            answer = None if event_id is None else self._project.log.events[event_id - 1]
            return UndoEntry(entry_id, answer, new_class_id)
        return None

    def remove(self, entry: UndoEntry) -> None:
        self._project.store.write("DELETE FROM undo_stack WHERE id = ?", [(entry.id,)])
