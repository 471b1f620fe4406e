"""Choosing among models by cross-validation."""

from collections.abc import Callable, Sequence

import numpy as np

from tooltriage.calibration.table import Floats, Ints, Mask

FOLDS = 5
FEWEST_UNITS = 20


def hold_out(predict: Callable[[Mask], Floats], folds: Ints) -> Floats:
    """Each row's prediction by a model that did not see its fold. `predict` fits on the given rows."""
    by_fold = np.array([predict(folds != fold) for fold in range(FOLDS)])
    return by_fold[folds, np.arange(len(folds))]


def simplest_good(predictions: Sequence[Floats], target: Floats) -> int:
    """The first model whose squared error is within one standard error of the best one's."""
    errors = np.array([((p - target) ** 2).reshape(len(target), -1).sum(axis=1) for p in predictions])
    excess = errors - errors[errors.mean(axis=1).argmin()]
    return int(np.argmax(excess.mean(axis=1) <= excess.std(axis=1) / np.sqrt(len(target))))
