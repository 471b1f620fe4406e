"""Collecting outcomes for a question file, so that a stopped run can go on where it was."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from tooltriage.core.concurrency import map_limited, run_sync
from tooltriage.core.errors import InputError, OutageError
from tooltriage.core.grading import Grader, check_metric, grade, metric_name
from tooltriage.core.outcomes import Outcome
from tooltriage.core.question import Example
from tooltriage.decide.setup import differences
from tooltriage.evaluation.journal import Journal, open_journal
from tooltriage.evaluation.scoring import require_answers
from tooltriage.evaluation.trial import Trial
from tooltriage.readers.questions import QuestionSource, read_questions
from tooltriage.router import Router

_OUTAGE_STREAK = 5


@dataclass(frozen=True)
class Collected:
    new: int
    earlier: int
    """Questions that the file already held."""
    metric: str
    failures: int
    """New runs of a route that gave no answer, and so scored 0."""


def collect(
    router: Router,
    questions: QuestionSource,
    output: str | Path,
    *,
    routes: Sequence[str] | str | None = None,
    baseline: str | None = None,
    metric: Grader = "auto",
    concurrency: int = 8,
    advance: Callable[[], None] = lambda: None,
) -> Collected:
    """Run each route on each question that `output` lacks, and append the outcomes to it.

    `routes` defaults to each kind of help that suits some question; `reason` always runs, as it is the
    draft. With `baseline`, or without gold answers, scores are agreement with that route's answer.
    `advance` is called once for each question that is done.
    """
    examples = read_questions(questions)
    check_metric(metric)
    if routes is None:
        suited = (router._solver.help_for(example.question) for example in examples)
        routes = sorted({route.name for route in suited if route})
    routes = _checked_routes(router, routes, baseline)
    if baseline is None and not any(example.answers for example in examples):
        baseline = _only_help(routes)
    if baseline is None:
        require_answers(examples, "Add them, or name a baseline route to score agreement with.")
    trial = Trial(router._solver, routes, metric, baseline)
    setup = router._setup | {"collected": _collected(router, trial)}
    with open_journal(output) as journal:
        waiting = _not_yet_done(examples, journal.earlier, setup, metric, output)
        for _ in range(len(examples) - len(waiting)):
            advance()
        if journal.earlier:
            setup = journal.earlier[0].setup
        written = run_sync(_run(router, trial, waiting, setup, journal, concurrency, advance))
    failures = sum(route.error is not None for outcome in written for route in outcome.routes.values())
    return Collected(
        len(written), len(examples) - len(waiting), "agreement" if baseline else "accuracy", failures
    )


async def _run(
    router: Router,
    trial: Trial,
    examples: Sequence[Example],
    setup: dict[str, JsonValue],
    journal: Journal,
    concurrency: int,
    advance: Callable[[], None],
) -> list[Outcome]:
    written: list[Outcome] = []
    outages: list[OutageError] = []
    streak = 0

    def stop() -> OutageError:
        left = len(examples) - len(written)
        return OutageError(f"{outages[-1]} {left} question(s) are left; run the same command to resume.")

    async def run(example: Example) -> None:
        nonlocal streak
        try:
            outcome = await trial.outcome(example, router._context(scored=True))
        except OutageError as error:
            outages.append(error)
            if (streak := streak + 1) >= _OUTAGE_STREAK:
                raise stop() from error
            return
        streak = 0
        journal.append(outcome.model_copy(update={"setup": setup}))
        written.append(outcome)
        advance()

    await map_limited(run, examples, concurrency)
    if outages:
        raise stop() from outages[-1]
    return written


def _checked_routes(router: Router, routes: Sequence[str] | str, baseline: str | None) -> list[str]:
    available = router._solver.routes
    if isinstance(routes, str):
        routes = [name.strip() for name in routes.split(",")]
    chosen = list(dict.fromkeys(["reason", *routes, *([baseline] if baseline else [])]))
    for route in chosen:
        if route not in available:
            hint = {"retrieve": " It needs documents or a retriever.", "tool": " It needs tools."}.get(
                route, ""
            )
            raise InputError(f"There is no route {route!r} here, only {', '.join(available)}.{hint}")
    return chosen


def _only_help(routes: Sequence[str]) -> str:
    helps = [route for route in routes if route not in ("reason", "decompose")]
    if len(helps) != 1:
        raise InputError('The questions have no "answers". Name a baseline route to score agreement with.')
    return helps[0]


def _collected(router: Router, trial: Trial) -> JsonValue:
    """What must also stay the same within one file, though a live router need not match it."""
    return {
        "routes": [*sorted(trial.routes)],
        "signals": [signal.name for signal in router._solver.signals],
        "scoring": f"{metric_name(trial.metric)}, against {trial.baseline or 'gold answers'}",
    }


def _not_yet_done(
    examples: Sequence[Example],
    earlier: Sequence[Outcome],
    setup: dict[str, JsonValue],
    metric: Grader,
    output: str | Path,
) -> list[Example]:
    if earlier and not earlier[0].setup:
        raise InputError(
            f"{output} holds outcomes that were not collected by tooltriage. Choose another file."
        )
    if earlier and (changes := list(differences(earlier[0].setup, setup))):
        raise InputError(f"Cannot resume {output}: {'; '.join(changes)}. Undo that, or choose another file.")
    done = {outcome.id: outcome for outcome in earlier}
    for example in examples:
        if example.id in done and not _still_holds(done[example.id], example, metric):
            raise InputError(
                f"Cannot resume {output}: it has another question or other gold answers under the id "
                f"{example.id!r}. Choose another file."
            )
    return [example for example in examples if example.id not in done]


def _still_holds(outcome: Outcome, example: Example, metric: Grader) -> bool:
    graded = () if outcome.baseline else outcome.routes.values()
    return outcome.question == example.question.text and all(
        grade(str(route.answer or ""), example.answers, example.question.choices, metric) == route.score
        for route in graded
    )
