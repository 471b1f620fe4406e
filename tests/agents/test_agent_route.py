import asyncio
from dataclasses import replace

import pytest
from scripts import LOST, MIDDLING, SURE, calls, scripted, write_lines

from tooltriage import InputError, OutageError, Policy, Router, tool
from tooltriage.core.errors import NoAnswerError
from tooltriage.core.question import Question
from tooltriage.evaluation import collect
from tooltriage.readers.outcomes import read_outcomes
from tooltriage.tools import ToolRoute

EASY, HARD = "What is the capital of France?", "What is the capital of Tuvalu?"
DRAFTS = {"France": ("Paris", SURE), "": ("Apia", LOST)}


class Agent:
    def __init__(self, reply="Funafuti"):
        self.reply, self.asked = reply, []

    def __call__(self, question):
        self.asked.append(question)
        if isinstance(self.reply, Exception):
            raise self.reply
        return self.reply


@pytest.mark.parametrize(("public", "easy"), [([], "agent"), (["agent"], "reason")])
def test_it_gets_every_question_unless_its_tools_are_public(public, easy):
    router = Router(scripted(draft=DRAFTS), agent=Agent(), public=public)
    results = [router.ask(text) for text in (EASY, HARD, "Cancel my trip to France")]
    assert [(each.route, each.usage.tool_calls) for each in results] == [
        (easy, easy == "agent"),
        *[("agent", 1)] * 2,
    ]
    assert any("--public" in note for note in results[0].notes) == (not public)


@pytest.mark.parametrize("count", [0, 3])
def test_it_counts_the_calls_that_the_agent_reports(count):
    agent = Agent({"answer": "Funafuti", "usage": {"tool_calls": count, "total_tokens": 500}})
    usage = Router(scripted(), agent=agent, policy=Policy(always="agent")).ask(HARD).usage
    assert (usage.tool_calls, sum(usage.tool_calls_by_kind.values()), usage.tokens) == (count, count, 500)


def test_the_conversation_reaches_it_in_the_form_that_it_declares():
    def chat(turns: list[dict]):
        return " ".join(each["role"] for each in turns)

    def keyed(question, history, system=""):
        return f"{len(history)} {system}"

    def reply(agent):
        router = Router(scripted(), agent=agent, policy=Policy(always="agent"))
        return router.ask(HARD, history=[{"role": "user", "content": "Hi"}], instructions="Be brief.").answer

    assert (reply(chat), reply(keyed)) == ("system user user", "1 Be brief.")
    assert reply(lambda text: text) == f"System: Be brief.\nUser: Hi\nUser: {HARD}"


@pytest.mark.parametrize(("free", "runs"), [(False, 0), (True, 2)])
def test_sub_questions_reach_it_only_if_it_is_free_of_side_effects(free, runs):
    agent = Agent()
    model = scripted(
        draft={"older": ("Emma", MIDDLING), "": ("1900", LOST)},
        split="1. When was Emma written?\n2. When was Dune written?",
        combine="Emma",
    )
    router = Router(model, agent=agent, side_effect_free=free)
    pipeline = router._solver.pipeline(Question("Which novel is older, Emma or Dune?"), router._context())
    result = asyncio.run(router._solver.follow(pipeline, "decompose"))
    assert (result.route, len(agent.asked)) == ("decompose", runs)


def test_a_failure_is_reported_and_neither_retried_nor_scored(tmp_path):
    agent = Agent(RuntimeError("rate limit"))
    router = Router(scripted(draft=DRAFTS), agent=agent, side_effect_free=True)
    result = router.ask(HARD)
    assert (result.answer, result.route, result.unsure) == ("The agent failed: rate limit", "agent", True)
    assert len(agent.asked) == 1
    with pytest.raises(OutageError, match="rate limit"):
        collect(router, [{"question": HARD}], tmp_path / "out")
    assert read_outcomes(tmp_path / "out") == []


def test_it_does_not_get_what_the_user_refused_to_approve():
    @tool(kind="acts")
    def cancel():
        """Cancel the trip."""

    agent = Agent()
    model = scripted(call=calls(("cancel", {})))
    result = Router(model, tools=[cancel], approve=lambda call: False, agent=agent).ask("Cancel my trip")
    assert "needs approval" in result.answer and agent.asked == []


def test_scoring_needs_the_declaration(tmp_path, monkeypatch, cli, server):
    agent = Agent()
    with pytest.raises(InputError, match="side_effect_free"):
        collect(Router(scripted(draft=DRAFTS), agent=agent), [{"question": HARD}], tmp_path / "out")
    assert agent.asked == []
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "trip_agent.py").write_text("def run(question):\n    return 'Done'\n")
    data = write_lines(tmp_path / "q.jsonl", [{"question": "Cancel my trip", "answers": ["Done"]}])
    flags = ("--model", "openai:any", "--agent", "trip_agent:run", "--json")
    assert "--side-effect-free" in cli("eval", data, *flags).error()
    assert cli("eval", data, *flags, "--side-effect-free").json["accuracy"] == 1
    assert cli("ask", "Cancel my trip", *flags).json["route"] == "agent"


def test_a_tool_that_closely_fits_is_forced_live_and_in_outcomes(tmp_path):
    class Fitting(ToolRoute):
        async def fits_closely(self, question):
            return True

    def atlas():
        """Capitals."""
        return "Paris"

    router = Router(
        scripted(draft=DRAFTS, plan=calls(("atlas", {})), respond="Paris"),
        tools=Fitting([atlas], rounds=1),
        read_only=["atlas"],
    )
    collect(router, [{"question": EASY, "answers": ["Paris"]}], tmp_path / "out")
    assert router.decide(EASY).route == read_outcomes(tmp_path / "out")[0].forced_route == "tool"


def test_confidence_is_reported_after_a_made_tool_fails():
    class Failing:
        name, setup = "toolbox", None

        async def find(self, question, context, verified_only):
            return self.run

        async def run(self):
            raise NoAnswerError("The tool failed.")

    router = Router(scripted(draft=DRAFTS))
    router._solver = replace(router._solver, rules=replace(router._rules, shortcut=Failing()))
    result = router.ask(EASY)
    assert result.route == "reason" and result.confidence == result.signals["confidence"] > 0.9


@pytest.mark.parametrize(
    "agent",
    [
        lambda history, question: f"{history[0]['content']} {question.splitlines()[-1][6:]}",
        lambda history, system, q, /: f"{history[0]['content']} {q}",
        lambda system, user: user.replace("User: ", "").replace("\n", " "),
        lambda system, messages: " ".join(each["content"] for each in messages),
        lambda *, history, system, question: f"{history[0]['content']} {question}",
        lambda q, history, system, prompt="unused": f"{history[0]['content']} {q}",
    ],
)
def test_the_question_need_not_be_its_first_parameter(agent):
    router = Router(scripted(), agent=agent, policy=Policy(always="agent"))
    answer = router.ask(HARD, history=[{"role": "user", "content": "Hi"}], instructions="Be brief.").answer
    assert answer == f"Hi {HARD}"
