"""One line of an outcomes file: how each route did on one question."""

import json
import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from tooltriage.core.errors import one_line
from tooltriage.core.usage import Usage

OUTCOMES_FORMAT = 1


def _drop_non_finite(signals: dict[str, float | None]) -> dict[str, float | None]:
    return {name: value if value is None or math.isfinite(value) else None for name, value in signals.items()}


Metric = Literal["accuracy", "agreement"]
_Signals = Annotated[dict[str, float | None], AfterValidator(_drop_non_finite)]
_Score = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
_Amount = Annotated[float, Field(ge=0, le=10**15, allow_inf_nan=False)]
_Count = Annotated[int, Field(ge=0, le=10**15)]


class _Record(BaseModel):
    # Users' logs carry fields of their own, and often number their questions.
    model_config = ConfigDict(frozen=True, extra="ignore", coerce_numbers_to_str=True)


class RouteOutcome(_Record):
    """One route's answer to one question, and the cost of running it alone. None means unknown."""

    score: _Score
    judged: _Score | None = None
    """The judge's chance that the answers agree. None if the score came from an exact comparison."""
    tool_calls: _Amount | None = None
    tool_calls_by_kind: dict[str, _Count] = Field(default_factory=dict)
    tools: dict[str, _Count] | None = None
    """How often an agent called each tool, by name."""
    own: bool | None = None
    """Whether an agent called a tool that is not public."""
    acted: bool = False
    """It may have changed something, so a route that did not scores 0, whatever its `score` says."""
    tokens: _Amount | None = None
    model_calls: _Amount | None = None
    seconds: _Amount | None = None
    cost: _Amount | None = None
    answer: JsonValue = None
    exact_match: _Score | None = None
    f1: _Score | None = None
    signals: _Signals | None = None
    error: str | None = None
    kept_draft: bool = False
    """The route gave the draft as its answer. Its costs leave out writing that."""


class Deciding(_Record):
    """A cost that is no route's, such as that of the signals beyond the draft."""

    tokens: _Amount | None = None
    tool_calls: _Amount = 0
    model_calls: _Amount | None = None
    seconds: _Amount | None = None
    cost: _Amount | None = None

    @classmethod
    def between(cls, before: Usage, after: Usage) -> Self:
        def rise(name: str) -> float | None:
            first, second = getattr(before, name), getattr(after, name)
            return None if first is None or second is None else max(second - first, 0)

        seconds = round(rise("seconds") or 0, 3)
        return cls(tokens=rise("tokens"), model_calls=rise("model_calls"), seconds=seconds, cost=rise("cost"))

    @model_validator(mode="before")
    @classmethod
    def _accept_usage(cls, data: Any) -> Any:
        """A result's `usage` can be logged as it is, with its tokens in two parts."""
        if isinstance(data, dict) and "tokens" not in data:
            parts = [data.get("prompt_tokens", "absent"), data.get("completion_tokens", "absent")]
            if all(isinstance(part, int | float) for part in parts):
                return {**data, "tokens": sum(parts)}
        return data


class Outcome(_Record):
    format: int = OUTCOMES_FORMAT
    id: str | None = None
    question: str | None = None
    earlier: list[str] = Field(default_factory=list)
    """The user's latest messages before the question, which a gate reads too."""
    gold: JsonValue = None
    """The gold answers that a judge graded against, for the people who check it."""
    question_digest: str | None = None
    """Of the text, choices, table and gold answers, so that resuming notices an edit."""
    group: str | None = None
    metric: Metric = "accuracy"
    baseline: str | None = None
    """The route that agreement was scored against."""
    setup: dict[str, JsonValue] = Field(default_factory=dict)
    signals: _Signals | None = None
    deciding: Deciding | None = None
    checking: Deciding | None = None
    """The part of deciding, or of the draft's cost, that is spent only where the draft would be kept."""
    judging: Deciding | None = None
    """What it cost to score the routes."""
    forced_route: str | None = None
    own_route: str | None = None
    """It reaches the user's own tools or documents, so only a certified policy keeps a draft in its place."""
    routes: dict[str, RouteOutcome] = Field(min_length=1)

    @model_validator(mode="after")
    def _forced_route_was_run(self) -> Self:
        if self.forced_route is not None and self.forced_route not in self.routes:
            raise ValueError(f'forced_route is {self.forced_route!r}, which is not in "routes"')
        return self

    def to_line(self) -> str:
        """The record as one line of JSON, without the newline. Fields left at their defaults are omitted."""
        fields = self.model_dump(exclude_defaults=True)
        return json.dumps({"format": self.format, "metric": self.metric, **fields}, allow_nan=False)


def scored_by_word_overlap(metric: Metric, baseline: str | None, setup: Mapping[str, JsonValue]) -> bool:
    """Whether an earlier tooltriage compared answers with an agent's by the words that they share."""
    collected = setup.get("collected")
    scoring = collected.get("scoring", "auto,") if isinstance(collected, dict) else "auto,"
    is_ours = "prompts" in setup and str(scoring).startswith("auto,")  # Not the user's log, or grader.
    return (metric, baseline) == ("agreement", "agent") and is_ours and "judge" not in setup


def first_problem(error: ValidationError) -> str:
    """One line that says which field of a record is wrong, and how."""
    problem = error.errors()[0]
    field = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return one_line(f"{field}: {message[0].lower()}{message[1:]}" if field else message)
