"""Runs that are killed, interrupted or doubled, or that lose their server."""

import itertools
import json
import random
import signal
import threading

import pytest
from chat_server import HANG_UP, error
from families import loads
from scripts import write_lines

from tooltriage import Toolbox
from tooltriage.readers.outcomes import read_outcomes

NO_WAIT = {"retry-after": 0}


def ids(tmp_path):
    return sorted(int(outcome.id) for outcome in read_outcomes(tmp_path / "outcomes.jsonl"))


def held_at(server, words):
    """Makes the server wait at a request with these words. Gives two events: it has come; let it go."""
    reached, release, respond = threading.Event(), threading.Event(), server.respond

    def wait(body):
        if words in body["messages"][-1]["content"]:
            reached.set()
            release.wait(120)
        return respond(body)

    server.respond = wait
    return reached, release


def test_collect_killed_again_and_again_keeps_every_line(cli, start, collect, server, tmp_path):
    output, kept = tmp_path / "outcomes.jsonl", b""
    for step in random.Random(0).sample(range(25, 45), 3):
        assert start(*collect, "--concurrency=3", kill=step).wait() == -signal.SIGKILL
        assert output.read_bytes().startswith(kept)
        kept = output.read_bytes()
    done, asked = len(ids(tmp_path)), len(server.bodies)
    assert cli(*collect).json["earlier"] == done > 0
    assert ids(tmp_path) == list(range(30))
    assert len(server.bodies) - asked <= 30 - done


@pytest.mark.parametrize("step", random.Random(3).sample(range(48), 3))
def test_make_killed_keeps_its_tools_and_the_next_run_makes_the_rest(cli, start, make, tmp_path, step):
    assert start(*make, "--no-cache", kill=step).wait() == -signal.SIGKILL
    box = Toolbox(tmp_path / "box")
    kept = box.names
    finished = cli(*make)
    assert sorted([*kept, *finished.json["made"]]) == box.names
    assert (len(box.names), "Warning" in finished.err, list(box.path.rglob("*.tmp"))) == (2, False, [])


def test_a_second_collect_is_turned_away_and_ctrl_c_ends_the_first(cli, start, collect, server, tmp_path):
    reached, release = held_at(server, "person5?")
    first = start(*collect, "--concurrency=1")
    assert reached.wait(120)
    assert "Another run is writing" in cli(*collect).error()
    first.send_signal(signal.SIGINT)
    assert (first.communicate(), first.returncode) == (("", ""), 130)
    release.set()
    assert (cli(*collect).json["earlier"], ids(tmp_path)) == (5, list(range(30)))


def test_ctrl_c_during_a_review_keeps_the_verdicts_given(start, make, tmp_path):
    write_lines(make[2], [*loads()[:3], *loads(answers=False)[3:]])
    process = start(*make, "--review")
    process.stdin.write("y\n")
    process.stdin.flush()
    seen = ""
    while seen.count("Enter skips: ") < 2:
        seen += process.stderr.read(1) or pytest.fail(seen)
    process.send_signal(signal.SIGINT)
    assert (process.stderr.read().strip(), process.wait()) == ("", 130)
    assert Toolbox(tmp_path / "box").report().tools[0].verified_by == "user"


def test_two_processes_that_make_the_same_tools_at_once_keep_one_of_each(start, make, server, tmp_path):
    together, arrivals, respond = threading.Barrier(4), itertools.count(), server.respond

    def in_step(body):
        if next(arrivals) < 4:
            together.wait(120)
        return respond(body)

    server.respond = in_step
    processes = [start(*make, "--no-cache") for _ in range(2)]
    made = [name for process in processes for name in json.loads(process.communicate()[0])["made"]]
    box = Toolbox(tmp_path / "box")
    assert (sorted(made), len(made)) == (box.names, 2)


def test_a_rate_limit_costs_no_outcome(cli, collect, server, tmp_path):
    respond, refused = server.respond, set()

    def refuse_once(body):
        if (asked := json.dumps(body)) in refused:
            return respond(body)
        refused.add(asked)
        return error(429, "Slow down.", NO_WAIT)

    server.respond = refuse_once
    assert (cli(*collect).json["failures"], ids(tmp_path)) == (0, list(range(30)))


@pytest.mark.parametrize(
    ("fault", "cause"), [(HANG_UP, "Cannot reach"), (error(429, "Slow down.", NO_WAIT), "HTTP 429: Slow")]
)
def test_runs_go_on_when_the_server_is_back(cli, collect, make, server, tmp_path, monkeypatch, fault, cause):
    monkeypatch.setattr("tooltriage.core.http._backoff", lambda state: 0)
    respond = server.respond

    def fail_for_some(body):
        asked = body["messages"][-1]["content"]
        return fault if "earn" in asked or "person2" in asked else respond(body)

    server.respond = fail_for_some
    for command in (collect, make):
        stopped = cli(*command, *["--concurrency=1"] * (command is collect))
        assert (stopped.code, cause in stopped.err, "run the same command" in stopped.err) == (1, True, True)
    assert len(Toolbox(tmp_path / "box").names) == 1
    server.respond = respond
    assert (cli(*collect).json["earlier"], ids(tmp_path)) == (19, list(range(30)))
    assert len(cli(*make).json["made"]) == 1
