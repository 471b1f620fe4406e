"""Identical samples are confidence only from a server that can give different ones."""

import asyncio

import pytest
from chat_server import choice, completion, error

from tooltriage import Router, load_model
from tooltriage.models.protocol import SamplingCheck

QUESTIONS = [f"What is the capital of {country}?" for country in ("France", "Gaul", "the French")]


def is_probe(body):
    return "capital" not in body["messages"][-1]["content"]


def sampling(body):
    texts = [f"word {index}" if is_probe(body) else "Paris" for index in range(body.get("n", 1))]
    return completion(*map(choice, texts))


def router():
    return Router(load_model("openai:tiny"), confidence="agreement", retriever=lambda query: ["Paris."])


def test_a_greedy_servers_samples_are_no_confidence_until_it_samples(server):
    server.respond = lambda body: completion(*[choice()] * body.get("n", 1))
    for _ in range(2):
        result = router().ask(QUESTIONS[0])
        assert (result.route, result.confidence) == ("retrieve", None)
        assert any("ignores the temperature" in note for note in result.notes)
    assert [is_probe(body) for body in server.bodies if body["temperature"]] == [True, True]
    server.respond = sampling
    assert router().decide(QUESTIONS[0]).confidence == 1


@pytest.mark.parametrize(("words", "confidence"), [("aabaabab", None), ("aabcdefg", 1)])
def test_two_different_replies_settle_nothing(server, words, confidence):
    replies = iter(words)
    server.respond = lambda body: (
        completion(*(choice(next(replies)) for _ in range(body["n"]))) if is_probe(body) else sampling(body)
    )
    assert router().decide(QUESTIONS[0]).confidence == confidence


def test_a_server_that_samples_is_probed_once_and_then_believed(server):
    server.respond = sampling
    shared = Router(load_model("openai:tiny", cache=False), confidence="agreement")

    async def together():
        return await asyncio.gather(*map(shared.adecide, QUESTIONS))

    assert [decision.confidence for decision in asyncio.run(together())] == [1, 1, 1]
    assert sum(map(is_probe, server.bodies)) == 1


def test_a_probe_that_fails_is_tried_again(server):
    shared = router()
    server.respond = lambda body: error(400) if is_probe(body) else sampling(body)
    assert shared.decide(QUESTIONS[0]).confidence is None
    server.respond = sampling
    assert shared.decide(QUESTIONS[0]).confidence == 1


@pytest.mark.parametrize("cancelled", [0, 1], ids=["the prober", "a waiter"])
def test_one_cancelled_caller_leaves_the_others_their_verdict(cancelled):
    async def run():
        check, replied = SamplingCheck(), asyncio.Event()
        tasks = [asyncio.create_task(check.passes(replied.wait)) for _ in range(3)]
        await asyncio.sleep(0)
        tasks.pop(cancelled).cancel()
        replied.set()
        return await asyncio.gather(*tasks)

    assert asyncio.run(run()) == [True, True]
