"""Replaying a policy beside the alternatives."""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tooltriage.calibration import verdict
from tooltriage.calibration.candidates import Sweep, sweep_policy, sweep_signals
from tooltriage.calibration.checking import Pair, Sample
from tooltriage.calibration.loading import load_table
from tooltriage.calibration.metrics import Difference, Reliability, paired_difference, reliability
from tooltriage.calibration.replay import Replay, always, estimate, replay
from tooltriage.calibration.systems import Money, System, measure, oracle, priced, random_like, saving
from tooltriage.calibration.table import FINGERPRINT_LENGTH, Floats, Mask, Table
from tooltriage.core.errors import InputError
from tooltriage.core.outcomes import scored_by_word_overlap
from tooltriage.decide.policy import Checks, Policy
from tooltriage.decide.setup import differences
from tooltriage.readers.checks import CheckSource
from tooltriage.readers.outcomes import OutcomeSource

REPORT_FORMAT = 1
COMPARISONS = ("policy", "random", "oracle")
_LOST_SHOWN = 50


@dataclass(frozen=True)
class Row:
    """What the policy did on one question."""

    id: str
    question: str | None
    fitted: bool
    confidence: float | None
    route: str
    kept_draft: bool
    score: float
    baseline_score: float
    answer: str | None
    baseline_answer: str | None


@dataclass(frozen=True)
class JudgeReview:
    """What is known about the judge that gave the scores."""

    name: str
    summary: str
    checks: Checks | None
    policy_minus_baseline: Difference | None
    """By people's verdicts, on the questions that they checked."""
    doubtful: list[Pair]


@dataclass(frozen=True, kw_only=True)
class Report:
    """How a policy compares with each fixed route, random routing and the oracle."""

    verdict: list[str]
    """A headline, then the sentences that support it."""
    warnings: list[str]
    n: int
    metric: str
    baseline: str
    certified: bool
    fitted_rows: int
    systems: dict[str, System]
    money: Money | None
    text: bool
    """Whether it holds users' questions, answers and ids."""
    reliability: Reliability | None
    lost_count: int
    """Questions where the policy scored below the baseline. `lost` holds the worst of them."""
    won_count: int
    lost: list[Row]
    judge: JudgeReview | None
    sample: Callable[[int], list[Pair]] = field(repr=False)
    """Gives so many of the judge's pairs, drawn at random, for people to check."""
    curves: list[Sweep] = field(repr=False)
    rows: Callable[[], Iterator[Row]] = field(repr=False)
    """Yields what the policy did on every question."""

    def to_dict(self) -> dict[str, Any]:
        """The report as JSON data, with the curves thinned."""
        systems = {name: asdict(system) for name, system in self.systems.items()}
        fields = {name: value for name, value in vars(self).items() if name not in ("rows", "sample")}
        return {"format": REPORT_FORMAT, **fields} | {
            # Both names are given for agreement, so that programs can always read "accuracy".
            "systems": {
                name: {self.metric: system["accuracy"], **system} for name, system in systems.items()
            },
            "money": self.money and asdict(self.money),
            "reliability": self.reliability and asdict(self.reliability),
            "lost": [asdict(row) for row in self.lost],
            "judge": self.judge
            and asdict(self.judge) | {"checks": self.judge.checks and self.judge.checks.model_dump()},
            "curves": [sweep.to_dict() for sweep in self.curves],
        }


def system_name(route: str) -> str:
    """A route's key in `Report.systems`, where three names are taken."""
    return f"route:{route}" if route in COMPARISONS else route


