"""`python -m benchmarks.data`, on small copies of its sources."""

import re
from argparse import Namespace
from pathlib import Path

import httpx2
import pytest
from chat_server import Response
from service_server import ServiceServer
from source_samples import sample

from benchmarks import (
    bfcl,
    calibration_recorded,
    from_logs,
    judge,
    log_scale,
    mmlu_stem,
    multitable,
    need,
    proxy_replay,
    retrieval_recall,
    tool_selection,
    traffic,
)
from benchmarks.data.__main__ import SETS, build, main
from benchmarks.data.messages import untranslated
from benchmarks.data.sources import SOURCES, Files
from benchmarks.data.splitting import split
from benchmarks.store import NAME
from benchmarks.toolbox import rows, score
from tooltriage import Retriever, Tool
from tooltriage.calibration import calibrate
from tooltriage.core.question import Question
from tooltriage.readers.questions import read_questions

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
NO_QUESTIONS = {"messages", "agentdojo", "tau_airline", "recorded_singlehop", "recorded_multihop"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, content=sample(request.url.path)))
    with httpx2.Client(base_url="http://127.0.0.1", transport=transport) as client:
        assert [name for name in SETS if not build(folder / name, Files(client))] == []
    return folder


@pytest.fixture
def mirror():
    def respond(request):
        content = sample(request.path)
        return b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%b" % (
            len(content),
            content,
        )

    with ServiceServer() as server:
        server.respond = respond
        yield server


def both(data, name):
    return rows(data, name, "dev") + rows(data, name, "test")


@pytest.mark.parametrize("name", SETS)
def test_a_set_has_ids_that_can_be_stored_and_questions_that_can_be_read(data, name):
    ids = [row["id"] for row in both(data, name)]
    assert len(set(ids)) == len(ids) and all(map(NAME.fullmatch, ids))
    if name not in NO_QUESTIONS:
        found = [each for part in ("dev", "test") for each in read_questions(data / name / f"{part}.jsonl")]
        assert [each.id for each in found] == ids


@pytest.mark.parametrize(
    ("name", "count", "answers"),
    [
        ("triviaqa", 7, ["Åby"]),
        ("freshqa", 8, ["Kit", "7"]),
        ("evouna", 12, ["Åby", "Aby"]),
        ("hotpotqa", 8, ["Åby"]),
        ("gsm8k", 16, ["1200"]),
        ("gsm_hard", 8, ["1200"]),
        ("mmlu_stem", 12, ["3"]),
        ("bbh", 72, ["(B)", "oar"]),
        ("medcalc", 7, ["10"]),
        ("tabmwp", 14, ["Knot"]),
        ("tatqa", 16, ["1.5"]),
    ],
)
def test_repeated_and_unfit_rows_are_dropped(data, name, count, answers):
    assert [row["answers"] for row in both(data, name)] == [answers] * count


@pytest.mark.parametrize("name", ["nq_open", "squad", "hotpotqa", "2wiki", "musique"])
def test_a_corpus_holds_the_supporting_passages(data, name):
    retriever = Retriever.from_path(data / name / "corpus.jsonl", k=9, embedder=None)
    assert all(retrieval_recall.rank(retriever, row) for row in both(data, name))


def test_the_benchmarks_of_answers_take_the_data(data, tmp_path):
    records, set_of = traffic.stream(data, "test", 2)
    assert traffic.stream(data, "test", 1, skip=1)[0] == records[6:]
    assert len(read_questions(records)) == 12 and set(set_of.values()) == set(traffic.SETS)
    assert traffic.pooled_retriever(data, tmp_path).search("pier 3")
    assert all(mmlu_stem.by_field(data / "mmlu_stem/test.jsonl", 9).values())
    assert score(Namespace(answer="10.4", score=0), rows(data, "medcalc", "dev")[0]) == 1
    assert score(Namespace(answer="1.504", score=0), rows(data, "tatqa", "dev")[0]) == 1
    assert len(judge.evouna_pairs(judge.read_evouna(data, "test"), 2)) == 4
    assert len(from_logs.turns_of(data, "dev", 6)) == 8


def test_gold_queries_run_on_the_tables_that_do_not_depend_on_today(data):
    found = {row["id"]: row for row in both(data, "multitable")}
    first = found["multitable-0"]
    assert len(found) == 8 and first["results"] == [[["Dunlin; the elder"]], [[0]]]
    assert list(first["tables"]) == ["boat"] and Question.of("Boats?", tables=first["tables"]).table
    assert multitable.matches(first["tables"]["boat"]["rows"][:1], first["results"][0], ordered=True)


def test_programs_pass_their_own_tests(data):
    for row in both(data, "humaneval") + both(data, "mbpp"):
        exec(f"{row['code']}\n{row['test']}", {})
    row = rows(data, "humaneval", "dev")[0]
    with pytest.raises(AssertionError):
        exec(f"{row['question']}    return 2\n{row['test']}", {})


