import socket
import subprocess
import sys

import pytest
from chat_server import choice, completion, error
from real_server import CONTEXT_WINDOW, MODEL
from scripts import write_lines

REMOTE = ("--model", "openai:tiny")


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "fleet.md").write_text("The flagship is the Marram Queen.")
    return tmp_path / "fleet.md"


@pytest.fixture(autouse=True)
def knows_only_capitals(server):
    def respond(body):
        asked = body["messages"][-1]["content"]
        text, logprob = ("Tokyo", -0.01) if "capital" in asked else ("Titanic", -3)
        if "[1]" in asked:
            text = "Marram Queen"
        if "Columns:" in asked:
            text = "print(sum(row['n'] for row in rows))"
        return completion(choice(text, tokens=[{"token": text, "logprob": logprob}]))

    server.respond = respond


def test_ask_as_json_then_from_the_cache(cli, docs, server):
    command = (
        "ask",
        "Which flagship?",
        "--docs",
        docs,
        *REMOTE,
        "--prompt-price=1e6",
        "--completion-price=0",
        "--json",
    )
    first, second = cli(*command).json, cli(*command).json
    assert (first["answer"], first["route"], first["sources"][0]["id"]) == (
        "Marram Queen",
        "retrieve",
        "fleet.md",
    )
    assert (first["usage"]["prompt_tokens"], first["usage"]["cost"], first["usage"]["cached_calls"]) == (
        20,
        20,
        0,
    )
    assert (second["usage"]["prompt_tokens"], second["usage"]["cached_calls"], len(server.bodies)) == (
        20,
        2,
        2,
    )


def test_a_cached_reply_is_priced_and_judged_like_a_fresh_one(cli, server):
    server.script(completion())
    command = ("ask", "The capital?", *REMOTE, "--json")
    assert cli(*command).json["usage"]["cost"] is None
    usage = cli(*command, "--prompt-price=1e6", "--completion-price=0").json["usage"]
    probes = 3  # The check for greedy decoding is never replayed.
    assert (usage["cost"], usage["cached_calls"]) == (usage["prompt_tokens"], usage["model_calls"] - probes)
    assert "no log-probabilities" in cli(*command, "--confidence=probability").error()


def test_half_an_emoji_is_no_error(cli):
    assert cli("ask", "The capital? \ud83d", *REMOTE, "--json").json["answer"] == "Tokyo"


def test_ask_draws_a_tree_in_which_text_stays_text(cli, docs):
    out = cli("ask", "Which [bold]flagship[/x] \x1b[2J?", "--docs", docs, *REMOTE).out
    assert "[bold]flagship[/x]" in out
    assert "\x1b" not in out
    for part in ("── draft: Titanic", "Answer: Marram Queen", "Source: [fleet.md]", "1 tool call,"):
        assert part in out


def test_ask_about_a_table(cli, tmp_path):
    (tmp_path / "t.csv").write_text("n\n4\n9\n")
    result = cli("ask", "Total?", "--table", tmp_path / "t.csv", *REMOTE, "--json").json
    assert (result["answer"], result["route"]) == ("13", "program")


