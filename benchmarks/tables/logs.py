"""From logs to a policy, and how `analyze` scales."""

from benchmarks.store import Rows, load, results
from benchmarks.tables.markdown import gain, table

RUNS = {
    "Perfect": ("from_logs_perfect", "undeclared"),
    "Perfect; look-up declared read-only": ("from_logs_perfect", "read_only"),
    "SmolLM3-3B": ("from_logs", "undeclared"),
}


def losses(rows):
    return gain([row["skipped"] * (row["logged"] - row["draft"]) for row in rows], digits=1)


def policy(name, system):
    rows = load(name).where(system=system)
    known = rows.where(category="known")
    searches = Rows([*known, *rows.where(category="fresh")])
    own = Rows([*rows.where(category="private"), *rows.where(category="action")])
    return [
        f"{rows[0]['fitted_on']:,} / {len(rows):,}",
        "Yes" if rows[0]["certified"] else "No",
        f"{searches.mean('skipped'):.0%}",
        f"{len(own) - own.total('skipped')} of {len(own)}",
        losses(rows),
        losses(known),
    ]


HEADER = ["Turns, dev / test", "Certified", "Searches saved", "Own calls kept", "Loss", "On evouna alone"]


def policies():
    return table(["Judge", *HEADER], [(title, *policy(*run)) for title, run in RUNS.items()])


def scale():
    lines = [
        (f"{run['megabytes']:,}", f"{run['model_calls']:,}", run["cpu_seconds"], run["peak_megabytes"])
        for run in results("log_scale")["runs"]
    ]
    return table(["Log, MB", "Model calls", "CPU seconds", "Peak memory, MB"], lines)
