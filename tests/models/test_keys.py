"""Where a key may go, and what keeps cached replies apart. No request leaves loopback."""

import httpx2
import pytest
from chat_server import ChatServer, ask, completion

from tooltriage import load_model
from tooltriage.core.errors import InputError
from tooltriage.models.embeddings.loading import load_embedder

OWN = {"openai": "sk-proj-made-up", "anthropic": "sk-ant-made-up"}
FOREIGN = "gsk_made-up"


@pytest.fixture
def sent(monkeypatch):
    """The headers of each request, which a stand-in for the transport refuses."""
    sent = []

    async def refuse(self, request):
        sent.append(" ".join(request.headers.values()))
        return httpx2.Response(401, json={"error": {"message": "No."}})

    monkeypatch.setattr(httpx2.AsyncHTTPTransport, "handle_async_request", refuse)
    for kind in OWN:
        monkeypatch.delenv(f"{kind.upper()}_BASE_URL", raising=False)
    return sent


@pytest.mark.parametrize("kind", OWN)
@pytest.mark.parametrize(
    ("is_own", "home", "url", "withheld"),
    [
        (True, None, None, None),
        (True, "http://localhost:1/v1", "https://api.KIND.com/v1", None),
        (True, None, "https://eu.api.KIND.com/v1", None),
        (True, None, "http://localhost:1/v1", None),
        (True, None, "http://[::1]:1/v1", None),
        (True, "https://gateway.test/v1", None, None),
        (False, None, "https://other.test/v1", None),
        (True, None, "https://other.test/v1", "a key of"),
        (True, None, "https://api.KIND.com.other.test/v1", "a key of"),
        (False, "https://gateway.test/v1", "https://other.test/v1", "for the server in"),
        (False, None, "http://other.test/v1", "plain HTTP"),
        (False, None, "http://localhost.other.test/v1", "plain HTTP"),
        (False, None, "http://192.0.2.1:8000/v1", "plain HTTP"),
        (False, "http://gateway.test/v1", None, "plain HTTP"),
        (True, None, "http://api.KIND.com/v1", "plain HTTP"),
    ],
)
def test_where_the_environments_key_goes(sent, monkeypatch, kind, is_own, home, url, withheld):
    key = OWN[kind] if is_own else FOREIGN
    monkeypatch.setenv(f"{kind.upper()}_API_KEY", key)
    if home:
        monkeypatch.setenv(f"{kind.upper()}_BASE_URL", home)
    with pytest.raises(InputError, match=withheld or f"Check {kind.upper()}_API_KEY"):
        ask(load_model(f"{kind}:m", base_url=url and url.replace("KIND", kind), cache=False))
    assert [key in headers for headers in sent] == [not withheld]


def test_embeddings_keep_the_key_back_too(sent, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", FOREIGN)
    with pytest.raises(InputError, match="plain HTTP"):
        load_embedder("openai:m", base_url="http://other.test/v1").embed(["rain"])
    assert FOREIGN not in sent[0]


def test_a_key_that_is_named_for_the_server_goes_there(sent, monkeypatch, cli):
    command = ["ask", "Capital of Peru?", "--model", "openai:m", "--base-url", "http://other.test/v1"]
    assert "variable that is set" in cli(*command, "--api-key-env", "LAB_KEY").error()
    monkeypatch.setenv("LAB_KEY", FOREIGN)
    assert "the key that you gave" in cli(*command, "--api-key-env", "LAB_KEY").error()
    assert FOREIGN in sent[0]


def test_a_key_for_this_machine_does_not_pass_through_a_proxy(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", FOREIGN)
    with ChatServer() as proxy:
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("NO_PROXY", "")
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        ask(load_model("openai:m"))
    assert (len(server.bodies), proxy.bodies) == (1, [])


def test_keys_and_deployments_share_no_replies_and_are_not_stored(server, tmp_path):
    users = [{"api_key": key} for key in ("", "secret-1", "secret-2")]
    users += [{"base_url": f"{server.url}?deployment=secret-{n}"} for n in (3, 4)]
    users += [{"base_url": server.url.replace("//", "//me:secret-5@")}]
    for cached in (0, 1):
        assert [ask(load_model("openai:m", **each)).usage.cached_calls for each in users] == [cached] * 6
    stored = [path.read_bytes() for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert stored and not any(b"secret" in each for each in stored)


def test_another_model_behind_the_same_name_shares_no_replies(server):
    def cached(answering):
        server.script(completion(model=answering))
        model = load_model("openai:m")
        return [ask(model, max_tokens=cap).usage.cached_calls for cap in (1, 2)]

    assert [cached(each) for each in ("a.gguf", "a.gguf", "b.gguf")] == [[0, 0], [0, 1], [0, 0]]
    assert [cached("m-2026-01-01") for _ in range(2)] == [[0, 0], [1, 1]]
