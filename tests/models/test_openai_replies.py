"""Visible text, tokens, thinking and usage."""

import asyncio

import pytest
from chat_server import ask, choice, completion, error

from tooltriage.core.errors import OutageError
from tooltriage.core.usage import Usage
from tooltriage.models.openai import OpenAIModel
from tooltriage.models.protocol import Completion, Message, Request, Token, ToolCall

FINAL = "<|channel|>final<|message|>"
TOOLS = ({"name": "search", "description": "Search.", "parameters": {"type": "object"}},)


def spelled(*tokens):
    return choice("".join(tokens), tokens=tokens)


@pytest.mark.parametrize(
    "given",
    [
        spelled("Par", "is"),
        spelled("\n", " Par", "is\nLy", "on"),
        spelled("<think>", "Paris", "?\nYes", "</think>", "\n\n", "Par", "is"),
        spelled("Paris", "?\nYes", "</", "think>Par", "is", "\n", "Lyon"),
        spelled("[THINK]", "Paris?", "[/THINK]", "Par", "is"),
        spelled("<thinking>", "Paris?", "</thinking>", "Par", "is"),
        spelled("Paris?", "</seed:think>", "Par", "is"),
        spelled("<|channel|>analysis<|message|>", "Paris?", f"<|end|><|start|>assistant{FINAL}", "Par", "is"),
        spelled(FINAL, "Par", "is", "<|return|>"),
        spelled("analysis", "Paris?", "assistant", "final", "Par", "is"),
        choice(reasoning="Paris?", tokens=["Paris", "?", "<|message|>", "Par", "is", "<|return|>"]),
        choice(reasoning_content="Paris?", tokens=["Par", "is"]),
        choice(
            [{"type": "thinking", "thinking": []}, {"type": "text", "text": "Paris"}], tokens=["Par", "is"]
        ),
    ],
)
def test_text_and_tokens_hold_only_the_answer(server, openai_model, given):
    server.script(completion(given))
    [answer] = ask(openai_model, logprobs=True, stop=("\n",)).completions
    assert answer == Completion("Paris", (Token("Par", -0.5), Token("is", -0.5)))


def test_the_placeholder_is_no_logprob(server, openai_model):
    top = [{"token": t, "logprob": p} for t, p in [("b", -2), ("Paris", -9999.0), ("a", -1)]]
    server.script(completion(choice(tokens=[{"token": "Paris", "logprob": -9999.0, "top_logprobs": top}])))
    [answer] = ask(openai_model, logprobs=True).completions
    assert answer.tokens == (Token("Paris", None, (("a", -1), ("b", -2))),)


def test_a_character_that_spans_tokens_keeps_both(server, openai_model):
    halves = [{"token": "\ufffd", "logprob": -1, "bytes": [byte]} for byte in "é".encode()]
    server.script(completion(choice("é", tokens=halves)))
    assert ask(openai_model, logprobs=True).completions[0].tokens == (Token("", -1), Token("é", -1))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (choice(None), Completion("")),
        (choice(None, refusal="I cannot."), Completion("I cannot.", finish="refusal")),
        ({"finish_reason": "content_filter"}, Completion("", finish="refusal")),
        (choice("Paris is", "length"), Completion("Paris is", finish="length")),
        (choice("Paris\nLy", "length"), Completion("Paris")),
        (choice("<think>Hmm"), Completion("")),
        (choice("[THINK]Hmm"), Completion("")),
        (choice("<|channel|>analysis<|message|>Hmm"), Completion("")),
        (choice("Close it with </thought>."), Completion("Close it with </thought>.")),
        (choice(tokens=["Lyon"]), Completion("Paris")),
    ],
)
def test_how_a_reply_ends(server, openai_model, given, expected):
    server.script(completion(given))
    assert ask(openai_model, stop=("\n",)).completions == (expected,)
    assert len(server.bodies) == 1


@pytest.mark.parametrize(
    "starved",
    [
        completion(choice("<think>Hmm", "length")),
        completion(choice("<think>Hmm</think>Pa", "length")),
        completion(choice(None, "length", reasoning="Hmm")),
        completion(choice("", "length")),
        error(400, "Could not finish the message. Please try again with higher max_tokens."),
    ],
)
def test_thinking_that_eats_the_cap_gets_room_from_then_on(server, openai_model, starved):
    server.script(starved, completion())
    assert [ask(openai_model, stop=("\n",)).completions[0].text for _ in range(2)] == ["Paris"] * 2
    assert server.sent("max_tokens") == [64, 64 + 2048, 64 + 2048]
    assert server.sent("stop") == [None] * 3


