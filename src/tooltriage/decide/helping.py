"""Which kinds of help suit a turn, best first."""

from collections.abc import Mapping, Sequence

from tooltriage.core.turn import AGENT, Turn
from tooltriage.decide.need import Need

NEEDS: Mapping[Need | None, str] = {
    "fresh": "fresh data",
    "private": "private data",
    "action": "an action",
    "sources": "a search or sources",
    "outside": "something from outside",
    "unknown": "a check that failed",
}
"""The needs that no model meets by itself, in words."""

_LOOKING_UP = ("tool", AGENT, "retrieve")


def help_order(turn: Turn, need: Need | None, *, computes: bool, surely: bool) -> Sequence[str]:
    """Looking up may stand in for computing, but a program would only make up facts."""
    table = turn.question and turn.question.table
    if need == "action":
        return ("tool", AGENT)
    if table:
        may_act = any(each.may_act and each.route == "tool" for each in turn.tools)
        # An agent would see only as much of the table as a prompt can hold.
        return (*["tool"] * may_act, "program", *[AGENT] * table.fits_in_prompt)
    if not computes or (need in NEEDS and need != "unknown"):
        return _LOOKING_UP
    # Figures in a question may be about what only the user's own documents say.
    own = {each.route for each in turn.tools if not each.public} - ({"retrieve"} if surely else set())
    return (*(route for route in _LOOKING_UP if route in own or route == AGENT), "program")
