"""No command destroys a file, and a torn line costs no whole record."""

import json
import os
import shutil
import threading
from pathlib import Path

import pytest

from tooltriage import InputError
from tooltriage.agents import ShadowLog
from tooltriage.core.journal import append_line
from tooltriage.core.outcomes import Outcome
from tooltriage.readers.outcomes import read_outcomes

RELEASED = Path(__file__).parents[1] / "fixtures" / "formats" / "1"
WRITERS = {
    "policy": ("calibrate", "in.jsonl", "-o"),
    "page": ("report", "in.jsonl", "-o"),
    "curves": ("report", "in.jsonl", "--curves"),
    "rows": ("report", "in.jsonl", "--rows"),
    "outcomes": ("collect", "questions", "--model", "openai:m", "-o"),
    "nothing": ("rejudge", "log", "--model", "openai:m", "-o"),
}


def line(number):
    routes = {"reason": {"score": 1, "answer": {"format": 1}}, "agent": {"score": 1, "seconds": 1.5e-7}}
    text = 'Is "\N{SNOWMAN}\N{GRINNING FACE}" {"format": 1, "metric": x}?'
    return Outcome(id=number, question=text, metric="agreement", baseline="agent", routes=routes).to_line()


def ids(path):
    return [int(outcome.id) for outcome in read_outcomes(path)]


@pytest.fixture
def files(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    for name in ("in.jsonl", "outcomes"):
        shutil.copy(RELEASED / "outcomes.jsonl", name)
    for name in ("curves", "rows"):
        shutil.copy(RELEASED / f"{name}.csv", name)
    os.link("in.jsonl", "link")
    assert cli("report", "in.jsonl", "-o", "page").code == 0
    texts = {
        "policy": '{"low": 0.2}',
        "questions": '{"question": "Who?", "answer": "Al"}',
        "log": line(0),
        "settings.json": '{\n "name": "mine"\n}',
        "mine.html": "<!doctype html><title>Mine</title>",
    }
    for name, text in texts.items():
        Path(name).write_text(text)
    return {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}


@pytest.mark.parametrize("kind", WRITERS)
def test_an_output_replaces_only_its_own_kind(cli, files, kind):
    own = {"outcomes", "in.jsonl", "link", "log"} if kind == "outcomes" else {kind}
    for name in files.keys() - own:
        assert "Will not overwrite" in cli(*WRITERS[kind], name).error()
    assert {name: Path(name).read_bytes() for name in files} == files
    if kind not in ("outcomes", "nothing"):
        assert cli(*WRITERS[kind], kind).code == 0


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(cli, files):
    os.mkfifo("pipe")
    got = []
    reader = threading.Thread(target=lambda: got.append(Path("pipe").read_text()), daemon=True)
    reader.start()
    assert cli("calibrate", "in.jsonl", "-o", "pipe").code == 0
    reader.join(30)
    assert Path("pipe").is_fifo() and "certified" in json.loads(got[0])


def test_a_shadow_log_is_not_added_to_another_kind_of_file(files):
    Path("list").write_text(f"[{line(0)}]")
    for name in ("policy", "questions", "settings.json", "rows", "list"):
        with pytest.raises(InputError, match="Will not overwrite"):
            ShadowLog(name)
    assert {name: Path(name).read_bytes() for name in files} == files


def test_a_line_torn_anywhere_costs_no_whole_record(tmp_path):
    path = tmp_path / "log"
    for torn in [*(line(1)[:cut] for cut in range(1, len(line(1)))), "\0" * 9, line(1)[:30] + "\0"]:
        path.write_text(f"{line(0)}\n{torn}{line(2)}\n{torn}")  # Another process added to the first.
        with pytest.warns(UserWarning, match="cut off"):
            assert ids(path) == [0, 2]
        path.write_text(f"{line(0)}\n{torn}")
        ShadowLog(path)
        assert path.read_text() == line(0) + "\n"


def test_a_whole_last_record_without_its_newline_is_kept(tmp_path):
    path = tmp_path / "log"
    path.write_text(json.dumps(json.loads(line(0)), sort_keys=True))
    append_line(path, line(1))
    assert ids(path) == [0, 1]


@pytest.mark.filterwarnings("default")
def test_calibrate_reads_a_torn_log_and_leaves_it_alone(cli, files):
    Path("in.jsonl").write_bytes(torn := files["in.jsonl"] + line(1)[:50].encode())
    assert "cut off" in cli("calibrate", "in.jsonl", "-o", "first").err
    cli("calibrate", "outcomes", "-o", "second")
    assert Path("first").read_text() == Path("second").read_text()
    assert Path("in.jsonl").read_bytes() == torn


def test_other_damage_is_an_error(tmp_path):
    path = tmp_path / "log"
    path.write_text(f"{line(0)}\n{line(1).replace(', ', ' ', 3)}")
    with pytest.raises(InputError, match="line 2: not valid JSON"):
        ShadowLog(path)
    assert path.read_text().count("routes") == 2
