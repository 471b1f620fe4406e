from concurrent.futures import ThreadPoolExecutor

import pytest
from scripts import SURE, scripted

from tooltriage import Router
from tooltriage.core.errors import InputError, MissingExtraError
from tooltriage.models.embeddings import backends, loading
from tooltriage.tools import ToolRoute
from tooltriage.tools.index import ToolIndex
from tooltriage.tools.record import Tool

TOOLS = [
    Tool("sendEmail", "Delivers a message."),
    Tool("exchange", "Converts one currency to another."),
    Tool("get_forecast", "The weather in a city."),
]


def names(index, question, k=5):
    return [each.name for each in index.search(question, k)]


def test_bm25_reads_names_and_returns_only_matches():
    index = ToolIndex(iter(TOOLS), embedder=None)
    assert names(index, "email Bob") == ["sendEmail"]
    assert names(index, "forecasts") == ["get_forecast"]
    assert names(index, "zebra") == names(index, " ") == names(ToolIndex([], embedder=None), "email") == []


def test_meaning_and_words_both_count(topics):
    index = ToolIndex(TOOLS, embedder=topics)
    assert names(index, "Do I need an umbrella?", 1) == ["get_forecast"]
    assert names(index, "message Bob", 1) == ["sendEmail"]
    assert len(names(index, "zebra \ud800")) == 3


def test_a_weak_part_of_the_question_keeps_its_place():
    class Table:
        name = "table"

        def embed(self, texts):
            vectors = {"inn": [1, 0, 0], "motel": [0.8, 0, 0.6], "sky": [0, 1, 0]}
            return [
                vectors.get(text.split(":")[0]) or ["sleep" in text, 0.7 * ("wet" in text), 0]
                for text in texts
            ]

    index = ToolIndex([Tool(name, "A service.") for name in ("inn", "motel", "sky")], embedder=Table())
    assert names(index, "where to sleep will it be wet", 2) == ["inn", "motel"]
    assert names(index, "Where to sleep? Will it be wet?", 2) == ["inn", "sky"]


def test_the_closest_tool_comes_with_its_cosine(topics):
    index = ToolIndex(TOOLS, embedder=topics)
    assert index.closest("rain") == (index.search("rain")[0], 1)
    assert (index.closest("a dog")[1], index.closest("")) == (0, None)
    assert ToolIndex(TOOLS, embedder=None).closest("weather") is None


def test_the_default_model_finds_a_tool_that_shares_no_word(monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(loading, "has_local_extra", lambda: True)
    index = ToolIndex(TOOLS)
    assert names(index, "Will it rain in Oslo?", 1) == ["get_forecast"]
    assert names(index, "How many yen is 5 dollars? " * 200, 1) == ["exchange"]


def test_auto_is_bm25_in_the_core_install(monkeypatch):
    monkeypatch.setattr(loading, "has_local_extra", lambda: False)
    assert names(ToolIndex(TOOLS), "weather") == ["get_forecast"]
    with pytest.raises(MissingExtraError, match="local"):
        ToolIndex(TOOLS, embedder="hf:any/model")


def test_only_auto_goes_on_when_the_model_cannot_load(monkeypatch):
    def offline(source):
        raise OSError("no network")

    monkeypatch.setattr(loading, "has_local_extra", lambda: True)
    monkeypatch.setattr(backends, "_Encoder", offline)
    with pytest.warns(UserWarning, match="BM25 alone.*no network"):
        assert names(ToolIndex(TOOLS), "weather") == ["get_forecast"]
    with pytest.raises(InputError, match="hf:any/model: no network"):
        ToolIndex(TOOLS, embedder="hf:any/model").search("weather")


def test_threads_share_one_indexing(embedding_server):
    index = ToolIndex(TOOLS, embedder="openai:small")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: names(index, f"rain {n}", 1), range(4))) == [["get_forecast"]] * 4
    assert sorted(map(len, embedding_server.sent("input"))) == [1, 1, 1, 1, 3]


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda: ToolIndex([print], embedder=None), "Tool records"),
        (lambda: ToolIndex(TOOLS, embedder="minilm"), "Unknown embedder"),
        (lambda: ToolIndex(TOOLS, embedder=3), "embedder must be"),
        (lambda: ToolIndex(TOOLS, embedder=None).search("rain", 0), "at least 1"),
        (lambda: ToolIndex(TOOLS, embedder=None).search(None), "must be text"),
    ],
)
def test_bad_input_is_named(use, cause):
    with pytest.raises(InputError, match=cause):
        use()


def test_an_embedder_that_returns_too_few_rows_is_named(topics):
    topics.embed = lambda texts: [[1.0]]
    with pytest.raises(InputError, match="topics must return one row"):
        ToolIndex(TOOLS, embedder=topics).search("rain")


@pytest.mark.parametrize(
    ("kind", "close_fit", "question", "draft"),
    [
        ("perceives", 0.45, "Is an umbrella a good idea?", None),
        ("perceives", None, "Is an umbrella a good idea?", "Yes"),
        ("computes", 0.45, "Is an umbrella a good idea?", "Yes"),
        ("perceives", 0.45, "Is a puppy a good idea?", "Yes"),
    ],
)
def test_a_tool_that_fits_closely_gets_the_question_without_a_draft(topics, kind, close_fit, question, draft):
    tools = [Tool(name, name, function=dict, kind=kind) for name in ("weather", "currency")]
    searched = ToolRoute(tools, offered=1, embedder=topics, close_fit=close_fit)
    decision = Router(scripted(draft=("Yes", SURE)), tools=searched).decide(question)
    assert (decision.route, decision.draft) == ("tool", draft)
