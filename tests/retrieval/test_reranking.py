import json

import numpy as np
import pytest
from scripts import LOST, prompts_used, scripted, write_lines

from tooltriage import InputError, Policy, Retriever, Router
from tooltriage.calibration.loading import load_table
from tooltriage.calibration.replay import estimate, replay
from tooltriage.core.errors import MissingExtraError, ToolOutageError
from tooltriage.evaluation import collect
from tooltriage.readers.outcomes import read_outcomes

REAL = "hf:cross-encoder/ms-marco-MiniLM-L6-v2"
ONLY_RETRIEVE = {"below": "retrieve", "between": "retrieve", "fallback": "retrieve"}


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
    assert found(finding(0.001, 0.009)) == found(finding()) == found(finding(0.4, min_relevance=0.5)) == []
    assert found(finding(0.0, min_relevance=0)) == [0.0]


def test_a_reranker_may_be_async_and_give_an_array():
    async def scores(query, texts):
        return np.array(as_written(query, texts), dtype=np.float32)

    assert found(finding(0.2, 0.9, reranker=scores)) == [0.9, 0.2]


def test_unrelated_passages_are_not_read_and_the_draft_stays():
    model = scripted(draft=("Lisbon", LOST), read="Porto")
    result = Router(model, retriever=finding(0.004)).ask("What is the capital of Portugal?")
    assert (result.answer, result.route, result.unsure) == ("Lisbon", "reason", True)
    assert (prompts_used(model), result.usage.tool_calls) == (["draft"], 1)
    assert "nothing relevant: the best passage scored 0.004" in result.notes[0]


@pytest.mark.parametrize("route", ["retrieve", "help"])
def test_collect_scores_the_draft_that_the_router_would_keep(tmp_path, route):
    router = Router(scripted(draft=("Lisbon", LOST)), retriever=finding(0.004), programs=False)
    questions = [{"question": "What is the capital of Portugal?", "answers": ["Lisbon"]}]
    collected = collect(router, questions, tmp_path / "out.jsonl", routes=[route])
    assert (collected.failures, collected.kept_drafts) == (0, 1)
    (outcome,) = read_outcomes(tmp_path / "out.jsonl")
    run = outcome.routes[route]
    assert (run.score, run.answer, run.tool_calls, run.tokens, run.error) == (1, "Lisbon", 1, 0, None)


def collected_run(tmp_path, router):
    questions = [{"question": "What is the capital of Portugal?", "answers": ["Lisbon"]}]
    collect(router, questions, tmp_path / "out.jsonl", routes=["retrieve"])
    return read_outcomes(tmp_path / "out.jsonl")[0].routes["retrieve"]


def test_the_kept_draft_is_not_the_answer_of_generate_then_read(tmp_path):
    model = scripted(draft=("Madrid", LOST), recall="Lisbon is the capital.", read="Lisbon")
    router = Router(model, retriever=finding(0.004), generate_then_read=True)
    assert collected_run(tmp_path, router).answer == "Madrid"


def test_an_empty_search_is_scored_as_the_draft(tmp_path):
    run = collected_run(tmp_path, Router(scripted(draft=("Lisbon", LOST)), retriever=finding()))
    assert (run.score, run.kept_draft, run.error) == (1, True, None)


def test_relevance_is_a_signal_of_the_answer(tmp_path):
    router = Router(scripted(draft=("Porto", LOST), read="Lisbon"), retriever=finding(0.25))
    assert collected_run(tmp_path, router).signals["relevance"] == 0.25


@pytest.mark.parametrize(
    "policy", [Policy(always="retrieve"), Policy(always="reason"), Policy(low=0.5, high=0.5)]
)
def test_a_replay_pays_for_a_kept_draft_once(tmp_path, policy):
    model, retriever = scripted(draft=("Lisbon", LOST)), finding(0.004)
    collected_run(tmp_path, Router(model, retriever=retriever))
    live = Router(model, retriever=retriever, policy=policy).ask("What is the capital of Portugal?")
    table, policy = load_table(tmp_path / "out.jsonl"), policy.model_copy(update=ONLY_RETRIEVE)
    assert replay(policy, table, estimate(policy, table)).cost("tokens") == [live.usage.tokens]


def test_the_command_line_takes_a_function_and_unsets_both_settings(tmp_path, cli, monkeypatch):
    model = scripted(draft=("Draft", LOST), read="Read")
    monkeypatch.setattr("tooltriage.cli.model_options.load_model", lambda *_, **__: model)
    docs = write_lines(tmp_path / "corpus.jsonl", [{"text": "0.25"}])
    (tmp_path / "settings.toml").write_text(f'reranker = "{__name__}:as_written"\nmin_relevance = 0.5')
    ask = ["ask", "Is 0.25 it?", "--docs", docs, "--config", tmp_path / "settings.toml", "--json"]
    assert cli(*ask).json["answer"] == "Draft"
    assert cli(*ask, "--unset", "reranker").json["answer"] == "Read"


def test_a_policy_can_notice_a_change_of_reranking():
    retrievers = [finding(reranker=None), finding(), finding(min_relevance=0.5), finding(reranker=max)]
    assert len({retriever.version for retriever in retrievers}) == 4


@pytest.mark.parametrize(
    "scores", [None, [0.5], [0.5, 7.2], [0.5, float("nan")], ["high", "low"], {0: 0.5, 1: 0.5}]
)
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
    assert Retriever(lambda query: ["Desk \ud83d"], reranker=REAL, min_relevance=0).search("Desk \ud83d?")
    assert ask(unrelated, "--min-relevance", 0)["route"] == "retrieve"


def test_always_retrieving_drafts_only_where_nothing_is_relevant():
    for score, used in [(0.9, ["read"]), (0.004, ["draft"])]:
        model = scripted(draft="Lisbon", read="Lisbon")
        Router(model, retriever=finding(score), policy=Policy(always="retrieve")).ask("Which capital?")
        assert prompts_used(model) == used
