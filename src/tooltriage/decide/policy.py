"""The rule that turns signals into a route."""

import json
import math
import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, ValidationError, model_validator

from tooltriage.core.errors import InputError, one_line
from tooltriage.core.files import check_format, write_atomically
from tooltriage.core.outcomes import Metric, first_problem
from tooltriage.decide.estimates import Gain, LearntGate, Probability, Signals, Stored
from tooltriage.readers.text import read_text

POLICY_FORMAT = 3

HELP = "help"
"""Not a route: it leaves the router to pick the kind of help that suits the question."""

_THRESHOLD_FIELDS = {"low", "high", "below", "between", "above"}


class Checks(Stored):
    """What people found in a random sample of the pairs that the judge compared."""

    pairs: int
    agreeing: int
    """The pairs whose answers agree, as people see it."""
    wrongly_rejected: int
    wrongly_accepted: int
    judged_loss: float | None = None
    """At most how much the certified policy loses by the judge's own verdicts."""


class Fit(Stored):
    """What calibration was asked for, and what it found."""

    summary: str
    objective: Literal["max_loss", "budget", "price"]
    baseline: str
    metric: Metric = "accuracy"
    max_loss: float | None = None
    delta: float | None = None
    budget: float | None = None
    price_per_call: float | None = None
    price_per_token: float | None = None
    fitting_questions: int = 0
    certifying_questions: int = 0
    more_questions_needed: int | None = None
    checks: Checks | None = None
    gate: str | None = None
    """The fingerprint of the gate that the promise was tested with."""
    fingerprints: str = Field("", repr=False)
    """Eight characters for each outcome that was used, so that a report can flag it."""

    @property
    def max_judged_loss(self) -> float | None:
        """The limit for whatever has only the judge to go by. A harsh judge sees more loss than there is."""
        seen = self.checks.judged_loss if self.checks else None
        return self.max_loss if self.max_loss is None or seen is None else max(self.max_loss, seen)


