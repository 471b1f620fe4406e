"""The toolbox on disk, and its commands."""

import io
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from families import LOADS, SALES, load_question, loads, maker, sales, sales_program
from scripts import write_lines

from tooltriage import InputError, Router, Toolbox


@pytest.fixture
def box(tmp_path):
    box = Toolbox(tmp_path / "box")
    box.make(loads(), maker())
    return box


def edit(box, old, new, suffix="py"):
    path = box.path / f"{box.names[0]}.{suffix}"
    path.write_text(path.read_text().replace(old, new))


def test_an_edit_must_pass_verification_even_under_a_running_router(box):
    router = Router(maker(), toolbox=box)
    assert router.ask(load_question(2, 4)).route == "toolbox"
    edit(box, "crates * kg", "crates + kg")
    result = router.ask(load_question(2, 4))
    assert (result.route, "was edited, and fails verification" in result.notes[0]) == ("reason", True)
    edit(box, "crates + kg", "kg * crates")
    assert (router.ask(load_question(2, 4)).route, box.report().tools[0].status) == ("toolbox", "edited")
    box.verify()
    assert box.report().tools[0].status == "active"


def test_a_lookup_table_of_the_stored_cases_is_no_valid_edit(box):
    edit(box, "crates * kg", f"{ {a: a * b for a, b in LOADS} }[crates]")
    assert "looks its cases up" in box.verify(box.names[0]).popitem()[1]


def test_somebody_elses_tool_never_runs_in_the_host(box, tmp_path):
    edit(box, "def ", f"open({str(tmp_path / 'marker')!r}, 'w')\ndef ")
    with pytest.raises(InputError, match="fails verification"):
        box.export(tmp_path / "package")
    assert all(box.verify().values())
    assert not (tmp_path / "marker").exists()


def test_a_damaged_record_costs_one_tool_and_a_newer_one_is_refused(box):
    name = box.names[0]
    (box.path / "other.py").write_text("")
    (box.path / "other.json").write_text("{")
    with pytest.warns(UserWarning, match="Left out the tool other"):
        assert Toolbox(box.path).names == [name]
    (box.path / "other.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="newer tooltriage"):
        Router(maker(), toolbox=Toolbox(box.path))


def test_trimming_archives_what_others_outran_and_nothing_is_lost(box):
    (busy,), (idle,) = box.names, box.make(sales(), maker(sales_program)).made
    assert box.trim() == []
    Router(maker(), toolbox=box).ask_many([load_question(n, 2) for n in range(3)])
    assert (box.trim(), box.names) == ([idle], [busy])
    box.restore(idle)
    assert (box.trim(), box.call(idle, "East", table=SALES)) == ([], 75)


def test_concurrent_writers_lose_no_tool_and_no_count(box):
    def work(offset):
        own = Toolbox(box.path)
        given = [{"question": f"Bump {n} up", "answers": [n + offset]} for n in (11, 12, 13)]
        given = [each | {"question": each["question"] + " now" * offset} for each in given]
        own.make(given, maker(lambda asked: f"print({asked.split()[1]} + {offset})"))
        Router(maker(), toolbox=own).ask_many([load_question(2, 4)] * 5)

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, (1, 2, 3)))
    report = Toolbox(box.path).report()
    assert (report.size, report.reuse) == (4, 15)


@pytest.mark.parametrize("writes", range(6))
def test_a_stop_at_any_write_leaves_a_toolbox_that_the_next_run_completes(tmp_path, monkeypatch, writes):
    replace, left = Path.replace, iter(range(writes))

    def stop_in_the_end(path, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stop_in_the_end)
        box = Toolbox(tmp_path / "box")
        box.remove(*box.make(sales(), maker(sales_program)).made)
    box = Toolbox(tmp_path / "box")
    box.make(sales(), maker(sales_program))
    assert list(box.verify().values()) == [None]


def test_the_export_is_a_package_whose_tests_pass(box, cli, tmp_path):
    box.make(sales(), maker(sales_program))
    given = [{"question": f"{n} * 3 =", "answers": [3 * n]} for n in (4, 5, 6)]
    box.make(given, maker(lambda asked: f"print({asked[:-2]})"))
    assert (
        len(
            cli("toolbox", "export", "--toolbox", box.path, "-o", tmp_path / "made", "--json").json[
                "exported"
            ]
        )
        == 3
    )
    assert not any("tooltriage" in path.read_text() for path in (tmp_path / "made").glob("*.py"))
    tests = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", "made"]
    assert "13 passed" in subprocess.run(tests, cwd=tmp_path, capture_output=True, text=True).stdout
    schemas = json.loads((tmp_path / "made/schemas.json").read_text())
    assert {"crates": {"type": "number"}, "kg": {"type": "number"}} in [
        each["parameters"]["properties"] for each in schemas
    ]
    assert (
        "already exists" in cli("toolbox", "export", "--toolbox", box.path, "-o", tmp_path / "made").error()
    )


def test_the_commands(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("tooltriage.cli.model_options.load_model", lambda *_, **__: maker())
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n\n84\n"))
    folder, questions = tmp_path / "box", write_lines(tmp_path / "q.jsonl", loads(answers=False))

    def toolbox(*arguments):
        return cli("toolbox", *arguments, "--toolbox", folder)

    assert "no toolbox at" in toolbox("list").error()
    (name,) = toolbox("make", questions, "--review", "--json").json["made"]
    assert [(each["name"], each["verified_by"]) for each in toolbox("list", "--json").json["tools"]] == [
        (name, "user")
    ]
    assert "return crates * kg" in toolbox("show", name).out
    assert toolbox("call", name, "-3", "kg=4", "--json").json["value"] == -12
    assert "takes crates, kg" in toolbox("call", name, "1", "2", "3").error()
    assert "not JSON for a number" in toolbox("call", name, "many", "2").error()
    assert "no tool named" in toolbox("show", "../box").error()
    assert cli("ask", load_question(2, 4), "--toolbox", folder, "--json").json["route"] == "toolbox"
    assert toolbox("trim", "--min-uses", "9").out == "Archived nothing.\n"
    assert toolbox("remove", name).code == 0
    assert "archived" in toolbox("list", "--archived").out
    assert (toolbox("restore", name).code, toolbox("verify").out) == (0, f"{name}: passed.\n")
    edit(Toolbox(folder), "crates * kg", "1")
    assert toolbox("verify").code == 1


def test_the_report_shows_the_toolbox(box, cli, tmp_path):
    outcome = {"routes": {"reason": {"score": 0}, "program": {"score": 1}}}
    arguments = ["report", write_lines(tmp_path / "o.jsonl", [outcome] * 3), "--toolbox", box.path]
    assert cli(*arguments, "--json", "-o", tmp_path / "r.html").json["toolbox"]["size"] == 1
    assert box.names[0] in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("name", ["math", "tables"])
def test_the_example_toolboxes_pass_verification(name, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "examples/toolboxes" / name, tmp_path / name)
    faults = Toolbox(folder).verify()
    assert faults
    assert not any(faults.values())
