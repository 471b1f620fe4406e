"""The phrasings here are model-written."""

import subprocess
import sys
import time

import pytest

from tooltriage.tools.awareness import always_demands_sources, demands_sources, outside_need

PHRASINGS = {
    "action": """cancel it | book a table | Could you please send the slides to Ana? | set an alarm for 6
        | remind me to call mum at 5 | How do I get a refund? Please cancel the order.""",
    "private": """where is order 4411 | what's on my calendar | What\u2019s my account balance?""",
    "fresh": """weather in Oslo | pizza near me | What is the current price of gold?""",
    None: """How do I cancel an order? | Who wrote Hamlet? | book of the dead author | thanks!
        | Today Mark sold 4 hats at a price of $5. How much did he earn? | Write a poem about today's rain.
        | They order 120 pens. How many are left? | What is the current through a 5 ohm resistor?
        | Translate "please cancel my order" into French | Fix this: ```send the_row; cancel it``` | """,
}


@pytest.mark.parametrize("need", PHRASINGS)
def test_clear_needs_are_told_from_wording(need):
    found = {text.strip(): outside_need(text.strip()) for text in PHRASINGS[need].split("|")}
    assert {text: got for text, got in found.items() if got != need} == {}


@pytest.mark.parametrize(
    ("text", "demands"),
    [
        ("Search the web for the height of K2", True),
        ("Who wrote Emma? Please look it up online.", True),
        ("Explain tides and cite your sources.", True),
        ("How do I search the web privately?", False),
        ("Why do scholars cite sources?", False),
        ("Don't search the web. Who wrote Emma?", False),
    ],
)
def test_a_users_demand_for_sources(text, demands):
    assert demands_sources(text) is demands


@pytest.mark.parametrize(
    ("instructions", "demands"),
    [
        ("Be brief. Always search before you answer.", True),
        ("You **must** call the web_search tool, even if you know the answer.", True),
        ("Always cite your sources.", True),
        ("Never answer from memory.", True),
        ("Do not rely on your own knowledge.", True),
        ("You can search the web.", False),
        ("If you are unsure, always use the search tool.", False),
        ("Do not always search.", False),
        ("Always use metric units.", False),
        ("", False),
    ],
)
def test_instructions_that_demand_sources_for_every_answer(instructions, demands):
    assert always_demands_sources(instructions) is demands


@pytest.mark.parametrize("piece", ["a", " ", "-", "please ", "always use ", '"', "\u201c", "```", "\ud800"])
def test_both_ends_of_4_mb_are_read_at_once(piece):
    filler, started = piece * (4_000_000 // len(piece)), time.process_time()
    assert outside_need(f"{filler}\nCancel it.") == "action"
    assert demands_sources(f"Search the web.\n{filler}")
    assert always_demands_sources(f"{filler}\nNever answer from memory.")
    assert time.process_time() - started < 1


def test_the_signs_load_no_heavy_library():
    source = """import sys
from tooltriage.tools.awareness import outside_need
print(outside_need("cancel it"), {"torch", "sklearn", "bm25s"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", source], text=True) == "action set()\n"
