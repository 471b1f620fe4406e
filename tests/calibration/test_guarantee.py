import math

import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, roc_auc_score

from benchmarks import calibration_worlds as worlds
from benchmarks.calibration_simulation import DELTA, simulate
from tooltriage.calibration import calibrate
from tooltriage.calibration.guarantee import log_wealth
from tooltriage.calibration.metrics import paired_difference, reliability, score_interval

ENOUGH = -math.log(DELTA)


@pytest.mark.parametrize(
    ("world", "objective"),
    [
        (worlds.informative, {"max_loss": 0.05}),
        (worlds.borderline, {"max_loss": 0.03}),
        (worlds.informative, {"budget": 0.4}),
    ],
)
def test_the_promise_holds_in_simulation(world, objective):
    assert simulate(world, 300, objective, trials=20, population_size=3000)["promise_broken"] <= DELTA


@pytest.mark.parametrize("wins", [0, 0.1])
def test_a_loss_at_the_limit_seldom_passes(wins):
    draws = np.random.default_rng(0).choice([1, -1, 0], (1000, 500), p=[0.03 + wins, wins, 0.97 - 2 * wins])
    assert np.mean([log_wealth(losses, np.arange(500), 0.03) >= ENOUGH for losses in draws]) <= DELTA


def test_the_loss_is_per_question_and_not_per_group():
    unit = np.repeat(np.arange(5000), np.where(np.arange(5000) < 50, 10, 1))
    long_groups_lose = (unit < 50) * 1.0  # 1% of groups, and 9% of questions.
    assert log_wealth(long_groups_lose, unit, 0.05) < 0
    assert log_wealth(long_groups_lose, unit, 0.15) >= ENOUGH


@pytest.mark.parametrize("key", ["group", "id"])
def test_copies_of_a_question_are_not_new_evidence(key):
    tie = {"routes": {"reason": {"score": 1}, "retrieve": {"score": 1}}}
    assert calibrate([tie] * 1000).certified
    policy = calibrate([tie | {key: i % 10} for i in range(1000)])
    assert not policy.certified
    assert (policy.fit.fitting_questions, policy.fit.certifying_questions) == (400, 600)


def test_metrics_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    confidence = rng.random(2000).round(2)
    right = (rng.random(2000) < confidence**2) * 1.0
    found = reliability(confidence, right)
    observed, expected = calibration_curve(right, confidence, n_bins=10)
    assert found.auroc == pytest.approx(roc_auc_score(right, confidence))
    assert found.brier == pytest.approx(brier_score_loss(right, confidence))
    assert [part.observed for part in found.bins] == pytest.approx(observed)
    assert found.ece == pytest.approx(np.average(abs(observed - expected), weights=[b.n for b in found.bins]))


def test_intervals_cover_the_truth_when_rows_come_in_groups():
    rng, unit, covered = np.random.default_rng(0), np.repeat(np.arange(100), 5), []
    for _ in range(500):
        first, second = (rng.random((2, 100)) < [[0.6], [0.5]])[:, unit] * 1.0
        gap, (low, high) = paired_difference(first, second, unit), score_interval(first, unit)
        covered.append((gap.low <= 0.1 <= gap.high, low <= 0.6 <= high))
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)


def test_a_large_group_counts_whichever_side_of_the_split_it_falls():
    tie = {"routes": {"reason": {"score": 1}, "retrieve": {"score": 1}}}
    loss = {"group": "long", "routes": {"reason": {"score": 0}, "retrieve": {"score": 1}}}
    assert not any(calibrate([tie] * 400 + [loss] * 400, seed=seed).certified for seed in range(10))


@pytest.mark.parametrize(("wins", "real"), [(2, False), (5, False), (6, True)])
def test_a_few_straight_wins_are_real_only_when_a_sign_test_says_so(wins, real):
    assert paired_difference(np.ones(wins), np.zeros(wins), np.arange(wins)).is_real == real


def test_two_groups_that_happen_to_agree_give_a_wide_interval():
    scores = np.append(1.0, np.arange(1, 1000) // 2 % 2)
    low, high = score_interval(scores, np.arange(1000) % 2)
    assert low < 0.2 and high > 0.8
