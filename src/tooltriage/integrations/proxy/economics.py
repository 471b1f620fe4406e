"""An account for deciding: it may spend what it has been seen to save, and a little for finding out.

A draft that replaces a proposed call has saved that call for certain. One that came first has saved a call
only if the agent would have made one, which shows in the turns where the agent speaks first. Those are all
the turns while the account is empty, so it fills again as soon as they prove the savings.
"""

from collections import deque
from dataclasses import dataclass, field, replace
from statistics import fmean

from tooltriage.core.prices import Rates
from tooltriage.wire.vocabulary import Tokens

_TRIAL_SHARE = 0.005
"""Of the traffic's cost, which may go on drafts that do not pay."""
_FIRST_CENTS, _FIRST_DRAFTS, _FIRST_LOOPS = 2, 4, 2
"""The account opens with the largest of these."""
_MOST_OPENINGS = 5
"""Old savings must not pay for much new waste."""
_DOUBT = 2
"""Turns without a call that are assumed before any is seen."""
_UNWATCHED = 12
_LATE_SHARE = 0.04
_TOKENS_A_CENT = 4000
_EACH_TOKEN = Rates(prompt=1e6, completion=1e6, cached=1e6, cache_write=1e6, hour_cache_write=1e6)


@dataclass(frozen=True)
class Tariff:
    """What things cost, in money or, where a model's price is unknown, in tokens."""

    listed: Rates | None
    tool_price: float
    hosted_price: float

    @property
    def is_money(self) -> bool:
        return self.listed is not None

    @property
    def cent(self) -> float:
        return 0.01 if self.listed else _TOKENS_A_CENT

    @property
    def tool_call(self) -> float:
        return self.tool_price * 100 * self.cent

    @property
    def hosted_call(self) -> float:
        return self.hosted_price * 100 * self.cent

    def of(self, tokens: Tokens) -> float:
        rates = self.listed or _EACH_TOKEN
        written = min(tokens.cache_write, tokens.prompt - tokens.cache_read)
        for_an_hour = min(tokens.hour_cache_write, written)
        return (
            (tokens.prompt - tokens.cache_read - written) * rates.prompt
            + tokens.cache_read * rates.cached
            + (written - for_an_hour) * rates.cache_write
            + for_an_hour * rates.hour_cache_write
            + tokens.completion * rates.completion
        ) / 1e6


@dataclass(frozen=True)
class Bill:
    """One request made to decide."""

    tokens: Tokens
    shared: int = 0
    """Of its prompt, the prefix that the client's own request has too."""
    tariff: Tariff | None = None
    """That of its model."""


@dataclass(frozen=True)
class Round:
    """One round of calls that a draft could have saved."""

    calls: int
    tokens: int
    """Of the calls and their results."""
    is_hosted: bool = False


