import subprocess
import sys
from pathlib import Path

import pytest
from chat_server import choice, completion
from families import load_program, loads, sales, sales_program
from scripts import write_lines


def answer(body):
    asked = body["messages"][-1]["content"]
    text = load_program(asked) if "crates" in asked else sales_program(asked) if "earn" in asked else "Ada"
    return completion(choice(text, tokens=[text]))


@pytest.fixture
def server(server):
    server.respond = answer
    return server


@pytest.fixture
def collect(tmp_path, server):
    """The arguments of a run that writes 30 outcomes to `outcomes.jsonl`."""
    questions = [{"id": n, "question": f"Who is the heir of person{n}?", "answer": "Ada"} for n in range(30)]
    data = write_lines(tmp_path / "questions.jsonl", questions)
    output = tmp_path / "outcomes.jsonl"
    return ["collect", data, "-o", output, "--routes=reason", "--model=openai:x", "--json"]


@pytest.fixture
def make(tmp_path, server):
    """The arguments of a run that makes two tools in `box`."""
    data = write_lines(tmp_path / "examples.jsonl", [*loads()[:3], *sales()[:3]])
    return ["toolbox", "make", data, "--toolbox", tmp_path / "box", "--model=openai:x", "--json"]


@pytest.fixture
def start():
    """Starts the command line, to be killed at a step of writing, or with room for so many bytes a file."""
    started = []

    def run(*arguments, kill=None, room=2**40, **streams):
        fault = ["room", room] if kill is None else ["kill", kill]
        command = [sys.executable, Path(__file__).with_name("doomed.py"), *fault, *arguments]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        started.append(subprocess.Popen(list(map(str, command)), text=True, **pipes))
        return started[-1]

    yield run
    for process in started:
        with process:
            process.kill()
