import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import calibration_recorded
from benchmarks import calibration_worlds as worlds
from tooltriage.calibration import calibrate, report
from tooltriage.core.errors import InputError
from tooltriage.decide.policy import Policy
from tooltriage.evaluation.report import to_html
from tooltriage.evaluation.report.exports import curves_csv

DATA = Path(__file__).parents[3] / "shared" / "data"


def outcome(signals, **scores):
    return {"signals": signals, "routes": {route: {"score": float(score)} for route, score in scores.items()}}


def test_a_good_signal_is_certified_and_saves_calls():
    rows = [row | {"setup": {"model": "m"}} for row in worlds.draw(worlds.informative, 3000, seed=0)]
    policy = calibrate(rows, max_loss=0.03)
    systems = report(worlds.draw(worlds.informative, 3000, seed=1, expected=True), policy).systems
    assert policy.certified and policy.setup == {"model": "m"}
    assert "entropy" in policy.signals
    assert systems["policy"].tool_calls < 0.7
    assert systems["retrieve"].accuracy - systems["policy"].accuracy <= 0.03


def test_a_useless_signal_gives_the_baseline():
    policy = calibrate(worlds.draw(worlds.useless, 1000, seed=0))
    assert (policy.always, policy.signals, policy.certified) == ("retrieve", frozenset(), False)
    assert "does not pay" in policy.fit.summary


def test_the_questions_that_it_asks_for_are_enough():
    small = calibrate(worlds.draw(worlds.informative, 100, seed=1))
    more = small.fit.more_questions_needed
    assert small.always == "retrieve" and f"{more:,} more" in small.fit.summary
    assert more < 2000
    retries = [calibrate(worlds.draw(worlds.informative, 100 + more, seed)) for seed in range(1, 11)]
    assert sum(policy.certified for policy in retries) >= 6


def test_both_thresholds_are_fitted():
    rows = [
        outcome({"c": c}, reason=c > 0.7, decompose=c > 0.3, retrieve=True)
        for c in np.random.default_rng(0).random(1500)
    ]
    for row in rows:
        row["routes"]["reason"]["score"] = row["signals"]["c"]
        row["routes"]["decompose"]["tool_calls"], row["routes"]["retrieve"]["tool_calls"] = 1, 2
    policy = calibrate(rows, price_per_call=0.25)
    assert (policy.below, policy.between, policy.above) == ("retrieve", "decompose", "reason")
    assert 0.2 < policy.low < 0.5 < 0.65 < policy.high < 0.85


def test_the_kind_of_help_follows_the_question():
    policy = calibrate(worlds.draw(worlds.mixed, 1500, seed=0), price_per_call=0.15)
    assert policy.choose({"confidence": 0.1, "needs_computing": 1}) == "program"
    assert policy.choose({"confidence": 0.1, "needs_computing": 0}) == "retrieve"
    assert policy.choose({"confidence": 0.98, "needs_computing": 0}) == "reason"


@pytest.mark.parametrize("seed", range(3))
def test_general_help_has_a_gain_for_each_kind_of_question(seed):
    rng, rows = np.random.default_rng(seed), []
    for at, chance in enumerate(rng.random(240)):
        computing = at % 2
        signals = {f"noise{each}": rng.random() for each in range(30)}
        signals |= {"confidence": chance, "needs_computing": computing}
        rows.append(outcome(signals, reason=rng.random() < chance, help=rng.random() < (0.6, 0.3)[computing]))
    policy = calibrate(rows, price_per_call=0.05)
    middling = rows[0]["signals"] | {"confidence": 0.4}
    assert [policy.choose(middling | {"needs_computing": kind}) for kind in (0, 1)] == ["help", "reason"]


@pytest.mark.parametrize("telling", [True, False])
def test_the_draft_is_kept_only_where_that_pays(telling):
    rng, rows = np.random.default_rng(0), []
    for chance in rng.random(1000):
        helped = rng.random() < 0.75
        rows.append(outcome({"c": chance}, reason=rng.random() < chance, retrieve=helped))
        rows[-1]["routes"]["retrieve"]["signals"] = {"c": helped * telling + rng.random()}
    policy = calibrate(rows, budget=0.9)
    assert policy.keeps_draft("retrieve", {"c": 0.5}, {"c": 0.2}) == telling
    assert not policy.keeps_draft("retrieve", {"c": 0.5}, {"c": 1.8})
    assert not policy.keeps_draft("retrieve", {"c": 0.5}, {})
    recalled = [row | {"setup": {"generate_then_read": True}} for row in rows]
    assert not calibrate(recalled, budget=0.9).gains_after_help


def test_a_signals_absence_can_be_the_signal():
    rows = [outcome({"c": 1 if i % 2 else None}, reason=i % 2, retrieve=1) for i in range(600)]
    policy = calibrate(rows)
    assert policy.certified
    assert (policy.choose({"c": 1}), policy.choose({})) == ("reason", "retrieve")


def test_a_signal_that_was_never_missing_falls_back_to_the_baseline():
    policy = calibrate(worlds.draw(worlds.informative, 300, seed=0), budget=0.3)
    assert (policy.confidence({}), policy.choose({})) == (None, "retrieve")


