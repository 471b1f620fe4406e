"""Scoring one answer to one example."""

from collections.abc import Sequence

from tooltriage.core.errors import InputError
from tooltriage.core.question import Example
from tooltriage.grading.metrics import Grader, grade


def require_answers(examples: Sequence[Example], advice: str) -> None:
    if missing := [example.id for example in examples if not example.answers]:
        raise InputError(
            f'{len(missing)} question(s) have no "answers", the first being {missing[0]!r}. {advice} '
            "If their column has another name, give --answer-column."
        )


def scores(answer: str, golds: Sequence[str], choices: Sequence[str], metric: Grader) -> dict[str, float]:
    """The chosen metric's score, with exact match and F1 beside it. It may block for seconds."""
    metrics: dict[str, Grader] = {"score": metric, "exact_match": "exact_match", "f1": "f1"}
    return {label: grade(answer, golds, choices, name) for label, name in metrics.items()}
