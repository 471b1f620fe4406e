import json
import random
import signal
import subprocess
import sys
import threading

import pytest
from chat_server import choice, completion
from scripts import LOST, SURE, scripted, write_lines

from tooltriage import InputError, Limits, ModelError, OutageError, Policy, Retriever, Router
from tooltriage.calibration import calibrate, report
from tooltriage.evaluation import collect
from tooltriage.evaluation.collecting import open_journal
from tooltriage.models import Prompt
from tooltriage.readers.outcomes import read_outcomes

QUESTIONS = [
    {"id": n, "question": f"Who is the heir of the father of person{n}?", "answers": ["Ada"], "group": n // 2}
    for n in range(12)
]


def search(query):
    return ["Ada is."]


PUBLIC = Retriever(search, public=True)


def router(retriever=search, **lines):
    return Router(scripted(**{"draft": ("Bob", LOST), "read": "Ada"} | lines), retriever=retriever)


@pytest.fixture
def output(tmp_path):
    return tmp_path / "outcomes.jsonl"


def ids(output):
    return sorted(int(outcome.id) for outcome in read_outcomes(output))


def test_an_outcome_holds_each_route_alone_and_the_cost_of_deciding(output):
    model = scripted(draft=("Bob", LOST), read="Ada", verbalised="30")
    collect(
        Router(model, retriever=search, confidence="probability,verbalised"),
        QUESTIONS[:1],
        output,
        routes=["retrieve"],
    )
    (outcome,) = read_outcomes(output)
    reason, retrieve = outcome.routes["reason"], outcome.routes["retrieve"]
    assert (outcome.group, outcome.metric, outcome.signals["verbalised"]) == ("0", "accuracy", 0.3)
    assert (reason.score, reason.tool_calls, retrieve.score, retrieve.tool_calls) == (0, 0, 1, 1)
    assert (reason.model_calls, outcome.deciding.model_calls, retrieve.model_calls) == (1, 1, 1)
    assert retrieve.signals["support"] == 1


def test_a_route_that_fails_to_answer_scores_zero(output):
    failing = router(draft={"person0": ModelError("refused"), "": "Ada"}, retriever=lambda query: [])
    assert collect(failing, QUESTIONS[:2], output, routes=["retrieve"], concurrency=1).failures == 2
    first, second = read_outcomes(output)
    assert (first.routes["reason"].score, first.routes["reason"].error) == (0, "refused")
    assert (second.routes["reason"].score, second.routes["retrieve"].kept_draft) == (1, True)


@pytest.mark.parametrize("route", ["retrieve", "decompose"])
def test_an_outage_is_not_scored_and_is_retried_on_resume(output, route):
    down = {"person3"}

    def flaky(query):
        if any(name in query for name in down):
            raise ConnectionError("down")
        return ["Ada is."]

    lines = {"split": lambda asked: f"1. Name {asked.split()[-1]}\n2. Why #1?", "combine": "Ada"}
    with pytest.raises(OutageError, match="1 question"):
        collect(router(flaky, **lines), QUESTIONS, output, routes=[route])
    assert ids(output) == [n for n in range(12) if n != 3]
    down.clear()
    resumed = collect(router(flaky, **lines), QUESTIONS, output, routes=[route])
    assert (resumed.new, resumed.earlier, ids(output)) == (1, 11, list(range(12)))


def test_a_streak_of_outages_stops_the_run(output):
    model = scripted(draft=OutageError("The server is down."))
    with pytest.raises(OutageError, match=r"The server is down\. 12 question"):
        collect(Router(model), QUESTIONS, output, routes=["reason"], concurrency=1)
    assert len(model.requests) == 5


@pytest.mark.parametrize("cut", [1, 2, 40, -3])
def test_a_torn_last_line_is_done_again(output, cut):
    collect(router(), QUESTIONS[:3], output, routes=["retrieve"])
    *whole, last = output.read_bytes().splitlines(keepends=True)
    output.write_bytes(b"".join(whole) + last[:-cut])
    collect(router(), QUESTIONS, output, routes=["retrieve"])
    assert ids(output) == list(range(12))


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        (lambda: Router(scripted(name="other"), retriever=search), "model was 'scripted'"),
        (lambda: router(Retriever(search, version="2")), "corpus"),
        (
            lambda: Router(scripted(), retriever=search, prompts={"draft": Prompt(instructions="Hi")}),
            "prompts.draft",
        ),
        (lambda: Router(scripted(), retriever=search, confidence="auto,p_true"), "signals"),
    ],
)
def test_resuming_checks_that_nothing_changed(output, changed, cause):
    collect(router(), QUESTIONS[:2], output, routes=["retrieve"])
    before = output.read_bytes()
    with pytest.raises(InputError, match=cause):
        collect(changed(), QUESTIONS, output, routes=["retrieve"])
    assert output.read_bytes() == before


