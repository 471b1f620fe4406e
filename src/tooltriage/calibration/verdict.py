"""A report's figures in plain words."""

from collections.abc import Iterator

import numpy as np

from tooltriage.calibration.metrics import Difference, score_interval
from tooltriage.calibration.replay import Estimates
from tooltriage.calibration.systems import Money, System, dollars
from tooltriage.calibration.table import Table, list_names
from tooltriage.core.outcomes import scored_by_word_overlap
from tooltriage.decide.policy import Checks, Fit, Policy

WORD_OVERLAP = (
    "These outcomes were scored by the words that two answers share, which cannot support a certificate. "
    "Score them again with `tooltriage rejudge FILE -o NEW_FILE`."
)
OWN_SOURCES = (
    "Only a certified policy may skip your own documents and tools, so this one still uses them before it "
    "keeps a draft. Calibrate with --max-loss, or declare what is public (--public NAME, --public-docs)."
)


def points(difference: Difference) -> str:
    interval = f"{difference.low * 100:+.1f} to {difference.high * 100:+.1f}"
    return f"{difference.mean * 100:+.1f} points (95% interval {interval})"


def judge_without_policy(routes: dict[str, System], oracle: System, metric: str) -> list[str]:
    best = max(routes, key=lambda route: routes[route].accuracy)
    return [f"The best single route is {best}, at {routes[best].accuracy:.1%} {metric}.", _ceiling(oracle)]


def judge_fixed(
    route: str, routes: dict[str, System], oracle: System, baseline: str, metric: str
) -> list[str]:
    ours, gap = routes[route], routes[baseline].policy_minus_this
    assert gap
    result = f"It reaches {ours.accuracy:.1%} {metric} at {ours.tool_calls:.2f} tool calls a question"
    if route != baseline:
        result += f": {points(gap)} against always using {baseline}, {_reality(gap)}"
    return [f"No routing: the policy always uses {route}.", f"{result}.", _ceiling(oracle)]


def _ceiling(oracle: System) -> str:
    return (
        f"Perfect routing would reach {oracle.accuracy:.1%} at {oracle.tool_calls:.2f} tool calls a question."
    )


def judge(
    policy: System, random: System, routes: dict[str, System], baseline: str, table: Table
) -> list[str]:
    """A headline and its supporting sentences."""
    base, metric = routes[baseline], table.metric
    gap, edge = base.policy_minus_this, random.policy_minus_this
    assert gap and edge
    costs = [("tool calls", policy.tool_calls, base.tool_calls), ("tokens", policy.tokens, base.tokens)]
    changes = {name: ours / theirs - 1 for name, ours, theirs in costs if ours is not None and theirs}
    saved = next((name for name, change in changes.items() if change <= -0.005), None)
    rivals = [name for name, route in routes.items() if _dominates(route, policy)]
    # Beside forced routes, no other route runs alone: the checks that force them are routing too.
    simpler = rivals if table.forced.any() and baseline not in rivals else []

    if rivals and not simpler:
        headline = f"Routing does not pay here: always using {rivals[0]} scores as well and costs no more."
    elif saved:
        effect = f"no clear change in {metric}"
        if gap.is_real:
            effect = f"{abs(gap.mean) * 100:.1f} points {'more' if gap.mean > 0 else 'less'} {metric}"
        headline = f"Routing saves {-changes[saved]:.0%} of {saved}, with {effect}."
    elif gap.low > 0:
        headline = f"Routing adds {gap.mean * 100:.1f} points of {metric}, but saves nothing."
    else:
        headline = f"Routing does not pay here: it saves nothing, and {metric} is not clearly higher."

    spent = f"It makes {policy.tool_calls:.2f} tool calls a question against {base.tool_calls:.2f}"
    if "tokens" in changes:
        spent += (
            f", and uses {abs(changes['tokens']):.0%} {'more' if changes['tokens'] > 0 else 'fewer'} tokens"
        )
    return [
        headline,
        f"The policy reaches {policy.accuracy:.1%} {metric}, against {base.accuracy:.1%} for always using "
        f"{baseline}: {points(gap)}, {_reality(gap)}.",
        f"{spent}, with the cost of deciding included.",
        f"Against random routing at the same rate it scores {points(edge)}, {_reality(edge)}.",
        *(f"Using {name} wherever no route is forced scores as well and costs no more." for name in simpler),
    ]


