"""What an answer cost, and the most that it may."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import TypeVar

from tooltriage.core.errors import InputError

Number = TypeVar("Number", int, float)


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Counts that add up. One that a backend does not give is None, and stays None in a sum."""

    model_calls: int = 0
    """Each sample counts, cached or not."""
    cached_calls: int = 0
    tool_calls: int = 0
    tool_calls_by_kind: Mapping[str, int] = field(default_factory=dict)
    prompt_tokens: int | None = 0
    completion_tokens: int | None = 0
    seconds: float = 0.0
    cost: float | None = 0.0
    """Money, in the currency of the prices given to the model and the tools."""

    @property
    def tokens(self) -> int | None:
        return _add(self.prompt_tokens, self.completion_tokens)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            model_calls=self.model_calls + other.model_calls,
            cached_calls=self.cached_calls + other.cached_calls,
            tool_calls=self.tool_calls + other.tool_calls,
            tool_calls_by_kind=dict(Counter(self.tool_calls_by_kind) + Counter(other.tool_calls_by_kind)),
            prompt_tokens=_add(self.prompt_tokens, other.prompt_tokens),
            completion_tokens=_add(self.completion_tokens, other.completion_tokens),
            seconds=self.seconds + other.seconds,
            cost=_add(self.cost, other.cost),
        )


def _add(left: Number | None, right: Number | None) -> Number | None:
    return None if left is None or right is None else left + right


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Sub-questions count toward their question's limits. At a limit, the best answer so far is returned."""

    depth: int = 2
    """How many times over a question may be split."""
    model_calls: int = 100
    tool_calls: int = 12
    tokens: int = 50_000
    """No call starts once this many are spent; calls under way finish."""
    seconds: float = 600

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not isinstance(value, int | float) or not 0 <= value < float("inf"):
                raise InputError(f"The limit on {name} must be a number from 0 up, not {value!r}.")
