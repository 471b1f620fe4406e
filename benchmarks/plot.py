"""The headline plot: accuracy against tokens on mixed traffic."""

import matplotlib
from matplotlib.figure import Figure

from benchmarks.tables.mixed import LABELS, figures

OURS, OTHERS = "#0b62c4", "#666666"


def draw(path):
    figure = Figure(figsize=(8.5, 4.4), layout="constrained")
    axes = figure.subplots()
    for system, each in figures().items():
        value, low, high = each["accuracy"].values()
        ours = system == "router"
        colour = OURS if ours else OTHERS
        axes.plot([each["tokens"]] * 2, [low, high], color=colour, alpha=0.3)
        axes.plot(
            each["tokens"], value, "o", color=colour, fillstyle="none" if system == "oracle" else "full"
        )
        axes.annotate(
            LABELS[system],
            (each["tokens"], value),
            xytext=(6, 6),
            va="top",
            textcoords="offset points",
            color=colour,
            size=9,
            weight="bold" if ours else "normal",
        )
    axes.set(xlabel="Tokens a question", ylabel="Accuracy, with 95% interval")
    axes.set_xlim(0, axes.get_xlim()[1] * 1.2)
    axes.spines[["top", "right"]].set_visible(False)
    # With these, the same outcomes give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "tooltriage", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