def test_other_questions_and_other_files_are_not_mixed_in(output):
    collect(router(), QUESTIONS[:1], output, routes=["retrieve"])
    with pytest.raises(InputError, match="another question"):
        collect(router(), [QUESTIONS[0] | {"question": "Who else?"}], output, routes=["retrieve"])
    with pytest.raises(InputError, match="other gold answers under the id '0'"):
        collect(router(), [QUESTIONS[0] | {"answers": ["Bob"]}], output, routes=["retrieve"])
    output.write_text("my notes")
    with pytest.raises(InputError, match="not JSON Lines of outcomes"):
        collect(router(), QUESTIONS, output)
    assert output.read_text() == "my notes"


def test_one_run_at_a_time(output):
    with open_journal(output), pytest.raises(InputError, match="Another run"):
        collect(router(), QUESTIONS, output)


def test_without_gold_answers_everything_says_agreement(output):
    unlabelled = [{"question": question["question"]} for question in QUESTIONS]
    collect(router(draft={"person1": ("It is Ada", SURE), "": ("Bob", LOST)}), unlabelled, output)
    outcomes = read_outcomes(output)
    assert {(outcome.metric, outcome.baseline) for outcome in outcomes} == {("agreement", "retrieve")}
    assert sum(outcome.routes["reason"].score for outcome in outcomes) == 3
    verdict = " ".join(report(output, calibrate(output, budget=0.8)).verdict)
    assert "agreement" in verdict
    assert "accuracy" not in verdict


def test_a_table_too_large_to_read_is_forced_to_a_program(output):
    question = {"question": "How many?", "answers": ["3000"], "table": [{"n": n} for n in range(3000)]}
    collect(Router(scripted(table_program="len(rows)")), [question], output)
    (outcome,) = read_outcomes(output)
    assert (outcome.forced_route, outcome.routes["program"].score) == ("program", 1)


def test_a_killed_run_resumes_without_repeating_or_losing_a_question(tmp_path, output, server):
    reached, release = threading.Event(), threading.Event()

    def respond(body):
        if "person5" in body["messages"][-1]["content"]:
            reached.set()
            release.wait()
        return completion(choice("Ada", tokens=["Ada"]))

    server.respond = respond
    command = [sys.executable, "-m", "tooltriage", "collect", write_lines(tmp_path / "q.jsonl", QUESTIONS)]
    command += [
        "-o",
        output,
        "--routes=reason",
        "--model=openai:x",
        "--no-cache",
        "--concurrency=1",
        "--json",
    ]
    with subprocess.Popen(command) as process:
        assert reached.wait(120)
        process.send_signal(signal.SIGKILL)
    release.set()
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["earlier"] == 5
    assert (ids(output), len(server.bodies)) == (list(range(12)), 13)


def mixed_traffic(count, seed):
    """Look-ups and sums. Confident drafts are right more often, and so are confident helped answers."""
    rng, questions, drafts, reads = random.Random(seed), [], {}, {}
    for n in range(count):
        computing = n % 5 == 0
        text = f"What is {n} * 1?" if computing else f"Who is person{n}?"
        gold, probability = str(n) if computing else "Ada", rng.uniform(0.05, 1)
        drafts[text] = (gold if rng.random() < probability else "-1", probability)
        reads[text] = ("Ada", 0.9) if rng.random() < 0.7 and not computing else ("Eve", 0.3)
        questions.append({"id": n, "question": text, "answers": [gold]})
    return questions, lambda: scripted(
        draft=drafts.get,
        work=drafts.get,
        read=lambda asked: reads[asked.split("Question: ")[1]],
        program=lambda asked: f"print({asked[8:-1]})" if "*" in asked else "print(-2)",
    )


@pytest.mark.parametrize("objective", [{"budget": 0.6}, {"price_per_call": 0.05}, {"max_loss": 0.1}])
def test_the_live_router_does_what_the_replay_says(output, objective):
    questions, model = mixed_traffic(300, seed=1)
    collect(Router(model(), retriever=PUBLIC), questions, output)
    calibrate(output, baseline="retrieve", **objective).save(output.with_name("policy.json"))
    policy = Policy.load(output.with_name("policy.json"))
    replayed = report(output, policy).systems["policy"]
    results = Router(model(), retriever=PUBLIC, policy=policy).ask_many(
        each["question"] for each in questions
    )
    right = [result.answer == each["answers"][0] for result, each in zip(results, questions, strict=True)]
    assert len({result.route for result in results}) > 1
    assert sum(right) / 300 == pytest.approx(replayed.accuracy)
    assert sum(result.usage.tool_calls for result in results) / 300 == pytest.approx(replayed.tool_calls)
    assert sum(result.usage.tokens for result in results) / 300 == pytest.approx(replayed.tokens)


@pytest.mark.parametrize("confidence", ["auto", "probability", "auto,probability"])
def test_refusals_are_routed_live_as_in_the_replay(output, confidence):
    drafts = {
        f"Who is person{n}?": ("I don't know" if n % 4 == 0 else "Ada" if n > 30 else "Bob", (n + 1) / 61)
        for n in range(60)
    }
    model = scripted(draft=drafts.get, read="Ada")
    questions = [{"question": question, "answers": ["Ada"]} for question in drafts]
    collect(Router(model, retriever=PUBLIC, confidence=confidence), questions, output)
    policy = calibrate(output, budget=0.9, signals=["probability"])
    replayed = list(report(output, policy).rows())
    live = Router(model, retriever=PUBLIC, policy=policy).ask_many(row.question for row in replayed)
    assert policy.signals == {"probability"}
    assert [(each.route, each.confidence) for each in live] == [
        (row.route, row.confidence) for row in replayed
    ]


