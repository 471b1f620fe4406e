"""Whether deciding is expected to cost less than it saves.

A skipped turn pays for the draft in place of the agent's first request, so it saves the rest of the tool
loop. A turn that is forwarded after all has paid for one request too many. Samples are paid for either way,
and so is a draft that judges a proposed call, since the agent's request has then been made.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf, isfinite
from statistics import fmean

from tooltriage.core.errors import InputError
from tooltriage.integrations.proxy.usage import count

_WINDOW = 200
_HOPE = 5
"""Skips assumed at the start, so that a few early misses do not end the trial."""
_DOUBT = 3
"""How many observed loops the assumed one counts for."""
_RETRY_EVERY = 50
_FIRST_COMPARISONS = 8
_TOLERATED_WASTE, _WIDEST_SPACING = 5, 10
"""In tool loops' worth of money."""
_LEAST_CACHED = 1024


@dataclass(frozen=True, kw_only=True)
class Prices:
    """For a million tokens, and for one tool call. The defaults are typical of hosted models, in dollars."""

    prompt: float = 2.5
    cached: float = 1.25
    completion: float = 10.0
    tool_call: float = 0.005

    def __post_init__(self) -> None:
        if not all(isfinite(price) and price >= 0 for price in vars(self).values()):
            raise InputError("Prices must be numbers from 0 up.")

    def repeat(self, prompt_tokens: float) -> float:
        """The price of sending a prompt again. Providers do not cache short ones."""
        return prompt_tokens * (self.cached if prompt_tokens >= _LEAST_CACHED else self.prompt) / 1e6

    def of(self, usage: object) -> float | None:
        prompt, written = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
        if prompt is None or written is None:
            return None
        cached = min(count(usage, "prompt_tokens_details", "cached_tokens") or 0, prompt)
        return ((prompt - cached) * self.prompt + cached * self.cached + written * self.completion) / 1e6


@dataclass
class Loop:
    """What a forwarded turn took after its first request. It fills in as the client comes back."""

    requests: int = 0
    tool_calls: int = 0
    tokens: float = 0
    """Of the calls and their results."""


_ASSUMED = Loop(requests=1, tool_calls=1, tokens=300)


@dataclass(frozen=True)
class Attempt:
    """What one decision took."""

    skipped: bool
    draft_tokens: float
    further_requests: int = 0
    further_tokens: float = 0
    check_tokens: float = 0


@dataclass
class Ledger:
    """Recent experience with one model and one set of tools."""

    prices: Prices
    judges_proposals: bool = False
    attempts: deque[Attempt] = field(default_factory=lambda: deque(maxlen=_WINDOW))
    deferred: deque[Loop] = field(default_factory=lambda: deque(maxlen=_WINDOW))
    """The loops of turns that were forwarded after a draft."""
    undecided: deque[Loop] = field(default_factory=lambda: deque(maxlen=_WINDOW))
    """The loops of turns that were forwarded without one, so of easy and hard turns alike."""
    _declined: int = 0
    _wasted: float = 0

    def record(self, attempt: Attempt, prompt_tokens: float) -> None:
        self.attempts.append(attempt)
        repeat = self.prices.repeat(prompt_tokens)
        draft = self._draft(attempt.draft_tokens, repeat)
        self._wasted += self._samples(attempt, repeat) + (0 if attempt.skipped else draft)

    def pays(self, prompt_tokens: float) -> bool:
        """Now and then it says yes against the estimate, which could otherwise never change."""
        skip_rate = (sum(each.skipped for each in self.attempts) + _HOPE) / (len(self.attempts) + _HOPE)
        repeat = self.prices.repeat(prompt_tokens)
        draft = self._draft(_mean(each.draft_tokens for each in self.attempts), repeat)
        samples = _mean(self._samples(each, repeat) for each in self.attempts)
        if self.judges_proposals:
            gain = skip_rate * self.most_saved(prompt_tokens) - draft
        else:
            gain = self._saving(skip_rate, repeat) - (1 - skip_rate) * draft
        if gain >= samples:
            return True
        self._declined += 1
        return self._declined % _RETRY_EVERY == 0 and self.most_saved(prompt_tokens) > samples

    def wants_comparison(self, prompt_tokens: float) -> bool:
        """Skipping saves nothing where the agent would have called no tool, and only forwarding shows that.

        A turn held out may cost a tool loop, so turns are held out in step with the money wasted on drafts:
        never while deciding costs nothing extra, and less often as evidence builds up.
        """
        spacing = min((1 + len(self.undecided)) / _FIRST_COMPARISONS, _WIDEST_SPACING)
        loop = self.most_saved(prompt_tokens)
        if self.judges_proposals or self._wasted <= (_TOLERATED_WASTE + spacing) * loop:
            return False
        self._wasted -= spacing * loop
        return True

    def most_saved(self, prompt_tokens: float) -> float:
        """What a skip saves if the agent would have called tools."""
        repeat = self.prices.repeat(prompt_tokens)
        loops = [loop for loop in (*self.deferred, *self.undecided) if loop.requests]
        return _mean(self._cost(loop, repeat) for loop in [*loops, *[_ASSUMED] * _DOUBT])

    def most_requests(self, prompt_tokens: float) -> float:
        """The draft, and as many further requests as a skip could pay for."""
        repeat = self.prices.repeat(prompt_tokens)
        return 1 + self.most_saved(prompt_tokens) / repeat if repeat else inf

    def _saving(self, skip_rate: float, repeat: float) -> float:
        """For the average turn: the loops that run without the gate, less those that still run with it."""
        deferred = _mean(self._cost(loop, repeat) for loop in [*self.deferred, *[_ASSUMED] * _DOUBT])
        assumed = skip_rate * max(deferred, self._cost(_ASSUMED, repeat))
        observed = [self._cost(loop, repeat) - (1 - skip_rate) * deferred for loop in self.undecided]
        return fmean([*observed, *[assumed] * _DOUBT])

    def _draft(self, tokens: float, repeat: float) -> float:
        return repeat + tokens * self.prices.completion / 1e6

    def _samples(self, attempt: Attempt, repeat: float) -> float:
        tokens = attempt.further_tokens * self.prices.completion + attempt.check_tokens * self.prices.prompt
        return attempt.further_requests * repeat + tokens / 1e6

    def _cost(self, loop: Loop, repeat: float) -> float:
        calls = loop.tool_calls * self.prices.tool_call
        return loop.requests * repeat + calls + loop.tokens * self.prices.prompt / 1e6


def _mean(values: Iterable[float]) -> float:
    return fmean(list(values) or [0])