def test_the_benchmarks_of_tools_take_the_data(data):
    tools, _ = tool_selection.read_set(Namespace(data=data, split="dev", rows=9))
    asked = [row["question"] for row in both(data, "metatool_selection")]
    assert [each.name for each in tools] == ["Tide", "Wind"] and len(asked) == 11 and "Tide 0?" not in asked
    for row in both(data, "bfcl"):
        [offered] = row["candidates"]
        tool = Tool(offered["name"], offered["description"], bfcl.as_json_schema(offered["parameters"]))
        call = Namespace(tool=tool, arguments={"hour": int(row["id"][-1])})
        assert bfcl.is_right([call], row["calls"]) == (row["meta"]["category"] != "irrelevance")


def test_recorded_runs_replay(data):
    for name, tools, result in (("tau_airline", 15, ""), ("agentdojo", 2, "No tide")):
        (_, called), (request, _), *_ = proxy_replay.steps(data / name / "test.jsonl")
        messages = rows(data, name, "test")[0]["messages"]
        assert len(request.tools) == tools
        assert (messages[-2]["tool_call_id"], messages[-2]["content"]) == (called.calls[0].id, result)
    assert len(next(log_scale.exchanges(rows(data, "tau_airline", "dev")))["request"]["tools"]) == 14


@pytest.mark.parametrize("name", ["recorded_singlehop", "recorded_multihop"])
def test_recorded_outcomes_are_scored_and_calibrate(data, name):
    found = both(data, name)
    outcomes = [*map(calibration_recorded.to_outcome, found)]
    assert outcomes[0]["routes"]["reason"] == {"score": 0, "f1": 0.6667, "tool_calls": 0}
    assert outcomes[0]["routes"]["retrieve"] == {"score": 1, "f1": 1, "tool_calls": 1}
    assert all(row["strategies"].get("seakr_direct", {"em": 1})["em"] for row in found)
    assert calibrate(outcomes, budget=0.5).fitted


def test_messages_come_from_every_source(data):
    found = both(data, "messages")
    assert len({row["source"] for row in rows(data, "messages", "test")}) == 9
    assert not any(re.search("editorial|Ahoy|oos_test|Do 0", row["text"]) for row in found)
    assert {row["need"] for row in found} == {"none", "fresh", "private", "action"}
    assert {labels["set"] for labels, _ in need.public_cases(data, "test")} == {
        "freshqa",
        "messages",
        "nq_open",
    }


@pytest.mark.parametrize(
    ("name", "group"),
    [
        ("messages", untranslated),
        ("squad", lambda row: row["supporting_ids"][0]),
        ("tau_airline", lambda row: row["task"]),
        ("agentdojo", lambda row: row["task"]),
    ],
)
def test_related_rows_share_a_split(data, name, group):
    assert {*map(group, rows(data, name, "dev"))}.isdisjoint(map(group, rows(data, name, "test")))


def test_splits_are_fixed_whatever_the_order():
    given = [{"id": str(number)} for number in range(10)]
    found = split(given, 2, 3)
    assert found == split(given[::-1], 2, 3)
    assert [[row["id"] for row in part] for part in found.values()] == [["7", "5"], ["6", "0", "1"]]


def test_a_failed_set_leaves_nothing_and_a_second_run_builds_only_that(data, mirror, tmp_path, capsys):
    folder, working = tmp_path / "new/data", mirror.respond
    command = [str(folder), "gsm8k", "musique", "nq_open", "--mirror", mirror.url]
    broken = {"test.jsonl": Response(404, {}), "musique_train.json": Response(200, [{"id": "x"}])}
    mirror.respond = lambda request: broken.get(request.path.rpartition("/")[2]) or working(request)
    assert main(command) == 1
    missing, changed = capsys.readouterr().err.splitlines()
    assert re.match(r"gsm8k: not built: HTTP 404 for .*/test.jsonl", missing) and "layout" in changed
    assert [each.name for each in folder.iterdir()] == ["nq_open"]

    mirror.respond, mirror.requests = working, []
    assert main(command) == 0 and len(mirror.requests) == 3
    assert all(
        each.read_bytes() == (data / each.relative_to(folder)).read_bytes() for each in folder.glob("*/*")
    )


def test_a_stopped_build_leaves_no_part_of_a_set(mirror, tmp_path, monkeypatch):
    write, folder = Path.write_bytes, tmp_path / "data"

    def stop_at_test(path, content):
        if path.name == "test.jsonl":
            assert not (folder / "gsm8k").exists()
            raise KeyboardInterrupt
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", stop_at_test)
    with pytest.raises(KeyboardInterrupt):
        main([str(folder), "gsm8k", "--mirror", mirror.url])
    assert not list(folder.iterdir())


def test_an_unknown_set_is_refused_before_any_download(mirror, tmp_path, capsys):
    with pytest.raises(SystemExit):
        main([str(tmp_path), "gsm8k", "gsm9k", "--mirror", mirror.url])
    assert "no set 'gsm9k'" in capsys.readouterr().err and not mirror.requests


def test_the_page_credits_every_source_at_its_commit():
    page = (BENCHMARKS / "data/README.md").read_text(encoding="utf-8")
    links = ["https://github.com/{}/tree/{:.12}".format(*each.rsplit("/", 1)) for each in SOURCES.values()]
    assert [each for each in [*links, *SETS] if each not in page] == []
