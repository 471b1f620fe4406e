"""What a route works with while it solves one question: the model behind a meter, and the trace."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from tooltriage.core import tracing
from tooltriage.core.errors import LimitError
from tooltriage.core.question import Question, Said
from tooltriage.core.result import Event, EventKind
from tooltriage.core.usage import Limits, Usage
from tooltriage.models.prompt import Prompt, briefed, with_background
from tooltriage.models.protocol import Completion, Message, Model, Reply, Request


@dataclass
class Meter:
    """One question's spending, which its sub-questions share."""

    limits: Limits
    spent: Usage = field(default_factory=Usage)
    started: float = field(default_factory=time.monotonic)
    # Counted before a call is made, so that concurrent calls cannot slip past a limit together.
    model_calls: int = 0
    tokens: int = 0
    """Estimated where the backend gives no count, so that the limit holds all the same."""

    @property
    def usage(self) -> Usage:
        return replace(self.spent, seconds=time.monotonic() - self.started)

    def branch(self) -> "Meter":
        """A meter that goes on from here with the same allowance left, and reports only its own spending."""
        left = max(self.limits.seconds - self.usage.seconds, 0)
        return Meter(replace(self.limits, seconds=left), model_calls=self.model_calls, tokens=self.tokens)


@dataclass(frozen=True)
class Context:
    model: Model
    prompts: Mapping[str, Prompt]
    meter: Meter
    scored: bool = False
    """A scored run changes nothing in the world, and does not fall back when a tool is down."""
    ancestors: tuple[str, ...] = ()
    """The questions that were split to arrive here."""
    events: list[Event] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    answered_by: set[str] = field(default_factory=set)
    """The names that the server has given for the model."""
    history: tuple[Said, ...] = ()
    instructions: str = ""

    @property
    def may_call_a_tool(self) -> bool:
        return self.meter.spent.tool_calls < self.meter.limits.tool_calls

    def about(self, question: Question) -> "Context":
        """The same context, with the question's conversation and instructions in every prompt."""
        return replace(self, history=question.history, instructions=question.instructions)

    def alone(self) -> "Context":
        """The same context, with neither."""
        return replace(self, history=(), instructions="")

    async def generate(
        self, prompt: str, fields: Mapping[str, str], *, later_turns: Sequence[Message] = (), **options: Any
    ) -> tuple[Completion, ...]:
        """Fill in the named prompt and ask the model. `options` are fields of Request."""
        template, meter = briefed(prompt, self.prompts[prompt], self.instructions), self.meter
        messages = with_background(prompt, template.messages(**fields), self.history, self.instructions)
        request = Request((*messages, *later_turns), template.max_tokens, **options)
        if meter.model_calls + request.samples > meter.limits.model_calls:
            raise LimitError(f"Reached the limit of {meter.limits.model_calls} model calls.")
        if meter.tokens >= meter.limits.tokens:
            raise LimitError(f"Reached the limit of {meter.limits.tokens} tokens.")
        meter.model_calls += request.samples
        async with self.time_limit():
            try:
                reply: Reply = await tracing.generate(self.model, request, prompt)
            except asyncio.CancelledError:
                # It was sent, and nobody will say what it used.
                meter.spent += Usage(
                    model_calls=request.samples, prompt_tokens=None, completion_tokens=None, cost=None
                )
                raise
        meter.spent += reply.usage
        self.answered_by.update(filter(None, [reply.model]))
        texts = [message.content for message in request.messages] + [each.text for each in reply.completions]
        meter.tokens += sum(map(len, texts)) // 4 if reply.usage.tokens is None else reply.usage.tokens
        return reply.completions

    @asynccontextmanager
    async def tool_call(self, kind: str, price: float = 0.0, name: str = "") -> AsyncIterator[None]:
        if not self.may_call_a_tool:
            raise LimitError(f"Reached the limit of {self.meter.limits.tool_calls} tool calls.")
        async with self.time_limit():
            self.meter.spent += Usage(tool_calls=1, tool_calls_by_kind={kind: 1}, cost=price)
            with tracing.tool_call(kind, name):
                yield

    @asynccontextmanager
    async def time_limit(self) -> AsyncIterator[None]:
        left = self.meter.limits.seconds - self.meter.usage.seconds
        late = LimitError(f"Reached the time limit of {self.meter.limits.seconds:g} seconds.")
        if left <= 0:
            raise late
        try:
            async with asyncio.timeout(left) as timeout:
                yield
        except TimeoutError:
            if timeout.expired():
                raise late from None
            raise

    def record(self, kind: EventKind, text: str, **data: Any) -> None:
        self.events.append(Event(kind, text, data))

    def note(self, text: str) -> None:
        """Tell the user about a fallback."""
        self.record("note", text)
        if text not in self.notes:
            self.notes.append(text)

    def within(self, parent: str, sub_question: str) -> "Context":
        self.record("question", sub_question)
        return replace(self, ancestors=(*self.ancestors, parent), events=self.events[-1].children)
