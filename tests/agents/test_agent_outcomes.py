import pytest

from tooltriage.agents.messages import AgentTurn, read_turn
from tooltriage.core.turn import Scope

OFFER = Scope(read_only=frozenset({"kb"})).offer


@pytest.mark.parametrize(
    ("offered", "calls", "called", "expected"),
    [
        ("web_search kb refund", 0, None, ({}, False, False)),
        ("web_search kb refund", 2, ("web_search",) * 2, ({"web_search": 2}, False, False)),
        ("web_search kb refund", 2, ("web_search", "kb"), ({"web_search": 1, "kb": 1}, True, False)),
        ("web_search kb refund", 1, ("refund",), ({"refund": 1}, True, True)),
        ("web_search", 1, ("not_offered",), ({"not_offered": 1}, True, True)),
        ("web_search refund", 2, ("web_search",), (None, None, True)),
        ("web_search kb", 1, None, (None, None, False)),
        ("web_search", 1, None, (None, False, False)),
        ("", 1, None, (None, None, True)),
    ],
)
def test_what_an_agent_called_and_whether_it_may_have_acted(offered, calls, called, expected):
    outcome = AgentTurn("Done.", calls, called=called).outcome([*map(OFFER, offered.split())])
    assert (outcome.tools, outcome.own, outcome.acted) == expected


def test_names_are_read_from_a_reply():
    messages = [
        {"role": "assistant", "tool_calls": [{"function": {"name": "kb"}}, {"name": "refund"}]},
        {"role": "assistant", "content": "Done."},
    ]
    assert read_turn({"messages": messages}).called == ("kb", "refund")
    assert read_turn({"answer": "Done.", "tool_calls": [{"name": "kb"}]}).called == ("kb",)
