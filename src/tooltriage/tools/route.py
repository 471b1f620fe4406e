"""The `tool` route: select tools, call them until the question is answered, and respond."""

import copy
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic import JsonValue

from tooltriage.core.concurrency import call
from tooltriage.core.errors import (
    NO_ANSWER,
    ActionFailedError,
    InputError,
    NoAnswerError,
    NothingRelevantError,
    OutageError,
    ToolFailedError,
)
from tooltriage.core.files import digest
from tooltriage.core.question import Question
from tooltriage.core.result import Answer
from tooltriage.core.turn import Offer, Scope
from tooltriage.models.context import Context
from tooltriage.models.embeddings.protocol import Embedder
from tooltriage.tools.calling import Calling
from tooltriage.tools.index import ToolIndex
from tooltriage.tools.planning import Planner
from tooltriage.tools.record import STATE_ITS_KIND, Tool, tool
from tooltriage.tools.responding import report, respond, sources
from tooltriage.tools.running import Approve, Runner
from tooltriage.tools.schemas import MOST_CALLS, check_schema

Tools = Iterable[Tool | Callable[..., Any]]


class ToolRoute:
    """Answers by calling tools. Give one as `Router(tools=...)` to change these settings.

    Args:
        tools: Tool records, or typed and documented functions.
        approve: Called with each call of a tool that acts, which runs only if this returns True.
        rounds: How often the model may make calls, seeing the results so far. With 1 it plans them all at
            once, and later calls can refer to the results of earlier ones.
        calls_a_round: The most calls at a time, up to 8. A small model may call every tool unless it is 1.
        offered: The most tools in a prompt. Among more, the best are found by search.
        embedder: For that search, as in ToolIndex.
        close_fit: Where tools are searched with embeddings, a question whose cosine with a tool that
            perceives or acts is at least this goes to tools, however confident the model is. None is never.
        timeout: Seconds for one attempt at a call.
        retries: Further attempts while a tool is down. A tool that may act gets none.
        result_characters: A longer result is cut down to what the question is about.
    """

    name = "tool"

    def __init__(
        self,
        tools: Tools,
        *,
        approve: Approve | None = None,
        rounds: int = 3,
        calls_a_round: int = MOST_CALLS,
        offered: int = 6,
        embedder: str | Embedder | None = "auto",
        close_fit: float | None = 0.45,
        timeout: float = 30.0,
        retries: int = 1,
        result_characters: int = 2000,
    ) -> None:
        if not all(isinstance(each, int) for each in (rounds, offered, retries, result_characters)):
            raise InputError("rounds, offered, retries and result_characters must be whole numbers.")
        if rounds < 1 or offered < 1 or not timeout > 0 or retries < 0 or result_characters < 400:
            raise InputError(
                "rounds, offered and timeout must be positive; retries, 0 or more; "
                "result_characters, 400 or more."
            )
        if calls_a_round not in range(1, MOST_CALLS + 1):
            raise InputError(f"calls_a_round must be from 1 to {MOST_CALLS}, not {calls_a_round!r}.")
        if close_fit is not None and not 0 < close_fit <= 1:
            raise InputError(f"close_fit is a cosine above 0 and at most 1, or None, not {close_fit!r}.")
        if approve is not None and not callable(approve):
            raise InputError("approve must be a function from a call to True or False.")
        self.tools = _checked(tools)
        self._rounds = rounds
        self._calls_a_round = calls_a_round
        self._offered = offered
        self._close_fit = close_fit
        self._result_characters = result_characters
        self._runner = Runner(approve, timeout, retries)
        self._embedder = embedder
        self._index = ToolIndex(self.tools, embedder=embedder) if len(self.tools) > offered else None
        # Checking thousands would take seconds, so those wait until they are offered.
        if self._index is None:
            for each in self.tools:
                check_schema(each)

    def within(self, scope: Scope) -> "ToolRoute":
        """The same route, with what the user has declared about its tools."""
        if not any(each.name in scope.public | scope.read_only for each in self.tools):
            return self
        route = copy.copy(self)
        route.tools = [_declared(each, scope) for each in self.tools]
        route._index = self._index and ToolIndex(route.tools, embedder=self._embedder)
        for cached in ("setup", "offers"):
            vars(route).pop(cached, None)
        return route

    @cached_property
    def setup(self) -> JsonValue:
        described = [(t.name, t.description, repr(t.parameters), t.kind, t.public) for t in self.tools]
        return {
            "tools": digest(described)[:16],
            "rounds": self._rounds,
            "calls_a_round": self._calls_a_round,
            "offered": self._offered,
            "embedder": self._index.embedder_name if self._index else None,
            "close_fit": self._close_fit,
            "result_characters": self._result_characters,
        }

    @cached_property
    def offers(self) -> list[Offer]:
        return [Offer(t.name, public=bool(t.public), may_act=t.may_act, route=self.name) for t in self.tools]

    def check_scorable(self) -> None:
        if unstated := [each.name for each in self.tools if each.may_act and each.kind is None]:
            raise InputError(
                f"Scoring would run the tool {unstated[0]} on questions that nobody asked, and it might act. "
                f'{STATE_ITS_KIND}; if it does act, give it kind="acts", and it is not run.'
            )

    async def fits_closely(self, question: Question) -> bool:
        """Whether one of the user's own tools that reaches the outside world fits the question closely."""
        if self._index is None or self._close_fit is None or question.table:
            return False
        closest = await call(self._index.closest, question.query)
        tool, cosine = closest or (None, 0)
        return tool is not None and not (tool.public or tool.kind == "computes") and cosine >= self._close_fit

    async def wants(self, question: Question, context: Context, names: Collection[str]) -> bool:
        """Whether the model would call one of these tools. None of them runs."""
        offered = [each for each in await self._select(question, context) if each.name in names]
        try:
            return bool(offered and await Planner(most_calls=1).plan(question, offered, context))
        except NO_ANSWER:
            return True

    async def solve(self, question: Question, context: Context) -> Answer:
        calling = Calling(question, context, self._runner, self._result_characters)
        try:
            offered = await self._select(question, context)
            one_step = self._rounds == 1 and self._calls_a_round > 1
            await calling.go(
                Planner(one_step=one_step, most_calls=self._calls_a_round), offered, self._rounds
            )
            if not any(step.ran.ok for step in calling.steps):
                kind = NoAnswerError if calling.steps else NothingRelevantError
                raise kind("The model found no tool that fits.")
            answer = await respond(question, calling.steps, context)
        except (*NO_ANSWER, OutageError) as error:
            answer = _salvage(calling, error, context)
        # Without signals, no policy can prefer a draft to the news of an action or a failure.
        if calling.problems:
            text = answer.text if question.choices else f"{answer.text} (But {'; '.join(calling.problems)}.)"
            return replace(answer, text=text, signals={}, unsure=True, acted=calling.acted)
        return replace(answer, signals={}, acted=True) if calling.acted else answer

    async def _select(self, question: Question, context: Context) -> Sequence[Tool]:
        found = self.tools
        if self._index is not None:
            async with context.time_limit():
                found = await call(self._index.search, question.query, self._offered)
            context.record("tool", f"offered {', '.join(each.name for each in found) or 'nothing'}")
            for each in found:
                check_schema(each)
        # The model wrote a sub-question, and its siblings could repeat an action.
        return [each for each in found if not (each.may_act and context.ancestors)]


