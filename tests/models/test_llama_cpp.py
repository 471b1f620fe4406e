"""Both remote backends and the proxy against llama.cpp's own server, where that is on the PATH."""

import asyncio
import json
import math
import shutil
from pathlib import Path

import pytest
from proxy_world import Running, run_agent
from real_server import MODEL

from benchmarks.llama_server import convert, serving
from tooltriage import load_model
from tooltriage.core.errors import ContextWindowError, ModelError
from tooltriage.models import Message, Request

pytestmark = pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server")

FRANCE, OSLO = "What is the capital of France?", "What is the weather in Oslo?"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "weather", "description": "Weather in a city", "parameters": CITY}
SLOTS = 2


@pytest.fixture(scope="module")
def url(request):
    pytest.importorskip("gguf")
    path = request.config.cache.mkdir("gguf") / "SmolLM2-135M-Q8_0.gguf"
    if not path.exists():
        convert(MODEL, path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    template = Path(__file__).with_name("hermes.jinja")
    with serving(path, "-t", 1, "-np", SLOTS, "-c", 512 * SLOTS, "--chat-template-file", template) as url:
        yield url


def connect(url, kind="openai", **options):
    return load_model(f"{kind}:any", base_url=url, cache=False, **options)


def ask(model, text, **settings):
    return asyncio.run(model.generate(Request((Message("user", text),), **settings)))


def test_the_answer_has_all_its_probabilities_also_before_a_stop_string(url):
    model = connect(url, extra_body={"grammar": 'root ::= "Paris" | "Lyon"'})
    # The server would take the whole token that such a string ends.
    for stop in ((), ("is",), ("ris",)):
        [answer] = ask(model, FRANCE, logprobs=True, stop=stop).completions
        assert answer.text and "".join(token.text for token in answer.tokens) == answer.text
        assert all(
            0 < math.exp(token.logprob) <= 1 and len(token.alternatives) == 5 for token in answer.tokens
        )


def test_a_character_with_only_its_last_byte_scored_gives_no_confidence(url):
    model = connect(url, extra_body={"grammar": 'root ::= "東京"'})
    ask(model, FRANCE, logprobs=True, max_tokens=1)
    [answer] = ask(model, FRANCE, logprobs=True).completions
    assert (answer.text, answer.tokens, model.abilities.logprobs) == ("東京", (), True)


@pytest.mark.parametrize("samples", [SLOTS, SLOTS + 1])
def test_samples_differ_and_all_are_counted(url, samples):
    model = connect(url)
    ask(model, FRANCE, max_tokens=1)
    reply = ask(model, "Tell a story.", max_tokens=4, temperature=1, samples=samples)
    assert len({each.text for each in reply.completions}) == samples
    assert reply.usage.completion_tokens == pytest.approx(4 * samples, rel=0.4)


def test_a_reply_that_the_server_cannot_parse_is_no_outage(url):
    with pytest.raises(ModelError, match="Failed to parse"):
        ask(connect(url, extra_body={"logit_bias": [[225, 100]]}), FRANCE, max_tokens=3)


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
def test_a_call_and_its_result(url, kind):
    model = connect(url, kind)
    [called] = ask(model, OSLO, tools=(WEATHER,), logprobs=True).completions
    assert [(call.name, json.loads(call.arguments)) for call in called.calls] == [
        ("weather", {"city": "Oslo"})
    ]
    assert (called.finish, model.abilities.logprobs) == ("stop", kind == "openai")
    turns = (Message("user", OSLO), Message("assistant", "", called.calls), Message("tool", "It snows."))
    assert asyncio.run(model.generate(Request(turns, max_tokens=2, tools=(WEATHER,)))).usage.tokens


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
def test_a_prompt_past_the_context_window(url, kind):
    with pytest.raises(ContextWindowError):
        ask(connect(url, kind), "word " * 600)


@pytest.mark.parametrize("stream", [False, True])
def test_the_proxy_hands_on_a_call_and_never_its_markup(url, stream):
    """Under `tool_choice: none`, llama.cpp still shows the tools, and gives a call as the reply's text."""
    proxy = Running(
        url, public=["weather"], need="scripts:no_need", low=0, high=0, always_decide=True, decide_timeout=300
    )
    request = {
        "model": "any",
        "messages": [{"role": "user", "content": OSLO}],
        "temperature": 0,
        "timeout": 300,
    }
    request["tools"] = [{"type": "function", "function": WEATHER}]
    try:
        if stream:
            with proxy.client.chat.completions.stream(**request) as events:
                reply = events.get_final_completion()
        else:
            reply = proxy.client.chat.completions.create(**request)
    finally:
        proxy.stop()
    message = reply.choices[0].message
    assert not message.content and json.loads(message.tool_calls[0].function.arguments) == {"city": "Oslo"}


@pytest.mark.parametrize("stream", [False, True])
def test_the_proxy_keeps_a_draft_by_its_probabilities(url, stream):
    proxy = Running(
        url,
        need="scripts:no_need",
        confidence=["probability"],
        low=0.1,
        high=0.1,
        always_decide=True,
        decide_timeout=300,
    )
    try:
        answer, calls, _ = run_agent(proxy.client, FRANCE, stream=stream, temperature=0, timeout=300)
    finally:
        proxy.stop()
    assert ("Paris" in answer, calls) == (True, 0)
