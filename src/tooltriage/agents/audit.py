"""Checking a sample of skipped turns against the agent, to notice when a policy no longer holds."""

import logging
import math
import random
import threading
import warnings
from collections import deque
from statistics import fmean

from tooltriage.agents.meaning import Judge
from tooltriage.core.concurrency import call
from tooltriage.core.errors import InputError
from tooltriage.core.question import Question
from tooltriage.decide.policy import Policy
from tooltriage.models.embeddings.protocol import Embedder

_AUDITS_KEPT = 200
_TURNS_KEPT = 2000
_FALSE_ALARM = 0.001  # Small, because the test is repeated after every audit.
_UNPROMISED_LOSS = 0.1


class DriftWarning(UserWarning):
    """Skipped turns disagree with the agent more often than the policy allows."""


class Audit:
    """A policy promises a loss over all turns, so the skipped ones may disagree by that over their share."""

    def __init__(self, rate: float, policy: Policy, *, embedder: str | Embedder | None = "auto") -> None:
        if isinstance(rate, bool) or not isinstance(rate, int | float) or not 0 <= rate <= 1:
            raise InputError(f"The share of skipped turns to audit must be from 0 to 1, not {rate!r}.")
        fit = policy.fit
        promised = fit.max_loss if fit and fit.metric == "agreement" else None
        self.max_loss = promised or _UNPROMISED_LOSS
        self.audited = 0
        self.drifted = False
        self._rate = rate
        self._judge = Judge(embedder)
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

    async def record(self, question: Question, ours: str, theirs: str) -> bool:
        """Whether the answers agree. It warns once each time that drift sets in."""
        agreed: bool = await call(self._judge.agree, question, ours, theirs)
        with self._lock:
            self.audited += 1
            self._agreements.append(agreed)
            count, misses = len(self._agreements), self._agreements.count(False)
            allowed = min(self.max_loss / (fmean(self._skips) if any(self._skips) else 1), 1)
            was = self.drifted
            self.drifted = misses > allowed * count if was else _tail(misses, count, allowed) < _FALSE_ALARM
            began = self.drifted and not was
        if began:
            message = (
                f"The policy has drifted: {misses} of the last {count} audited turns disagree with the "
                f"agent, where it allows {allowed:.0%}. Run in shadow mode and calibrate again."
            )
            logging.getLogger("tooltriage").warning(message)
            warnings.warn(message, DriftWarning, stacklevel=2)
        return agreed


def _tail(misses: int, count: int, chance: float) -> float:
    """The binomial chance of so many misses or more."""
    return sum(
        math.comb(count, k) * chance**k * (1 - chance) ** (count - k) for k in range(misses, count + 1)
    )
