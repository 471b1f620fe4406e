"""Bounds on the work for one question."""

from dataclasses import asdict, dataclass

from tooltriage.core.errors import InputError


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
