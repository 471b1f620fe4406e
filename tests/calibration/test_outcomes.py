import json

import pytest

from tooltriage.calibration import calibrate
from tooltriage.core.errors import InputError
from tooltriage.core.outcomes import Deciding, Outcome
from tooltriage.readers.outcomes import read_outcomes

GOOD = {"routes": {"reason": {"score": 1}, "retrieve": {"score": 0.5}}}


def write(tmp_path, *records):
    path = tmp_path / "outcomes.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_a_users_log_needs_only_scores(tmp_path):
    record = GOOD | {"id": 7, "trace": "their own field", "signals": {"a": float("inf"), "b": True}}
    [outcome] = read_outcomes(write(tmp_path, record))
    assert (outcome.id, outcome.signals) == ("7", {"a": None, "b": 1})


def test_a_written_line_reads_back(tmp_path):
    outcome = Outcome(question="Qu\u2028oi \ud800?", deciding=Deciding(tokens=3), **GOOD)
    (tmp_path / "o.jsonl").write_text(outcome.to_line() + "\n")
    assert read_outcomes(tmp_path / "o.jsonl") == [outcome]


def test_deciding_may_be_a_usage_record():
    assert Deciding(prompt_tokens=5, completion_tokens=2).tokens == 7
    assert Deciding(prompt_tokens=5, completion_tokens=None).tokens is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"routes": {"reason": {"score": 2}}}, "routes.reason.score"),
        ({"routes": {"reason": {"score": float("nan")}}}, "finite"),
        ({"routes": {"reason": {"score": 1, "tokens": -1}}}, "tokens"),
        ({"routes": {"reason": {"score": 1}}}, "Every route must be run"),
        ({"routes": {"reason": {"score": 1, "tool_calls_by_kind": {"a": 10**400}}}}, "by_kind"),
        ({"routes": {}}, "routes"),
        ({"signals": {"mood": "high"}}, "signals.mood"),
        ({"forced_route": "toolbox"}, "forced_route"),
        ({"setup": {"model": "another"}}, "setup"),
        ({"metric": "agreement"}, "metric"),
        ({"format": 2}, "newer"),
    ],
)
def test_a_bad_line_is_named(tmp_path, change, cause):
    with pytest.raises(InputError, match=rf"outcomes\.jsonl, line 2\b.*{cause}"):
        calibrate(write(tmp_path, GOOD, GOOD | change))
