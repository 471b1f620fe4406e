import json
import os
import socket
import subprocess
import sys

import pytest
from chat_server import choice, completion, error
from conftest import Finished
from ray_cluster import ENVIRONMENT, running_cluster
from scripts import write_lines

from tooltriage import Policy

QUESTIONS = [
    {"id": n, "question": f"Who is the heir of person{n}?", "answers": ["Ada" if n % 3 else "Eve"]}
    for n in range(12)
]
REMOTE = ("--model=openai:tiny", "--no-cache", "--json")
COLLECT = ("collect", "q.jsonl", "--routes=retrieve", *REMOTE)
PARTS = """
import os, signal

def hunch(question, answer):
    print("Noise from a worker.")
    with open("processes", "a") as log:
        log.write(f"{os.getpid()}\\n")
    return float("person1" in question)

def dies_once(query):
    if "person5" in query and os.path.exists("fragile"):
        os.remove("fragile")
        os.kill(os.getpid(), signal.SIGKILL)
    return ["Ada is."]

def differs(question, answer):
    return 0.5

differs.__name__ = f"version{os.getpid()}"
"""


@pytest.fixture(scope="module")
def address():
    with running_cluster() as address:
        yield address


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, server):
    def respond(body):
        asked = body["messages"][-1]["content"]
        text, logprob = ("Ada", -0.1) if "[1]" in asked else ("Eve", -0.01 if "person1" in asked else -3)
        return completion(choice(text, tokens=[{"token": text, "logprob": logprob}]))

    server.respond = respond
    write_lines(tmp_path / "q.jsonl", QUESTIONS)
    (tmp_path / "cluster_parts.py").write_text(PARTS)
    (tmp_path / "heirs.md").write_text("The heir of each person is Ada.")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.fixture
def on_ray(address):
    """In a process of its own, as Ray takes over signal handlers."""

    def run(*arguments):
        command = [sys.executable, "-m", "tooltriage", *arguments, f"--ray={address}"]
        done = subprocess.run(
            command, env=os.environ | ENVIRONMENT, capture_output=True, text=True, timeout=900
        )
        return Finished(done.returncode, done.stdout, done.stderr)

    return run


def without_seconds(text):
    return json.loads(text, object_hook=lambda found: {k: v for k, v in found.items() if k != "seconds"})


def outcomes(path):
    return sorted(map(without_seconds, path.read_text().splitlines()), key=lambda each: int(each["id"]))


def ids(path):
    return [int(outcome["id"]) for outcome in outcomes(path)]


def last_error(finished, code):
    """Ray may add notices of its own before it."""
    assert (finished.code, finished.out) == (code, ""), finished.err
    return next(line for line in reversed(finished.err.splitlines()) if line.startswith("Error: "))


def test_a_killed_worker_and_an_outage_change_no_outcome(cli, on_ray, server, tmp_path):
    command = (*COLLECT, "--retriever=cluster_parts:dies_once", "-o")
    assert cli(*command, "local.jsonl").json["new"] == 12
    assert cli(*command, "mixed.jsonl", "--limit=3").json["new"] == 3
    answer, outage = server.respond, error(429, code="insufficient_quota")
    server.respond = lambda body: outage if "person7" in str(body) else answer(body)
    (tmp_path / "fragile").touch()
    finished = on_ray(*command, "mixed.jsonl")
    assert "died. Its questions will be run again." in finished.err
    assert "1 question(s) are left" in last_error(finished, 1)
    assert ids(tmp_path / "mixed.jsonl") == [n for n in range(12) if n != 7]
    server.respond = answer
    assert cli(*command, "mixed.jsonl").json["earlier"] == 11
    assert outcomes(tmp_path / "mixed.jsonl") == outcomes(tmp_path / "local.jsonl")


def test_eval_shares_out_the_questions_and_gives_the_local_result(cli, on_ray, tmp_path):
    Policy(low=0.5, high=0.5, setup={"model": "another"}).save("policy.json")
    options = (
        "--docs=heirs.md",
        "--public-docs",
        "--embeddings=none",
        "--confidence=cluster_parts:hunch",
        "--policy=policy.json",
        *REMOTE,
    )
    shared = on_ray("eval", "q.jsonl", *options, "--ray-workers=2")
    assert shared.json["routes"] == {"retrieve": 9, "reason": 3}
    assert len(set((tmp_path / "processes").read_text().split())) == 2
    assert shared.err.count("Warning: The policy was fitted for another setup") == 1
    local = cli("eval", "q.jsonl", *options).out
    assert without_seconds(shared.out) == without_seconds(local[local.index("{") :])


@pytest.mark.parametrize(
    ("options", "parts"),
    [
        (["--docs=nowhere"], ["On the worker at", "nowhere: No such file", "same files at the same paths"]),
        (["--confidence=cluster_parts:differs", "--ray-workers=2"], ["different setups: confidence was"]),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(on_ray, tmp_path, options, parts):
    message = last_error(on_ray(*COLLECT, *options, "-o", "o.jsonl"), 2)
    assert all(part in message for part in parts), message
    assert not (tmp_path / "o.jsonl").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--ray=local"], "A Ray address is HOST:PORT"),
        (["--ray=http://127.0.0.1:8265"], "A Ray address is HOST:PORT"),
        (["--ray-workers=2"], "--ray-workers goes with --ray"),
        (["--ray=local", "--ray-cpus=1.5"], "must be a whole number"),
    ],
)
def test_bad_cluster_flags(cli, options, cause):
    assert cause in cli("eval", "q.jsonl", *options).error()


def test_an_absent_cluster_is_named_at_once(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert f"Cannot reach a Ray cluster at {address}" in cli("eval", "q.jsonl", "--ray", address).error(1)
