"""What has happened to a pool's rows. This needs only the standard library.

A learner's whole state is its pool, its settings and these events.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

# audit: drawn at random. random: likewise, but free to tune the encoder. coverage: chosen before
# two classes were known. score: chosen by the strategy. leftover: asked again, a copy or a row
# without text, because nothing else remained.
type Reason = Literal["audit", "random", "coverage", "score", "leftover"]


@dataclass(frozen=True)
class Asked:
    row: int
    reason: Reason
    probability: float | None = None  # that this draw gave this row or a copy; audit rows only


@dataclass(frozen=True, slots=True)
class Annotator:
    """The source of an annotation. Only an expert's labels are ground truth."""

    name: str
    role: Literal["expert", "model"] = "expert"


@dataclass(frozen=True, slots=True)
class Labelled:
    """An annotation. Without an `annotator`, it is an expert's."""

    row: int
    label: Hashable
    cost: float
    annotator: Annotator | None = None

    @property
    def is_from_model(self) -> bool:
        return self.annotator is not None and self.annotator.role == "model"


@dataclass(frozen=True)
class Skipped:
    row: int


@dataclass(frozen=True)
class Undone:
    """Takes back the row's latest label or skip. What a label cost stays spent."""

    row: int


type Event = Asked | Labelled | Skipped | Undone


class Log:
    """An append-only list of events, and the state of the rows that follows from it.

    Every annotation is retained. A row's label is that of its latest annotation by an expert, or
    else of its latest by a model.
    """

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.labels: dict[int, Hashable] = {}
        self.annotations: dict[int, Labelled] = {}  # the source of each entry of `labels`
        self.asked: dict[int, Reason] = {}  # in order
        self.answers: dict[int, list[Labelled | Skipped]] = {}
        self.cost = 0.0

    @property
    def pending(self) -> list[int]:
        """The rows that were asked for and have no answer, oldest first."""
        return [row for row in self.asked if row not in self.answers]

    @property
    def answered(self) -> list[int]:
        """The rows that were asked for and have a label, oldest first."""
        return [row for row in self.asked if row in self.labels]

    @property
    def varied(self) -> bool:
        """Whether at least two classes have labels."""
        return len(set(self.labels.values())) > 1

    def append(self, event: Event) -> None:
        self.events.append(event)
        if isinstance(event, Asked):
            earlier = self.asked.pop(event.row, None)  # an audit row that is asked again stays one
            self.asked[event.row] = earlier or event.reason
            return
        answers = self.answers.pop(event.row, [])
        answers = answers[:-1] if isinstance(event, Undone) else [*answers, event]
        if answers:
            self.answers[event.row] = answers
        if isinstance(event, Labelled):
            self.cost += event.cost
        if (annotation := _select_annotation(answers)) is None:
            self.labels.pop(event.row, None)
            self.annotations.pop(event.row, None)
        else:
            self.labels[event.row], self.annotations[event.row] = annotation.label, annotation


def _select_annotation(answers: list[Labelled | Skipped]) -> Labelled | None:
    """Return the annotation that determines a row's label. A skip does not erase one."""
    latest_from_model = None
    for answer in reversed(answers):
        if isinstance(answer, Labelled):
            if not answer.is_from_model:
                return answer
            latest_from_model = latest_from_model or answer
    return latest_from_model
