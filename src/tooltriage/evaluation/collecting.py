"""Collecting outcomes for a question file, so that a stopped run can go on where it was."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from tooltriage.core.concurrency import map_limited, run_sync
from tooltriage.core.errors import InputError, OutageError
from tooltriage.core.files import check_outputs, write_failure
from tooltriage.core.journal import OUTCOMES, append_line
from tooltriage.core.outcomes import Outcome
from tooltriage.core.question import Example
from tooltriage.core.usage import Usage
from tooltriage.decide.setup import differences, with_answerer
from tooltriage.evaluation.cluster import Cluster
from tooltriage.evaluation.plan import Plan, make_plan
from tooltriage.evaluation.resuming import check_questions, check_setup, question_digest
from tooltriage.evaluation.scoring import check_scoring
from tooltriage.evaluation.trial import Tried
from tooltriage.evaluation.workers import Workers, open_workers
from tooltriage.grading.metrics import Grader
from tooltriage.readers.outcomes import locate_outcomes
from tooltriage.readers.questions import QuestionSource, read_questions
from tooltriage.router import Router

OUTAGE_STREAK = 5


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        append_line(path)
        self.earlier = [outcome for _, outcome in locate_outcomes(path)]

    def append(self, outcome: Outcome) -> None:
        append_line(self._path, outcome.to_line())


@contextmanager
def open_journal(path: str | Path) -> Iterator[Journal]:
    """Only one process at a time can hold a file."""
    check_outputs((Path(path), OUTCOMES))
    real = Path(path).resolve()
    lock = FileLock(real.with_name(f".{real.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(f"Another run is writing to {path}.") from error
    except OSError as error:
        raise write_failure(path, error) from error
    try:
        yield Journal(Path(path))
    finally:
        lock.release()


@dataclass(frozen=True)
class Collected:
    new: int
    earlier: int
    """Questions that the file already held."""
    metric: str
    failures: int
    """New runs of a route that gave no answer, and so scored 0."""
    kept_drafts: int
    """New runs of a route that found nothing relevant, and so have the draft's score."""
    judging: Usage
    """What scoring the new outcomes cost."""


def collect(
    router: Router | Cluster,
    questions: QuestionSource,
    output: str | Path,
    *,
    routes: Sequence[str] | str | None = None,
    baseline: str | None = None,
    metric: Grader = "auto",
    limit: int | None = None,
    concurrency: int = 8,
    advance: Callable[[], None] = lambda: None,
) -> Collected:
    """Run each route on each question that `output` lacks, and append the outcomes to it.

    `routes` defaults to each kind of help that suits some question; `reason` always runs, as it is the
    draft. With `baseline`, or without gold answers, scores are agreement with that route's answer.
    `limit` runs only the first questions, but plans for all, so that a full run can resume the file.
    `advance` is called once for each question that is done.
    """
    examples = read_questions(questions)
    wanted = examples[:limit]
    check_scoring(metric)

    async def run() -> Collected:
        async with open_workers(router, concurrency) as workers:
            plan = await workers.run(partial(make_plan, examples, routes, baseline, metric))
            with open_journal(output) as journal:
                check_setup(journal.earlier, plan.setup, output)
                check_questions(journal.earlier, examples, output)
                done = {outcome.id for outcome in journal.earlier}
                waiting = [example for example in wanted if example.id not in done]
                for _ in range(earlier := len(wanted) - len(waiting)):
                    advance()
                written = await _run(workers, plan, waiting, journal, concurrency, advance)
        runs = [route for tried in written for route in tried.outcome.routes.values()]
        return Collected(
            new=len(written),
            earlier=earlier,
            metric="agreement" if plan.baseline else "accuracy",
            failures=sum(each.error is not None for each in runs),
            kept_drafts=sum(each.kept_draft for each in runs),
            judging=sum((tried.judging for tried in written), Usage()),
        )

    return run_sync(run())


async def _run(
    workers: Workers,
    plan: Plan,
    examples: Sequence[Example],
    journal: Journal,
    concurrency: int,
    advance: Callable[[], None],
) -> list[Tried]:
    setup = journal.earlier[-1].setup if journal.earlier else plan.setup
    written: list[Tried] = []
    outages: list[OutageError] = []
    streak = 0

    def stop() -> OutageError:
        left = len(examples) - len(written)
        return OutageError(f"{outages[-1]} {left} question(s) are left; run the same command to resume.")

    async def run(example: Example) -> None:
        nonlocal streak, setup
        try:
            tried = await workers.run(partial(plan.outcome, example))
        except OutageError as error:
            outages.append(error)
            if (streak := streak + 1) >= OUTAGE_STREAK:
                raise stop() from error
            return
        streak = 0
        named = with_answerer(setup, tried.answered_by)
        if change := next(differences(setup, named), None):
            raise InputError(
                f"The server's model has changed: {change}. The outcomes so far are kept. "
                "Collect into another file, with --no-cache so that no earlier reply is replayed."
            )
        setup = named
        stamps = {"setup": setup, "question_digest": question_digest(example)}
        journal.append(tried.outcome.model_copy(update=stamps))
        written.append(tried)
        advance()

    await map_limited(run, examples, concurrency * workers.count)
    if outages:
        raise stop() from outages[-1]
    return written
