"""Whether BM25's indexing time and memory grow in proportion to the corpus, on synthetic text."""

import json
import multiprocessing
import os
import resource
import string
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.support import parse_arguments, publish
from tooltriage import Retriever

SIZES = (10_000, 100_000)
WORDS_IN_A_PASSAGE = 60
VOCABULARY = 50_000


def texts(count, length):
    """Made-up words, with Zipf's frequencies."""
    draw = np.random.default_rng(0)
    letters = draw.choice(list(string.ascii_lowercase), (VOCABULARY, 7))
    vocabulary = ["".join(word) for word in letters.tolist()]
    cumulative = np.cumsum(1 / np.arange(1, VOCABULARY + 1))
    for _ in range(count):
        yield " ".join(vocabulary[at] for at in cumulative.searchsorted(draw.random(length) * cumulative[-1]))


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def measure(size):
    import tooltriage.tools.retrieval.index  # noqa: F401  Importing is not part of indexing.

    with tempfile.TemporaryDirectory() as folder:
        os.environ["TOOLTRIAGE_CACHE_DIR"] = folder
        corpus = Path(folder, "corpus.jsonl")
        with corpus.open("w") as file:
            file.writelines(json.dumps({"text": text}) + "\n" for text in texts(size, WORDS_IN_A_PASSAGE))
        before = peak_mb()
        _, indexing = timed(lambda: Retriever.from_path(corpus, embedder=None))
        memory = peak_mb() - before
        retriever, loading = timed(lambda: Retriever.from_path(corpus, embedder=None))
        queries = list(texts(100, 6))
        _, searching = timed(lambda: list(map(retriever.search, queries)))
    return {
        "indexing_cpu_seconds": round(indexing, 1),
        "added_peak_mb": round(memory),
        "cached_load_cpu_seconds": round(loading, 2),
        "search_cpu_ms": round(1000 * searching / len(queries), 1),
    }


def main():
    parse_arguments(__doc__)
    # A process for each size, since peak memory only ever rises.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        figures = dict(zip(SIZES, pool.map(measure, SIZES), strict=True))
    publish("retrieval_scale", {"words_in_a_passage": WORDS_IN_A_PASSAGE, "passages": figures})


if __name__ == "__main__":
    main()
