"""The speed of tool search over 16,000 generated tools."""

import os
import random
import tempfile
import time

import numpy as np

from benchmarks.support import parse_arguments, publish
from benchmarks.tool_selection import read_set
from tooltriage.models.embeddings import load_embedder
from tooltriage.tools import Tool, ToolIndex

MANY = 16_000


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
    tools, rows = read_set(parse_arguments(__doc__, needs_data=True, rows=100))
    publish("tool_scale", speed(tools, [row["question"] for row in rows]))


if __name__ == "__main__":
    main()
