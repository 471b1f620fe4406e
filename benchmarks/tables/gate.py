"""The learnt gate."""

from benchmarks.store import Rows, load, results
from benchmarks.tables.markdown import table


def messages():
    def line(label, counts):
        needing = counts["need_a_tool"]
        leaks = (f"{counts[name] / needing:.3f}" for name in ("leaked", "leaked_without_novelty"))
        return [label, f"{counts['reached'] / counts['need_none']:.3f}", f"{needing:,}", *leaks]

    found = results("gate")
    lines = [
        line("All nine sources", found["fitted"]["all"]),
        line("clinc150 alone", found["fitted"]["clinc150"]),
    ]
    lines += [line(f"All but {source}", counts) for source, counts in found["left_out"].items()]
    return table(["Fitted on", "Reach", "Messages that need a tool", "Leak", "Without `unfamiliar`"], lines)


def retrieval():
    def cells(system):
        return [f"{system['accuracy']:.3f}", f"{system['tool_calls']:.2f}", f"{system['tokens']:,.0f}"]

    def flags(objective):
        return " ".join(f"--{name.replace('_', '-')} {value or 'none'}" for name, value in objective.items())

    found = results("gate_retrieval")
    lines = [[f"`{flags(case['objective'])}`", *cells(case)] for case in found["cases"]]
    return table(
        ["Policy", "Accuracy", "Retrievals", "Tokens"],
        [["Always retrieve", *cells(found["retrieve"])], *lines],
    )


def costs():
    drafted = [row for row in load("gate_retrieval") if "reason" in row["routes"]]
    draft, retrieve = (Rows(row["routes"][route] for row in drafted) for route in ("reason", "retrieve"))
    passed = [row for row in drafted if "forced_route" not in row]
    checked = sum(row["routes"]["reason"]["tokens"] + row["deciding"]["tokens"] for row in passed) / len(
        passed
    )
    lines = [
        ["A retrieval", f"{retrieve.mean('tokens'):,.0f}", f"{retrieve.mean('score'):.2f}"],
        ["A draft", f"{draft.mean('tokens'):,.0f}", f"{draft.mean('score'):.2f}"],
        ["A draft that is kept, with its need check", f"{checked:,.0f}", ""],
    ]
    return table([f"SmolLM3-3B, {len(drafted)} questions", "Tokens", "Accuracy"], lines)
