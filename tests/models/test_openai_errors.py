"""Settings, keys and error messages."""

import traceback

import pytest
from chat_server import Response, ask, error

from tooltriage.core.errors import ContextWindowError, InputError, ModelError, OutageError
from tooltriage.models.openai import OpenAIModel

KEY = "sk-made-up-for-tests"
NOW = {"Retry-After": 0}


@pytest.mark.parametrize(
    ("response", "kind", "words", "attempts"),
    [
        (error(429, "Slow down.", NOW), OutageError, "Slow down", 4),
        (Response(502, "<html>\nBad gateway\n</html>", NOW), OutageError, "Bad gateway", 4),
        (error(429, headers={"Retry-After": 3600}), OutageError, "unavailable", 1),
        (error(500, headers={"x-should-retry": "false"}), OutageError, "unavailable", 1),
        (error(429, code="insufficient_quota"), OutageError, "quota", 1),
        (Response(200, "<html>Welcome</html>"), OutageError, "not return a chat completion", 1),
        (Response(200, {"choices": []}), OutageError, "not return a chat completion", 1),
        (Response(200, {"choices": [{"text": "Paris"}]}), OutageError, "not return a chat completion", 1),
        (error(200, "Upstream failed."), OutageError, "Upstream failed", 1),
        (error(401, f"Incorrect API key provided: {KEY}"), InputError, "API key", 1),
        (error(403), InputError, "denied access", 1),
        (error(404, "The model `tiny` does not exist."), InputError, "no model named 'tiny'", 1),
        (Response(404, {"error": "model 'tiny' not found"}), InputError, "no model named 'tiny'", 1),
        (Response(404, ""), InputError, "base URL", 1),
        (Response(308, ""), InputError, "base URL", 1),
        (error(400, code="context_length_exceeded"), ContextWindowError, "context window", 1),
        (
            Response(400, {"message": "This model's maximum context length is 8 tokens. Lower max_tokens."}),
            ContextWindowError,
            "8 tokens",
            1,
        ),
        (error(500, "the request exceeds the available context size"), ContextWindowError, "context", 1),
        (error(400, f"Bad\nrequest from {KEY}"), ModelError, "Bad request from", 1),
    ],
)
def test_each_failure_is_one_line_of_the_right_kind(server, response, kind, words, attempts):
    server.script(response)
    with pytest.raises(kind, match=words) as caught:
        ask(OpenAIModel("tiny", base_url=server.url, api_key=KEY))
    assert type(caught.value) is kind
    assert "\n" not in str(caught.value)
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert len(server.bodies) == attempts


def test_defaults_come_from_the_environment(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    model = OpenAIModel("tiny", context_window=100)
    assert server.url in model.cache_identity
    ask(model)
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert (model.name, model.abilities.context_window) == ("openai:tiny", 100)


def test_openai_itself_needs_a_key(server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(InputError, match="OPENAI_API_KEY"):
        OpenAIModel("tiny")


def test_credentials_in_the_url_are_used_but_never_shown(server):
    url = server.url.replace("//", "//me:hunter2@") + "/?token=opensesame"
    model = OpenAIModel("tiny", base_url=url, api_key=KEY)
    server.script(error(400, "Bad hunter2 or opensesame."))
    with pytest.raises(ModelError) as caught:
        ask(model)
    assert server.paths == ["/v1/chat/completions?token=opensesame"]
    shown = f"{caught.value} {model!r} {model.cache_identity}"
    assert not any(secret in shown for secret in ("hunter2", "opensesame", KEY))


def test_cache_identity_follows_what_changes_replies(server):
    def identity(name="tiny", **settings):
        return OpenAIModel(name, **settings).cache_identity

    assert identity() == identity(base_url=server.url + "/", api_key=KEY, timeout=1, concurrency=1)
    others = [identity("big"), identity(base_url=server.url + "beta"), identity(extra_body={"top_p": 0.5})]
    assert len({identity(), *others}) == 4


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"name": " "}, "name is empty"),
        ({"base_url": "127.0.0.1:8000/v1"}, "base URL"),
        ({"base_url": "http://127.0.0.1:port"}, "base URL"),
        ({"api_key": "sk-\nkey"}, "line break"),
        ({"concurrency": 0}, "concurrency"),
        ({"prompt_price": 1}, "both"),
        ({"max_tokens_field": "cap"}, "max_tokens_field"),
        ({"extra_body": {"stream": True}}, "stream"),
    ],
)
def test_wrong_settings(server, settings, words):
    with pytest.raises(InputError, match=words):
        OpenAIModel(**{"name": "tiny", **settings})
