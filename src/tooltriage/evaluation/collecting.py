"""Collecting outcomes for a question file, so that a stopped run can go on where it was."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import JsonValue

from tooltriage.core.concurrency import map_limited, run_sync
from tooltriage.core.errors import InputError, OutageError
from tooltriage.core.grading import Grader, check_metric, grade
from tooltriage.core.outcomes import Outcome
from tooltriage.core.question import Example
from tooltriage.decide.setup import differences
from tooltriage.evaluation.cluster import Cluster
from tooltriage.evaluation.journal import Journal, open_journal
from tooltriage.evaluation.plan import Plan, make_plan
from tooltriage.evaluation.workers import Workers, open_workers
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
    router: Router | Cluster,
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

    async def run() -> Collected:
        async with open_workers(router, concurrency) as workers:
            plan = await workers.run(partial(make_plan, examples, routes, baseline, metric))
            with open_journal(output) as journal:
                waiting = _not_yet_done(examples, journal.earlier, plan.setup, metric, output)
                for _ in range(earlier := len(examples) - len(waiting)):
                    advance()
                written = await _run(workers, plan, waiting, journal, concurrency, advance)
        failures = sum(route.error is not None for outcome in written for route in outcome.routes.values())
        return Collected(len(written), earlier, "agreement" if plan.baseline else "accuracy", failures)

    return run_sync(run())


async def _run(
    workers: Workers,
    plan: Plan,
    examples: Sequence[Example],
    journal: Journal,
    concurrency: int,
    advance: Callable[[], None],
) -> list[Outcome]:
    setup = journal.earlier[0].setup if journal.earlier else plan.setup
    written: list[Outcome] = []
    outages: list[OutageError] = []
    streak = 0

    def stop() -> OutageError:
        left = len(examples) - len(written)
        return OutageError(f"{outages[-1]} {left} question(s) are left; run the same command to resume.")

    async def run(example: Example) -> None:
        nonlocal streak
        try:
            outcome = await workers.run(partial(plan.outcome, example))
        except OutageError as error:
            outages.append(error)
            if (streak := streak + 1) >= _OUTAGE_STREAK:
                raise stop() from error
            return
        streak = 0
        journal.append(outcome.model_copy(update={"setup": setup}))
        written.append(outcome)
        advance()

    await map_limited(run, examples, concurrency * workers.count)
    if outages:
        raise stop() from outages[-1]
    return written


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
