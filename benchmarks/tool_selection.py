"""Tool search on MetaTool's queries."""

import json

import numpy as np

from benchmarks.store import save
from benchmarks.support import parse_arguments
from benchmarks.tables import tools as tables
from tooltriage.models.embeddings import load_embedder
from tooltriage.tools import Tool, ToolIndex

K = 5


def read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def read_set(arguments):
    folder = arguments.data / "metatool_selection"
    tools = [Tool(row["name"], row["description"]) for row in read(folder / "tools.jsonl")]
    return tools, read(folder / f"{arguments.split}.jsonl")[: arguments.rows]


def grade(system, row, names):
    ranks = [at for at, name in enumerate(names, 1) if name in row["tools"]]
    return {"system": system, "id": row["id"], "wanted": len(row["tools"]), "ranks": ranks}


def searched(index, rows):
    return [[tool.name for tool in index.search(row["question"], K)] for row in rows]


def by_embeddings_alone(tools, rows):
    embedder = load_embedder()
    vectors = embedder.embed([f"{tool.name}: {tool.description}" for tool in tools])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    scores = embedder.embed([row["question"] for row in rows]) @ vectors.T
    return [[tools[at].name for at in np.argsort(-row)[:K]] for row in scores]


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=1000)
    tools, rows = read_set(arguments)
    rankings = {
        "bm25": searched(ToolIndex(tools, embedder=None), rows),
        "embeddings": by_embeddings_alone(tools, rows),
        "hybrid": searched(ToolIndex(tools, embedder=load_embedder()), rows),
    }
    graded = [
        grade(system, row, names)
        for system, found in rankings.items()
        for row, names in zip(rows, found, strict=True)
    ]
    save("tool_selection", graded, split=arguments.split, tools=len(tools), k=K)
    print(tables.selection())


if __name__ == "__main__":
    main()
