"""Large tables and slow graders."""

import threading

import pytest
from families import maker
from scripts import scripted

from tooltriage import Router
from tooltriage.core.concurrency import run_sync
from tooltriage.core.table import Column, Table
from tooltriage.evaluation import collect
from tooltriage.evaluation.live import evaluate
from tooltriage.readers import read_questions
from tooltriage.sandbox import Sandbox
from tooltriage.toolmaker import ProgramRoute, running


@pytest.mark.parametrize(
    ("row", "count", "limits"),
    [
        ((1, 2), 0, (5, 512)),
        ((1, 2), 500_000, (5, 512)),
        ((1,) * 6, 10**6, (30, 1792)),
        (("x" * 1000,), 10**5, (30, 1792)),
    ],
)
def test_the_default_limits_grow_with_the_table(row, count, limits):
    box = running.Sandboxes().for_table(
        Table(tuple("abcdef"[: len(row)]), tuple(Column([cell] * count) for cell in row))
    )
    assert (box._timeout, box._memory_mb) == limits


def test_a_program_gets_the_larger_limits_unless_a_sandbox_was_given(monkeypatch):
    monkeypatch.setattr(running, "_STEP_CELLS", 1)
    model, table = maker("len(rows) + len(bytes(600 * 2**20)) * 0"), [{"a": 1}, {"a": 2}]
    assert Router(model).ask("How many?", table=table).answer == "2"
    given = Router(model, programs=ProgramRoute(sandbox=Sandbox()))
    assert "MemoryError" in given.ask("How many?", table=table).notes[0]


def test_the_type_of_an_error_is_not_taken_from_its_text():
    with Sandbox() as box:
        codes = ("raise LookupError", "raise ValueError('LookupError')", "1 / 0  # LookupError", "1")
        assert [box.run(code).error_type for code in codes] == [
            "LookupError",
            "ValueError",
            "ZeroDivisionError",
            None,
        ]


def test_a_slow_grade_holds_up_no_other_question(tmp_path):
    both = threading.Barrier(2)

    def grader(answer, gold):
        return both.wait(60) >= 0

    router = Router(scripted(draft="Ada"))
    questions = read_questions([{"question": f"Who is {name}?", "answer": "Ada"} for name in ("he", "she")])
    assert run_sync(evaluate(router, questions, metric=grader)).to_dict()["accuracy"] == 1
    assert collect(router, questions, tmp_path / "o.jsonl", routes="reason", metric=grader).new == 2
