"""Which kind of help suits a question. None of this takes a model call."""

from collections.abc import Mapping

from tooltriage.core.conversation import referred_to
from tooltriage.core.errors import LimitError
from tooltriage.core.failures import ToolFailedError
from tooltriage.core.question import Question
from tooltriage.core.result import Answer
from tooltriage.decide.needs import needs_computing
from tooltriage.decide.route import Route
from tooltriage.tools.awareness import outside_need
from tooltriage.tools.route import ToolRoute

Helps = Mapping[str, Route]

AGENT = "agent"
NEEDS = {"fresh": "fresh data", "private": "private data", "action": "an action"}
_MEETING = {"fresh": ("tool", "retrieve"), "private": ("tool", "retrieve"), "action": ("tool",)}
"""The routes that can meet each need, best first."""


def need_of(question: Question) -> str | None:
    """What it needs from the outside world. A follow-up inherits a need for data, but never an action."""
    if (need := outside_need(question.text)) == "action":
        return need
    if question.table:
        return None
    earlier = (turn.content for turn in referred_to(question.text, question.history) if turn.role == "user")
    return need or next((each for each in map(outside_need, earlier) if each not in (None, "action")), None)


def help_for_need(helps: Helps, need: str) -> Route | None:
    return next((helps[name] for name in _MEETING[need] if name in helps), None)


def meets(answer: Answer, need: str) -> bool:
    return answer.acted if need == "action" else answer.route in _MEETING[need]


def help_for(helps: Helps, question: Question) -> Route | None:
    """Tools come first where they look relevant, since the model can still decline them."""
    general, tools = _general_help(helps, question), helps.get("tool")
    if not isinstance(tools, ToolRoute) or question.table:
        return general
    if needs_computing(question):
        fits = "computes" in tools.kinds or tools.mentions(question) or not general
    else:
        fits = tools.mentions(question) or ("perceives" in tools.kinds and not general)
    return tools if fits else general


def stand_in(helps: Helps, route: str, question: Question, error: Exception) -> Route | None:
    """The help to try after a route came to no answer."""
    failed = isinstance(error, ToolFailedError)
    if isinstance(error, LimitError):
        return None
    if route == "decompose":
        return None if failed else help_for(helps, question)
    if route != "tool":
        return None
    if need := need_of(question):
        # Stored documents are no substitute for the live data of a tool that fits but failed.
        return None if failed or need == "action" else helps.get("retrieve")
    return _general_help(helps, question)


def _general_help(helps: Helps, question: Question) -> Route | None:
    """Looking up may stand in for computing, but a program would only make up facts."""
    kinds = [True] if question.table else [True, False] if needs_computing(question) else [False]
    general = [route for route in helps.values() if route.name != "tool"]
    return next((route for kind in kinds for route in general if route.computes == kind), None)


def computes(route: Route, question: Question) -> bool:
    return needs_computing(question) if route.name == "tool" else route.computes