def _salvage(calling: Calling, error: Exception, context: Context) -> Answer:
    """Whatever went wrong, the user hears of each action and each failed tool."""
    if isinstance(error, OutageError) and (context.scored or not calling.tried_to_act):
        raise error
    # Unless the model read the results and found no answer there, they beat a draft.
    unread = type(error) is not NoAnswerError and not calling.question.choices
    if calling.acted or ((unread or calling.problems) and any(step.ran.ok for step in calling.steps)):
        context.note(str(error))
        return Answer(report(calling.steps), "tool", sources(calling.steps), unsure=True)
    if calling.problems:
        kind = ActionFailedError if calling.tried_to_act else ToolFailedError
        raise kind(f"I could not do that: {'; '.join(calling.problems)}.") from error
    raise error


def _declared(tool: Tool, scope: Scope) -> Tool:
    if tool.name not in scope.public | scope.read_only:
        return tool
    if tool.kind == "acts":
        raise InputError(f"Tool {tool.name!r} acts, so it can be neither public nor read-only.")
    return replace(tool, kind=tool.kind or "perceives", public=tool.public or tool.name in scope.public)


def _checked(tools: Tools) -> list[Tool]:
    if isinstance(tools, str) or not isinstance(tools, Iterable):
        raise InputError(f"tools must be a list of tools or functions, not {type(tools).__name__}.")
    records = [each if isinstance(each, Tool) else tool(each) for each in tools]
    for name, count in Counter(each.name for each in records).items():
        if count > 1:
            raise InputError(f"{count} tools are named {name!r}. Give each a name of its own.")
    if idle := [each.name for each in records if each.function is None]:
        raise InputError(f"Tool {idle[0]!r} has no function to call.")
    return records