def test_decide_with_the_users_own_signal_and_retriever(cli, tmp_path, monkeypatch):
    (tmp_path / "my_parts.py").write_text(
        "def hunch(question, answer): return 0.25\ndef search(query): return []"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    options = ("--confidence=my_parts:hunch", "--retriever=my_parts:search", *REMOTE)
    assert "Route: retrieve, confidence 0.25" in cli("decide", "The capital?", *options).out
    assert cli("decide", "The capital?", *options, "--alpha=0.2", "--json").json["route"] == "decompose"


@pytest.mark.parametrize("name", ["ours", "theirs"])
def test_the_retriever_flag_takes_an_object(cli, tmp_path, monkeypatch, name):
    (tmp_path / "my_retrievers.py").write_text(
        "import types, tooltriage\n"
        "theirs = types.SimpleNamespace(invoke=lambda query: [{'id': 'p1', 'text': 'Marram Queen'}])\n"
        "ours = tooltriage.Retriever(theirs)"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    result = cli("ask", "Which flagship?", f"--retriever=my_retrievers:{name}", *REMOTE, "--json").json
    assert [source["id"] for source in result["sources"]] == ["p1"]


QUESTIONS = [
    {"question": "The capital?", "answers": ["Tokyo"]},
    {"question": "Which flagship?", "answers": ["the Marram Queen"]},
    {"question": "Whose flagship?", "answer": "Skerrow"},
]


def test_eval(cli, docs, tmp_path):
    data = write_lines(tmp_path / "q.jsonl", QUESTIONS)
    finished = cli("eval", data, "--docs", docs, "--public-docs", *REMOTE, "--json")
    assert (finished.json["n"], finished.json["accuracy"], finished.json["usage"]["tool_calls"]) == (
        3,
        2 / 3,
        2,
    )
    assert "3/3" in finished.err
    assert "Accuracy 1.000 on 2 questions" in cli("eval", data, "--docs", docs, *REMOTE, "--limit=2").out


def test_eval_scores_a_refused_question_zero_but_never_an_outage(cli, tmp_path, server):
    data = write_lines(tmp_path / "q.jsonl", QUESTIONS)
    answer = server.respond
    server.respond = lambda body: error(400) if "Whose" in str(body) else answer(body)
    assert cli("eval", data, *REMOTE, "--json").json["errors"] == 1
    server.script(error(429, code="insufficient_quota"))
    cli("eval", data, *REMOTE, "--no-cache").error(1)


def test_collect_calibrate_report_ask(cli, docs, tmp_path):
    data = write_lines(tmp_path / "q.jsonl", QUESTIONS[:2] * 100)
    outcomes, policy = tmp_path / "o.jsonl", tmp_path / "p.json"
    assert cli("collect", data, "--routes=reason,retrieve", "-o", outcomes, "--docs", docs, *REMOTE).code == 0
    assert cli("calibrate", outcomes, "-o", policy, "--max-loss=0.05", "--json").json["certified"]
    replayed = cli("report", outcomes, "--policy", policy, "--json").json["systems"]["policy"]
    live = cli("eval", data, "--docs", docs, "--policy", policy, *REMOTE, "--json").json
    assert (
        (replayed["accuracy"], replayed["tool_calls"])
        == (live["accuracy"], live["usage"]["tool_calls"] / 200)
        == (1, 0.5)
    )
    other = cli("ask", "The capital?", "--docs", docs, "--policy", policy, "--model=openai:other", "--json")
    assert not other.json["certified"]
    assert other.err.startswith("Warning: The policy was fitted for another setup")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", " "], "The question is empty"),
        (["ask", "Why?", "--model=gpt"], "Write hf:NAME_OR_FOLDER, openai:NAME"),
        (["ask", "Why?", "--model=hf:./no/such/folder"], "Cannot load the model"),
        (["ask", "Why?", "--docs=nowhere"], "nowhere: No such file"),
        (["ask", "Why?", "--table=nowhere.csv"], "nowhere.csv: No such file"),
        (["ask", "Why?", "--policy=nowhere.json"], "nowhere.json: No such file"),
        (["ask", "Why?", "--confidence=no_module:f"], "No module named 'no_module'"),
        (["ask", "Why?", "--low=0.9", "--high=0.1"], "above high"),
        (["ask", "Why?", "--low=0.1", "--alpha=0.5"], "only one of"),
        (["ask", "Why?", "--base-url=http://127.0.0.1:1"], "goes with --model openai"),
        (["ask", "Why?", *REMOTE, "--prompt-price=nan", "--completion-price=1"], "Prices must be"),
        (["eval", "nowhere.jsonl"], "nowhere.jsonl: No such file"),
    ],
)
def test_a_mistake_gets_one_line(cli, arguments, cause):
    assert cause in cli(*arguments).error()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no questions"),
        ('{"question": "a", "answers": ["b"]}\n{"question": ', "line 2: not valid JSON"),
        ('\n{"text": "a"}', 'line 2: There is no "question"'),
        ('{"id": 1, "question": "a"}\n{"id": "1", "question": "b"}', "also that of line 1"),
        ('{"question": "a"}', 'no "answers"'),
        ('{"question": "a", "choices": ["x", "y"], "answer": 1}', "none of the choices"),
    ],
)
def test_a_bad_question_file_gets_one_line(cli, tmp_path, content, cause):
    (tmp_path / "q.jsonl").write_text(content)
    assert cause in cli("eval", tmp_path / "q.jsonl").error()


def test_an_unreachable_server_gets_one_line(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert address in cli("ask", "Why?", *REMOTE, f"--base-url=http://{address}/v1").error(1)


def test_against_a_real_server(cli, real_server_url):
    options = (f"--model=openai:{MODEL}", f"--base-url={real_server_url}")
    result = cli("ask", "What is the capital of France?", *options, "--low=0", "--high=0", "--json").json
    assert "Paris" in result["answer"]
    assert result["usage"]["prompt_tokens"] > 0
    assert "context window" in cli("ask", "Why? " * CONTEXT_WINDOW, *options).error()


def test_doctor(cli):
    found = cli("doctor", "--json").json
    assert found["extras"]["local"]
    assert found["sandbox"]["layers"]["process"]
    assert "seccomp: " in cli("doctor").out


@pytest.mark.parametrize("arguments", [["-c", "import tooltriage"], ["-m", "tooltriage", "--help"]])
def test_starting_up_loads_no_heavy_library(arguments):
    finished = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "tooltriage.router" in loaded
    assert not loaded & {"torch", "transformers", "sklearn", "numpy", "pandas"}
