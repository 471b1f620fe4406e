"""Everything that is learned from the fitting rows: the draft's chance, and each route's gain over it."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import sklearn
from sklearn.linear_model import ridge_regression

from tooltriage.calibration.probability import (
    BENT,
    STRAIGHT,
    Ramps,
    learn_probability,
    stack,
    unstack,
    varying,
)
from tooltriage.calibration.replay import Estimates
from tooltriage.calibration.selection import FEWEST_UNITS, FOLDS, hold_out, simplest_good
from tooltriage.calibration.table import Columns, Floats, Ints, Mask, Table
from tooltriage.decide.estimates import Gain
from tooltriage.decide.policy import HELP, Policy

_RIDGE = 1.0
_KIND = "needs_computing"


def learn(fitting: Table, baseline: str, seed: int, drafted: Mask) -> tuple[Policy, Estimates] | None:
    """A policy that ignores cost, and its held-out estimates. None if there is too little to learn from."""
    table = fitting.take(drafted)
    helps = [route for route in table.routes if route != table.draft]
    signals = varying(table.signals)
    if not signals or len(np.unique(table.unit)) < FEWEST_UNITS:
        return None
    folds = table.shuffled_units(seed) % FOLDS
    draft_scores = table.scores[:, table.column(table.draft)]
    gained = {route: table.scores[:, table.column(route)] - draft_scores for route in helps}

    with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
        probability, confidence = learn_probability(signals, draft_scores, folds)
        # `help` is a program for one kind of question and a search for the other, so it has no single gain.
        given = [_KIND] if HELP in helps and _KIND in signals else []
        gains, held_out = _learn_gains(confidence, signals, gained, folds, given)
        after_help: dict[str, Gain] = {}
        held_out_after_help: dict[str, Floats] = {}
        # With generate-then-read, the recorded score is not that of the draft which the router would keep.
        for route in [] if table.setup.get("generate_then_read") else helps:
            if helped := varying(table.helped_signals[route]):
                gain, prediction = _learn_gains(confidence, helped, {route: gained[route]}, folds)
                if gain[route].signals:
                    after_help |= gain
                    held_out_after_help |= prediction

    def on_all_rows(values: Floats) -> Floats:
        spread = np.full(len(fitting), np.nan)
        spread[drafted] = values
        return spread

    policy = Policy(
        draft=table.draft,
        fallback=baseline,
        probability=probability,
        gains=gains,
        hurdles=dict.fromkeys(gains, 0.0),
        gains_after_help=after_help,
    )
    return policy, Estimates(
        on_all_rows(confidence),
        {route: on_all_rows(values) for route, values in held_out.items()},
        {route: on_all_rows(values) for route, values in held_out_after_help.items()},
    )


def _learn_gains(
    confidence: Floats, signals: Columns, gained: Columns, folds: Ints, given: Sequence[str] = ()
) -> tuple[dict[str, Gain], Columns]:
    """Gains follow confidence and the `given` signals, and the rest too if cross-validation supports that."""
    target = np.column_stack(list(gained.values()))
    choices = [(names, pieces) for names in (given, list(signals)) for pieces in (STRAIGHT, BENT)]
    designs = [
        [Ramps(values, pieces) for values in (confidence, *(signals[name] for name in names))]
        for names, pieces in choices
    ]
    held_out = [hold_out(partial(_predict, stack(design), target), folds) for design in designs]
    winner = simplest_good(held_out, target)
    design, (names, _) = designs[winner], choices[winner]
    slopes, intercepts = _ridge(stack(design), target)
    gains = {}
    for route, weights, intercept in zip(gained, slopes, intercepts, strict=True):
        first, *rest = unstack(weights, design)
        curves = {name: ramps.curve(part) for name, ramps, part in zip(names, design[1:], rest, strict=True)}
        gains[route] = Gain(by_confidence=design[0].curve(first, intercept), signals=curves)
    return gains, dict(zip(gained, held_out[winner].T, strict=True))


def _predict(columns: Floats, target: Floats, rows: Mask) -> Floats:
    slopes, intercepts = _ridge(columns[rows], target[rows])
    return columns @ slopes.T + intercepts


def _ridge(columns: Floats, target: Floats) -> tuple[Floats, Floats]:
    """One row of slopes and one intercept for each column of the target."""
    centre, level = columns.mean(axis=0), target.mean(axis=0)
    slopes = np.zeros((target.shape[1], columns.shape[1]))
    if slopes.size:
        slopes[:] = ridge_regression(
            columns - centre, target - level, _RIDGE, solver="cholesky", check_input=False
        )
    return slopes, level - slopes @ centre
