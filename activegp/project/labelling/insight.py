"""What the model has to say to the desk."""

from dataclasses import dataclass, field
from typing import Literal

type Phase = Literal["starting", "encoding", "preparing", "ready", "tuning"]


@dataclass(frozen=True)
class Insight:
    phase: Phase = "starting"
    encoded: float = 0.0  # the share of the pool
    seconds_left: float | None = None  # of the encoding
    suggestions: dict[int, tuple[str, float]] = field(default_factory=dict)
    disputes: dict[int, str] = field(default_factory=dict)  # most doubted first; the class favoured
    problem: str | None = None
