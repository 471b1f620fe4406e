"""The figures for one way of routing: a policy, a fixed route, random routing or the oracle."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tooltriage.calibration.metrics import Difference, paired_difference, score_interval
from tooltriage.calibration.replay import Replay, always
from tooltriage.calibration.table import COSTS, Floats, Table

Mixture = Sequence[tuple[float, Replay]]
"""Replays with the chance of each. Random routing is its expected value, so it adds no noise of its own."""


@dataclass(frozen=True)
class System:
    """Means per question. None means unknown."""

    accuracy: float
    """The mean score. It is agreement when the report's metric says so."""
    interval: tuple[float, float]
    exact_match: float | None
    f1: float | None
    tool_calls: float
    tool_calls_by_kind: dict[str, float]
    tokens: float | None
    model_calls: float | None
    seconds: float | None
    route_mix: dict[str, float]
    policy_minus_this: Difference | None


def random_like(played: Replay) -> Mixture:
    """Each route as often as the policy takes it, with nothing spent on deciding."""
    table = played.table
    shares = _route_counts(played) / (~table.forced).sum()
    return [(share, always(table, route)) for share, route in zip(shares, table.routes, strict=True) if share]


def oracle(table: Table) -> Replay:
    """The cheapest of the best-scoring routes for each question, known in hindsight."""
    tokens = np.nan_to_num(table.figures["tokens"])
    best = np.lexsort((tokens, table.figures["tool_calls"], -table.scores), axis=1)[:, 0]
    return Replay(table, best, best)


def measure(mixture: Mixture, policy: Replay | None) -> System:
    table = mixture[0][1].table

    def expected(figure: Callable[..., Floats], *arguments: object) -> Floats:
        return np.asarray(sum(share * figure(played, *arguments) for share, played in mixture))

    def mean(figure: Callable[..., Floats], name: str) -> float | None:
        value = float(expected(figure, name).mean())
        return None if np.isnan(value) else value

    scores = expected(Replay.grade).clip(0, 1)
    costs = {name: mean(Replay.cost, name) for name in COSTS}
    kinds = {kind: float(expected(Replay.spend, calls).mean()) for kind, calls in table.calls_by_kind.items()}
    taken = expected(_route_counts)
    mix = Counter(label.forced_route for label in table.labels[table.forced])
    mix.update(dict(zip(table.routes, taken.tolist(), strict=True)))
    return System(
        accuracy=float(scores.mean()),
        interval=score_interval(scores, table.unit),
        exact_match=mean(Replay.grade, "exact_match"),
        f1=mean(Replay.grade, "f1"),
        tool_calls=costs["tool_calls"] or 0.0,
        tool_calls_by_kind={kind: calls for kind, calls in kinds.items() if calls},
        tokens=costs["tokens"],
        model_calls=costs["model_calls"],
        seconds=costs["seconds"],
        route_mix={route: mix[route] / len(table) for route in (*table.routes, *mix) if mix[route]},
        policy_minus_this=paired_difference(policy.grade(), scores, table.unit) if policy else None,
    )


def _route_counts(played: Replay) -> Floats:
    table = played.table
    return np.bincount(played.chosen[~table.forced], minlength=len(table.routes)).astype(float)
