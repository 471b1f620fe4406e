"""Asking the model which calls to make, and sending invalid ones back."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from tooltriage.core.errors import NoAnswerError
from tooltriage.core.question import Question
from tooltriage.models.context import Context
from tooltriage.models.protocol import Message
from tooltriage.tools.calls import BadCallsError, Call, read_calls
from tooltriage.tools.record import Tool
from tooltriage.tools.schemas import MOST_CALLS, calls_schema, describe

_LONGEST_NAME = 60
_REPAIRS = 1


@dataclass(kw_only=True)
class Planner:
    """For one question."""

    one_step: bool = False
    """Plan every call at once, with references to earlier results."""
    most_calls: int = MOST_CALLS
    _calls_natively: bool = field(default=False, init=False)

    async def plan(
        self, question: Question, tools: Sequence[Tool], context: Context, results: str = ""
    ) -> list[Call]:
        """Valid calls, or none if no tool fits. Raises NoAnswerError if they cannot be made valid."""
        fields = {"question": question.in_full, "results": results}
        abilities = context.model.abilities
        # Left free, a small model does sums in prose and calls nothing. A schema leaves it only calls.
        is_held = abilities.enforces_schemas and all(tool.kind == "computes" for tool in tools)
        # Native calls have no way to refer to each other.
        if abilities.tool_calls and not (self.one_step or is_held):
            named = _by_wire_name(tools)
            offered = tuple(
                {
                    "name": name,
                    "description": tool.description,
                    "parameters": {"type": "object", **tool.parameters},
                }
                for name, tool in named.items()
            )
            doubted = abilities.may_drop_tools
            # A small model goes on to explain itself. On a server, an empty reply is asked for again.
            stop = () if doubted else ("NONE\n",)
            calls = await self._ask("native_call", fields, named, context, tools=offered, stop=stop)
            # A server may drop the tools without a word. Until one is called, ask by prompt too.
            self._calls_natively |= bool(calls)
            if self._calls_natively or not doubted:
                return calls
        return await self._ask(
            "plan" if self.one_step else "call",
            {**fields, "tools": "\n".join(map(describe, tools))},
            {tool.name: tool for tool in tools},
            context,
            schema=calls_schema(tools, references=self.one_step, most=self.most_calls),
        )

    async def _ask(
        self,
        prompt: str,
        fields: Mapping[str, str],
        named: Mapping[str, Tool],
        context: Context,
        **options: Any,
    ) -> list[Call]:
        turns: list[Message] = []
        for _ in range(_REPAIRS + 1):
            (reply,) = await context.generate(prompt, fields, later_turns=turns, **options)
            try:
                return read_calls(reply, named, references=self.one_step, most=self.most_calls)
            except BadCallsError as error:
                problem = str(error)
            written = json.dumps([asdict(call) for call in reply.calls]) if reply.calls else reply.text
            context.record("tool", written, error=problem)
            complaint = context.prompts["fix_call"].messages(error=problem)[-1]
            turns += [Message("assistant", written), complaint]
        raise NoAnswerError(f"The model wrote no valid tool call. {problem}")


def _by_wire_name(tools: Sequence[Tool]) -> dict[str, Tool]:
    """Servers take only letters, digits, `_` and `-` in a name."""
    named: dict[str, Tool] = {}
    for number, tool in enumerate(tools):
        name = re.sub(r"[^A-Za-z0-9_-]", "_", tool.name)[:_LONGEST_NAME]
        while name in named:
            name += str(number)
        named[name] = tool
    return named
