"""Mixed traffic, and decomposition."""

from collections import Counter

import numpy as np

from benchmarks.store import Rows, load, results
from benchmarks.tables.markdown import bold, gain, interval, mean_interval, points, table
from benchmarks.traffic import LOOK_UPS, SETS

LABELS = {
    "router": "Router",
    "no_toolbox": "Router without the toolbox",
    "self_dc": "Self-DC",
    "always_help": "Always use help",
    "never_help": "Never use help",
    "always_retrieve": "Always retrieve",
    "always_program": "Always write a program",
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


def compared(rows_by_system, router):
    """Each system's accuracy and costs, and the router's lead over it."""
    ours = resampled(router, "score")
    return {
        system: {
            "accuracy": with_interval(scores := resampled(rows, "score")),
            "lead": with_interval(ours - scores),
            **{cost: resampled(rows, cost)[0] for cost in ("tool_calls", "retrievals", "tokens")},
        }
        for system, rows in rows_by_system.items()
    }


def figures():
    found = by_system()
    return compared(found, found["router"])


def systems():
    seconds = results("mixed_time")["seconds_a_question"]

    def line(system, each):
        ours = system == "router"
        return [
            bold(LABELS[system], ours),
            interval(each["accuracy"], strong=ours),
            "" if ours else points(**each["lead"], digits=0),
            f"{each['tool_calls']:.2f}",
            f"{each['retrievals']:.2f}",
            bold(f"{each['tokens']:,.0f}", ours),
            f"{seconds[system]:.1f}" if system in seconds else "",
        ]

    header = [
        "System",
        "Accuracy",
        "Router's lead, in points",
        "Tool calls",
        "Retrievals",
        "Tokens",
        "Seconds",
    ]
    return table(header, [line(*each) for each in figures().items()])


def relevance():
    outcomes = load("mixed")
    choosy = outcomes.where(system="relevant_only")
    programs = [row for row in outcomes.where(system="always_help") if row["set"] not in LOOK_UPS]
    helped = Rows([*(row for row in choosy if row["set"] in LOOK_UPS), *programs])
    found = compared({"always_retrieve": choosy, "always_help": helped}, outcomes.where(system="router"))
    lines = [
        [
            LABELS[system],
            interval(each["accuracy"]),
            points(**each["lead"], digits=0),
            f"{each['retrievals']:.2f}",
            f"{each['tokens']:,.0f}",
        ]
        for system, each in found.items()
    ]
    header = ["With the relevance check", "Accuracy", "Router's lead, in points", "Retrievals", "Tokens"]
    return table(header, lines)


def sets():
    found = by_system()
    shown = ("router", "never_help", "always_help", "oracle")

    def line(name):
        routes = Counter(found["router"].where(set=name).column("route"))
        return [
            name,
            *(f"{found[system].where(set=name).mean('score'):.2f}" for system in shown),
            ", ".join(f"{count} `{route}`" for route, count in routes.most_common()),
        ]

    return table(["Set", *map(LABELS.get, shown), "The router's routes"], map(line, SETS))


def making():
    (made,), found = load("mixed").where(system="making"), figures()
    ours = found["router"]["tokens"]
    lines = [
        [LABELS[system], f"{saved:,.0f}", f"{made['tokens'] / saved:,.0f}" if saved > 0 else "Never"]
        for system in ("always_help", "no_toolbox")
        for saved in [found[system]["tokens"] - ours]
    ]
    cost = f"Questions that repay the {made['tokens']:,} tokens of making {made['tools']} tools"
    return table(["Against", "Tokens saved on a question", cost], lines)


def peer():
    outcomes, seconds = load("mixed"), results("mixed_time")["seconds_a_question"]
    theirs = outcomes.where(system="peer")
    ours = Rows(row for row in outcomes.where(system="router") if row["id"] in theirs.column("id"))

    def line(label, system, rows):
        return [
            label,
            mean_interval(rows.column("score")),
            f"{rows.mean('tool_calls'):.2f}",
            f"{rows.mean('tokens'):,.0f}",
            f"{seconds[system]:.1f}",
        ]

    header = [f"On the first {len(theirs)}", "Accuracy", "Tool calls", "Tokens", "Seconds"]
    return table(header, [line("Router", "router", ours), line("LangChain agent", "peer", theirs)])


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
