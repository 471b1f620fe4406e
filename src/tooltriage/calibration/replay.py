"""What a policy would have done on recorded outcomes: `Policy.choose`, on every row at once."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tooltriage.calibration.table import Columns, Floats, Ints, Mask, Table
from tooltriage.core.turn import AGENT
from tooltriage.decide.estimates import GATE_TESTS, Curve, Gain, LearntGate
from tooltriage.decide.learnt_gate import embed_turns, gate_scores, unit_length
from tooltriage.decide.policy import Policy
from tooltriage.models.embeddings import Embedder, load_embedder


@dataclass(frozen=True)
class Estimates:
    """A policy's numbers for each row, NaN where a signal is lacking. Candidate policies share them."""

    confidence: Floats
    gains: Columns
    gains_after_help: Columns
    gate: Columns = field(default_factory=dict)

    def stopped(self, policy: Policy) -> Mask:
        """By the policy's gate, as is a row without text."""
        stopped = np.zeros(len(self.confidence), dtype=bool)
        for name, limit in policy.gate.limits.items() if policy.gate else ():
            stopped |= ~(self.gate[name] <= limit)
        return stopped


@dataclass(frozen=True)
class Replay:
    table: Table
    chosen: Ints
    """The column of the route that ran. On a forced row any column will do."""
    answered: Ints
    """The column of the answer that was given, which is the draft's if the draft was kept."""
    reads_signals: Mask | bool = False

    def grade(self, name: str = "score") -> Floats:
        return _pick(self.table.figures[name], self.answered)

    def cost(self, name: str) -> Floats:
        table = self.table
        is_checked = table.forced | (self.chosen == table.column(table.draft))
        return self.spend(table.figures[name], table.deciding[name] - table.checking[name] * ~is_checked)

    def spend(self, by_route: Floats, deciding: Floats | float = 0.0) -> Floats:
        """Each row's cost. A policy that reads signals also pays for the draft and for deciding."""
        route = _pick(by_route, self.chosen)
        draft = self.table.column(self.table.draft)
        kept = self.table.kept_draft[np.arange(len(route)), self.chosen] & (self.chosen != draft)
        direct = np.where(kept, route + by_route[:, draft], route)
        routed = deciding + by_route[:, draft] + np.where(self.chosen == draft, 0, route)
        return np.where(self.reads_signals, np.where(self.table.forced, route + deciding, routed), direct)


def always(table: Table, route: str) -> Replay:
    chosen = np.full(len(table), table.column(route))
    return Replay(table, chosen, chosen)


def replay(policy: Policy, table: Table, estimates: Estimates) -> Replay:
    played = _by_signals(policy, table, estimates) if policy.always is None else always(table, policy.always)
    if policy.gate:
        stopped, fallback = estimates.stopped(policy), table.column(policy.fallback)
        chosen, answered = (np.where(stopped, fallback, each) for each in (played.chosen, played.answered))
        played = Replay(table, chosen, answered, played.reads_signals & ~stopped)
    has_own = table.detour >= 0
    # An agent with tools of its own gets the turn before there is a draft.
    direct = has_own & (np.array(table.routes)[table.detour] == AGENT)
    is_diverted = direct | (has_own & (played.chosen == table.column(table.draft)))
    chosen = np.where(is_diverted, table.detour, played.chosen)
    answered = np.where(has_own, chosen, played.answered)
    return Replay(table, chosen, answered, (played.reads_signals | is_diverted) & ~direct)


def _by_signals(policy: Policy, table: Table, estimates: Estimates) -> Replay:
    confidence = estimates.confidence
    lacking: Mask = np.isnan(confidence)
    if policy.gains:
        surplus = [estimates.gains[route] - policy.hurdles[route] for route in policy.gains]
        lacking = lacking | np.isnan(surplus).any(axis=0)
        columns = np.array([table.column(route) for route in (policy.draft, *policy.gains)])
        chosen = columns[np.argmax([np.zeros(len(table)), *surplus], axis=0)]
    else:
        helped = np.where(confidence > policy.low, table.column(policy.between), table.column(policy.below))
        chosen = np.where(confidence >= policy.high, table.column(policy.above), helped)
    chosen[lacking] = table.column(policy.fallback)
    answered = chosen.copy()
    for route in policy.gains_after_help:
        kept = (chosen == table.column(route)) & (estimates.gains_after_help[route] < 0)
        answered[kept] = table.column(table.draft)
    return Replay(table, chosen, answered, reads_signals=True)


def estimate(policy: Policy, table: Table) -> Estimates:
    unknown = np.full(len(table), np.nan)
    if probability := policy.probability:
        totals = _add_curves(np.full(len(table), probability.intercept), probability.signals, table.signals)
        # Not np.exp, whose last bit can differ from the live router's.
        confidence = np.array([probability.from_total(total) for total in totals.tolist()], dtype=float)
    else:
        confidence = table.signals.get("confidence", unknown)

    def expect(gain: Gain, signals: Columns) -> Floats:
        start = np.where(np.isnan(confidence), np.nan, trace(gain.by_confidence, confidence))
        return _add_curves(start, gain.signals, signals)

    return Estimates(
        confidence,
        {route: expect(gain, table.signals) for route, gain in policy.gains.items()},
        {
            route: expect(gain, table.helped_signals.get(route, {}))
            for route, gain in policy.gains_after_help.items()
        },
        _gate_scores(policy.gate, table) if policy.gate else {},
    )


def _gate_scores(gate: LearntGate, table: Table) -> Columns:
    if not any(label.question for label in table.labels):
        return dict.fromkeys(GATE_TESTS, np.full(len(table), np.nan))
    vectors = embed_rows(load_embedder(gate.embedder), table)
    return gate_scores(vectors, unit_length(np.array(gate.centres)), gate.weights)


def embed_rows(embedder: Embedder, table: Table) -> Floats:
    """NaN for a row without text."""
    found = embed_turns(embedder, [(each.question, each.earlier) for each in table.labels if each.question])
    vectors = np.full((len(table), found.shape[1]), np.nan)
    vectors[[bool(each.question) for each in table.labels]] = found
    return vectors


def trace(curve: Curve, values: Floats) -> Floats:
    """`Curve.at` for many values."""
    x, y = np.array(curve.x), np.array(curve.y)
    heights = np.full(len(values), y[-1])
    if len(x) > 1:
        inside = np.clip(values, x[0], x[-1])
        left = np.minimum(np.searchsorted(x, inside, side="right") - 1, len(x) - 2)
        on_line = y[left] + (y[left + 1] - y[left]) * ((inside - x[left]) / (x[left + 1] - x[left]))
        heights = np.where(values >= x[-1], heights, on_line)
    return np.where(np.isnan(values), np.nan if curve.missing is None else curve.missing, heights)


def _add_curves(totals: Floats, curves: Mapping[str, Curve], signals: Columns) -> Floats:
    for name, curve in curves.items():
        totals = totals + trace(curve, signals.get(name, np.full(len(totals), np.nan)))
    return totals


def _pick(by_route: Floats, columns: Ints) -> Floats:
    return by_route[np.arange(len(columns)), columns]
