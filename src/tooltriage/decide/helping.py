"""Which kind of help suits a question. None of this takes a model call."""

from collections.abc import Mapping
from functools import lru_cache

from tooltriage.core.conversation import referred_to
from tooltriage.core.errors import LimitError
from tooltriage.core.failures import ToolFailedError
from tooltriage.core.question import Question
from tooltriage.core.result import Answer
from tooltriage.decide.needs import needs_computing
from tooltriage.decide.route import Route, Selective
from tooltriage.tools.awareness import outside_need

Helps = Mapping[str, Route]

AGENT = "agent"
NEEDS = {"fresh": "fresh data", "private": "private data", "action": "an action"}
_FOR_DATA = ("tool", AGENT, "retrieve")
_MEETING = {"fresh": _FOR_DATA, "private": _FOR_DATA, "action": ("tool", AGENT)}
"""The routes that can meet each need, best first."""

_outside_need = lru_cache(maxsize=256)(outside_need)


def need_of(question: Question) -> str | None:
    """What it needs from the outside world. A follow-up inherits a need for data, but never an action."""
    if (need := _outside_need(question.text)) == "action":
        return need
    if question.table:
        return None
    earlier = (turn.content for turn in referred_to(question.text, question.history) if turn.role == "user")
    return need or next((each for each in map(_outside_need, earlier) if each not in (None, "action")), None)


def help_for_need(helps: Helps, need: str) -> Route | None:
    return next((helps[name] for name in _MEETING[need] if name in helps), None)


def meets(answer: Answer, need: str) -> bool:
    return answer.acted if need == "action" else answer.route in _MEETING[need]


async def help_called_for(helps: Helps, question: Question) -> Route | None:
    for route in helps.values():
        if isinstance(route, Selective) and await route.is_called_for(question):
            return route
    return None


def help_for(helps: Helps, question: Question) -> Route | None:
    """The first selective route that says it suits, else the general help."""
    best, computing = _general_help(helps, question), needs_computing(question)
    for route in reversed([*helps.values()]):
        if isinstance(route, Selective) and route.suits(question, computing=computing, alone=best is None):
            best = route
    return best


def stand_in(helps: Helps, route: str, question: Question, error: Exception) -> Route | None:
    """The help to try after a route came to no answer."""
    failed = isinstance(error, ToolFailedError)
    if isinstance(error, LimitError):
        return None
    if route == "decompose":
        return None if failed else help_for(helps, question)
    if route == AGENT or not isinstance(helps[route], Selective):
        return None
    others = {name: each for name, each in helps.items() if name != route}
    if need := need_of(question):
        # Stored documents are no substitute for the live data of a tool that fits but failed.
        return None if failed else help_for_need(others, need)
    # The agent might do what the user has just refused to approve.
    return _general_help(others, question) if failed else help_for(others, question)


def _general_help(helps: Helps, question: Question) -> Route | None:
    """Looking up may stand in for computing, but a program would only make up facts."""
    kinds = [True] if question.table else [True, False] if needs_computing(question) else [False]
    general = [route for route in helps.values() if not isinstance(route, Selective)]
    return next((route for kind in kinds for route in general if route.computes == kind), None)


def computes(route: Route, question: Question) -> bool:
    return needs_computing(question) if isinstance(route, Selective) else route.computes