def report(
    outcomes: OutcomeSource,
    policy: Policy | None = None,
    *,
    baseline: str | None = None,
    checked: CheckSource | None = None,
    tool_price: float = 0.0,
    token_price: float | None = None,
    text: bool = True,
) -> Report:
    """Replay a policy on outcomes, best on ones that it was not fitted on.

    Without a policy, the default thresholds are replayed on a signal named "confidence" from 0 to 1.
    `checked` holds people's verdicts on a `sample` of these outcomes, which measure the judge's error.
    `tool_price` is added to the recorded costs for each call, and `token_price`, for a million, stands in
    where none was recorded. Without `text`, the report holds nothing that users wrote or were told.
    """
    if not isinstance(policy, Policy | None):
        raise InputError(f"policy must be a Policy, as Policy.load returns, not {type(policy).__name__}.")
    table = priced(load_table(outcomes, policy.draft if policy else None, baseline), tool_price, token_price)
    fit = policy.fit if policy else None
    baseline = baseline or (
        fit.baseline if fit and fit.baseline in table.routes else table.default_baseline()
    )
    outdated = scored_by_word_overlap(table.metric, table.baseline, table.setup)
    if outdated or not _is_certified_live(policy, table):
        table = table.uncertified(baseline)
    base = always(table, baseline)
    fitted = _fitted_rows(table, fit.fingerprints if fit else "")
    policy = policy or _default_policy(table)
    warnings = list(verdict.caveats(table, policy, int(fitted.sum())))
    as_fitted = (
        policy and fit and (policy.setup, fit.baseline, fit.metric) == (table.setup, baseline, table.metric)
    )
    certified = bool(policy and policy.certified and as_fitted and not outdated)

    played, confidence, curves = None, np.full(len(table), np.nan), sweep_signals(table, baseline)
    systems = {}
    if policy:
        policy = _with_recorded_routes(policy, table, baseline)
        estimates = estimate(policy, table)
        played = replay(policy, table, estimates)
        systems = {"policy": measure([(1, played)], None), "random": measure(random_like(played), played)}
        if policy.always is None:
            confidence = np.where(table.forced | estimates.stopped(policy), np.nan, estimates.confidence)
            curves.insert(0, sweep_policy(policy, table, estimates))
    routes = {route: measure([(1, always(table, route))], played) for route in table.routes}
    systems |= {system_name(route): system for route, system in routes.items()}
    systems["oracle"] = measure([(1, oracle(table))], played)

    if policy is None:
        sentences = verdict.judge_without_policy(routes, systems["oracle"], table.metric)
    elif policy.always is not None and not policy.gate:
        sentences = verdict.judge_fixed(policy.always, routes, systems["oracle"], baseline, table.metric)
    else:
        sentences = verdict.judge(systems["policy"], systems["random"], routes, baseline, table)
    money = saving(played, base) if played and policy and policy.always != baseline else None
    if money:
        sentences = verdict.with_money(sentences, money, baseline, len(table))
    sample = Sample(table, checked)
    judge = _review(sample, policy, baseline)
    checked_gap = judge.policy_minus_baseline if judge else None
    if fit and as_fitted:
        broken = verdict.broken_promise(fit, certified, systems["policy"], routes[baseline], checked_gap)
        if broken:
            warnings.append(broken)
            certified = False
    if fit and (certified or not (policy and policy.certified)):
        sentences.append(fit.summary)

    shown = played or base
    losses = base.grade() - shown.grade()
    worst = np.argsort(-losses, kind="stable")[: min(_LOST_SHOWN, (losses > 0).sum())]
    describe = partial(_describe_row, shown, baseline, confidence, fitted, text)
    known = (confidence >= 0) & (confidence <= 1)
    draft_scores = always(table, table.draft).grade()
    return Report(
        verdict=sentences,
        warnings=warnings,
        n=len(table),
        metric=table.metric,
        baseline=baseline,
        certified=certified,
        fitted_rows=int(fitted.sum()),
        systems=systems,
        money=money,
        text=text,
        reliability=reliability(confidence[known], draft_scores[known]) if known.any() else None,
        lost_count=int((losses > 0).sum()),
        won_count=int((losses < 0).sum()),
        lost=[describe(index) for index in worst],
        judge=judge if text or not judge else replace(judge, doubtful=[]),
        sample=sample.pairs if text else _no_sample,
        curves=curves,
        rows=lambda: map(describe, range(len(table))),
    )


def _is_certified_live(policy: Policy | None, table: Table) -> bool:
    """For the router that made these outcomes, however they were collected."""
    if not (policy and policy.certified):
        return False
    return not any(differences({k: v for k, v in policy.setup.items() if k != "collected"}, table.setup))


def _no_sample(_: int) -> list[Pair]:
    raise InputError("People need the text to check a sample, so it cannot come from a report without text.")


def _review(sample: Sample, policy: Policy | None, baseline: str) -> JudgeReview | None:
    name, gap = sample.table.judge, None
    if name is None or not (doubtful := sample.doubtful()):
        return None
    summary = f"Scores come from a judge ({name}), and people have checked none of these pairs."
    if sample.checks:
        summary = verdict.judge_error(name, sample.checks)
    if sample.checks and policy:
        rows = sample.table.checked
        played = replay(policy, rows, estimate(policy, rows))
        gap = paired_difference(played.grade(), always(rows, baseline).grade(), rows.unit)
        summary += f" By their verdicts, the policy scores {verdict.points(gap)} against {baseline}."
    return JudgeReview(name, summary, sample.checks, gap, doubtful)


def _default_policy(table: Table) -> Policy | None:
    confidence = table.signals.get("confidence")
    if confidence is None or ((confidence < 0) | (confidence > 1)).any():
        return None
    return Policy(draft=table.draft, above=table.draft)


def _with_recorded_routes(policy: Policy, table: Table, baseline: str) -> Policy:
    """Thresholds set by hand name no kind of help, so the baseline stands in for it."""
    if policy.fitted:
        return policy
    parts = {"below": baseline, "between": baseline, "above": table.draft, "fallback": baseline}
    return policy.model_copy(
        update={part: route for part, route in parts.items() if getattr(policy, part) not in table.routes}
    )


def _fitted_rows(table: Table, fingerprints: str) -> Mask:
    seen = {fingerprints[i : i + FINGERPRINT_LENGTH] for i in range(0, len(fingerprints), FINGERPRINT_LENGTH)}
    return np.array([label.fingerprint in seen for label in table.labels])


def _describe_row(
    played: Replay, baseline: str, confidence: Floats, fitted: Mask, text: bool, index: int
) -> Row:
    table, label = played.table, played.table.labels[index]
    if not text:  # An id may be an address.
        label = replace(label, id=f"#{index + 1}", question=None, answers={})
    chosen, answered = played.chosen[index], played.answered[index]
    return Row(
        id=label.id,
        question=label.question,
        fitted=bool(fitted[index]),
        confidence=None if math.isnan(confidence[index]) else float(confidence[index]),
        route=label.forced_route or table.routes[chosen],
        kept_draft=bool(chosen != answered and not label.forced_route),
        score=float(table.scores[index, answered]),
        baseline_score=float(table.scores[index, table.column(baseline)]),
        answer=label.answers.get(label.forced_route or table.routes[answered]),
        baseline_answer=label.answers.get(label.forced_route or baseline),
    )
