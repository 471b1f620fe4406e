"""What a kind of help must provide."""

from collections.abc import Awaitable, Callable
from typing import Protocol, runtime_checkable

from pydantic import JsonValue

from tooltriage.core.question import Question
from tooltriage.core.result import Answer
from tooltriage.models.context import Context


class Route(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def computes(self) -> bool:
        """Whether it suits questions that need computing, or those that need looking up."""

    @property
    def setup(self) -> JsonValue:
        """Whatever its answers depend on. A policy is certified only while this stays the same."""

    async def solve(self, question: Question, context: Context) -> Answer:
        """Raises NoAnswerError when it has no answer, and ToolOutageError when its tool is down."""


@runtime_checkable
class Selective(Protocol):
    """What a route adds to judge each question for itself. It is then asked before the others."""

    def suits(self, question: Question, *, computing: bool, alone: bool) -> bool:
        """Whether it is the help to get. `alone` says that no other would do."""

    async def is_called_for(self, question: Question) -> bool:
        """Whether it must have the question, however confident the model is."""


class Shortcut(Protocol):
    """Help that knows by itself whether it fits a question, and so comes before any draft."""

    @property
    def name(self) -> str: ...

    @property
    def setup(self) -> JsonValue: ...

    async def find(self, question: Question, context: Context) -> Callable[[], Awaitable[Answer]] | None:
        """What to run, which may raise NoAnswerError. None if it does not fit."""
