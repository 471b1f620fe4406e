"""The toolbox's benchmarks run from end to end. A scripted model shows nothing of accuracy."""

import asyncio

from families import eager, load_program, loads, maker
from scripts import write_lines

from benchmarks import store, toolbox
from benchmarks.reuse import __main__ as reuse
from benchmarks.tables import toolbox as tables
from tooltriage import Toolbox


def test_programs_vote_where_one_spends_less_than_the_toolbox(tmp_path):
    records = [each | {"id": f"q{at}", "meta": {"task": "loads"}} for at, each in enumerate(loads())]
    (tmp_path / "bbh").mkdir()
    write_lines(tmp_path / "bbh/dev.jsonl", records[:3])
    write_lines(tmp_path / "bbh/test.jsonl", [records[0] | {"id": "again"}, records[3]])
    found = store.Rows(toolbox.measure(maker(load_program), tmp_path, "bbh", "test", 2, votes=True))
    store.check_no_text(found)
    tools, voting = found.where(system="toolbox"), found.where(system="voting")
    assert sorted(tools.column("route")) == ["program", "toolbox"]
    assert voting.total("tokens") > found.where(system="program").total("tokens")
    assert "| loads, 2 questions | 1 | 1 (1 right) |" in tables.comparison(found)


def test_the_formulas_are_added_and_filled_from_a_note(tmp_path):
    note = "Seen on day 3, with a fever of 39. " * 9 + "She is 1.6 m and 64 kg.\nWhat is her body mass index?"
    record = {"id": "note", "question": note, "answers": ["25.1"], "meta": {"lower": "24", "upper": "26"}}
    model = eager({"weight": "64 kg", "height": "1.6 m"})
    found = store.Rows(toolbox.compare(model, "medcalc", [], [record], tmp_path, 1))
    assert found.where(system="making").total("tools") == 21
    assert [(each["route"], each["score"]) for each in found.where(system="toolbox")] == [("toolbox", 1)]


def test_any_start_of_the_reuse_cases_is_balanced(tmp_path):
    chosen = reuse.cases("dev", 20)
    assert len({(each["family"], each["kind"]) for each in chosen}) == 20
    rows = store.Rows(asyncio.run(reuse.measure(chosen[:2], Toolbox(tmp_path), maker())))
    assert "| Look-alikes | 1 | 0 | 0 | 1 | 0 |" in tables.reuse(rows)
