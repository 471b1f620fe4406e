import json

import numpy as np
import pytest
from scripts import LOST, prompts_used, scripted, write_lines

from tooltriage import InputError, Policy, Retriever, Router
from tooltriage.core.errors import MissingExtraError, ToolOutageError
from tooltriage.evaluation import collect
from tooltriage.readers.outcomes import read_outcomes

REAL = "hf:cross-encoder/ms-marco-MiniLM-L6-v2"


def as_written(query, texts):
    return [float(text) for text in texts]


def finding(*scores, reranker=as_written, **options):
    return Retriever(lambda query: list(map(str, scores)), reranker=reranker, **options)


def found(retriever):
    return [float(passage.text) for passage in retriever.search("Why?")]


def test_the_best_passage_leads_and_the_rest_keep_their_order():
    assert found(finding(0.01, 0.3, 0.9, 0.5, k=3)) == [0.9, 0.01, 0.3]


def test_eight_candidates_are_scored_or_more_if_more_are_read():
    scores = [0.2] * 7 + [0.5, 0.9]
    assert found(finding(*scores, k=1)) == [0.5]
    assert found(finding(*scores, k=9))[0] == 0.9


def test_nothing_is_found_unless_a_passage_is_relevant():
    assert found(finding(0.01, 0.09)) == found(finding()) == found(finding(0.4, min_relevance=0.5)) == []
    assert found(finding(0.0, min_relevance=0)) == [0.0]


def test_a_reranker_may_be_async_and_give_an_array():
    async def scores(query, texts):
        return np.array(as_written(query, texts), dtype=np.float32)

    assert found(finding(0.2, 0.9, reranker=scores)) == [0.9, 0.2]


def test_unrelated_passages_are_not_read_and_the_draft_stays():
    model = scripted(draft=("Lisbon", LOST), read="Porto")
    result = Router(model, retriever=finding(0.01)).ask("What is the capital of Portugal?")
    assert (result.answer, result.route, result.unsure) == ("Lisbon", "reason", True)
    assert (prompts_used(model), result.usage.tool_calls) == (["draft"], 1)
    assert "nothing relevant" in result.notes[0]


@pytest.mark.parametrize("route", ["retrieve", "help"])
def test_collect_scores_the_draft_that_the_router_would_keep(tmp_path, route):
    router = Router(scripted(draft=("Lisbon", LOST)), retriever=finding(0.01), programs=False)
    questions = [{"question": "What is the capital of Portugal?", "answers": ["Lisbon"]}]
    assert collect(router, questions, tmp_path / "out.jsonl", routes=[route]).failures == 0
    (outcome,) = read_outcomes(tmp_path / "out.jsonl")
    run = outcome.routes[route]
    assert (run.score, run.answer, run.tool_calls, run.tokens, run.error) == (1, "Lisbon", 1, 0, None)


def test_a_policy_can_notice_a_change_of_reranking():
    retrievers = [finding(reranker=None), finding(), finding(min_relevance=0.5), finding(reranker=max)]
    assert len({retriever.version for retriever in retrievers}) == 4


@pytest.mark.parametrize("scores", [None, [0.5], [0.5, 7.2], [0.5, float("nan")], ["high", "low"]])
def test_scores_that_cannot_be_used_are_refused(scores):
    with pytest.raises(InputError, match="a score from 0 to 1 for each of 2 texts"):
        found(finding(1, 1, reranker=lambda query, texts: scores))


def test_a_reranker_that_raises_is_an_outage():
    with pytest.raises(ToolOutageError, match=r"The reranker failed: .*division by zero"):
        found(finding(1, reranker=lambda query, texts: 1 / 0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reranker": "auto"}, "Write hf:NAME_OR_FOLDER"),
        ({"reranker": "hf:./no/such/folder"}, "Cannot load the reranker"),
        ({"reranker": "hf:sentence-transformers/all-MiniLM-L6-v2"}, "not a cross-encoder"),
        ({"min_relevance": 5}, "from 0 to 1"),
        ({"reranker": None, "min_relevance": 0.5}, "needs a reranker"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        finding(**options)


def test_a_local_reranker_names_its_extra(monkeypatch):
    monkeypatch.setattr("tooltriage.models.cross_encoder.has_local_extra", lambda: False)
    with pytest.raises(MissingExtraError, match="local"):
        finding(reranker=REAL)


def test_a_real_reranker_tells_an_answer_from_shared_words(tmp_path, cli, monkeypatch):
    texts = [
        "Ticket desk staff: the ticket desk has open posts. Ask at the ticket desk.",
        "You can buy a ticket at the harbour desk, which opens at 7 in the morning and shuts at noon.",
    ]
    docs = write_lines(tmp_path / "corpus.jsonl", [{"text": text} for text in texts])
    model = scripted(draft=("Draft", LOST), read="At 7")
    monkeypatch.setattr("tooltriage.cli.model_options.load_model", lambda *_, **__: model)
    related, unrelated = "When does the ticket desk open?", "Who won the first US Open?"
    plain = Retriever.from_path(docs, k=1)
    assert plain.search(related)[0].text == texts[0]
    assert plain.search(unrelated)

    def ask(question, *more):
        flags = ["--docs", docs, "--passages", 1, "--reranker", REAL, "--json", *more]
        return json.loads(cli("ask", question, *flags).out)

    assert [source["text"] for source in ask(related)["sources"]] == texts[1:]
    assert ask(unrelated)["answer"] == "Draft"
    assert ask(unrelated, "--min-relevance", 0)["route"] == "retrieve"


def test_always_retrieving_drafts_only_where_nothing_is_relevant():
    for score, used in [(0.9, ["read"]), (0.01, ["draft"])]:
        model = scripted(draft="Lisbon", read="Lisbon")
        Router(model, retriever=finding(score), policy=Policy(always="retrieve")).ask("Which capital?")
        assert prompts_used(model) == used
