"""Which turns must reach the agent, however confident the model is. None of this takes a model call."""

import re
from collections.abc import Sequence

from tooltriage.agents.demands import demands_tool
from tooltriage.agents.general import is_bookish, is_sum, objection
from tooltriage.core.conversation import referred_to
from tooltriage.core.question import Question
from tooltriage.decide.helping import NEEDS, need_of
from tooltriage.tools.awareness import can_tell, outside_need
from tooltriage.tools.excerpts import terms
from tooltriage.tools.record import Tool

# Words of a tool's name that say nothing about what it handles. A search tool is what the gate saves.
_GENERIC = """get fetch find look lookup up search query retrieve read list check run call use make ask tool
api data info information web internet online wiki wikipedia google knowledge fact answer question result
detail name number calculate calculator compute math python code"""
_PLEASANTRY = re.compile(r"\W*(?:hi|hello|hey|thanks|thank you|good \w+)(?: there)?\W*", re.IGNORECASE)
_OFFER = re.compile(r"(?:anything|something|what) else|(?:can|may) I (?:help|assist)", re.IGNORECASE)


def reason_to_defer(question: Question, tools: Sequence[Tool] = ()) -> str | None:
    """Why this turn must reach the agent, or None if a confident answer may stand in for it.

    The rules for needs miss many casual requests, so a turn must also look like a general question.
    """
    if why := reason_for_tools(question, tools):
        return why
    if not can_tell(question.text):
        return "its wording cannot be read as English"
    if question.table:
        return None
    if found := objection(question.text, has_history=bool(question.history)):
        return found
    if _continues_agents_work(question):
        return "it follows up on a turn that needed the agent"
    if named := _named_tool(question, tools):
        return f"it names what the tool {named.name} handles"
    return None


def reason_for_tools(question: Question, tools: Sequence[Tool] = ()) -> str | None:
    """Why only the agent's own tools will do, so that not even a made tool may answer."""
    if need := need_of(question):
        return f"it needs {NEEDS[need]}"
    if question.instructions and demands_tool(question.instructions, tuple(tool.name for tool in tools)):
        return "the instructions demand a tool on every turn"
    return None


def _continues_agents_work(question: Question) -> bool:
    """After such a turn, only a plain change of subject is safe, and no reply to the agent's own question."""
    leaned_on = [turn.content for turn in referred_to(question.text, question.history) if turn.role == "user"]
    if any(map(_needs_agent, leaned_on)):
        return True
    asked = [turn.content for turn in question.history if turn.role == "user"]
    if not asked or not _needs_agent(asked[-1]):
        return False
    last = question.history[-1]
    is_awaited = last.role == "user" or (
        last.content.rstrip().endswith("?") and not _OFFER.search(last.content)
    )
    return is_awaited or not (is_bookish(question.text) or is_sum(question.text))


def _needs_agent(text: str) -> bool:
    if _PLEASANTRY.fullmatch(text):
        return False
    return bool(outside_need(text) or not can_tell(text) or objection(text, has_history=True))


def _named_tool(question: Question, tools: Sequence[Tool]) -> Tool | None:
    """A word problem may speak of orders and tickets, and needs neither."""
    if not tools or is_sum(question.text):
        return None
    asked = terms(question.query) - terms(_GENERIC)
    for tool in tools:
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tool.name)
        if tool.kind != "computes" and asked & terms(name):
            return tool
    return None
