"""How often a passage of the supporting paragraph is retrieved on SQuAD, with and without embeddings."""

import json

from benchmarks.store import save
from benchmarks.support import parse_arguments
from benchmarks.tables import tools
from tooltriage import Retriever
from tooltriage.models.embeddings import load_embedder

DEPTH = 5


def rank(retriever, row):
    """Where the first passage of the supporting paragraph stands, or None."""
    paragraphs = [passage.id.partition("#")[0] for passage in retriever.search(row["question"])]
    return next((at for at, each in enumerate(paragraphs, 1) if each in row["supporting_ids"]), None)


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=500)
    folder = arguments.data / "squad"
    lines = (folder / f"{arguments.split}.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [json.loads(line) for line in lines[: arguments.rows]]
    ranks = []
    for name, embedder in (("bm25", None), ("hybrid", load_embedder())):
        retriever = Retriever.from_path(folder / "corpus.jsonl", k=DEPTH, embedder=embedder)
        ranks += [{"system": name, "id": row["id"], "rank": rank(retriever, row)} for row in rows]
    save("retrieval_recall", ranks, split=arguments.split)
    print(tools.retrieval_recall())


if __name__ == "__main__":
    main()
