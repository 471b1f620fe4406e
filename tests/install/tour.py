"""Runs the core's commands in the working folder, with nothing importable but the core's own requirements."""

import contextlib
import io
import json
import os
import sys
import sysconfig
import tomllib
from importlib import machinery, metadata
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]


def core_modules():
    from packaging.requirements import Requirement

    project = tomllib.loads((TESTS.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    waiting = [(line, "") for line in project["dependencies"]]
    seen, modules = set(), {"tooltriage"}
    while waiting:
        line, extra = waiting.pop()
        needed = Requirement(line)
        if (line, extra) in seen or (needed.marker and not needed.marker.evaluate({"extra": extra})):
            continue
        seen.add((line, extra))
        found = metadata.distribution(needed.name)
        modules |= {row.split("/")[0].split(".")[0] for row in found.read_text("RECORD").splitlines()}
        waiting += [(each, name) for each in found.requires or () for name in ("", *needed.extras)]
    return modules


def hide_other_packages():
    allowed, find_spec = core_modules(), machinery.PathFinder.find_spec
    installed = (sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))

    def find_allowed(name, path=None, target=None):
        spec = find_spec(name, path, target)
        places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
        is_package = any(place.startswith(installed) for place in places)
        return None if path is None and is_package and name not in allowed else spec

    machinery.PathFinder.find_spec = find_allowed


def run(*arguments, code=0):
    from tooltriage.cli import main

    sys.argv = ["tooltriage", *arguments]
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main()
        except SystemExit as stopped:
            assert stopped.code == code, f"{arguments}: {err.getvalue()}"
    return json.loads(out.getvalue()) if "--json" in arguments else out.getvalue() + err.getvalue()


def respond(body):
    from chat_server import choice, completion

    asked = body["messages"][-1]["content"]
    text, logprob = ("Tokyo", -0.01) if "capital" in asked else ("Titanic", -3)
    if "Marram Queen" in asked:
        text = "Marram Queen"
    if "Columns:" in asked:
        text = "print(sum(row['n'] for row in rows))"
    return completion(choice(text, tokens=[{"token": text, "logprob": logprob}]))


def tour(url):
    Path("tooltriage.toml").write_text(f'model = "openai:tiny"\nbase_url = "{url}"\ndocs = "fleet.md"')
    Path("fleet.md").write_text("The flagship is the Marram Queen.")
    Path("table.csv").write_text("n\n4\n9\n")
    Path("questions.csv").write_text(
        "question,answer\n" + "The capital?,Tokyo\nWhich flagship?,Marram Queen\n" * 20
    )

    assert "calibrate" in run("--help")
    found = run("doctor", "--json")
    assert found["sandbox"]["layers"]["process"] and "not working" not in found["sandbox"]["status"], found
    assert run("ask", "Total?", "--table=table.csv", "--json")["answer"] == "13"
    assert run("collect", "questions.csv", "-o", "outcomes.jsonl", "--json")["new"] == 40
    run("calibrate", "outcomes.jsonl", "--budget=0.9", "-o", "policy.json")
    run("report", "outcomes.jsonl", "--policy=policy.json", "-o", "report.html")
    assert "<svg" in Path("report.html").read_text(encoding="utf-8")
    assert run("eval", "questions.csv", "--json")["accuracy"] == 1
    assert run("demo", "--json")["results"][1]["answer"] == "Marram Queen"
    assert 'needs the "local" extra' in run("ask", "Why?", "--model=hf:any", code=1)
    assert 'needs the "ray" extra' in run("eval", "questions.csv", "--ray=127.0.0.1:1", code=1)


if __name__ == "__main__":
    for name in [name for name in os.environ if name.startswith(("TOOLTRIAGE_", "OPENAI_"))]:
        del os.environ[name]
    os.environ.update(TOOLTRIAGE_CACHE_DIR=str(Path("cache").resolve()), no_proxy="127.0.0.1")
    if "--hide-other-packages" in sys.argv:
        hide_other_packages()
    sys.path.append(str(TESTS))
    from chat_server import ChatServer

    with ChatServer() as server:
        server.respond = respond
        tour(server.url)
    print("The tour passed.")