def with_money(sentences: list[str], money: Money, baseline: str, count: int) -> list[str]:
    """Fewer calls are no saving if deciding costs more than they did."""
    (headline, *rest), saved = sentences, money.saved
    if saved.mean < 0 and headline.startswith("Routing saves"):
        headline += " In money, it does not pay." if saved.is_real else " It saves no money."
    sign, verb = (1, "saves") if saved.mean >= 0 else (-1, "loses")
    low, high = sorted((sign * saved.low, sign * saved.high))
    judging = f" and of {dollars(money.judging)} for judging" * bool(money.judging)
    known = f" Costs are known for {money.turns:,} of {count:,} turns." * (money.turns < count)
    amount = (
        f"It {verb} {dollars(abs(saved.mean))} for each 1,000 turns (95% interval {dollars(low)} to "
        f"{dollars(high)}), net of deciding{judging}. "
        f"Always using {baseline} costs {dollars(money.baseline)}."
    )
    return [headline, amount + known, *rest]


def _reality(difference: Difference) -> str:
    return "a real difference" if difference.is_real else "within the noise"


def _dominates(route: System, policy: System) -> bool:
    fewer_tokens = route.tokens is None or policy.tokens is None or route.tokens <= policy.tokens
    return route.accuracy >= policy.accuracy and route.tool_calls <= policy.tool_calls and fewer_tokens


def gate(policy: Policy, held_out: Estimates, fitting: Table) -> str:
    assert policy.gate
    stopped, needs_own = held_out.stopped(policy), np.array([label.needs_own for label in fitting.labels])
    share = f"{stopped.mean():.0%} of turns straight to {policy.fallback}"
    if "unfamiliar" in policy.gate.limits and needs_own.any():
        share += f", with {stopped[needs_own].sum():,} of the {needs_own.sum():,} that needed your own tools"
    return f"In cross-validation, its gate ({policy.gate.embedder}) sends {share}."


def judge_error(name: str | None, checks: Checks) -> str:
    def rate(errors: int, count: int) -> str:
        if not count:
            return "0 of 0"
        low, high = score_interval((np.arange(count) < errors).astype(float), np.arange(count))
        return f"{errors:,} of {count:,} ({errors / count:.0%}; 95% interval {low:.0%} to {high:.0%})"

    return (
        f"People checked {checks.pairs:,} random pairs. Of those that agree, the judge ({name}) rejected "
        f"{rate(checks.wrongly_rejected, checks.agreeing)}. Of those that differ, it accepted "
        f"{rate(checks.wrongly_accepted, checks.pairs - checks.agreeing)}."
    )


def broken_promise(
    fit: Fit, certified: bool, policy: System, baseline: System, checked_gap: Difference | None
) -> str | None:
    """A warning, where these questions contradict what the policy's own summary says."""
    limits = ((baseline.policy_minus_this, fit.max_judged_loss), (checked_gap, fit.max_loss))
    if certified and fit.max_loss and any(gap and limit and gap.high < -limit for gap, limit in limits):
        return (
            f"The policy clearly loses more here than the {fit.max_loss * 100:.4g} points that it was "
            "certified for. Calibrate it again on questions like these."
        )
    if fit.budget is not None and round(policy.tool_calls, 2) > round(fit.budget, 2):
        return f"The policy makes {policy.tool_calls:.2f} tool calls here, over its budget of {fit.budget:g}."
    return None


def caveats(table: Table, policy: Policy | None, fitted_rows: int) -> Iterator[str]:
    """What a reader must know before trusting the figures."""
    if fitted_rows:
        yield (
            f"The policy was calibrated on {fitted_rows:,} of these {len(table):,} questions, "
            "so its figures may flatter it. Report on questions that it has not seen."
        )
    if policy and policy.fit and policy.setup != table.setup:
        changed = sorted(
            key for key in policy.setup | table.setup if policy.setup.get(key) != table.setup.get(key)
        )
        yield f"The policy was fitted for another setup ({list_names(changed)}), so no certificate applies."
    if policy and (absent := sorted(policy.signals - table.signals.keys())):
        yield f"The policy reads signals that these outcomes lack: {list_names(absent)}."
    if policy and policy.gate and not all(each.question or each.forced_route for each in table.labels):
        yield f"The policy's gate reads questions, so outcomes without one go to {policy.fallback} here."
    if policy and policy.signals and not policy.fitted:
        yield "The thresholds were not fitted to any outcomes. The baseline stands in for their help."
    if table.signals and not table.records_deciding:
        yield "The outcomes do not record what the signals cost, so only the draft is charged for deciding."
    if policy and (table.detour >= 0).any() and policy.routes & {table.draft}:
        yield OWN_SOURCES
    if table.forced.any():
        yield (
            f"{table.forced.sum():,} questions had a forced route, which every system here takes, "
            f'even "always {table.draft}".'
        )
    if scored_by_word_overlap(table.metric, table.baseline, table.setup):
        yield WORD_OVERLAP
    if policy and policy.certified and policy.fit and policy.fit.checks:
        yield "People's verdicts corrected the certificate, but the scores here are the judge's own."
    if table.metric == "agreement":
        yield "Scores are agreement with the baseline's answers, which may themselves be wrong."
