"""The need check: the share of each kind of message that it lets through to a draft."""

from math import sqrt
from statistics import fmean

from benchmarks.store import load
from benchmarks.tables.markdown import interval, table


def passed(rows):
    return [row["route"] == "draft" for row in rows]


def share(flags, z=1.96):
    """With Wilson's interval, since a bootstrap gives no width to a share of zero."""
    count, size = sum(flags), len(flags)
    spread = z * sqrt(count * (size - count) / size + z**2 / 4)
    low, high = (max(count + z**2 / 2 + side, 0) / (size + z**2) for side in (-spread, spread))
    return interval({"value": count / size, "low": low, "high": high})


def leak_and_reach(name="need"):
    outcomes = load(name)
    readings = {
        "Log-probabilities": passed,
        "The same, at the cautious 0.1": lambda rows: [row["chance"] < 0.1 for row in rows],
        "The written label alone": lambda rows: rows.column("passed_by_label"),
        "Clear signs alone, with no model": lambda rows: [not row["sign"] for row in rows],
    }
    lines = []
    for key, label in {"freshqa": "freshqa", "messages": "Messages"}.items():
        sides = [outcomes.where(set=key, category=category) for category in ("fresh", "none")]
        title = f"{label}: {len(sides[0])} fresh, {len(sides[1])} not"
        for reading, read in readings.items():
            lines.append([title, reading, *(share(read(rows)) for rows in sides)])
            title = ""
    return table(["Set", "Read from", "Leak", "Reach"], lines)


def by_group(name="need"):
    outcomes = load(name)

    def line(key, group, category):
        rows = outcomes.where(set=key, group=group or None, category=category)
        counts = [len(rows), sum(passed(rows)), rows.total("passed_by_label")]
        tokens = fmean(row["tokens"] for row in rows if not row["sign"])
        return [", ".join(filter(None, (key, group))), category, *counts, f"{tokens:.0f}"]

    groups = sorted({(row["set"], row["group"] or "", row["category"]) for row in outcomes})
    header = ["Rows of", "Need", "Rows", "Let through", "By the label alone", "Tokens a check"]
    return table(header, [line(*group) for group in groups])
