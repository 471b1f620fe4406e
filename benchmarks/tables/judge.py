"""The judge against people's grades."""

from statistics import fmean

from scipy.stats import binomtest

from benchmarks.store import load
from benchmarks.tables.markdown import gain, table

MOST_SEARCHES = 0.35


def share(flags):
    """With Wilson's interval, since resampling gives none at 0 or 1."""
    low, high = binomtest(sum(flags), len(flags)).proportion_ci(method="wilson")
    return f"{sum(flags)} of {len(flags)}: {fmean(flags):.2f} ({low:.2f} to {high:.2f})"


def pairs():
    kinds = {
        "both_right": ("evouna, both answers right", "All"),
        "one_wrong": ("evouna, one answer wrong", "None"),
        "one_fact": ("Alike but for one fact", "None"),
    }
    rows = load("judge")
    lines = [(*names, share(rows.where(set=kind).column("agrees"))) for kind, names in kinds.items()]
    return table(["Pairs", "Should agree", "Judged to agree"], lines)


def grading():
    rows = load("judge").where(set="grading")
    graders = {"plain": "Plain matching alone", "auto": "`--metric auto`", "judge": "`--metric judge`"}
    lines = [
        (name, share([row[key] == row["people"] for row in rows]), f"{rows.mean(key):.2f}")
        for key, name in graders.items()
    ]
    return table(
        ["Grader", "Matches people", "Mean score"], [*lines, ("People", "", f"{rows.mean('people'):.2f}")]
    )


def gate():
    dev, test = (load("judge_gate").where(split=split) for split in ("dev", "test"))

    def scores(rows, threshold):
        return [row["search" if row["agreement"] < threshold else "draft"] for row in rows]

    def searches(rows, threshold):
        return fmean(row["agreement"] < threshold for row in rows)

    affordable = [each for each in sorted({*dev.column("agreement")}) if searches(dev, each) <= MOST_SEARCHES]
    threshold = max(affordable, key=lambda each: sum(scores(dev, each)))
    systems = [
        ("GPT-4 alone", test.column("draft"), 0, 0),
        ("Always search", test.column("search"), 1, 0),
        ("Gate", scores(test, threshold), searches(test, threshold), 1 + test.mean("judgements")),
    ]
    lines = []
    for name, marks, searched, calls in systems:
        lead = gain([mark - row["search"] for mark, row in zip(marks, test, strict=True)], digits=1)
        lines.append((name, f"{fmean(marks):.3f}", lead, f"{searched:.2f}", f"{calls:.2f}"))
    return table(
        ["System", "Accuracy", "Over always searching", "Searches", "Second answers and judgements"], lines
    )
