"""Score against cost as a threshold moves, for the policy and for each signal alone."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tooltriage.calibration.metrics import auroc
from tooltriage.calibration.replay import Estimates, Replay, always, replay
from tooltriage.calibration.table import Floats, Table
from tooltriage.decide.policy import Policy

POINT_COLUMNS = ("threshold", "help_rate", "score", "tool_calls", "tokens")


@dataclass(frozen=True)
class Sweep:
    signal: str | None
    """None for the policy's own curve."""
    helps_when: str
    """Help goes to questions whose value is "at_most" or "at_least" the threshold, or is missing."""
    auroc: float | None
    points: Floats
    """POINT_COLUMNS at every threshold. The first row is at none, where only missing values get help."""

    def thinned(self, count: int) -> Floats:
        kept = np.unique(np.linspace(0, len(self.points) - 1, count).round().astype(int))
        return self.points[kept.tolist(), :]

    def to_dict(self) -> dict[str, Any]:
        points = [
            [None if math.isnan(value) else value for value in point] for point in self.thinned(51).tolist()
        ]
        return vars(self) | {"points": [dict(zip(POINT_COLUMNS, point, strict=True)) for point in points]}


def sweep_signals(table: Table, baseline: str) -> list[Sweep]:
    """Each signal as the only gate between the draft and the baseline, best predictor first."""
    draft_scores = table.scores[:, table.column(table.draft)]
    helped = replace(always(table, baseline), reads_signals=True)
    sweeps = []
    for name, values in table.signals.items():
        if (known := ~np.isnan(values)).any():
            area = auroc(values[known], draft_scores[known])
            rising = area is None or area >= 0.5
            sweeps.append(_sweep(name, values, rising, None if area is None else max(area, 1 - area), helped))
    return sorted(sweeps, key=lambda sweep: -(sweep.auroc or 0))


def sweep_policy(policy: Policy, table: Table, estimates: Estimates) -> Sweep:
    """The policy with more or less help than it takes now."""
    if policy.gains:
        surplus = np.max([estimates.gains[route] - policy.hurdles[route] for route in policy.gains], axis=0)
        eager = {"hurdles": {route: hurdle - 1e3 for route, hurdle in policy.hurdles.items()}}
        return _sweep(None, surplus, False, None, replay(policy.model_copy(update=eager), table, estimates))
    bands = {"below": policy.below, "between": policy.between, "above": policy.above}
    nearest = next((r for r in (policy.between, policy.below, policy.above) if r != table.draft), table.draft)
    helps = {band: nearest if route == table.draft else route for band, route in bands.items()}
    helped = replay(policy.model_copy(update=helps), table, estimates)
    return _sweep(None, estimates.confidence, policy.below != table.draft, None, helped)


def _sweep(
    name: str | None, values: Floats, low_gets_help: bool, area: float | None, helped: Replay
) -> Sweep:
    table = helped.table
    unhelped = replace(always(table, table.draft), reads_signals=True)
    without, with_help = (
        np.column_stack([rate, played.grade(), played.cost("tool_calls"), played.cost("tokens")]).astype(
            float
        )
        for rate, played in ((np.zeros(len(table)), unhelped), (~table.forced, helped))
    )
    missing = np.isnan(values)
    sign = 1 if low_gets_help else -1
    thresholds, rank = np.unique(sign * values[~missing], return_inverse=True)
    steps = [np.bincount(rank, change) for change in (with_help - without)[~missing].T]
    start = np.where(missing[:, None], with_help, without).sum(axis=0)
    totals = np.cumsum(np.vstack([start, np.transpose(steps)]), axis=0)
    points = np.column_stack([np.append(np.nan, sign * thresholds), totals / len(table)])
    return Sweep(name, "at_most" if low_gets_help else "at_least", area, points)