@dataclass
class Ledger:
    """For one model and one set of tools. `tariff` and `prompt` are those of the request at hand."""

    tariff: Tariff
    assumed: Round
    prompt: int = 0
    rounds: deque[Round] = field(default_factory=lambda: deque(maxlen=50))
    late: deque[bool] = field(default_factory=lambda: deque(maxlen=200))
    """For each turn, whether it waited beyond the budget and was then forwarded."""
    _cached: deque[float] = field(default_factory=lambda: deque(maxlen=20))
    _kept: deque[bool] = field(default_factory=lambda: deque(maxlen=200))
    """Of the drafts that came first."""
    _replaced: deque[bool] = field(default_factory=lambda: deque(maxlen=50))
    """Of those that followed a proposal."""
    _called: deque[bool] = field(default_factory=lambda: deque(maxlen=40))
    """Of the turns where the agent spoke first."""
    _cold: list[Bill] = field(default_factory=list)
    """Of a draft that was wasted before any sign of a cache. It is repriced if it has warmed one."""
    _settled: float = 0
    _unproven: float = 0
    _unwatched: int = 0

    def arrive(self, tariff: Tariff, prompt: int) -> None:
        self.tariff, self.prompt = tariff, prompt
        self._settled += _TRIAL_SHARE * self.repeat

    def note_cache(self, tokens: Tokens | None) -> None:
        if tokens and tokens.prompt:
            charged = sum(map(self.cost, self._cold))
            self._cached.append((tokens.cache_read + tokens.cache_write) / tokens.prompt)
            self._settled += charged - sum(map(self.cost, self._cold))
            self._cold = [] if any(self._cached) else self._cold

    def note_agent(self, called: bool) -> None:
        self._called.append(called)
        self._unwatched = 0

    def note_round(self, round_: Round) -> None:
        self.rounds.append(round_)
        self._settled += _TRIAL_SHARE * self._cost_of(round_)

    def record(self, bills: list[Bill], *, kept: bool, first: bool) -> tuple[float, float]:
        """Books one decision. Gives the calls and the net amount that it is thought to have saved."""
        net = -sum(map(self.cost, bills))
        calls = fmean(each.calls for each in self.rounds or [self.assumed]) if kept else 0
        (self._kept if first else self._replaced).append(kept)
        if first:
            self._cold = [] if kept or any(self._cached) else bills[:1]
        if first and kept:  # It stands in for the agent's first request.
            draft = bills[0].tokens if bills and bills[0].shared else Tokens(self.prompt)
            net += self.cost(Bill(Tokens(draft.prompt, draft.completion), draft.prompt))
            self._unproven += self.loop
            self._unwatched += 1
        self._settled += net + (self.loop if kept and not first else 0)
        if self._balance(_DOUBT) > (most := _MOST_OPENINGS * self._opening):
            self._settled, self._unproven = most, 0
        share = self._eagerness(0) if first else 1
        return share * calls, net + share * self.loop * kept

    def may_draft(self, *, first: bool) -> bool:
        if first:
            return self._balance(_DOUBT) + self._opening > 0
        # A draft after a proposal is one more request. If that cannot pay, it must not empty the account.
        pays = fmean([True, *self._replaced]) * self.loop > self.repeat
        return self._balance(0) + self._opening * pays > 0

    @property
    def wants_comparison(self) -> bool:
        return self._unwatched >= _UNWATCHED + len(self._called)

    @property
    def agent_is_frugal(self) -> bool:
        return not self._eagerness(0)

    @property
    def may_run_late(self) -> bool:
        return sum(self.late) <= _LATE_SHARE * len(self.late)

    @property
    def loop(self) -> float:
        """What a skip saves if the agent would have called. Further rounds are left out, as a margin."""
        return fmean(map(self._cost_of, [self.assumed, *self.rounds]))

    @property
    def repeat(self) -> float:
        """The price of sending the prompt again."""
        return self.cost(Bill(Tokens(self.prompt), self.prompt))

    def cost(self, bill: Bill) -> float:
        """Warming the cache for a shared prefix costs nothing extra: the client's request would have."""
        tokens = bill.tokens
        read = max(tokens.cache_read, round(min(bill.shared, tokens.prompt) * max(self._cached, default=0)))
        is_comparable = bill.tariff and bill.tariff.is_money and self.tariff.is_money
        return (bill.tariff if bill.tariff and is_comparable else self.tariff).of(
            replace(tokens, cache_read=read)
        )

    def _cost_of(self, round_: Round) -> float:
        reading = self.tariff.of(Tokens(round_.tokens))
        if round_.is_hosted:
            return reading + round_.calls * self.tariff.hosted_call
        return reading + round_.calls * self.tariff.tool_call + self.repeat

    @property
    def _opening(self) -> float:
        return max(_FIRST_CENTS * self.tariff.cent, _FIRST_DRAFTS * self.repeat, _FIRST_LOOPS * self.loop)

    def _balance(self, doubt: int) -> float:
        return self._settled + self._eagerness(doubt) * self._unproven

    def _eagerness(self, doubt: int) -> float:
        """The share of kept drafts that saved a call, if all turns without a call would have been kept.

        Under a half it may be mere noise, and counts as none.
        """
        idle = self._called.count(False) / (fmean(self._kept) if any(self._kept) else 1)
        share = 1 - (idle + doubt) / (len(self._called) + doubt or 1)
        return share if share >= 0.5 else 0
