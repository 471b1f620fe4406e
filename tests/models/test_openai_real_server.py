import asyncio

import pytest
from real_server import CONTEXT_WINDOW, MODEL

from tooltriage.core.errors import ContextWindowError, InputError
from tooltriage.models.openai import OpenAIModel
from tooltriage.models.protocol import Message, Request


def ask(url, question, name=MODEL, **settings):
    model = OpenAIModel(name, base_url=url, api_key="")
    return model, asyncio.run(model.generate(Request((Message("user", question),), **settings)))


def test_answers_and_notices_that_logprobs_are_ignored(real_server_url):
    model, reply = ask(
        real_server_url, "What is the capital of France?", max_tokens=12, logprobs=True, stop=(".",)
    )
    assert reply.completions[0].text.endswith("Paris")
    assert reply.usage.prompt_tokens > 0
    assert 0 < reply.usage.completion_tokens <= 12
    assert not model.abilities.logprobs


def test_samples_differ_though_the_server_ignores_n_and_decodes_greedily_by_default(real_server_url):
    _, reply = ask(real_server_url, "Invent a name for a cat.", max_tokens=6, temperature=1.5, samples=3)
    assert len({completion.text for completion in reply.completions}) == 3


def test_wrong_model_name(real_server_url):
    with pytest.raises(InputError, match="no model named 'nonesuch'"):
        ask(real_server_url, "Hello", name="nonesuch")


def test_wrong_url(real_server_url):
    with pytest.raises(InputError, match="usually ends in /v1"):
        ask(real_server_url.removesuffix("/v1"), "Hello")


def test_prompt_past_the_context_window(real_server_url):
    with pytest.raises(ContextWindowError):
        ask(real_server_url, "word " * CONTEXT_WINDOW)
