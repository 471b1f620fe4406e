"""Searching for tools and passages, and writing calls."""

from math import log2
from statistics import fmean

from benchmarks.store import load
from benchmarks.tables.markdown import bold, mean_interval, table


def ndcg(row):
    ideal = range(1, row["wanted"] + 1)
    return sum(1 / log2(rank + 1) for rank in row["ranks"]) / sum(1 / log2(rank + 1) for rank in ideal)


def selection():
    outcomes = load("tool_selection")

    def complete(rows):
        return f"{fmean(len(row['ranks']) == row['wanted'] for row in rows):.2f}"

    def line(system, label):
        rows, ours = outcomes.where(system=system), system == "hybrid"
        recall = mean_interval([len(row["ranks"]) / row["wanted"] for row in rows], strong=ours)
        return [
            bold(label, ours),
            recall,
            f"{fmean(map(ndcg, rows)):.2f}",
            complete(rows),
            complete(rows.where(wanted=2)),
        ]

    systems = {"bm25": "BM25", "embeddings": "Embeddings", "hybrid": "Both"}
    header = ["Search", "Recall@5", "NDCG@5", "COMP@5", "COMP@5 with two tools"]
    return table(header, [line(*each) for each in systems.items()])


def retrieval_recall():
    outcomes, depths = load("retrieval_recall"), (1, 2, 5)

    def line(system, label):
        ranks = outcomes.where(system=system).column("rank")
        return [
            label,
            *(f"{fmean(rank is not None and rank <= depth for rank in ranks):.3f}" for depth in depths),
        ]

    header = ["Search", *(f"Recall@{depth}" for depth in depths)]
    return table(header, [line("bm25", "BM25"), line("hybrid", "BM25 and embeddings")])


def bfcl():
    outcomes = load("bfcl")

    def line(system, label):
        rows = outcomes.where(system=system)
        needless = rows.where(wants_calls=False)
        return [
            label,
            mean_interval(rows.column("score")),
            rows.total("first_reply_invalid"),
            f"{rows.total('valid_calls')} of {rows.total('calls')}",
            f"{needless.total('abstained')} of {len(needless)}",
            f"{rows.mean('tokens'):,.0f}",
        ]

    header = [
        "Decoding",
        "Accuracy",
        "Invalid first replies",
        "Valid emitted calls",
        "Correct abstentions",
        "Tokens",
    ]
    return table(
        header, [line("constrained", "Constrained by the schema"), line("unconstrained", "Unconstrained")]
    )
