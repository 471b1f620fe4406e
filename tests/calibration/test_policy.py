import json

import pytest

from benchmarks import calibration_worlds as worlds
from tooltriage.calibration import calibrate, report
from tooltriage.core.errors import InputError
from tooltriage.decide.policy import HELP, Policy


def test_thresholds_follow_self_dc():
    policy = Policy.from_alpha_beta(0.2, 0.1)
    routes = [policy.choose({"confidence": c}) for c in (0.1, 0.2, 0.3, None, float("nan"))]
    assert routes == [HELP, "decompose", "reason", HELP, HELP]
    assert not policy.fitted


@pytest.mark.parametrize(
    "fields", [{"low": 0.9, "high": 0.1}, {"high": 60}, {"low": float("nan")}, {"lo": 0}]
)
def test_bad_values_are_input_errors(fields):
    with pytest.raises(InputError):
        Policy(**fields)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 4, "novel": 1}', "newer"),
        ('{"low": ', "not valid JSON"),
        ("[]", "one JSON object"),
        ('{"hurdles": {"retrieve": 0}}', "same routes"),
        ('{"probability": {"method": "platt", "signals": {"a": {"x": [1, 0], "y": [0, 1]}}}}', "increase"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, cause):
    (tmp_path / "policy.json").write_text(text)
    with pytest.raises(InputError, match=rf"policy\.json.*{cause}"):
        Policy.load(tmp_path / "policy.json")


@pytest.mark.parametrize("objective", [{"max_loss": 0.05}, {"budget": 0.6}, {"price_per_call": 0.05}])
@pytest.mark.parametrize("world", [worlds.informative, worlds.mixed])
def test_replay_equals_live_after_a_round_trip(tmp_path, world, objective):
    fitted = calibrate(worlds.draw(world, 1000, seed=1), **objective)
    fitted.save(tmp_path / "policy.json")
    policy = Policy.load(tmp_path / "policy.json")
    assert policy == fitted and policy.signals
    assert json.loads((tmp_path / "policy.json").read_text())["format"] == 1

    outcomes = worlds.draw(world, 300, seed=2)
    for outcome, odd in zip(outcomes, [None, float("nan"), float("inf"), 1e308, -1e308, 0] * 3, strict=False):
        outcome["signals"][min(policy.signals)] = odd
    for outcome, row in zip(outcomes, report(outcomes, policy).rows(), strict=True):
        signals = outcome["signals"]
        helped = outcome["routes"][row.route].get("signals", {})
        assert row.route == policy.choose(signals) and row.route in policy.routes
        assert row.confidence == policy.confidence(signals)
        assert row.kept_draft == policy.keeps_draft(row.route, signals, helped)