class Policy(Stored):
    """Plain data. It takes one route `always`, else the best of `gains`, else it applies the thresholds.

    Before any of that, its `gate` may send a turn to `fallback` without a draft.
    """

    certified: bool = False
    always: str | None = None

    low: float = Field(0.5, ge=0, le=1)
    high: float = Field(0.8, ge=0, le=1)
    below: str = HELP
    between: str = "decompose"
    above: str = "reason"

    draft: str = "reason"
    fallback: str = HELP
    """The route for a question that lacks a signal, or that the gate stops."""
    probability: Probability | None = None
    gains: dict[str, Gain] = Field(default_factory=dict)
    hurdles: dict[str, float] = Field(default_factory=dict)
    """The gain that makes each route worth its cost."""
    gains_after_help: dict[str, Gain] = Field(default_factory=dict)
    """Each route's gain again, from the signals of its own answer. Below zero, the draft is kept."""

    setup: dict[str, JsonValue] = Field(default_factory=dict)
    fit: Fit | None = None
    gate: LearntGate | None = None

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise InputError(f"Not a valid policy: {first_problem(error)}.") from error

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"low ({self.low:g}) is above high ({self.high:g})")
        if self.hurdles.keys() != self.gains.keys():
            raise ValueError("gains and hurdles must name the same routes")
        if self.certified and self.fit and self.fit.gate != (self.gate and self.gate.fingerprint):
            raise ValueError('its gate is not the one that was certified, so "certified" must be false')
        return self

    @classmethod
    def from_alpha_beta(cls, alpha: float, beta: float = 0.1) -> Self:
        """Self-DC's way to give the thresholds: known from alpha + beta up, unknown up to alpha - beta."""
        # Rounded, or a confidence of 0.3 would fall short of 0.2 + 0.1.
        return cls(low=max(round(alpha - beta, 12), 0), high=min(round(alpha + beta, 12), 1))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        text = read_text(path)
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not a policy: not valid JSON ({one_line(error)}).") from error
        if not isinstance(fields, dict):
            raise InputError(f"{path} is not a policy: expected one JSON object.")
        check_format(fields.pop("format", POLICY_FORMAT), POLICY_FORMAT, str(path))
        try:
            return cls(**fields)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def save(self, path: str | Path) -> None:
        unused = _THRESHOLD_FIELDS if self.always is not None or self.gains else set()
        fields = self.model_dump(exclude=unused, exclude_none=True)
        # The lowest format that holds it, so that earlier versions can read it.
        number = POLICY_FORMAT if self.gate else 2 if self.fit and self.fit.checks else 1
        stored = {"format": number} | {name: value for name, value in fields.items() if value != {}}
        text = json.dumps(stored, indent=2)
        # Each list of numbers goes on one line, so that a curve can be read.
        text = re.sub(r"\[\n([-+.,e\d\s]+)\]", lambda found: f"[{' '.join(found[1].split())}]", text)
        write_atomically(path, text + "\n")

    @property
    def fitted(self) -> bool:
        return self.fit is not None

    @property
    def routes(self) -> frozenset[str]:
        """Every route that it can take."""
        if self.always is not None:
            return frozenset({self.always, self.fallback} if self.gate else {self.always})
        if self.gains:
            return frozenset({self.draft, self.fallback, *self.gains})
        return frozenset({self.below, self.between, self.above, self.fallback})

    @property
    def signals(self) -> frozenset[str]:
        """The signals that the policy reads. With none, the router need not draft an answer."""
        if self.always is not None:
            return frozenset()
        own = self.probability.signals if self.probability else ["confidence"]
        return frozenset(own).union(*(gain.signals for gain in self.gains.values()))

    def confidence(self, signals: Signals) -> float | None:
        """The chance that the draft is right, or None when the signals do not say."""
        if self.always is not None:
            return None
        if self.probability:
            return self.probability.at(signals)
        confidence = signals.get("confidence")
        return confidence if confidence is not None and math.isfinite(confidence) else None

    def choose(self, signals: Signals) -> str:
        if self.always is not None:
            return self.always
        confidence = self.confidence(signals)
        if confidence is None:
            return self.fallback
        if self.gains:
            return self._choose_by_gain(confidence, signals)
        if confidence >= self.high:
            return self.above
        return self.between if confidence > self.low else self.below

    def _choose_by_gain(self, confidence: float, signals: Signals) -> str:
        best, best_surplus = self.draft, 0.0
        for route, gain in self.gains.items():
            expected = gain.at(confidence, signals)
            if expected is None:
                return self.fallback
            if expected - self.hurdles[route] > best_surplus:
                best, best_surplus = route, expected - self.hurdles[route]
        return best

    def explain(self, signals: Signals) -> str:
        """Why `choose` gives what it does."""
        if self.always is not None:
            return "the gate lets it through" if self.gate else "the policy always takes this route"
        if (confidence := self.confidence(signals)) is None:
            return "its confidence could not be read"
        if self.gains:
            route = self.choose(signals)
            pays = "no help is expected to pay" if route == self.draft else f"{route} is expected to pay best"
            return f"at confidence {confidence:.2f}, {pays}"
        if confidence >= self.high:
            return f"confidence {confidence:.2f} is at least {self.high:.2f}"
        if confidence > self.low:
            return f"confidence {confidence:.2f} is between {self.low:.2f} and {self.high:.2f}"
        return f"confidence {confidence:.2f} is at most {self.low:.2f}"

    def keeps_draft(self, route: str, signals: Signals, helped: Signals) -> bool:
        """Whether the draft is better supported than the answer that `route` gave."""
        confidence = self.confidence(signals)
        if confidence is None or route not in self.gains_after_help:
            return False
        gain = self.gains_after_help[route].at(confidence, helped)
        return gain is not None and gain < 0