def test_signals_can_be_picked():
    rows = worlds.draw(worlds.informative, 300, seed=0)
    assert "entropy" not in calibrate(rows, budget=0.5, signals=["noise"]).signals


def test_prices_move_the_policy_between_the_fixed_routes():
    rows = worlds.draw(worlds.informative, 500, seed=0)
    assert calibrate(rows, price_per_token=0.01).always == "reason"
    assert calibrate(rows, price_per_token=0.0004).signals
    dear_deciding = [row | {"deciding": {"tokens": 5000}} for row in rows]
    assert calibrate(dear_deciding, price_per_token=0.0002).always == "retrieve"


def test_routes_may_have_any_names():
    cost = {"strong": {"tokens": 900}, "weak": {"tokens": 90}}
    rows = [outcome({"x": i % 10}, strong=1, weak=i % 10 > 4) for i in range(600)]
    for row in rows:
        for name, route in row["routes"].items():
            route |= {"tool_calls": 0, **cost[name]}
    policy = calibrate(rows)
    assert (policy.choose({"x": 9}), policy.choose({"x": 0})) == ("weak", "strong")


@pytest.mark.parametrize(("helper", "baseline"), [("agent", None), ("rag", "rag")])
def test_help_that_is_listed_first_is_not_taken_for_the_draft(helper, baseline):
    rows = [outcome({"x": i % 10}, **{helper: 1, "direct": i % 10 > 4}) for i in range(600)]
    for row in rows:
        row["routes"]["direct"]["tokens"] = 60
    policy = calibrate(rows, baseline=baseline)
    assert (policy.choose({"x": 9}), policy.choose({"x": 0})) == ("direct", helper)


@pytest.mark.parametrize("scale", [-1, 1e-300, 1e307])
def test_a_signal_may_have_any_scale_and_direction(scale):
    rows = [outcome({"x": (1 + i % 8) * scale}, reason=i % 8 > 3, retrieve=1) for i in range(200)]
    assert report(rows, calibrate(rows, budget=0.7)).systems["policy"].accuracy == 1


@pytest.mark.parametrize("count", [1, 3, 10])
def test_a_tiny_file_gets_a_lower_bound_and_not_a_wild_guess(count):
    fit = calibrate([outcome({"c": i}, reason=1, retrieve=1) for i in range(count)]).fit
    assert "at least" in fit.summary and 100 < fit.more_questions_needed < 200


def test_a_budget_below_the_forced_calls_is_reported():
    forced = {"forced_route": "tool", "routes": {"tool": {"score": 1}}}
    policy = calibrate([forced, outcome({}, reason=0, retrieve=1)], budget=0.1)
    assert policy.always == "reason" and "No policy stays within" in policy.fit.summary


@pytest.mark.parametrize(
    "options",
    [
        {"max_loss": 3},
        {"max_loss": 0},
        {"delta": float("nan")},
        {"budget": -1},
        {"budget": 1, "max_loss": 0.1},
        {"price_per_token": 1},
        {"baseline": "absent"},
        {"signals": ["absent"]},
        {"seed": -1},
    ],
)
def test_bad_options_are_input_errors(options):
    with pytest.raises(InputError):
        calibrate([outcome({"c": 1}, reason=1, retrieve=1)], **options)


@pytest.mark.parametrize("rows", [[], [outcome({}, reason=1)], ["not a record"]])
def test_unusable_outcomes_are_input_errors(rows):
    with pytest.raises(InputError):
        calibrate(rows)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    kinds=st.lists(
        st.tuples(st.none() | st.floats(), st.sampled_from([0, 0.5, 1]), st.booleans()),
        min_size=1,
        max_size=6,
    ),
    count=st.sampled_from([1, 2, 7, 60, 200]),
    forced_every=st.sampled_from([2, 1000]),
    objective=st.sampled_from(
        [{}, {"max_loss": 0.5}, {"budget": 0}, {"budget": 0.7}, {"price_per_call": 0.1}]
    ),
)
def test_degenerate_files_give_a_usable_policy(tmp_path_factory, kinds, count, forced_every, objective):
    rows = [outcome({"c": c}, reason=draft, retrieve=helped) for c, draft, helped in (kinds * count)[:count]]
    for row in rows[1::forced_every]:
        row["forced_route"] = "retrieve"
    path = tmp_path_factory.mktemp("policy") / "policy.json"
    calibrate(rows, **objective).save(path)
    policy = Policy.load(path)
    found = report(rows, policy)
    live = [row.get("forced_route") or policy.choose(row["signals"]) for row in rows]
    assert [row.route for row in found.rows()] == live
    assert "nan" not in json.dumps(found.to_dict(), allow_nan=False) + to_html(found) + curves_csv(found)


@pytest.mark.skipif(not DATA.exists(), reason="needs the recorded outcomes")
def test_recorded_single_hop_keeps_accuracy_at_half_the_retrievals():
    systems = calibration_recorded.run(DATA / "recorded_singlehop", {"budget": 0.5})["systems"]
    assert systems["policy"]["tool_calls"] <= 0.5
    assert systems["policy"]["accuracy"] >= systems["retrieve"]["accuracy"] - 0.01
