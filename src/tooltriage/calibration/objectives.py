"""Three ways to pick one policy from the candidates."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from tooltriage.calibration.candidates import Candidates, Prices
from tooltriage.calibration.guarantee import log_wealth, units_needed
from tooltriage.calibration.metrics import standard_error
from tooltriage.calibration.replay import Replay, always, estimate, replay
from tooltriage.calibration.selection import FEWEST_UNITS
from tooltriage.calibration.table import Floats, Table
from tooltriage.decide.policy import Policy

CERTIFYING_SHARE = 0.6
_SMALLEST_SAVING = 0.05


@dataclass(frozen=True)
class Choice:
    policy: Policy
    summary: str
    certified: bool = False
    more_questions_needed: int | None = None


def cheapest_certified(
    candidates: Candidates, certifying: Table, baseline: str, prices: Prices, max_loss: float, delta: float
) -> Choice:
    """Learn-then-Test: try candidates in an order fixed beforehand, and stop at the first that fails."""
    sequence = _safest_first(candidates, baseline, prices, max_loss)
    estimates = estimate(candidates.model, certifying)
    largest = int(np.bincount(candidates.fitting.unit).max())
    passed = None
    for policy in sequence if len(certifying) else []:
        losses = _losses(replay(policy, certifying, estimates), baseline)
        if log_wealth(losses, certifying.unit, max_loss, largest) < -math.log(delta):
            break
        passed = policy
    promise = f"at most {max_loss * 100:.4g} points of {certifying.metric} against always using {baseline}"
    if passed:
        return Choice(
            passed, f"Certified: with {(1 - delta) * 100:.6g}% confidence, it loses {promise}.", True
        )

    fixed = Policy(always=baseline, draft=certifying.draft)
    if not sequence:
        return Choice(fixed, f"Routing does not pay on these outcomes: nothing is cheaper than {baseline}.")
    tried = [candidates.rehearse(sequence[0]), replay(sequence[0], certifying, estimates)]
    shortfall = _more_questions(tried, baseline, max_loss, delta)
    if shortfall is None:
        return Choice(fixed, f"Routing does not pay on these outcomes: no cheaper policy loses {promise}.")
    roughly, more = shortfall
    summary = f"Not certified: too few questions to show that a cheaper policy loses {promise}."
    return Choice(fixed, f"{summary} It would take {roughly} {more:,} more.", more_questions_needed=more)


def _losses(played: Replay, baseline: str) -> Floats:
    return always(played.table, baseline).grade() - played.grade()


def _safest_first(candidates: Candidates, baseline: str, prices: Prices, max_loss: float) -> list[Policy]:
    """Candidates by their evidence on the fitting rows, without any that is no cheaper than a safer one."""
    fitting = candidates.fitting
    ceiling = prices.of(always(fitting, baseline)) * (1 - _SMALLEST_SAVING)
    rated = []
    for policy in [*candidates.fixed, *candidates.favouring(baseline), *candidates.by_rising_price(prices)]:
        played = candidates.rehearse(policy)
        evidence = log_wealth(_losses(played, baseline), fitting.unit, max_loss)
        rated.append((-evidence, prices.of(replay(policy, fitting, candidates.in_sample)), policy))
    sequence = []
    for _, cost, policy in sorted(rated, key=lambda entry: entry[:2]):
        if cost < ceiling:
            sequence.append(policy)
            ceiling = cost
    return sequence


def _more_questions(
    tried: list[Replay], baseline: str, max_loss: float, delta: float
) -> tuple[str, int] | None:
    """The word "about" or "at least", and a count. None if more questions would not help."""
    losses = np.concatenate([_losses(played, baseline) for played in tried])
    unit = np.concatenate([played.table.unit for played in tried])
    units = len(np.unique(unit))
    # An imagined loss and an imagined win keep a lucky small sample from promising too much.
    imagined = unit.max() + np.array([1, 2])
    needed = units_needed(np.append(losses, [1, -1]), np.append(unit, imagined), max_loss, delta)
    # What a policy that never loses would need. Fewer units than that prove nothing either way.
    fewest = units_needed(np.zeros(len(unit)), unit, max_loss, delta) or 0
    if needed is None and units * CERTIFYING_SHARE >= fewest:
        return None
    if units * (1 - CERTIFYING_SHARE) < FEWEST_UNITS:
        needed = None  # No signal was tried, and an estimate would mostly reflect the imagined rows.
    total = max(needed or 0, fewest) * len(unit) / units / CERTIFYING_SHARE
    more = max(total - len(unit), len(unit) / 4, 10)
    return "at least" if needed is None else "about", int(float(f"{more:.2g}"))


def best_within_budget(
    candidates: Candidates, table: Table, prices: Prices, budget: float, delta: float
) -> Choice:
    estimates = estimate(candidates.model, table)
    # Both this sample and the next one vary, hence the root of two.
    caution = max(NormalDist().inv_cdf(1 - delta), 0) * math.sqrt(2)
    fixed_calls = table.figures["tool_calls"].mean(axis=0)
    dearest = float(fixed_calls.max())

    def likely_calls(policy: Policy) -> float:
        calls = replay(policy, table, estimates).cost("tool_calls")
        return float(
            calls.mean() + caution * standard_error(calls, table.unit, dearest if policy.signals else 0)
        )

    affordable = [policy for policy in candidates.fixed if likely_calls(policy) <= budget + 1e-9]
    # The first that fits, and not the best in rehearsal: among close neighbours that would be picking noise.
    routed = next((p for p in candidates.by_rising_price(prices) if likely_calls(p) <= budget), None)
    affordable += [routed] if routed else []
    limit = f"{budget:g} tool calls a question"
    if not affordable:
        cheapest = candidates.fixed[int(fixed_calls.argmin())]
        return Choice(cheapest, f"No policy stays within {limit} reliably. This one comes closest.")

    def merit(policy: Policy) -> tuple[float, float]:
        played = candidates.rehearse(policy)
        return float(played.grade().mean()), -prices.of(played)

    best = max(affordable, key=merit)
    opening = "Routing does not pay on these outcomes: one route is best" if best.always else "Fitted to stay"
    return Choice(best, f"{opening} within {limit}. The loss of {table.metric} is not certified.")


def best_at_price(candidates: Candidates, prices: Prices) -> Choice:
    def profit(policy: Policy) -> float:
        played = candidates.rehearse(policy)
        return float(played.grade().mean()) - prices.of(played)

    best = max([*candidates.fixed, *candidates.at_price(prices)], key=profit)
    opening = (
        "Routing does not pay on these outcomes: one route is best" if best.always else "Fitted to do best"
    )
    return Choice(
        best, f"{opening} at these prices. The loss of {candidates.fitting.metric} is not certified."
    )