def test_thinking_that_shows_only_in_the_total_gets_room_and_is_paid_for(server):
    def gemini(body):
        thought = min(body["max_tokens"] - 1, 3000)
        usage = {"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 11 + thought}
        return completion(choice() if thought == 3000 else choice("Pa", "length"), usage=usage)

    server.respond = gemini
    reply = ask(OpenAIModel("gemini-2.5-flash", base_url=server.url))
    assert (reply.completions, reply.usage.completion_tokens) == ((Completion("Paris"),), 64 + 2112 + 3001)
    assert reply.usage.cost == pytest.approx((30 * 0.3 + 5177 * 2.5) / 1e6)


def test_the_model_that_answers_sets_the_price(server):
    server.script(completion(model="gpt-4o-2024-08-06"), completion(model="own.gguf"))
    costs = [ask(OpenAIModel(name, base_url=server.url)).usage.cost for name in ("deployment", "gpt-4o")]
    assert costs == [pytest.approx(45e-6), None]


def test_an_empty_reply_is_not_remembered_as_thinking(server, openai_model):
    server.script(completion(choice("", "length")), completion(choice("")), completion())
    ask(openai_model)
    ask(openai_model)
    assert server.sent("max_tokens")[-1] == 64


def test_endless_thinking_gives_an_empty_text_and_every_attempt_is_counted(server):
    model = OpenAIModel("tiny", base_url=server.url, prompt_price=1, completion_price=10)
    server.script(completion(choice("<think>Hmm", "length")))
    reply = ask(model)
    assert reply.completions == (Completion("", finish="length"),)
    assert reply.usage == Usage(
        model_calls=3, prompt_tokens=30, completion_tokens=6, cost=pytest.approx(90e-6)
    )


def test_untagged_text_at_the_cap_is_thinking_once_the_model_is_known_to_omit_the_opening_tag(
    server, openai_model
):
    whole = completion(choice("Hmm</think>Paris"))
    server.script(whole, completion(choice("Hmm, well", "length")), whole)
    ask(openai_model)
    assert ask(openai_model).completions[0].text == "Paris"


def test_room_for_thinking_shrinks_to_fit_the_context_window(server):
    too_long = error(400, "This model's maximum context length is 1024 tokens.")
    server.respond = lambda body: too_long if body["max_tokens"] > 1000 else completion()
    assert ask(OpenAIModel("tiny", base_url=server.url, thinking_tokens=2048)).completions[0].text == "Paris"
    assert server.sent("max_tokens") == [64 + 2048, 64 + 1024, 64 + 512]


def test_cost_is_unknown_without_prices(openai_model):
    assert ask(openai_model).usage == Usage(model_calls=1, prompt_tokens=10, completion_tokens=2, cost=None)


@pytest.mark.parametrize("usage", [None, {}, {"prompt_tokens": 0, "completion_tokens": 0}])
def test_tokens_are_unknown_when_the_server_does_not_count(server, usage):
    server.script(completion(usage=usage))
    reply = ask(OpenAIModel("tiny", base_url=server.url, prompt_price=1, completion_price=1))
    assert reply.usage == Usage(model_calls=1, prompt_tokens=None, completion_tokens=None, cost=None)


def test_a_reply_that_ends_in_an_error_is_no_answer(server, openai_model):
    server.script(completion(choice("Par", "error") | {"error": {"message": "The provider went away"}}))
    with pytest.raises(OutageError, match="HTTP 200: The provider went away"):
        ask(openai_model)


def test_text_beside_tools_has_its_tokens_and_their_absence_there_teaches_nothing(server, openai_model):
    server.script(completion(), completion(spelled("Paris")))
    first, second = (ask(openai_model, logprobs=True, tools=TOOLS).completions[0] for _ in range(2))
    assert (first.tokens, second.tokens) == ((), (Token("Paris", -0.5),))
    assert server.sent("logprobs") == [True, True]


def test_results_name_the_calls_that_they_answer(server, openai_model):
    called = Message("assistant", "", (ToolCall("search", "{}"),) * 2)
    asyncio.run(openai_model.generate(Request((called, Message("tool", "a"), Message("tool", "b")))))
    sent, *results = server.bodies[0]["messages"]
    ids = [call["id"] for call in sent["tool_calls"]]
    assert [result["tool_call_id"] for result in results] == ids and len(set(ids)) == 2
