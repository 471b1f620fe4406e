"""A betting test that the mean loss per question is at most `max_loss`.

Each unit (a question, or a whole group) is one bet. If the true loss is above the limit, wealth is expected
to shrink, so by Markov's inequality it reaches 1/delta with a chance of at most delta.
"""

import math

import numpy as np

from tooltriage.calibration.table import Floats, Ints

# Shares of the largest bet that cannot go bankrupt. A fixed grid makes the order of rows irrelevant.
_BETS = np.array([0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9, 0.99])
_Z_80_PERCENT = 0.84
_JUDGED_SHARE = 0.2  # Of delta, for bounding the judged loss. The rest is for people's verdicts.
CHECKED_SHARE = (1 - _JUDGED_SHARE) / 2
"""Of delta: what is left for people's verdicts alone, where the judge's are no help."""


def log_wealth(losses: Floats, unit: Ints, max_loss: float, largest: int = 1) -> float:
    """The evidence that the promise holds. It is enough from log(1/delta) up.

    Bets must survive the worst unit that could have come, so `largest` gives the size of one seen elsewhere.
    """
    growth, counts = _growth(losses, unit, max_loss, largest)
    return float(np.logaddexp.reduce(growth @ counts) - math.log(len(_BETS)))


def judged_bound(losses: Floats, unit: Ints, delta: float, largest: int = 1) -> float:
    """The lowest limit that the losses pass, on their share of delta."""
    low, high = -1.0, 1.0
    for _ in range(14):
        middle = (low + high) / 2
        passes = log_wealth(losses, unit, middle, largest) >= -math.log(_JUDGED_SHARE * delta)
        low, high = (low, middle) if passes else (middle, high)
    return high


def corrected_log_wealth(
    losses: Floats, errors: Floats, unit: Ints, max_loss: float, bound: float, worst: float, largest: int
) -> float:
    """The evidence from a checked sample, as in prediction-powered inference. Enough from log(1/delta) up.

    The true loss is the judged loss, which is at most `bound`, plus the judge's error. Half the wealth bets
    that the `errors`, none of which can exceed `worst`, are within the rest of the limit. The other half bets
    on people's `losses` alone, which wins where the judge adds more noise than it removes. Wealth is a
    supermartingale in the sample's order, so people may stop, or go on, whenever they like.
    """
    alone = log_wealth(losses, unit, max_loss, largest)
    powered = log_wealth(errors / worst, unit, (max_loss - bound) / worst, largest)
    return float(np.logaddexp(alone, powered) + math.log(CHECKED_SHARE))


def units_needed(losses: Floats, unit: Ints, max_loss: float, delta: float) -> int | None:
    """About how many units like these give an 80% chance to pass, or None if no number would."""
    growth, counts = _growth(losses, unit, max_loss)
    means = growth @ counts / counts.sum()
    spreads = np.sqrt((growth - means[:, None]) ** 2 @ counts / counts.sum())[means > 0] * _Z_80_PERCENT
    means = means[means > 0]
    if not len(means):
        return None
    # Solves n * mean - sqrt(n) * spread = goal. Sharing the wealth among bets costs about one unit of it.
    goal = 1 - math.log(delta)
    roots = (spreads + np.sqrt(spreads**2 + 4 * means * goal)) / (2 * means)
    return math.ceil(float(roots.min()) ** 2)


def _growth(losses: Floats, unit: Ints, max_loss: float, largest: int = 1) -> tuple[Floats, Ints]:
    """The log growth of wealth for each bet and each distinct payoff, and how many units had that payoff."""
    sizes = np.bincount(unit)
    # Sums, not means: the promise is per question, so a long conversation must weigh more than a short one.
    payoffs = np.bincount(unit, max_loss - losses)[sizes > 0] / (max(sizes.max(), largest) * (1 - max_loss))
    distinct, counts = np.unique(payoffs, return_counts=True)
    return np.log1p(np.outer(_BETS, distinct)), counts
