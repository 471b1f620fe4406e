"""The model's own answer, before any help."""

import re
from dataclasses import dataclass
from typing import Any

from tooltriage.core.question import Question
from tooltriage.decide.needs import needs_computing
from tooltriage.models.context import Context
from tooltriage.models.protocol import Completion, Token

_CONCLUSION = re.compile(r"(?:answer(?: is|\**:)|####)[:*\s]*", re.IGNORECASE)


@dataclass(frozen=True)
class Draft:
    question: Question
    text: str
    tokens: tuple[Token, ...]
    """The answer span: the answer's tokens, and those of the numbers in any working before it."""
    working: str = ""
    cut_short: bool = False


async def write_drafts(question: Question, context: Context, **options: Any) -> list[Draft]:
    """A short answer, or for a question that needs computing, a few steps and then the answer."""
    worked = needs_computing(question)
    completions = await context.generate(
        "work" if worked else "draft", {"question": question.in_full}, **options
    )
    return [_read_draft(question, completion, worked) for completion in completions]


def _read_draft(question: Question, completion: Completion, worked: bool) -> Draft:
    reply = "" if completion.finish == "refusal" else completion.text.rstrip()
    start = _start_of_conclusion(reply) if worked else 0
    span, offset = [], 0
    for token in completion.tokens:
        offset += len(token.text)
        if offset > start or any(map(str.isdigit, token.text)):
            span.append(token)
    text = question.as_choice(reply[start:].strip())
    return Draft(question, text, tuple(span), reply[:start], completion.finish == "length")


def _start_of_conclusion(reply: str) -> int:
    marked = [found.end() for found in _CONCLUSION.finditer(reply) if found.end() < len(reply)]
    return marked[-1] if marked else reply.rfind("\n") + 1
