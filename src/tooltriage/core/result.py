"""What asking and deciding return."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal

from tooltriage.core.table import Table
from tooltriage.core.turn import Turn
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
    confidence: float | None = None
    """Confidence in the draft, which chose the route. None if it was not measured or was unreadable."""
    signals: Mapping[str, float | None] = field(default_factory=dict)
    unsure: bool = False
    """Help was called for, but none was available or it failed."""
    certified: bool = False
    """The policy carries a guarantee, and this router is the one that it was fitted for."""
    usage: Usage = field(default_factory=Usage)

    def to_dict(self) -> dict[str, Any]:
        values = asdict(self)
        return {"format": RESULT_FORMAT} | {f.name: values[f.name] for f in fields(self) if f.repr}


@dataclass(frozen=True, kw_only=True)
class Decision(_Report):
    """The fields that are left out of its repr are not public."""

    why: str
    draft: str | None = None
    answer: str | None = field(default=None, repr=False)
    """What a skip says. None if nothing is fit to show."""
    forced: bool = field(default=False, repr=False)
    """Confidence had no say."""
    failed: bool = field(default=False, repr=False)
    """The model could not be asked, which says nothing about the turn."""
    awaits_proposal: bool = field(default=False, repr=False)
    """Ask the agent's model, and decide again on the calls that it proposes."""
    tokens: int = field(default=0, repr=False)
    """As in `usage`, but estimated where the backend gives no count."""
    answered_by: tuple[str, ...] = field(default=(), repr=False)
    """The names that the server gave for the model."""
    before_check: Usage | None = field(default=None, repr=False, compare=False)
    """What had been spent before the checks that only a draft which is to be kept needs."""
    turn: Turn = field(default=Turn(None), repr=False, compare=False)
    """What was decided on, where that was in front of an agent."""

    @property
    def skip(self) -> bool:
        """Whether it is answered without help."""
        return self.route in ("reason", "toolbox")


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
    table: Table | None = None
    """The whole answer, if it is a table. `answer` then holds as much of it as a prompt can."""
    chart: str | None = None
    """bar, line, scatter or pie, if the table was asked for as a chart."""

    def to_dict(self) -> dict[str, Any]:
        return _Report.to_dict(replace(self, table=None)) | {"table": self.table and self.table.to_dict()}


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
    table: Table | None = None
    chart: str | None = None
