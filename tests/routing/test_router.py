import asyncio
import json
import threading

import pytest
from scripts import LOST, MIDDLING, SURE, prompts_used, scripted

from tooltriage import InputError, Limits, OutageError, Policy, Retriever, Router
from tooltriage.core.errors import ContextWindowError
from tooltriage.models import Prompt, ScriptedModel

QUESTION = "Who built the Marram Queen, and why?"


def search(query):
    return [{"id": "yard", "text": "Remontowa built it."}, {"id": "menu", "text": "Soup is served."}]


PUBLIC = Retriever(search, public=True)


def test_a_confident_draft_is_kept():
    result = Router(scripted(draft=("Tokyo", SURE)), retriever=PUBLIC).ask("Capital of Japan?")
    assert (result.answer, result.route, result.unsure, result.sources) == ("Tokyo", "reason", False, ())
    assert result.confidence > 0.9
    assert (result.usage.model_calls, result.usage.tool_calls) == (1, 0)


def test_a_doubtful_draft_leads_to_retrieval_with_a_citation():
    result = Router(scripted(draft=("Cunard", LOST), read="Remontowa"), retriever=search).ask(QUESTION)
    assert (result.answer, result.route) == ("Remontowa", "retrieve")
    assert [source.id for source in result.sources] == ["yard"]
    assert (result.usage.model_calls, result.usage.tool_calls_by_kind) == (2, {"retrieve": 1})
    assert [event.kind for event in result.trace] == ["draft", "decide", "retrieve", "answer"]
    assert json.loads(json.dumps(result.to_dict()))["sources"][0]["text"] == "Remontowa built it."


def test_without_help_the_draft_is_marked_unsure():
    result = Router(scripted(draft=("Cunard", LOST))).ask(QUESTION)
    assert (result.answer, result.route, result.unsure) == ("Cunard", "reason", True)
    assert "no help with looking up" in result.notes[0]


def test_generate_then_read():
    model = scripted(draft=("Kyoto", SURE), recall="Tokyo is the capital.", read={"Tokyo is the": "Tokyo"})
    result = Router(model, generate_then_read=True).ask("Capital of Japan?")
    assert (result.answer, result.route, result.usage.tool_calls) == ("Tokyo", "reason", 0)


@pytest.mark.parametrize(
    ("confidence", "route"), [(0.7, "reason"), (0.69, "decompose"), (0.51, "decompose"), (0.5, "retrieve")]
)
def test_decide_applies_alpha_and_beta_without_acting(confidence, route):
    model = scripted(draft="Cunard")
    router = Router(
        model,
        retriever=Retriever(lambda query: pytest.fail("decide must not retrieve"), public=True),
        policy=Policy.from_alpha_beta(0.6, 0.1),
        confidence=lambda question, answer: confidence,
    )
    decision = router.decide(QUESTION)
    assert (decision.route, decision.confidence, decision.draft) == (route, confidence, "Cunard")
    assert prompts_used(model) == ["draft"]


def test_a_policy_with_one_route_pays_for_no_draft():
    model = scripted(read="Remontowa")
    result = Router(model, retriever=search, policy=Policy(always="retrieve")).ask(QUESTION)
    assert (result.answer, result.confidence, prompts_used(model)) == ("Remontowa", None, ["read"])


def broken(query):
    raise ConnectionError("index is down")


@pytest.mark.parametrize(
    ("retriever", "note"),
    [
        (broken, "index is down"),
        (lambda query: [], "found no passages"),
        (search, "no answer in the passages"),
    ],
)
def test_help_that_fails_falls_back_to_the_draft(retriever, note):
    result = Router(scripted(draft=("Cunard", LOST), read="I don't know"), retriever=retriever).ask(QUESTION)
    assert (result.answer, result.route, result.unsure, result.usage.tool_calls) == (
        "Cunard",
        "reason",
        True,
        1,
    )
    assert note in result.notes[0]


@pytest.mark.parametrize("last_step", ["", "I don't know", ContextWindowError("too long")])
@pytest.mark.parametrize("probability", [SURE, MIDDLING, LOST])
def test_a_failed_last_step_never_costs_the_draft(probability, last_step):
    model = scripted(
        draft={"Marram": ("Cunard", probability), "": "x"},
        recall="A ship.",
        split="1. Who?\n2. Why #1?",
        combine=last_step,
        read=last_step,
    )
    result = Router(model, retriever=search, generate_then_read=True).ask(QUESTION)
    assert (result.answer, result.route, result.unsure) == ("Cunard", "reason", True)


