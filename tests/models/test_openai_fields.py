"""What is sent, and how it changes when a server refuses or ignores a field."""

import asyncio
import threading

import pytest
from chat_server import Response, ask, choice, completion, error, request

from tooltriage.core.errors import ModelError
from tooltriage.models.openai import OpenAIModel

EVERYTHING = {"temperature": 0.7, "samples": 3, "logprobs": True, "stop": ("\n",)}


def obliging(body):
    tokens = ["Paris"] if body.get("logprobs") else None
    return completion(*[choice(tokens=tokens)] * body.get("n", 1))


def refusing(*names):
    def respond(body):
        refused = [name for name in names if name in body]
        return error(400, "Not supported.", param=refused[0]) if refused else obliging(body)

    return respond


def test_a_plain_request_holds_only_what_it_needs(server, openai_model):
    assert ask(openai_model).completions[0].text == "Paris"
    messages = [{"role": "user", "content": "Capital of France?"}]
    assert server.bodies == [{"model": "tiny", "messages": messages, "temperature": 0, "max_tokens": 64}]
    assert server.paths == ["/v1/chat/completions"]
    assert "Authorization" not in server.headers[0]


def test_samples_share_one_request_where_n_works(server, openai_model):
    server.respond = obliging
    reply = ask(openai_model, temperature=1, samples=4, first_sample=2)
    assert (server.sent("n"), server.sent("seed")) == ([4], [2])
    assert (len(reply.completions), reply.usage.model_calls, reply.usage.prompt_tokens) == (4, 4, 10)


def test_n_is_not_sent_at_temperature_zero(server, openai_model):
    assert len(ask(openai_model, samples=2).completions) == 2
    assert server.sent("n") == [None, None]


def test_ignored_n_is_topped_up_concurrently_with_a_seed_per_index(server, openai_model):
    together = threading.Barrier(3, timeout=30)

    def respond(body):
        if "n" not in body:
            together.wait()
        return completion(choice(str(body["seed"])))

    server.respond = respond
    first = ask(openai_model, temperature=1, samples=4, first_sample=1)
    second = ask(openai_model, temperature=1, samples=3, first_sample=5)
    assert [c.text for c in first.completions + second.completions] == list("1234567")
    assert server.sent("n") == [4] + [None] * 6


@pytest.mark.parametrize("given", [2, 5])
def test_exactly_the_samples_asked_for_come_back(server, openai_model, given):
    server.script(completion(*[choice()] * given), completion())
    assert len(ask(openai_model, temperature=1, samples=3).completions) == 3


@pytest.mark.parametrize(
    "name", ["n", "temperature", "logprobs", "top_logprobs", "seed", "stop", "max_tokens"]
)
def test_a_refused_field_is_dropped_and_remembered(server, openai_model, name):
    server.respond = refusing(name)
    for _ in range(3):
        assert [c.text for c in ask(openai_model, **EVERYTHING).completions] == ["Paris"] * 3
    assert sum(name in body for body in server.bodies) == 1
    assert openai_model.abilities.logprobs == (name != "logprobs")
    assert ("top_logprobs" in server.bodies[-1]) == ("logprobs" not in name)


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("max_tokens", error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")),
        ("n", error(400, "n: must be 1")),
        ("n", error(400, "Only one completion choice is allowed")),
        ("n", Response(400, [{"error": {"message": "Multiple candidates is not enabled for this model"}}])),
        ("n", error(400, "It has a candidateCount value of 9 but the supported range is from 1 to 8.")),
        ("n", error(400, "Too many.", param="n", code="integer_above_max_value")),
        ("logprobs", error(403, "You are not allowed to request logprobs from this model")),
        ("seed", Response(422, {"detail": [{"loc": ["body", "seed"], "msg": "Extra", "input": {"n": 3}}]})),
        ("seed", Response(400, [{"error": {"message": 'Bad JSON:\\n Unknown name "seed"'}}])),
    ],
)
def test_a_refusal_is_understood_from_its_words(server, openai_model, name, refusal):
    server.respond = lambda body: refusal if name in body else obliging(body)
    ask(openai_model, **EVERYTHING)
    assert server.bodies[0].keys() - server.bodies[1].keys() - {"top_logprobs"} == {name}


def test_racing_first_requests_all_succeed(server, openai_model):
    together = threading.Barrier(8, timeout=30)
    strict = refusing("n", "temperature", "logprobs", "max_tokens")

    def respond(body):
        if "n" in body:
            together.wait()
        return strict(body)

    async def race():
        return await asyncio.gather(*(openai_model.generate(request(**EVERYTHING)) for _ in range(8)))

    server.respond = respond
    assert [reply.usage.model_calls for reply in asyncio.run(race())] == [3] * 8
    assert server.bodies[-1]["max_completion_tokens"] == 64


def test_a_field_is_kept_when_dropping_it_did_not_help(server, openai_model):
    server.script(error(400, "Flagged: the prompt speaks of temperature."))
    with pytest.raises(ModelError, match="Flagged"):
        ask(openai_model)
    server.script(completion())
    ask(openai_model)
    assert server.sent("temperature") == [0, None, 0]


def test_a_cap_that_is_too_large_is_not_dropped(server, openai_model):
    server.script(error(400, "max_tokens is too large: 99999.", param="max_tokens"))
    with pytest.raises(ModelError, match="too large"):
        ask(openai_model, max_tokens=99999)
    assert len(server.bodies) == 1


def test_an_ignored_cap_changes_name(server):
    model = OpenAIModel("tiny", base_url=server.url, max_tokens_field="max_completion_tokens")
    server.script(completion(usage={"prompt_tokens": 10, "completion_tokens": 500}), completion())
    ask(model)
    ask(model)
    assert (server.sent("max_completion_tokens"), server.sent("max_tokens")) == ([64, None], [None, 64])


def test_ignored_logprobs_turn_the_ability_off_but_an_empty_reply_does_not(server, openai_model):
    server.script(completion(choice(None)), completion())
    ask(openai_model, logprobs=True)
    assert openai_model.abilities.logprobs
    assert ask(openai_model, logprobs=True).completions[0].tokens == ()
    assert not openai_model.abilities.logprobs


def test_stop_strings_are_withdrawn_when_the_server_stops_in_leading_whitespace(server, openai_model):
    server.respond = lambda body: completion(choice("" if "stop" in body else "\nParis\nLyon"))
    replies = [ask(openai_model, stop=("\n",)) for _ in range(3)]
    assert [reply.completions[0].text for reply in replies] == ["Paris"] * 3
    assert server.sent("stop") == [None, ["\n"], None, None]


def test_llama_cpp_is_told_to_sample_from_every_token_and_not_to_stop_a_scored_reply(server, openai_model):
    server.script(completion(choice(tokens=["Paris"]), timings={}))
    ask(openai_model, temperature=1)
    ask(openai_model, logprobs=True, stop=("\n",))
    assert (server.sent("min_p"), server.sent("stop")) == ([None, 0, None], [None] * 3)


def test_extra_body_is_sent_and_never_dropped(server):
    server.respond = refusing("reasoning_effort")
    with pytest.raises(ModelError, match="Not supported"):
        ask(OpenAIModel("tiny", base_url=server.url, extra_body={"reasoning_effort": "none"}))
    assert server.sent("reasoning_effort") == ["none"]