def test_added_help_is_a_changed_setup(output):
    collect(Router(scripted(draft="Ada", split="")), QUESTIONS[:2], output, routes=["decompose"])
    with pytest.raises(InputError, match=r"help\.retrieve is new"):
        collect(router(), QUESTIONS, output, routes=["decompose"])
    with pytest.warns(UserWarning, match=r"help\.retrieve is new"):
        Router(scripted(), retriever=search, policy=calibrate(output))


def test_a_policy_brings_its_setup_and_is_certified_only_for_it(output):
    questions, model = mixed_traffic(300, seed=2)
    collect(Router(model(), retriever=search, limits=Limits(depth=1)), questions, output, routes=["retrieve"])
    policy = calibrate(output, max_loss=0.1)
    assert Router(model(), retriever=search, policy=policy).ask(questions[1]["question"]).certified
    mismatches = {
        "model was 'scripted' and is now 'other'": lambda: Router(
            scripted(name="other"), retriever=search, policy=policy
        ),
        "retrieve is not available": lambda: Router(model(), policy=policy),
        "limits.depth": lambda: Router(model(), retriever=search, policy=policy, limits=Limits()),
        "confidence was 'auto'": lambda: Router(
            model(), retriever=search, policy=policy, confidence="p_true"
        ),
    }
    for cause, build in mismatches.items():
        with pytest.warns(UserWarning, match=f"no longer certified.*{cause}"):
            assert not build().certified


def test_help_stands_for_the_kind_that_suits_each_question(output):
    sums = [{"id": f"s{n}", "question": f"What is {n} * 0 + 4?", "answers": ["4"]} for n in range(12)]
    lines = {"work": ("Answer: 5", LOST), "program": "print(4)", "draft": ("Bob", LOST), "read": "Ada"}
    collect(router(**lines), QUESTIONS + sums, output, routes="help")
    kinds = [kind for each in read_outcomes(output) for kind in each.routes["help"].tool_calls_by_kind]
    assert (kinds.count("retrieve"), kinds.count("program")) == (12, 12)
    live = Router(scripted(**lines), retriever=search, policy=calibrate(output, price_per_call=0.1))
    assert [live.ask(each["question"]).route for each in (QUESTIONS[0], sums[0])] == ["retrieve", "program"]


def test_where_no_help_suits_the_draft_stands(output):
    collect(Router(scripted(draft=("Ada", LOST))), QUESTIONS[:1], output, routes="help")
    help_ = read_outcomes(output)[0].routes["help"]
    assert (help_.score, help_.tool_calls) == (1, 0)


def test_resuming_calls_no_grader(output):
    scores = [0.1, 0.2]

    def judge(answer, gold):
        return scores.pop()

    for count in (1, 2):
        assert collect(router(), QUESTIONS[:count], output, routes="reason", metric=judge).new == 1


@pytest.mark.parametrize("edit", [{"table": [{"n": 2}]}, {"choices": ["Ada", "Eve"]}])
def test_a_changed_table_or_choice_is_not_resumed(output, edit):
    question = QUESTIONS[0] | {"table": [{"n": 1}], "choices": ["Ada", "Bob"]}
    collect(router(work="Ada"), [question], output, routes="reason")
    with pytest.raises(InputError, match="under the id '0'"):
        collect(router(work="Ada"), [question | edit], output, routes="reason")


def test_an_outcome_without_a_digest_resumes_by_its_text(output):
    collect(router(), QUESTIONS[:1], output)
    line = json.loads(output.read_text())
    del line["question_digest"]
    write_lines(output, [line])
    with pytest.raises(InputError, match="another question"):
        collect(router(), [QUESTIONS[0] | {"question": "Who else?"}], output)
    assert collect(router(), QUESTIONS[:2], output).earlier == 1


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_limited_run_plans_for_every_question(output, tmp_path):
    questions = [QUESTIONS[0], {"question": "What is 48271 * 9973 - 1205?", "answers": ["4"]}]
    mixed = router(work=("Answer: 5", LOST), program="print(4)")
    runs = [collect(mixed, questions, output, limit=limit) for limit in (1, None, 1)]
    assert [(run.new, run.earlier) for run in runs] == [(1, 0), (1, 1), (0, 1)]
    collect(mixed, questions[:1], grown := tmp_path / "grown.jsonl")
    with pytest.raises(InputError, match="Give --routes reason,retrieve,"):
        collect(mixed, questions, grown)
    assert collect(mixed, questions, grown, routes="reason,retrieve").new == 1


def test_the_outcome_of_an_edited_question_is_named(output):
    collect(router(), [{"question": "Who is teh heir?", "answer": "Ada"}], output)
    with pytest.warns(UserWarning, match="1 outcome.*edited or removed.*teh heir"):
        collect(router(), [{"question": "Who is the heir?", "answer": "Ada"}], output)
