"""The `agent` route: hand the question to the user's own agent."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic import JsonValue

from tooltriage.agents.callee import Callee
from tooltriage.agents.messages import AgentTurn, read_turn
from tooltriage.core.concurrency import call
from tooltriage.core.errors import ActionFailedError, InputError, LimitError, ToolOutageError, one_line
from tooltriage.core.plugins import function_name
from tooltriage.core.question import Question
from tooltriage.core.result import Answer
from tooltriage.core.turn import AGENT, Offer
from tooltriage.core.usage import Usage
from tooltriage.models.context import Context


class _AgentFailedError(ActionFailedError):
    route = AGENT


class AgentRoute:
    name = AGENT

    def __init__(self, agent: Callable[..., Any], offer: Offer) -> None:
        self._callee = Callee(agent)
        self.offers = [offer]
        self.side_effect_free = not offer.may_act

    @property
    def setup(self) -> JsonValue:
        return {"name": function_name(self._callee.agent)}

    def check_scorable(self) -> None:
        if not self.side_effect_free:
            raise InputError(
                "Scoring runs the agent on questions that nobody asked. If that changes nothing, "
                "declare it with --side-effect-free (side_effect_free=True); otherwise use shadow mode."
            )

    async def solve(self, question: Question, context: Context) -> Answer:
        turn = await self._run(question, context)
        self._charge(turn, context)
        context.record("tool", f"agent: {one_line(turn.answer or 'no text')}", tool_calls=turn.tool_calls)
        if not turn.answer.strip():
            raise _AgentFailedError("The agent ran, but returned no text that could be read.")
        return Answer(question.as_choice(turn.answer.strip()), AGENT, acted=not self.side_effect_free)

    async def _run(self, question: Question, context: Context) -> AgentTurn:
        arguments, keywords = self._callee.arguments_for(question)
        started = False
        try:
            async with context.tool_call(AGENT):
                started = True
                return read_turn(await call(partial(self._callee.agent, *arguments, **keywords)))
        except Exception as error:
            if isinstance(error, LimitError) and (self.side_effect_free or not started):
                raise
            # A draft in its place could claim an action, and a score of 0 would blame the question.
            failure = ToolOutageError if context.scored else _AgentFailedError
            raise failure(f"The agent failed: {one_line(error)}") from error

    @staticmethod
    def _charge(turn: AgentTurn, context: Context) -> None:
        """One call was counted when it started. Its tokens are not split, so they count as prompt tokens."""
        more = turn.tool_calls - 1
        context.meter.spent += Usage(
            model_calls=turn.model_calls or 0,
            tool_calls=more,
            tool_calls_by_kind={AGENT: more},
            prompt_tokens=turn.tokens,
            completion_tokens=None if turn.tokens is None else 0,
            cost=turn.cost,
        )
