"""Which kinds of help suit a turn, best first."""

from collections.abc import Mapping, Sequence

from tooltriage.core.turn import AGENT, Turn
from tooltriage.decide.computing import surely_computes
from tooltriage.decide.need import Need

NEEDS: Mapping[Need | None, str] = {
    "fresh": "fresh data",
    "private": "private data",
    "action": "an action",
    "sources": "a search or sources",
    "outside": "something from outside",
    "answer": "more than the draft gives",
    "unknown": "help, as the need check failed",
}
"""The needs that no model meets by itself, in words."""

_LOOKING_UP = ("tool", AGENT, "retrieve")


def help_order(turn: Turn, need: Need | None, *, computes: bool) -> Sequence[str]:
    """Looking up may stand in for computing, but a program would only make up facts."""
    table = turn.question and turn.question.table
    if need == "action":
        return ("tool", AGENT)
    if table:
        may_act = any(each.may_act and each.route == "tool" for each in turn.tools)
        # An agent would see only as much of the table as a prompt can hold.
        return (*["tool"] * may_act, "program", *[AGENT] * table.fits_in_prompt)
    own = {each.route for each in turn.tools if not each.public}
    if computes and need in (None, "computing", "answer", "unknown"):
        # Figures in a question may be about what only the user's own documents say.
        first = own - {"retrieve"} if turn.question and surely_computes(turn.question) else own
        return (*(route for route in _LOOKING_UP if route in first or route == AGENT), "program")
    # A web search would answer for the world at large where the user's own documents differ.
    searches_web = any(each.public and each.route == "tool" for each in turn.tools)
    needs_tool = need == "fresh" or (need == "private" and "tool" in own)
    if searches_web and "retrieve" in own and not needs_tool:
        return ("retrieve", "tool", AGENT)
    return _LOOKING_UP
