"""What a policy saves in money."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tooltriage.calibration.metrics import Z_95_PERCENT, Difference, standard_error
from tooltriage.calibration.replay import Replay
from tooltriage.calibration.table import Columns, Table
from tooltriage.core.errors import InputError

_TURNS = 1000
_LEAST_KNOWN = 0.9  # A few replies come without their usage.


@dataclass(frozen=True)
class Money:
    """For each 1,000 turns."""

    saved: Difference
    """The baseline's cost, less the policy's and that of judging."""
    baseline: float
    policy: float
    """With deciding."""
    judging: float
    turns: int
    """Those whose costs are known."""


def priced(table: Table, tool_price: float, token_price: float | None) -> Table:
    """`token_price` is for a million, where no cost was recorded. `tool_price` is added for each call."""
    for name, price in (("tool-price", tool_price), ("token-price", token_price or 0)):
        if not 0 <= price < math.inf:
            raise InputError(f"{name} must be a finite number from 0 up, not {price:g}.")

    def with_cost(figures: Columns) -> Columns:
        cost = figures["cost"]
        if token_price is not None:
            by_tokens = figures["tokens"] * token_price / 1e6 if token_price else 0
            cost = np.where(cost > 0, cost, by_tokens)
        return {**figures, "cost": cost + tool_price * figures["tool_calls"]}

    return replace(
        table,
        figures=with_cost(table.figures),
        deciding=with_cost(table.deciding),
        checking=with_cost(table.checking),
        judging=with_cost(table.judging),
    )


def saving(played: Replay, baseline: Replay) -> Money | None:
    """None if the costs are unknown, or if nothing costs anything."""
    costs = np.array([baseline.cost("cost"), played.cost("cost"), played.table.judging["cost"]]) * _TURNS
    known = ~np.isnan(costs).any(axis=0)
    if known.mean() < _LEAST_KNOWN or not costs[:, known].any():
        return None
    theirs, ours, judging = costs[:, known]
    saved = theirs - ours - judging
    mean = float(saved.mean())
    margin = Z_95_PERCENT * standard_error(saved, played.table.unit[known], surprise=theirs.mean())
    before, after, judged = (float(each.mean()) for each in (theirs, ours, judging))
    return Money(Difference(mean, mean - margin, mean + margin), before, after, judged, int(known.sum()))


def dollars(amount: float) -> str:
    digits = 2 if abs(amount) >= 0.1 or not amount else 4
    return f"{'-' * (amount < 0)}${abs(amount):,.{digits}f}"
