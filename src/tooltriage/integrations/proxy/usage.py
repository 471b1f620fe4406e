"""The `usage` object of a reply."""

from collections.abc import Mapping
from typing import Any

from tooltriage.core.usage import Usage

Counts = dict[str, Any]


def added(counts: Mapping[str, Any], more: Mapping[str, Any]) -> Counts:
    """Sums every number, so that a provider's own details stay true as well."""
    total = dict(counts)
    for name, value in more.items():
        own = total.get(name)
        if own is None:
            total[name] = value
        elif isinstance(own, dict) and isinstance(value, dict):
            total[name] = added(own, value)
        elif _is_number(own) and _is_number(value):
            total[name] = own + value
    return total


def as_counts(usage: Usage) -> Counts:
    if usage.tokens is None:
        return {}
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.tokens,
    }


def count(counts: object, *path: str) -> int | None:
    for name in path:
        counts = counts.get(name) if isinstance(counts, dict) else None
    return counts if isinstance(counts, int) and 0 <= counts < 10**12 else None


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
