"""Checking a sample of skipped turns against the agent, to stop a policy that no longer holds."""

import logging
import math
import random
import threading
import warnings
from collections import deque
from statistics import fmean

from tooltriage.core.errors import InputError
from tooltriage.core.usage import Usage
from tooltriage.decide.policy import Policy
from tooltriage.grading.judge import Judgement

_AUDITS_KEPT = 200
_TURNS_KEPT = 2000
_FALSE_ALARM = 0.001  # Small, because the test is repeated after every audit.
_UNPROMISED_LOSS = 0.1


class DriftWarning(UserWarning):
    """Skipped turns disagree with the agent more often than the policy allows, so skipping has stopped."""


class Audit:
    """A policy promises a loss over all turns, so the skipped ones may disagree by that over their share."""

    def __init__(self, rate: float, policy: Policy) -> None:
        if isinstance(rate, bool) or not isinstance(rate, int | float) or not 0 <= rate <= 1:
            raise InputError(f"The share of skipped turns to audit must be from 0 to 1, not {rate!r}.")
        fit = policy.fit
        promised = fit.max_judged_loss if fit and fit.metric == "agreement" else None
        self.max_loss = promised or _UNPROMISED_LOSS
        self.audited = 0
        self.drifted = False
        """From then on no turn is skipped, so nothing could show a recovery."""
        self.usage = Usage()
        """What judging has cost."""
        self._rate = rate
        self._random = random.Random()
        self._lock = threading.Lock()
        self._skips: deque[bool] = deque(maxlen=_TURNS_KEPT)
        self._agreements: deque[bool] = deque(maxlen=_AUDITS_KEPT)

    @property
    def agreement(self) -> float | None:
        """Over the latest audits."""
        with self._lock:
            return fmean(self._agreements) if self._agreements else None

    def wants(self, skipped: bool) -> bool:
        """Call it for every turn. True means: ask the agent as well, then call `record`."""
        with self._lock:
            self._skips.append(skipped)
            return skipped and self._random.random() < self._rate

    def record(self, judgement: Judgement) -> None:
        """It warns once, when drift sets in."""
        with self._lock:
            self.audited += 1
            self.usage += judgement.usage
            self._agreements.append(judgement.agrees)
            count, misses = len(self._agreements), self._agreements.count(False)
            allowed = min(self.max_loss / (fmean(self._skips) if any(self._skips) else 1), 1)
            if self.drifted or _tail(misses, count, allowed) >= _FALSE_ALARM:
                return
            self.drifted = True
        message = (
            f"The policy has drifted: {misses} of the last {count} audited turns disagree with the agent, "
            f"where it allows {allowed:.0%}. Skipping has stopped, and the agent gets every turn. "
            "Run in shadow mode and calibrate again."
        )
        logging.getLogger("tooltriage").warning(message)
        warnings.warn(message, DriftWarning, stacklevel=2)


def _tail(misses: int, count: int, chance: float) -> float:
    """The binomial chance of so many misses or more."""
    return sum(
        math.comb(count, k) * chance**k * (1 - chance) ** (count - k) for k in range(misses, count + 1)
    )
