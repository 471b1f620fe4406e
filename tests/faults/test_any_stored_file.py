"""However a stored file was edited, it works or is refused in words."""

import contextlib
import json
import shutil
from pathlib import Path

import pytest
from families import SALES, load_question, maker, sales_question
from fuzzing import edits_of, seeded
from hypothesis import given, settings
from hypothesis import strategies as st
from scripts import scripted, write_lines

from tooltriage import InputError, Policy, Router, Toolbox, ToolError
from tooltriage.calibration import report
from tooltriage.sandbox import Sandbox

pytestmark = pytest.mark.filterwarnings("ignore")
SAMPLES = Path(__file__).parents[1] / "fixtures/formats/1"
OUTCOMES = [json.loads(line) for line in (SAMPLES / "outcomes.jsonl").read_text().splitlines()]
SETUP = OUTCOMES[0]["setup"] | {"prompts": {"draft": "692393c4"}}


def stored(name):
    return json.loads((SAMPLES / name).read_text())


@seeded
@given(edits_of(stored("policies/after_help.json")) | edits_of({"format": 1, "low": 0.3, "setup": SETUP}))
def test_any_policy(tmp_path, fields):
    (path := tmp_path / "policy.json").write_text(json.dumps(fields))
    with contextlib.suppress(InputError):
        policy = Policy.load(path)
        policy.save(path)
        assert Policy.load(path).choose({"probability": 0.4}) in policy.routes
        router = Router(
            scripted(draft="Ada", read="Ada", split=""), policy=policy, retriever=lambda _: ["Ada"]
        )
        assert router.ask("Who?").answer in ("Ada", "")  # The policy may bring a limit of 0.


@settings(seeded, max_examples=50)
@given(edits_of(OUTCOMES[0] | {"setup": {}}))
def test_any_outcome(tmp_path, line):
    path = write_lines(tmp_path / "o.jsonl", [line, *(each | {"setup": {}} for each in OUTCOMES[1:3])])
    with contextlib.suppress(InputError):
        assert json.dumps(report(path).to_dict(), allow_nan=False)


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox() as box:
        yield box


FILES = ["earn", "loads_crates_kg_onto", "usage/earn", "usage/.making", "tables/13aa6ae071757cc6"]


@settings(seeded, max_examples=30)
@given(st.one_of(st.tuples(st.just(name), edits_of(stored(f"toolbox/{name}.json"))) for name in FILES))
def test_any_toolbox_file(tmp_path, sandbox, edit):
    name, content = edit
    box = Toolbox(shutil.copytree(SAMPLES / "toolbox", tmp_path / "box", dirs_exist_ok=True), sandbox=sandbox)
    (box.path / f"{name}.json").write_text(json.dumps(content))
    with contextlib.suppress(InputError, ToolError):
        router = Router(maker(), toolbox=box, programs=False)
        assert router.ask(load_question(2, 4)).answer
        assert router.ask(sales_question("East"), table=SALES).answer
        assert json.dumps(box.report().to_dict(), allow_nan=False)
        assert box.verify(name if name in FILES[:2] else "earn")
