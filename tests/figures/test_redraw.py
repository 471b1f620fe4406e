import json

import pytest

from benchmarks import redraw, store
from benchmarks.tables import answers
from tooltriage.core.outcomes import Outcome
from tooltriage.core.usage import Usage
from tooltriage.evaluation.live import Graded


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "OUTCOMES", tmp_path)
    return tmp_path


def test_the_docs_show_the_stored_outcomes():
    for page in redraw.pages():
        text = page.read_text(encoding="utf-8")
        assert redraw.redrawn(text) == text, f"{page.name} is out of date: run `make figures`"


def test_stored_outcomes_hold_no_text():
    paths = list(store.OUTCOMES.iterdir())
    assert paths
    for path in paths:
        records = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        assert records[0]["format"] == store.FORMAT
        store.check_no_text(records)


@pytest.mark.parametrize(
    "row",
    [
        {"answer": "Paris"},
        {"id": "Who wrote it?"},
        {"notes": {"Who wrote it?": 1}},
        {"a": [{"b": ["Paris"]}]},
    ],
)
def test_text_is_refused_and_the_earlier_rows_stay(folder, row):
    store.save("run", [{"id": "q1", "score": 1}], split="test")
    with pytest.raises(ValueError, match="no text"):
        store.save("run", [row])
    assert store.load("run") == [{"id": "q1", "score": 1}]


def test_a_collected_outcome_loses_its_text():
    routes = {"reason": {"score": 1, "answer": "Paris"}, "program": {"score": 0, "error": "No Paris"}}
    outcome = Outcome(id="q1", question="Where?", setup={"model": "m"}, signals={"p": 0.5}, routes=routes)
    assert store.outcome_row(outcome, split="dev") == {
        "split": "dev",
        "id": "q1",
        "signals": {"p": 0.5},
        "routes": {"reason": {"score": 1}, "program": {"score": 0, "failed": True}},
    }


def test_graded_questions_become_a_table(folder):
    def row(field, system, score, calls):
        usage = Usage(tool_calls=calls, prompt_tokens=1000 * calls, completion_tokens=5)
        graded = Graded(id=field, answer="Paris", notes=("A note.",), score=score, usage=usage)
        return store.graded_row(graded, set=field, system=system)

    systems = [("no_tools", 0, 0), ("always_tools", 1, 2), ("routed", 1, 1), ("routed_to_programs", 1, 3)]
    store.save("mmlu_stem", [row(field, *each) for field in ("math", "science") for each in systems])
    assert "| | Routed | 1.00 (1.00 to 1.00) | +100 (+100 to +100) | 1.00 | 1,005 |" in answers.mmlu_stem()


def test_only_the_marked_block_is_replaced(monkeypatch):
    monkeypatch.setattr(answers, "signals", lambda: "new")
    page = "Before\n<!-- table answers.signals -->\n{}<!-- end -->\nAfter\n"
    assert redraw.redrawn(page.format("old\n")) == page.format("\nnew\n\n")


def test_a_block_without_an_end_does_not_swallow_prose():
    page = "<!-- table gate.costs -->\nProse\n<!-- table gate.messages -->\n<!-- end -->\n"
    with pytest.raises(ValueError, match="<!-- end -->"):
        redraw.redrawn(page)
