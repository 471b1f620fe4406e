"""What asking and deciding return."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from tooltriage.core.usage import Usage

RESULT_FORMAT = 1

EventKind = Literal[
    "draft",
    "decide",
    "recall",
    "retrieve",
    "split",
    "question",
    "program",
    "toolbox",
    "tool",
    "answer",
    "note",
]


@dataclass(frozen=True, kw_only=True)
class Passage:
    text: str
    id: str = ""
    title: str = ""

    @property
    def with_title(self) -> str:
        return f"{self.title}: {self.text}" if self.title else self.text


@dataclass(frozen=True)
class Event:
    """One step of a trace. A `question` event holds the steps of a sub-question as its children."""

    kind: EventKind
    text: str
    data: Mapping[str, Any] = field(default_factory=dict)
    children: list["Event"] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class _Report:
    route: str
    confidence: float | None
    """Confidence in the draft, which chose the route. None if it was not measured or was unreadable."""
    signals: Mapping[str, float | None]
    unsure: bool
    """Help was called for, but none was available or it failed."""
    certified: bool
    """The policy carries a guarantee, and this router is the one that it was fitted for."""
    usage: Usage

    def to_dict(self) -> dict[str, Any]:
        return {"format": RESULT_FORMAT, **asdict(self)}


@dataclass(frozen=True, kw_only=True)
class Decision(_Report):
    why: str
    draft: str | None


@dataclass(frozen=True, kw_only=True)
class Result(_Report):
    question: str
    answer: str
    letter: str | None = None
    """Of the choice that the answer is."""
    sources: tuple[Passage, ...]
    notes: tuple[str, ...]
    """Each fallback and each limit that was reached, in words."""
    trace: tuple[Event, ...]


@dataclass(frozen=True)
class Answer:
    """What one route made of one question."""

    text: str
    route: str
    sources: tuple[Passage, ...] = ()
    signals: Mapping[str, float | None] = field(default_factory=dict)
    unsure: bool = False
    acted: bool = False
    """A tool changed the world."""
