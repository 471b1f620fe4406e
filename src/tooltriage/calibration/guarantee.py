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


def log_wealth(losses: Floats, unit: Ints, max_loss: float, largest: int = 1) -> float:
    """The evidence that the promise holds. It is enough from log(1/delta) up.

    Bets must survive the worst unit that could have come, so `largest` gives the size of one seen elsewhere.
    """
    growth, counts = _growth(losses, unit, max_loss, largest)
    return float(np.logaddexp.reduce(growth @ counts) - math.log(len(_BETS)))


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
