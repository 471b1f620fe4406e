"""What a kind of help must provide."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from pydantic import JsonValue

from tooltriage.core.question import Question
from tooltriage.core.result import Answer
from tooltriage.core.turn import Offer
from tooltriage.models.context import Context


class Route(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def offers(self) -> Sequence[Offer]:
        """The tools or documents that it reaches."""

    @property
    def setup(self) -> JsonValue:
        """Whatever its answers depend on. A policy is certified only while this stays the same."""

    async def solve(self, question: Question, context: Context) -> Answer:
        """Raises NoAnswerError when it has no answer, and ToolOutageError when its tool is down."""


class Shortcut(Protocol):
    """Help that knows by itself whether it fits a question, and so comes before any draft."""

    @property
    def name(self) -> str: ...

    @property
    def setup(self) -> JsonValue: ...

    async def find(
        self, question: Question, context: Context, *, verified_only: bool = False
    ) -> Callable[[], Awaitable[Answer]] | None:
        """What to run, which may raise NoAnswerError. None if it does not fit."""
