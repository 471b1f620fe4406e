"""What earlier versions stored still opens, whole. If one of these fails, mend the code, not the sample."""

import importlib
import json
import shutil
from pathlib import Path

import pytest
from families import SALES, load_question, maker, sales_question

from tooltriage import Policy, Router, Toolbox
from tooltriage.calibration import report
from tooltriage.evaluation.report.exports import curves_csv, rows_csv
from tooltriage.readers.outcomes import read_outcomes
from tooltriage.toolmaker.learning import _Waiting
from tooltriage.toolmaker.records import Ledger, Record, Uses

SAMPLES = Path(__file__).parents[1] / "fixtures/formats/1"


def holds(opened, stored):
    """Whether nothing that was stored is lost or changed. A later version may add fields."""
    if isinstance(stored, dict):
        return all(key in opened and holds(opened[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(opened) == len(stored) and all(map(holds, opened, stored))
    return opened == stored


@pytest.fixture
def box(tmp_path):
    return Toolbox(shutil.copytree(SAMPLES / "toolbox", tmp_path / "box"))


def test_outcomes_and_the_columns_of_their_exports():
    path = SAMPLES / "outcomes.jsonl"
    stored = [json.loads(line) for line in path.read_text().splitlines()]
    assert holds([outcome.model_dump() for outcome in read_outcomes(path)], stored)
    found = report(path, Policy.load(SAMPLES / "policies/budget.json"))
    assert (found.n, found.systems["policy"].accuracy) == (9, 1)
    for name, render in (("rows.csv", rows_csv), ("curves.csv", curves_csv)):
        header = (SAMPLES / name).read_text(encoding="utf-8").splitlines()[0]
        assert render(found).startswith(header)


@pytest.mark.parametrize(
    ("name", "routes"),
    [
        ("thresholds", ["help", "reason"]),
        *((name, ["retrieve", "retrieve"]) for name in ("always", "uncertified")),
        *((name, ["retrieve", "reason"]) for name in ("max_loss", "budget", "price", "after_help")),
    ],
)
def test_policies(name, routes):
    path = SAMPLES / f"policies/{name}.json"
    policy = Policy.load(path)
    assert holds({"format": 1, **policy.model_dump()}, json.loads(path.read_text()))
    signals = [dict.fromkeys(("confidence", "probability", "agreement"), each) for each in (0.1, 0.9)]
    assert [policy.choose(each) for each in signals] == routes
    assert policy.certified == (name == "max_loss")
    assert policy.keeps_draft("retrieve", signals[0], {"support": 0}) == (name == "after_help")


def test_a_checked_policy_and_the_verdicts_on_its_sample():
    samples = SAMPLES.with_name("2")
    policy = Policy.load(samples / "checked_policy.json")
    assert holds(
        {"format": 2, **policy.model_dump()}, json.loads((samples / "checked_policy.json").read_text())
    )
    stored = [json.loads(line) for line in (samples / "outcomes.jsonl").read_text().splitlines()]
    assert holds([outcome.model_dump() for outcome in read_outcomes(samples / "outcomes.jsonl")], stored)
    found = report(samples / "outcomes.jsonl", policy, checked=samples / "checked.csv")
    assert found.certified and found.judge.checks == policy.fit.checks.model_copy(
        update={"judged_loss": None}
    )


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        ("*", Record),
        ("archive/*", Record),
        ("usage/[a-z]*", Uses),
        ("usage/.*", Ledger),
        ("waiting/*", _Waiting),
    ],
)
def test_the_files_of_a_toolbox(box, files, kind):
    stored = {path: json.loads(path.read_text()) for path in box.path.glob(f"{files}.json")}
    assert stored
    for path, content in stored.items():
        assert holds(box._shelf.folder.load(path, kind).model_dump(mode="json"), content)


def test_a_toolbox_still_answers(box):
    box.restore("bump_up")
    assert box.verify() == dict.fromkeys(["bump_up", "earn", "loads_crates_kg_onto"])
    router = Router(maker(), toolbox=box)
    results = [router.ask(load_question(6, 7)), router.ask(sales_question("West"), table=SALES)]
    assert [(each.route, each.answer) for each in results] == [("toolbox", "42"), ("toolbox", "340")]
    assert box.report().reuse == 4


def test_a_toolbox_of_format_2_answers_and_keeps_its_hash(tmp_path):
    """A certified policy holds the hash."""
    box = Toolbox(shutil.copytree(SAMPLES.with_name("2") / "toolbox", tmp_path / "box"))
    for path in box.path.glob("*.json"):
        assert holds(
            box._shelf.folder.load(path, Record).model_dump(mode="json"), json.loads(path.read_text())
        )
    assert (box._shelf.fingerprint, set(box.verify().values())) == ("2edcc3ce1ec3", {None})
    router = Router(maker(), toolbox=box)
    asked = [load_question(6, 7.5), "Share 5 figs among 3 crews", "How far is 3 miles in km?"]
    assert [router.ask(each).answer for each in asked] == ["45", "1.67", "4.828032"]


def test_an_exported_package(box, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(SAMPLES)
    exported = importlib.import_module("exported")
    for case in json.loads((SAMPLES / "exported/cases.json").read_text()):
        assert str(getattr(exported, case["tool"])(**case["arguments"])) == case["result"]
    box.export(tmp_path / "today")
    for name in ("schemas.json", "cases.json"):
        today, stored = (
            json.loads((at / name).read_text()) for at in (tmp_path / "today", SAMPLES / "exported")
        )
        assert holds(today, stored)


def test_outcomes_saved_as_a_list_are_read_but_never_added_to(cli, collect, tmp_path):
    cli(*collect, "--limit=2")
    path = tmp_path / "outcomes.jsonl"
    outcomes = read_outcomes(path)
    path.write_text(text := json.dumps([each.model_dump() | {"format": 1.0} for each in outcomes], indent=1))
    assert read_outcomes(path) == outcomes
    assert ("not JSON Lines" in cli(*collect).error(), path.read_text()) == (True, text)
