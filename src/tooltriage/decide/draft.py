"""The model's own answer, before any help."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from tooltriage.core.errors import one_line
from tooltriage.core.question import Question
from tooltriage.core.refusals import is_refusal, is_tool_call, reports_action
from tooltriage.core.turn import Offer
from tooltriage.decide.computing import looks_computed
from tooltriage.decide.prompts import MORE
from tooltriage.models.context import Context
from tooltriage.models.protocol import Completion, Token

CALLS_A_TOOL = "the draft calls a tool"
REPORTS_ACTION = "the draft reports an action that it cannot take"
_CONCLUSION = re.compile(r"(?:answer(?: is|\**:)|####)[:*\s]*", re.IGNORECASE)


@dataclass(frozen=True)
class Draft:
    question: Question
    text: str
    tokens: tuple[Token, ...]
    """Those of the key claim, and of the numbers in any working before it."""
    claim: str
    """The text, less any explanation that follows the answer."""
    working: str = ""
    flaw: str | None = None
    """Why it is no answer, however confident it sounds."""


async def write_drafts(
    question: Question,
    context: Context,
    offered: Sequence[Offer] = (),
    callable_tools: Sequence[Offer] = (),
    **options: Any,
) -> list[Draft]:
    """An answer, or for a question that looks computed, a few steps and then the answer."""
    worked, asked = looks_computed(question), question.in_full
    if callable_tools and context.model.abilities.tool_calls:
        options["tools"] = tuple(
            {"name": t.name, "description": t.description, "parameters": {"type": "object", **t.parameters}}
            for t in callable_tools
        )
    elif callable_tools:
        listed = "\n".join(f"{t.name}(): {one_line(t.description or t.name, 200)}" for t in callable_tools)
        asked = f"If one of these tools is needed, reply with only its call.\n{listed}\n\n{asked}"
    if options.get("temperature"):  # A sample has only to confirm the key claim.
        options["stop"] = (MORE,)
    completions = await context.generate("work" if worked else "draft", {"question": asked}, **options)
    return [_read_draft(question, each, worked, [tool.name for tool in offered]) for each in completions]


def _read_draft(question: Question, completion: Completion, worked: bool, tools: Collection[str]) -> Draft:
    reply = "" if completion.finish == "refusal" else completion.text.rstrip()
    start = start_of_conclusion(reply) if worked else 0
    claim, _, explanation = reply[start:].partition(MORE)
    span, offset = [], 0
    for token in completion.tokens:
        is_before_explanation = not explanation or offset < start + len(claim)
        offset += len(token.text)
        if is_before_explanation and (offset > start or any(map(str.isdigit, token.text))):
            span.append(token)
    claim = question.as_choice(claim.strip())
    text = claim if claim in question.choices else f"{claim}\n{explanation.strip()}".strip()
    flaw = None
    if completion.calls or is_tool_call(reply, tools):
        flaw = CALLS_A_TOOL
    elif is_refusal(text, question.choices) or (worked and is_refusal(reply, question.choices)):
        flaw = "the draft gives no answer"
    elif text not in question.choices and reports_action(reply):
        flaw = REPORTS_ACTION
    elif completion.finish == "length":
        flaw = "the draft was cut short"
    return Draft(question, text, tuple(span), claim, reply[:start], flaw)


def start_of_conclusion(reply: str) -> int:
    marked = [found.end() for found in _CONCLUSION.finditer(reply) if found.end() < len(reply)]
    return marked[-1] if marked else reply.rfind("\n") + 1
