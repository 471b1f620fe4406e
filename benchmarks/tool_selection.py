"""Tool search on MetaTool's queries, and its speed over 16,000 generated tools."""

import json
import os
import random
import tempfile
import time

import numpy as np

from benchmarks.support import mean_with_interval, parse_arguments, publish
from tooltriage.models.embeddings import load_embedder
from tooltriage.tools import Tool, ToolIndex

K = 5
MANY = 16_000


def read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def grade(rows, rankings):
    gains = 1 / np.log2(np.arange(2, K + 2))
    recall, ndcg = [], []
    for row, names in zip(rows, rankings, strict=True):
        hits = [at for at, name in enumerate(names) if name in row["tools"]]
        recall.append(len(hits) / len(row["tools"]))
        ndcg.append(gains[hits].sum() / gains[: len(row["tools"])].sum())
    complete = np.array(recall) == 1
    several = np.array([len(row["tools"]) > 1 for row in rows])
    return {
        "recall": mean_with_interval(recall),
        "ndcg": mean_with_interval(ndcg),
        "comp": mean_with_interval(complete),
        "comp_with_several_tools": mean_with_interval(complete[several]),
    }


def searched(index, rows):
    return [[tool.name for tool in index.search(row["question"], K)] for row in rows]


def by_embeddings_alone(tools, rows):
    embedder = load_embedder()
    vectors = embedder.embed([f"{tool.name}: {tool.description}" for tool in tools])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    scores = embedder.embed([row["question"] for row in rows]) @ vectors.T
    return [[tools[at].name for at in np.argsort(-row)[:K]] for row in scores]


def speed(tools, questions):
    """From an empty cache, so that each question is embedded as it comes."""
    vocabulary = sorted(
        {word for tool in tools for word in tool.description.lower().split() if word.isalpha()}
    )
    draw = random.Random(0)
    many = [
        Tool("_".join(draw.sample(vocabulary, 2)), " ".join(draw.sample(vocabulary, 6))) for _ in range(MANY)
    ]
    figures = {"tools": MANY, "questions": len(questions)}
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TOOLTRIAGE_CACHE_DIR"] = folder
        for name, embedder in (("bm25", None), ("hybrid", load_embedder())):
            first, again = ToolIndex(many, embedder=embedder), ToolIndex(many, embedder=embedder)
            figures[name] = {
                "first_indexing_cpu_seconds": round(cpu_seconds(first, "start"), 1),
                "later_indexing_cpu_seconds": round(cpu_seconds(again, "start"), 1),
            }
            times = [1000 * cpu_seconds(again, question) for question in questions]
            figures[name] |= {f"search_cpu_ms_p{p}": round(np.percentile(times, p), 1) for p in (50, 95)}
    return figures


def cpu_seconds(index, question):
    start = time.process_time()
    index.search(question)
    return time.process_time() - start


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=1000)
    folder = arguments.data / "metatool_selection"
    tools = [Tool(row["name"], row["description"]) for row in read(folder / "tools.jsonl")]
    rows = read(folder / f"{arguments.split}.jsonl")[: arguments.rows]
    figures = {
        "split": arguments.split,
        "rows": len(rows),
        "rows_with_several_tools": sum(len(row["tools"]) > 1 for row in rows),
        "tools": len(tools),
        "k": K,
        "bm25": grade(rows, searched(ToolIndex(tools, embedder=None), rows)),
        "embeddings": grade(rows, by_embeddings_alone(tools, rows)),
        "hybrid": grade(rows, searched(ToolIndex(tools, embedder=load_embedder()), rows)),
        "speed": speed(tools, [row["question"] for row in rows[:100]]),
    }
    publish("tool_selection", figures)


if __name__ == "__main__":
    main()
