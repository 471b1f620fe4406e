"""Outcome records to a Table."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from tooltriage.calibration.table import (
    COSTS,
    FINGERPRINT_LENGTH,
    GRADES,
    Columns,
    Floats,
    Label,
    Table,
    list_names,
)
from tooltriage.core.errors import InputError
from tooltriage.core.outcomes import Deciding, Outcome, RouteOutcome
from tooltriage.decide.policy import HELP
from tooltriage.readers.outcomes import OutcomeSource, locate_outcomes

_FIGURES = attrgetter(*GRADES, *COSTS)
_COSTS = attrgetter(*COSTS)
_HELPS = ("decompose", "retrieve", "tool", "program", "toolbox", "agent", "help")
_ALL_FORCED = "Every outcome has a forced_route, as when no tool may be skipped"


def load_table(source: OutcomeSource, draft: str | None = None, baseline: str | None = None) -> Table:
    rows = _Rows()
    for where, outcome in locate_outcomes(source):
        rows.add(outcome, where)
    return rows.to_table(draft, baseline)


class _Rows:
    """Keeps only the values of each outcome: a hundred thousand live records would be slow and large."""

    def __init__(self) -> None:
        self.example: Outcome | None = None
        self.results: list[dict[str, tuple[Any, ...]]] = []
        self.overheads: list[list[tuple[float | None, ...] | None]] = []
        self.signals: list[Mapping[str, float | None] | None] = []
        self.units: list[str] = []
        self.labels: list[Label] = []

    def add(self, outcome: Outcome, where: str) -> None:
        forced, routes, position = outcome.forced_route, _scored(outcome.routes), len(self.labels) + 1
        if forced is None:
            self.example = self.example or outcome
            if routes.keys() != self.example.routes.keys():
                raise InputError(
                    f"{where}: has the routes {list_names(list(routes))}, but earlier outcomes have "
                    f"{list_names(list(self.example.routes))}. Every route must be run on every question."
                )
        self.results.append(
            {
                name: (_FIGURES(route), route.tool_calls_by_kind or None, route.signals, route.kept_draft)
                for name, route in routes.items()
            }
        )
        self.overheads.append([*map(_costs, (outcome.deciding, outcome.checking, outcome.judging))])
        self.signals.append(None if forced else outcome.signals)
        if outcome.group is not None:
            self.units.append(f"group {outcome.group}")
        else:  # A repeated id is one question asked again, which is no new evidence.
            self.units.append(f"row {position}" if outcome.id is None else f"id {outcome.id}")
        answers = {name: str(route.answer) for name, route in routes.items() if route.answer is not None}
        name = f"#{position}" if outcome.id is None else outcome.id
        golds = outcome.gold if isinstance(outcome.gold, list) else [outcome.gold]
        gold = " | ".join(str(each) for each in golds if each is not None) or None
        fingerprint, needs_own = _fingerprint(outcome, position), _needs_own(routes, outcome.own_route)
        texts = (name, outcome.question, answers, gold, forced, fingerprint, tuple(outcome.earlier))
        self.labels.append(Label(*texts, outcome.own_route, needs_own))

    def to_table(self, draft: str | None, baseline: str | None) -> Table:
        if self.example is None:
            cause = _ALL_FORCED if self.labels else "There are no outcomes"
            raise InputError(f"{cause}, so there is nothing to decide.")
        routes, count = tuple(self.example.routes), len(self.labels)
        forced = np.array([label.forced_route is not None for label in self.labels])
        cells = [
            results[route if label.forced_route is None else label.forced_route]
            for results, label in zip(self.results, self.labels, strict=True)
            for route in routes
        ]
        numbers = np.array([cell[0] for cell in cells], dtype=float).reshape(count, len(routes), -1)
        figures = {name: numbers[:, :, i].copy() for i, name in enumerate(GRADES + COSTS)}
        if draft is None or draft not in routes:
            draft = _find_draft(routes, figures, baseline or self.example.baseline)
        assumed_calls = (np.array(routes) != draft) | forced[:, None]
        figures["tool_calls"] = np.where(
            np.isnan(figures["tool_calls"]), assumed_calls, figures["tool_calls"]
        )
        overheads = np.array([[cost or (0,) * len(COSTS) for cost in row] for row in self.overheads], float)
        deciding, checking, judging = (dict(zip(COSTS, overheads[:, i].T, strict=True)) for i in range(3))
        kinds = _to_columns([cell[1] for cell in cells])
        numbering = {unit: number for number, unit in enumerate(sorted(set(self.units)))}
        return Table(
            routes=routes,
            draft=draft,
            metric=self.example.metric,
            baseline=self.example.baseline,
            setup=self.example.setup,
            records_deciding=any(row[0] for row in self.overheads),
            figures=figures,
            calls_by_kind={kind: np.nan_to_num(calls).reshape(count, -1) for kind, calls in kinds.items()},
            deciding=deciding,
            checking={name: np.nan_to_num(costs) for name, costs in checking.items()},
            judging=judging,
            signals=_to_columns(self.signals),
            helped_signals={
                route: _to_columns([cell[2] for cell in cells[i :: len(routes)]])
                for i, route in enumerate(routes)
            },
            kept_draft=np.array([cell[3] for cell in cells]).reshape(count, -1) & ~forced[:, None],
            forced=forced,
            detour=np.full(count, -1),
            unit=np.array([numbering[unit] for unit in self.units]),
            labels=np.array(self.labels),
        )


def _costs(overhead: Deciding | None) -> tuple[float | None, ...] | None:
    return _COSTS(overhead) if overhead else None


def _scored(routes: Mapping[str, RouteOutcome]) -> Mapping[str, RouteOutcome]:
    """No reply makes up for an action, whatever a judge or a person thinks of it."""
    if not any(route.acted for route in routes.values()):
        return routes
    lost = {"score": 0.0, "judged": None}
    return {name: route if route.acted else route.model_copy(update=lost) for name, route in routes.items()}


def _needs_own(routes: Mapping[str, RouteOutcome], own_route: str | None) -> bool:
    """Many agents search their documents on every turn, so a call alone shows no need."""

    def is_own(name: str, route: RouteOutcome) -> bool:
        may_be = own_route is not None and name in (own_route, HELP) and route.tool_calls != 0
        return route.acted or (may_be and not route.kept_draft if route.own is None else route.own)

    without = [route.score for name, route in routes.items() if not is_own(name, route)]
    return len(without) < len(routes) and max(without, default=0) < 0.5


def _find_draft(routes: tuple[str, ...], figures: Columns, baseline: str | None) -> str:
    if "reason" in routes:
        return "reason"
    calls = np.nansum(figures["tool_calls"], axis=0)
    counted = ~np.isnan(figures["tokens"]).any(axis=1)  # Or a route with no counts would look free.
    tokens = figures["tokens"][counted].sum(axis=0)
    is_help = [route in (*_HELPS, baseline) for route in routes]
    return routes[int(np.lexsort((is_help, tokens, calls))[0])]


def _to_columns(rows: Sequence[Mapping[str, float | None] | None]) -> dict[str, Floats]:
    names = sorted(set().union(*filter(None, rows)))
    return {name: np.array([row.get(name) if row else None for row in rows], dtype=float) for name in names}


def _fingerprint(outcome: Outcome, position: int) -> str:
    """Ids alone would not do: two files often number their questions alike."""
    name = position if outcome.id is None and outcome.question is None else outcome.id
    scores = sorted((route, result.score) for route, result in outcome.routes.items())
    signals = [value for _, value in sorted((outcome.signals or {}).items())]
    content = repr((name, outcome.question, scores)).encode() + np.array(signals, dtype="<f8").tobytes()
    return base64.b64encode(
        hashlib.blake2b(content, digest_size=FINGERPRINT_LENGTH * 3 // 4).digest()
    ).decode()
