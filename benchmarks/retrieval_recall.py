"""How often a passage of the supporting paragraph is retrieved on SQuAD, with and without embeddings."""

import json

import numpy as np

from benchmarks.support import mean_with_interval, parse_arguments, publish
from tooltriage import Retriever
from tooltriage.models.embeddings import load_embedder

DEPTHS = (1, 2, 5)


def hits(retriever, row):
    found = [
        passage.id.partition("#")[0] in row["supporting_ids"] for passage in retriever.search(row["question"])
    ]
    return [any(found[:depth]) for depth in DEPTHS]


def by_depth(table):
    return {f"recall_at_{depth}": mean_with_interval(table[:, at]) for at, depth in enumerate(DEPTHS)}


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=500)
    folder = arguments.data / "squad"
    lines = (folder / f"{arguments.split}.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [json.loads(line) for line in lines[: arguments.rows]]
    tables = {}
    for name, embedder in (("bm25", None), ("hybrid", load_embedder())):
        retriever = Retriever.from_path(folder / "corpus.jsonl", k=max(DEPTHS), embedder=embedder)
        tables[name] = np.array([hits(retriever, row) for row in rows], dtype=int)
    tables["hybrid_minus_bm25"] = tables["hybrid"] - tables["bm25"]
    figures = {name: by_depth(table) for name, table in tables.items()}
    publish("retrieval_recall", {"split": arguments.split, "rows": len(rows), **figures})


if __name__ == "__main__":
    main()
