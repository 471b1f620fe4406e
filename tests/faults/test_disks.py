"""A disk that fills up, and files that are damaged."""

import contextlib
import errno
import itertools
import os
import random
import shutil
import sqlite3
from pathlib import Path

import pytest
from families import load_question, loads, maker

from tooltriage import Retriever, Router, Toolbox, TooltriageError
from tooltriage.core.store import DiskStore
from tooltriage.readers.outcomes import read_outcomes

SAMPLES = Path(__file__).parents[1] / "fixtures/formats/1"


@pytest.fixture
def full_disk(monkeypatch):
    """Within it, only so many files can still be written."""

    @contextlib.contextmanager
    def after(writes):
        count = itertools.count()

        def fsync(descriptor):
            if next(count) >= writes:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            yield

    return after


@pytest.fixture
def box(tmp_path):
    return Toolbox(shutil.copytree(SAMPLES / "toolbox", tmp_path / "box"))


def test_collect_on_a_full_disk_leaves_whole_lines(cli, start, collect, tmp_path):
    process = start(*collect, room=8000)
    warning, failure = process.communicate()[1].splitlines()
    assert "without the reply cache" in warning
    assert (process.returncode, "outcomes.jsonl: File too large. Make room" in failure) == (1, True)
    kept = len(read_outcomes(tmp_path / "outcomes.jsonl"))
    assert cli(*collect).json["earlier"] == kept > 0


def test_output_sent_to_a_full_disk_gets_one_line(start, box, tmp_path):
    with (tmp_path / "list.json").open("w") as output:
        process = start("toolbox", "list", "--toolbox", box.path, "--json", room=10, stdout=output)
    (line,) = process.communicate()[1].splitlines()
    assert (process.returncode, "File too large" in line) == (1, True)


@pytest.mark.parametrize("command", [["calibrate", "--budget=0.5"], ["report"]])
def test_a_policy_or_report_is_not_lost_to_a_full_disk(cli, full_disk, tmp_path, command):
    cli(*command, SAMPLES / "outcomes.jsonl", "-o", output := tmp_path / "old")
    before = output.read_text()
    with full_disk(0):
        assert "No space left" in cli(*command, SAMPLES / "outcomes.jsonl", "-o", output).error(1)
    assert (output.read_text(), list(tmp_path.glob("*.tmp"))) == (before, [])


def test_make_on_a_full_disk_leaves_no_part_of_a_tool(full_disk, tmp_path):
    box = Toolbox(tmp_path / "box")
    for writes in range(3):
        with full_disk(writes), pytest.raises(TooltriageError, match="No space left"):
            box.make(loads()[:3], maker())
        assert {path.name for path in box.path.iterdir()} <= {".lock", ".gitignore", "usage"}
    assert len(box.make(loads()[:3], maker()).made) == 1


def test_an_export_can_be_repeated_after_a_full_disk(box, full_disk, tmp_path):
    with full_disk(2), pytest.raises(TooltriageError, match="No space left"):
        box.export(tmp_path / "package")
    assert box.export(tmp_path / "package") == box.names


def test_a_router_answers_on_a_full_disk(box, full_disk, tmp_path):
    with full_disk(0):
        assert Router(maker(), toolbox=box).ask(load_question(2, 4)).route == "toolbox"
        learner = Router(maker(work=("Answer: 7", 0.1)), toolbox=Toolbox(tmp_path / "new", learn=True))
        result = learner.ask(load_question(2, 4))
    assert (result.answer, "No space left" in result.notes[0]) == ("8", True)


def test_damaged_counts_start_afresh(box):
    for path in (box.path / "usage").iterdir():
        path.write_text("<<<<<<< HEAD")
    with pytest.warns(UserWarning, match="damaged file afresh"):
        assert Router(maker(), toolbox=box).ask(load_question(2, 4)).route == "toolbox"
        assert box.report().reuse == 1


def test_a_cache_entry_that_still_parses_is_not_believed(tmp_path):
    store = DiskStore(tmp_path, "cache")
    store.set("sum", b"350")
    with contextlib.closing(sqlite3.connect(tmp_path / "cache.db", isolation_level=None)) as database:
        database.execute("UPDATE Cache SET value = ?", [b"850"])
        assert store.get("sum") is None
        database.execute("UPDATE Cache SET tag = NULL")
        assert store.get("sum") is None


def damaged(data, rng):
    """Cut short, or with a few bytes changed where there is content."""
    if rng.random() < 0.2:
        return data[: rng.randrange(len(data))]
    changed = bytearray(data)
    for at in rng.choices([at for at, byte in enumerate(data) if byte], k=rng.choice([1, 10])):
        changed[at] ^= 1 << rng.randrange(8)
    return bytes(changed)


@pytest.mark.filterwarnings("ignore:Going on without")
def test_a_damaged_store_gives_the_right_value_or_none(tmp_path):
    """Replies, embeddings and both kinds of tool result are kept in such a store."""
    values = {f"key{n}": b"%d," % n * 30 for n in range(20)}
    store = DiskStore(tmp_path / "sound", "cache")
    for key, value in values.items():
        store.set(key, value)
    store._cache.close()
    sound, rng = (tmp_path / "sound/cache.db").read_bytes(), random.Random(0)
    for attempt in range(40):
        (folder := tmp_path / str(attempt)).mkdir()
        (folder / "cache.db").write_bytes(damaged(sound, rng))
        store = DiskStore(folder, "cache")
        assert all(store.get(key) in (None, value) for key, value in values.items())
        store.set("new", b"1")
        assert store.get("new") in (None, b"1")


def test_an_index_with_any_file_damaged_finds_the_same(tmp_path):
    (docs := tmp_path / "docs.md").write_text("# Ferries\n\nThey leave at 9.\n\n# Fares\n\nFerries cost 5.\n")
    expected, rng = Retriever.from_path(docs).search("ferries"), random.Random(0)
    for file in sorted(path for path in (tmp_path / "cache/indexes").rglob("*") if path.is_file()):
        file.write_bytes(damaged(file.read_bytes(), rng))
        assert Retriever.from_path(docs).search("ferries") == expected != []


def test_an_index_that_cannot_be_saved_is_still_used(tmp_path, monkeypatch):
    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    (docs := tmp_path / "docs.txt").write_text("Ferries leave at 9.")
    monkeypatch.setattr(Path, "write_text", no_room)
    with pytest.warns(UserWarning, match="Cannot cache the index.*No space left"):
        assert Retriever.from_path(docs).search("ferries")
    assert not list((tmp_path / "cache/indexes").iterdir())
