"""Signals of any scale as columns for a linear model, and that model's weights back as curves."""

from collections.abc import Sequence

import numpy as np

from tooltriage.calibration.table import Columns, Floats
from tooltriage.decide.estimates import Curve

STRAIGHT, BENT = 1, 4
"""How many pieces a signal's curve has."""

_LARGEST = np.finfo(float).max / 2  # Any two knots must have a finite difference.
_TAIL = 0.01  # Curves are level in each tail, so that one wild value cannot flatten them.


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
