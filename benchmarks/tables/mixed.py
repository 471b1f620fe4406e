"""Mixed traffic, and decomposition."""

from collections import Counter

import numpy as np

from benchmarks.store import Rows, load
from benchmarks.tables.markdown import bold, gain, interval, mean_interval, points, table
from benchmarks.traffic import SETS

LABELS = {
    "router": "Router",
    "agent": "LangChain agent",
    "self_dc": "Self-DC",
    "always_help": "Always use help",
    "never_help": "Never use help",
    "oracle": "Oracle",
}


def by_system():
    outcomes = load("mixed")
    found = {system: outcomes.where(system=system) for system in LABELS}
    choices = {}
    for row in (*found["never_help"], *found["always_help"], *found["router"].where(route="toolbox")):
        choices.setdefault(row["id"], []).append(row)
    found["oracle"] = Rows(
        max(rows, key=lambda row: (row["score"], -row["tokens"])) for rows in choices.values()
    )
    return found


def resampled(rows, field):
    """The mean, and then 1,000 more from resampling each set's questions, alike for every system."""
    random, means = np.random.default_rng(0), []
    for name in SETS:
        column = np.array([row[field] for row in sorted(rows.where(set=name), key=lambda row: row["id"])])
        draws = np.vstack([column, column[random.integers(len(column), size=(1000, len(column)))]])
        means.append(draws.mean(axis=1))
    return np.mean(means, axis=0)


def with_interval(means):
    low, high = np.percentile(means[1:], [2.5, 97.5])
    return {"value": means[0], "low": low, "high": high}


def figures():
    """Each system's accuracy and costs, and the router's lead over it."""
    found = by_system()
    ours = resampled(found["router"], "score")
    return {
        system: {
            "accuracy": with_interval(scores := resampled(rows, "score")),
            "lead": with_interval(ours - scores),
            **{cost: rows.mean(cost) for cost in ("tool_calls", "retrievals", "tokens")},
        }
        for system, rows in found.items()
    }


def systems():
    def line(system, each):
        ours = system == "router"
        return [
            bold(LABELS[system], ours),
            interval(each["accuracy"], strong=ours),
            "" if ours else points(**each["lead"], digits=0),
            f"{each['tool_calls']:.2f}",
            f"{each['retrievals']:.2f}",
            f"{each['tokens']:,.0f}",
        ]

    header = ["System", "Accuracy", "Router's lead, in points", "Tool calls", "Of them, searches", "Tokens"]
    return table(header, [line(*each) for each in figures().items()])


def sets():
    found = by_system()
    shown = ("router", "agent", "always_help", "never_help")

    def line(name):
        routes = Counter(found["router"].where(set=name).column("route"))
        return [
            name,
            *(f"{found[system].where(set=name).mean('score'):.2f}" for system in shown),
            ", ".join(f"{count} `{route}`" for route, count in routes.most_common()),
        ]

    return table(["Set", *map(LABELS.get, shown), "Routes that answered"], map(line, SETS))


def making():
    outcomes = load("mixed")
    (made,), asked = outcomes.where(system="making"), outcomes.where(system="router")
    reused = asked.where(route="toolbox")
    return (
        f"Making {made['tools']} tools took a further {made['tokens']:,} tokens. "
        f"They answered {len(reused)} of the {len(asked)} questions, {reused.total('score'):g} rightly."
    )


def decomposition():
    rows = load("decomposition")
    tried = [row for row in rows.where(system="routed") if "decompose" in row["routes"]]

    def run(system, route):
        ids = {row["id"] for row in tried}
        chosen = (row for row in rows.where(system=system) if row["id"] in ids)
        return Rows({"id": row["id"], **row["routes"][route]} for row in chosen)

    runs = {
        "The draft": run("routed", "reason"),
        "One retrieval": (single := run("routed", "retrieve")),
        "Split, and route each part": run("routed", "decompose"),
        "Split, and retrieve for each part": run("searched", "decompose"),
    }
    lines = [
        [
            label,
            mean_interval(each.column("score")),
            "" if each is single else gain(each.minus(single)),
            f"{each.mean('tool_calls'):.2f}",
            f"{each.mean('tokens'):,.0f}",
        ]
        for label, each in runs.items()
    ]
    header = [
        f"Route, on {len(tried)} questions",
        "Accuracy",
        "Against one retrieval",
        "Tool calls",
        "Tokens",
    ]
    return table(header, lines)
