"""What a collecting run will do with each question. It is plain data, so any equal router can follow it."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from tooltriage.core.errors import InputError
from tooltriage.core.question import Example
from tooltriage.decide.policy import HELP
from tooltriage.evaluation.scoring import require_answers
from tooltriage.evaluation.trial import Trial, Tried
from tooltriage.grading.metrics import Grader, metric_name
from tooltriage.router import Router


@dataclass(frozen=True)
class Plan:
    routes: Sequence[str]
    metric: Grader
    baseline: str | None
    setup: dict[str, JsonValue]

    async def outcome(self, example: Example, router: Router) -> Tried:
        trial = Trial(router._solver, self.routes, self.metric, self.baseline)
        return await trial.outcome(example, router._context(scored=True))


async def make_plan(
    examples: Sequence[Example],
    routes: Sequence[str] | str | None,
    baseline: str | None,
    metric: Grader,
    router: Router,
) -> Plan:
    router._check_scorable()
    if routes is None:
        routes = sorted({route for each in examples for route in router._solver.likely_help(each.question)})
    routes = _checked_routes(router, routes, baseline)
    if baseline is None and not any(example.answers for example in examples):
        baseline = _only_help(routes)
    if baseline is None:
        require_answers(examples, "Add them, or name a baseline route to score agreement with.")
    # This must also stay the same within one file, though a live router need not match it.
    collected: JsonValue = {
        "routes": [*sorted(routes)],
        "signals": [signal.name for signal in router._rules.signals],
        "scoring": f"{metric_name(metric)}, against {baseline or 'gold answers'}",
    }
    return Plan(routes, metric, baseline, router._setup | {"collected": collected})


def _checked_routes(router: Router, routes: Sequence[str] | str, baseline: str | None) -> list[str]:
    available = [*router._solver.routes, *[HELP] * bool(router._solver.helps)]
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
