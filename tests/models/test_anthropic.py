import asyncio
import uuid

import pytest
from chat_server import Response, ask

from tooltriage import Router, load_model
from tooltriage.core.errors import ContextWindowError, InputError, OutageError
from tooltriage.models.protocol import Completion, Message, Request, ToolCall

NAME = "claude-haiku-4-5"
TOOLS = ({"name": "search", "description": "Search.", "parameters": {"type": "object"}},)


def message(*blocks, reason="end_turn", **usage):
    content = [{"type": "text", "text": each} if isinstance(each, str) else each for each in blocks]
    usage = {"input_tokens": 10, "output_tokens": 2, **usage}
    return Response(
        200, {"model": f"{NAME}-20251001", "content": content, "stop_reason": reason, "usage": usage}
    )


def failure(status, kind, words):
    return Response(status, {"type": "error", "error": {"type": kind, "message": words}}, {"Retry-After": 0})


@pytest.fixture
def model(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.removesuffix("/v1"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-made-up")
    server.script(message("Paris"))
    return load_model(f"anthropic:{NAME}", cache=False)


def test_a_request_is_what_the_sdk_would_send(server, model):
    sdk = pytest.importorskip("anthropic").Anthropic()
    turns = [{"role": "user", "content": [{"type": "text", "text": "Capital of France?"}]}]
    sdk.messages.create(model=NAME, system="Be brief.", messages=turns, max_tokens=64)
    said = (Message("system", "Be brief."), Message("user", "Capital of France?"))
    asyncio.run(model.generate(Request(said, logprobs=True, stop=("\n",))))
    assert server.bodies[1] == server.bodies[0] | {"temperature": 0}
    assert server.paths == ["/v1/messages"] * 2
    assert all(
        server.headers[0][each] == server.headers[1][each] for each in ("Authorization", "anthropic-version")
    )


def test_samples_are_separate_requests_and_a_refused_temperature_is_dropped(server, model):
    refusal = failure(400, "invalid_request_error", "`temperature` is deprecated for this model.")
    server.respond = lambda body: refusal if "temperature" in body else message("Paris\nLyon")
    ask(model)
    assert ask(model, temperature=1, samples=3, stop=("\n",)).completions == (Completion("Paris"),) * 3
    assert [sorted(body) for body in server.bodies[1:]] == [["max_tokens", "messages", "model"]] * 4


def test_thinking_gets_room_and_the_cache_is_priced(server, model):
    thinking = {"type": "thinking", "thinking": "", "signature": "x"}
    cache = {"cache_read_input_tokens": 1000, "cache_creation_input_tokens": 100}
    server.script(message(thinking, reason="max_tokens"), message(thinking, "Paris", **cache))
    reply = ask(model)
    assert (reply.completions, server.sent("max_tokens")) == ((Completion("Paris"),), [64, 64 + 2048])
    assert reply.usage.prompt_tokens == 1120
    assert reply.usage.cost == pytest.approx((20 + 100 + 125 + 4 * 5) / 1e6)


def test_calls_and_their_results(server, model):
    server.script(message({"type": "tool_use", "id": "t", "name": "search", "input": {}}, reason="tool_use"))
    [called] = ask(model, tools=TOOLS).completions
    assert called == Completion("", calls=(ToolCall("search", "{}"),))
    turns = [Message("user", "Hi"), Message("assistant", " "), Message("assistant", "\n", called.calls * 2)]
    asyncio.run(model.generate(Request((*turns, Message("tool", "a"), Message("tool", "")), tools=TOOLS)))
    _, uses, results = (turn["content"] for turn in server.bodies[1]["messages"])
    assert [each["id"] for each in uses] == [each["tool_use_id"] for each in results]
    assert server.bodies[1]["tools"][0]["input_schema"] == {"type": "object"}


@pytest.mark.parametrize(
    ("response", "kind", "words"),
    [
        (failure(401, "authentication_error", "invalid x-api-key"), InputError, "ANTHROPIC_API_KEY"),
        (failure(404, "not_found_error", f"model: {NAME}"), InputError, "Check the name"),
        (failure(400, "invalid_request_error", "prompt is too long: 9 > 8"), ContextWindowError, "9 > 8"),
        (failure(400, "invalid_request_error", "Your credit balance is too low"), OutageError, "credit"),
        (failure(529, "overloaded_error", "Overloaded"), OutageError, "Overloaded"),
        (Response(200, {"choices": []}), OutageError, "did not return"),
    ],
)
def test_failures(server, model, response, kind, words):
    server.script(response)
    with pytest.raises(kind, match=words):
        ask(model)


def test_a_router_decides_without_probabilities(server, model):
    server.respond = lambda body: message("Paris" if "France" in str(body) else uuid.uuid4().hex)
    result = Router(model, need=lambda text: 0).ask("What is the capital of France?")
    assert (result.answer, result.route, result.confidence) == ("Paris", "reason", 1)
    assert result.usage.model_calls > 1 and result.usage.cost > 0