def test_a_call_cut_off_by_the_time_limit_counts_with_unknown_tokens():
    model = scripted()
    model.generate = lambda request: asyncio.Event().wait()
    usage = Router(model, limits=Limits(seconds=0.5)).ask(QUESTION).usage
    assert (usage.model_calls, usage.tokens, usage.cost) == (1, None, None)


def test_a_model_outage_is_raised():
    with pytest.raises(OutageError):
        Router(scripted(draft=("Cunard", LOST), read=OutageError("down")), retriever=search).ask(QUESTION)


@pytest.mark.parametrize(
    ("limits", "note"),
    [
        (Limits(model_calls=1), "1 model calls"),
        (Limits(tool_calls=0), "0 tool calls"),
        (Limits(tokens=10), "10 tokens"),
    ],
)
def test_at_a_limit_the_draft_is_returned_and_says_so(limits, note):
    result = Router(scripted(draft=("Cunard", LOST)), retriever=search, limits=limits).ask(QUESTION)
    assert (result.answer, result.route, result.unsure, result.usage.model_calls) == (
        "Cunard",
        "reason",
        True,
        1,
    )
    assert note in result.notes[0]


def test_the_time_limit_ends_a_retriever_that_hangs():
    release = threading.Event()
    router = Router(
        scripted(draft=("Cunard", LOST)),
        retriever=lambda _: (release.wait() for _ in range(1)),
        limits=Limits(seconds=0.5),
    )
    result = router.ask(QUESTION)
    release.set()
    assert result.unsure
    assert "time limit of 0.5 seconds" in result.notes[0]


def test_a_limit_before_any_draft_gives_an_empty_unsure_answer():
    result = Router(scripted(), limits=Limits(model_calls=0)).ask(QUESTION)
    assert (result.answer, result.unsure, result.usage.model_calls) == ("", True, 0)


def test_sync_calls_work_inside_a_running_loop_and_keep_their_order():
    async def notebook():
        router = Router(scripted(draft=lambda asked: asked.upper()))
        return [result.answer for result in [*router.ask_many(["x?", "y?", "z?"]), await router.aask("w?")]]

    assert asyncio.run(notebook()) == ["X?", "Y?", "Z?", "W?"]


def test_an_answer_is_given_as_the_choice_that_it_picks():
    model = scripted(draft={"(B) Rome": "B"})
    assert Router(model).ask("Capital of Italy?", choices=["Paris", "Rome"]).answer == "Rome"


def test_prompts_can_be_replaced():
    model = ScriptedModel(["Tokio"])
    german = Prompt(instructions="Antworte kurz.", template='{"frage": "{question}"}')
    Router(model, prompts={"draft": german}).ask("Hauptstadt {question}?")
    assert [each.content for each in model.requests[0].messages] == [
        "Antworte kurz.",
        '{"frage": "Hauptstadt {question}?"}',
    ]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: Router(scripted()).ask("  "), "empty"),
        (lambda: Router(scripted()).ask("Which?", choices="ab"), "must be a list"),
        (lambda: Router(scripted()).ask_many("Which?"), "list of questions"),
        (lambda: Router("hf:some/model"), "load_model"),
        (lambda: Router(scripted(), retriever="docs/"), "from_path"),
        (lambda: Router(scripted(), confidence="hunch"), "Unknown confidence signal"),
        (lambda: Router(scripted(), prompts={"drafts": Prompt(instructions="")}), "no prompt named"),
        (lambda: Router(scripted(), prompts={"read": Prompt(instructions="")}), "{passages}"),
        (lambda: Router(scripted(), policy="policy.json"), "policy must be a Policy"),
        (lambda: Limits(depth=-1), "depth"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with pytest.raises(InputError, match=cause):
        mistake()


def test_the_scripted_probabilities_fall_in_the_default_bands():
    routes = [
        Router(scripted(draft=("x", p)), retriever=PUBLIC).decide(QUESTION).route
        for p in (SURE, MIDDLING, LOST)
    ]
    assert routes == ["reason", "decompose", "retrieve"]
