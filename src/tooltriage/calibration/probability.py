"""From signals to the chance that the draft is right."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from sklearn.isotonic import isotonic_regression
from sklearn.linear_model import LogisticRegression

from tooltriage.calibration.replay import trace
from tooltriage.calibration.selection import hold_out, simplest_good
from tooltriage.calibration.table import Columns, Floats, Ints, Mask
from tooltriage.decide.estimates import Curve, Probability

STRAIGHT, BENT = 1, 4
"""How many pieces a signal's curve has."""

_LARGEST = np.finfo(float).max / 2  # Any two knots must have a finite difference.
_TAIL = 0.01  # Curves are level in each tail, so that one wild value cannot flatten them.
_Method = Callable[[Mask], tuple[Probability, Floats]]
"""Fits on some rows, and predicts all of them."""

_ISOTONIC_BINS = 50


class Ramps:
    """One signal as centred columns that each rise from 0 to 1 between two knots, plus one for "missing"."""

    def __init__(self, values: Floats, pieces: int) -> None:
        missing = np.isnan(values)
        present = values[~missing]
        levels = np.linspace(_TAIL, 1 - _TAIL, pieces + 1)
        self.knots = np.unique(np.quantile(present, levels, method="nearest"))
        if len(self.knots) == 1:  # A rare flag lives wholly in a tail.
            self.knots = np.unique([present.min(), present.max()])
        starts, ends = self.knots[:-1], self.knots[1:]
        ramps = (np.clip(values[:, None], starts, ends) - starts) / (ends - starts)
        self.centres = ramps[~missing].mean(axis=0)
        self.sees_missing = bool(missing.any())
        self.columns: Floats = np.nan_to_num(ramps - self.centres)
        if self.sees_missing:
            self.columns = np.column_stack([self.columns, missing])

    def curve(self, weights: Floats, offset: float = 0.0) -> Curve:
        rises = weights[: len(self.centres)]
        heights = offset - rises @ self.centres + np.concatenate([[0], np.cumsum(rises)])
        missing = round(float(offset + weights[-1]), 6) if self.sees_missing else None
        return Curve(x=self.knots.tolist(), y=heights.round(6).tolist(), missing=missing)


def stack(ramps: Sequence[Ramps]) -> Floats:
    return np.hstack([ramp.columns for ramp in ramps])


def unstack(weights: Floats, ramps: Sequence[Ramps]) -> list[Floats]:
    return np.split(weights, np.cumsum([ramp.columns.shape[1] for ramp in ramps])[:-1])


def varying(signals: Columns) -> dict[str, Floats]:
    """The signals that could tell two rows apart, if only by being missing from one."""
    bounded = {name: values.clip(-_LARGEST, _LARGEST) for name, values in signals.items()}
    return {name: values for name, values in bounded.items() if len(np.unique(values)) > 1}


def learn_probability(signals: Columns, scores: Floats, folds: Ints) -> tuple[Probability, Floats]:
    """The simplest model that cross-validation supports, and its held-out predictions."""
    constant = Probability(method="constant", intercept=round(float(scores.mean()), 6))
    level = np.full(len(scores), constant.intercept)
    if np.ptp(scores) == 0:
        return constant, level
    straight = {name: Ramps(values, STRAIGHT) for name, values in signals.items()}
    bent = {name: Ramps(values, BENT) for name, values in signals.items()}
    best = max(signals, key=lambda name: _variance_explained(bent[name], scores))
    methods = [_logistic("platt", {best: straight[best]}, scores), _isotonic(best, signals[best], scores)]
    if len(signals) > 1:
        methods.append(_logistic("combination", straight, scores))
    methods.append(_logistic("combination", bent, scores))

    held_out = [hold_out(lambda rows: np.full(len(scores), scores[rows].mean()), folds)]
    held_out += [_hold_out(method, folds) for method in methods]
    winner = simplest_good(held_out, scores)
    if winner == 0:
        return constant, level
    return methods[winner - 1](np.full(len(scores), True))[0], held_out[winner]


def _hold_out(method: _Method, folds: Ints) -> Floats:
    return hold_out(lambda rows: method(rows)[1], folds)


def _variance_explained(ramps: Ramps, scores: Floats) -> float:
    weights = np.linalg.lstsq(ramps.columns, scores - scores.mean())[0]
    return float(np.var(ramps.columns @ weights))


def _logistic(name: Literal["platt", "combination"], ramps: dict[str, Ramps], scores: Floats) -> _Method:
    columns = stack(list(ramps.values()))

    def method(rows: Mask) -> tuple[Probability, Floats]:
        # A score of 0.7 is 0.7 of a right answer and 0.3 of a wrong one.
        # One average row with a score of 0.5 keeps both classes in every fold.
        inputs = np.vstack([columns[rows], np.zeros(columns.shape[1])])
        right = np.append(scores[rows], 0.5)
        weights = np.concatenate([right, 1 - right])
        used = weights > 0
        model = LogisticRegression(C=10 if name == "platt" else 2, solver="newton-cholesky")
        model.fit(np.vstack([inputs, inputs])[used], np.repeat([1, 0], len(right))[used], weights[used])
        slopes, intercept = model.coef_[0], float(model.intercept_[0])
        parts = zip(ramps.items(), unstack(slopes, list(ramps.values())), strict=True)
        curves = {signal: ramp.curve(part) for (signal, ramp), part in parts}
        fitted = Probability(method=name, intercept=round(intercept, 6), signals=curves)
        return fitted, 1 / (1 + np.exp(-(columns @ slopes + intercept)))

    return method


def _isotonic(name: str, values: Floats, scores: Floats) -> _Method:
    missing = np.isnan(values)
    levels = np.linspace(0, 1, _ISOTONIC_BINS, endpoint=False)
    edges = np.unique(np.quantile(values[~missing], levels, method="nearest"))
    bins = np.maximum(np.searchsorted(edges, values, side="right") - 1, 0)
    present = np.sort(values[~missing])
    sizes = np.bincount(bins[~missing], minlength=len(edges))
    medians = present[np.cumsum(sizes) - (sizes + 1) // 2]

    def method(rows: Mask) -> tuple[Probability, Floats]:
        prior, seen = scores[rows].mean(), rows & ~missing
        # A sliver of an average row in each bin keeps empty bins defined.
        counts = np.bincount(bins[seen], minlength=len(edges)) + 0.1
        means = (np.bincount(bins[seen], scores[seen], minlength=len(edges)) + 0.1 * prior) / counts
        fits = [isotonic_regression(means, sample_weight=counts, increasing=up) for up in (True, False)]
        steps = min(fits, key=lambda fit: counts @ (fit - means) ** 2)
        # Joining the middles of the steps leaves no ties, so a threshold can fall anywhere.
        _, first, widths = np.unique(steps, return_index=True, return_counts=True)
        middles = np.sort(first + widths // 2)
        unseen = np.append(scores[rows & missing], prior).mean()
        curve = Curve(
            x=medians[middles].tolist(),
            y=steps[middles].round(6).tolist(),
            missing=round(float(unseen), 6) if missing.any() else None,
        )
        return Probability(method="isotonic", signals={name: curve}), trace(curve, values)

    return method
