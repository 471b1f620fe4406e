"""A server that reads only what fits its window, and says nothing."""

import asyncio

import pytest
from chat_server import completion

from tooltriage.core.errors import ContextWindowError
from tooltriage.models.protocol import Message, Request

WINDOW = 2048


def ollama(body, **fields):
    """Each word is two tokens. It drops the oldest turns, and then cuts the last."""
    system, *turns = (2 * len(each["content"].split()) for each in body["messages"])
    while len(turns) > 1 and system + sum(turns) > WINDOW:
        turns.pop(0)
    usage = {"prompt_tokens": min(system + sum(turns), WINDOW), "completion_tokens": 1}
    return completion(usage=usage, **{"system_fingerprint": "fp_ollama"} | fields)


def ask(model, *sizes):
    turns = [Message("user", "word " * size) for size in sizes]
    return asyncio.run(model.generate(Request((Message("system", "Answer."), *turns))))


@pytest.mark.parametrize("sizes", [[1030], [9000], [1100, 10], [900, 200]])
def test_a_cut_prompt_is_an_error(server, openai_model, sizes):
    server.respond = ollama
    with pytest.raises(ContextWindowError, match="OLLAMA_CONTEXT_LENGTH"):
        ask(openai_model, *sizes)


def test_also_behind_a_gateway(server, openai_model):
    server.respond = lambda body: ollama(body, system_fingerprint=None)
    with pytest.raises(ContextWindowError, match="read only 2,048 tokens"):
        ask(openai_model, 4000)


@pytest.mark.parametrize(("size", "requests"), [(10, 1), (900, 1), (511, 2)])
def test_a_whole_prompt_passes_even_if_it_looks_cut(server, openai_model, size, requests):
    server.respond = ollama
    assert ask(openai_model, size).usage.model_calls == len(server.bodies) == requests
