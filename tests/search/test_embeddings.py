import pytest
from chat_server import Response, error

from tooltriage.core.errors import InputError, OutageError
from tooltriage.models.embeddings import load_embedder

KEY = "sk-not-a-real-key"


def test_texts_go_in_batches_and_come_back_in_order(embedding_server, topics):
    texts = [f"{word} {n}" for n in range(20) for word in ("rain", "dog")]
    embedder = load_embedder("openai:small", base_url=embedding_server.url, api_key=KEY)
    assert embedder.embed(texts).tolist() == topics.embed(texts)
    assert embedding_server.paths == ["/v1/embeddings"] * 2
    assert embedding_server.sent("model") == ["small"] * 2
    assert embedding_server.headers[0]["Authorization"] == f"Bearer {KEY}"


def test_each_text_is_paid_for_once_for_each_model(embedding_server, tmp_path):
    load_embedder("openai:small").embed(["rain", "rain"])
    assert load_embedder("openai:small").embed(["a secret dog", "rain"]).tolist() == [[0, 0, 1], [1, 0, 0]]
    load_embedder("openai:large").embed(["rain"])
    assert embedding_server.sent("input") == [["rain"], ["a secret dog"], ["rain"]]
    assert not any(b"secret" in file.read_bytes() for file in tmp_path.rglob("cache.db*"))


def test_a_cache_that_cannot_be_written_is_done_without(embedding_server, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.warns(UserWarning, match="without the cache of embeddings"):
        assert load_embedder("openai:small").embed(["rain"]).tolist() == [[1, 0, 0]]


def test_a_model_that_changes_behind_its_name_is_noticed(embedding_server):
    load_embedder("openai:small").embed(["rain"])
    embedding_server.script(Response(200, {"data": [{"embedding": [1]}]}))
    with pytest.raises(InputError, match="changed size"):
        load_embedder("openai:small").embed(["rain", "dog"])


def test_a_rate_limit_is_waited_out(server):
    server.script(error(429, headers={"Retry-After": "0"}), Response(200, {"data": [{"embedding": [1]}]}))
    assert load_embedder("openai:small").embed(["rain"]).tolist() == [[1]]


@pytest.mark.parametrize(
    ("response", "kind", "cause"),
    [
        (error(401, f"Bad key {KEY}"), InputError, "the key that you gave"),
        (error(404, "model_not_found"), InputError, "no model named 'small'"),
        (error(503, f"Busy, {KEY}", {"Retry-After": "0"}), OutageError, "unavailable"),
        (Response(200, "<html>"), OutageError, "one embedding for each"),
        (Response(200, {"data": []}), OutageError, "one embedding for each"),
        (Response(200, {"data": [{"embedding": [float("nan")]}]}), OutageError, "one embedding for each"),
    ],
)
def test_failures_are_named_without_the_key(server, response, kind, cause):
    server.script(response)
    with pytest.raises(kind, match=cause) as raised:
        load_embedder("openai:small", api_key=KEY).embed(["rain"])
    assert KEY not in str(raised.value)
