"""Intervals, and how well confidence predicts a right answer. Scores may be fractions."""

from dataclasses import dataclass

import numpy as np

from tooltriage.calibration.table import Floats, Ints

Z_95_PERCENT = 1.959964
_RELIABILITY_BINS = 10


@dataclass(frozen=True)
class Difference:
    """A mean paired difference with its 95% interval."""

    mean: float
    low: float
    high: float

    @property
    def is_real(self) -> bool:
        return self.low > 0 or self.high < 0


@dataclass(frozen=True)
class Bin:
    confidence: float
    observed: float
    n: int


@dataclass(frozen=True)
class Reliability:
    ece: float
    brier: float
    auroc: float | None
    bins: list[Bin]


def standard_error(values: Floats, unit: Ints, surprise: float = 0.0) -> float:
    """Of the mean per row, with each unit as one observation.

    `surprise` adds an imagined unit that far from the mean, so a few equal rows do not read as certainty.
    """
    sizes = np.bincount(unit)
    units = np.count_nonzero(sizes)
    residuals = np.bincount(unit, values - values.mean())
    squares = residuals @ residuals * units / max(units - 1, 1) + (surprise * len(values) / units) ** 2
    return float(np.sqrt(squares) / len(values))


def paired_difference(first: Floats, second: Floats, unit: Ints) -> Difference:
    mean = float((first - second).mean())
    margin = Z_95_PERCENT * standard_error(first - second, unit, surprise=1)
    return Difference(mean, *_allow_for_unseen(mean, mean - margin, mean + margin, unit, least=-1))


def _allow_for_unseen(mean: float, low: float, high: float, unit: Ints, least: float) -> tuple[float, float]:
    """A few units can all miss a kind that is common, and that kind could lie at either end of the range."""
    unseen: float = 1 - 0.025 ** (1 / len(np.unique(unit)))
    low, high = min(low, mean - unseen * (mean - least)), max(high, mean + unseen * (1 - mean))
    return max(low, least), min(high, 1)


def score_interval(scores: Floats, unit: Ints) -> tuple[float, float]:
    """Wilson's 95% interval, at the number of independent right-or-wrong rows that is as informative."""
    mean, error = float(scores.mean()), standard_error(scores, unit)
    count = mean * (1 - mean) / error**2 if error > 1e-9 else len(np.unique(unit))
    pull = Z_95_PERCENT**2 / count
    margin = float(np.sqrt(pull * mean * (1 - mean) + pull**2 / 4))
    low, high = (mean + pull / 2 - margin) / (1 + pull), (mean + pull / 2 + margin) / (1 + pull)
    return _allow_for_unseen(mean, low, high, unit, least=0)


def auroc(values: Floats, scores: Floats) -> float | None:
    """The chance that a right answer has a higher value than a wrong one, or None without both."""
    _, rank = np.unique(values, return_inverse=True)
    right, wrong = np.bincount(rank, scores), np.bincount(rank, 1 - scores)
    pairs = right.sum() * wrong.sum()
    return float(right @ (np.cumsum(wrong) - wrong / 2) / pairs) if pairs else None


def reliability(confidence: Floats, scores: Floats) -> Reliability:
    position = np.searchsorted(np.linspace(0, 1, _RELIABILITY_BINS + 1)[1:-1], confidence)
    members = [position == index for index in np.unique(position)]
    bins = [
        Bin(float(confidence[rows].mean()), float(scores[rows].mean()), int(rows.sum())) for rows in members
    ]
    return Reliability(
        ece=sum(part.n * abs(part.confidence - part.observed) for part in bins) / len(scores),
        brier=float(np.mean((confidence - scores) ** 2)),
        auroc=auroc(confidence, scores),
        bins=bins,
    )
