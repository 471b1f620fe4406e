"""Scoring one answer to one example."""

from collections.abc import Sequence

from tooltriage.core.answers import chosen_option
from tooltriage.core.concurrency import call
from tooltriage.core.errors import InputError
from tooltriage.core.numbers import parse_number
from tooltriage.core.question import Example, Question
from tooltriage.core.turn import AGENT
from tooltriage.grading.formulas import is_formula
from tooltriage.grading.judge import Judge, Judgement
from tooltriage.grading.latex import is_symbolic, plain_numbers
from tooltriage.grading.metrics import Grader, check_metric, grade

JUDGE = "judge"


def require_answers(examples: Sequence[Example], advice: str) -> None:
    if missing := [example.id for example in examples if not example.answers]:
        raise InputError(
            f'{len(missing)} question(s) have no "answers", the first being {missing[0]!r}. {advice} '
            "If their column has another name, give --answer-column."
        )


def check_scoring(metric: Grader) -> None:
    if metric != JUDGE:
        check_metric(metric)


def scores(answer: str, golds: Sequence[str], choices: Sequence[str], metric: Grader) -> dict[str, float]:
    """The chosen metric's score, with exact match and F1 beside it. It may block for seconds."""
    metrics: dict[str, Grader] = {"score": metric, "exact_match": "exact_match", "f1": "f1"}
    return {label: grade(answer, golds, choices, name) for label, name in metrics.items()}


async def mark(
    question: Question,
    answer: str,
    golds: Sequence[str],
    metric: Grader,
    judge: Judge,
    *,
    is_agreement: bool = False,
) -> tuple[dict[str, float], Judgement]:
    """The scores, and any judgement behind them. For agreement, `golds` is the baseline's one answer."""
    marks = await call(scores, answer, golds, question.choices, "auto" if metric == JUDGE else metric)
    is_auto = metric == "auto" and not is_agreement
    if is_auto:
        # Words cannot tell: "Not Paris" holds the gold text, and "the French capital" does not.
        exact = [gold for gold in golds if not _is_prose(gold, question.choices)]
        is_settled = marks["score"] and (
            marks["exact_match"] or await call(grade, answer, exact, question.choices)
        )
        golds = [] if is_settled else [gold for gold in golds if gold not in exact]
    if metric not in ("auto", JUDGE) or not golds:
        return marks, Judgement(False)
    judging = (
        judge.compare(question, answer, golds[0]) if is_agreement else judge.grade(question, answer, golds)
    )
    judgement = await judging
    if is_auto and judgement.failed:
        return marks, Judgement(False, None, judgement.usage, judgement.tokens)
    return marks | {"score": float(judgement.agrees)}, judgement


def is_the_baselines(route: str, answer: str, baseline: str | None, reference: str) -> bool:
    """A route that hands on the agent's own reply loses nothing against it, even where that declines."""
    return baseline == AGENT and route != "reason" and answer == reference


def _is_prose(gold: str, choices: Sequence[str]) -> bool:
    plain = plain_numbers(gold)
    is_option = bool(choices) and chosen_option(gold, choices) is not None
    return not (is_option or parse_number(plain) is not None or is_symbolic(plain) or is_formula(plain))
