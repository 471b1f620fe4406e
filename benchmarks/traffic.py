"""The mixed stream, and the corpus and toolbox that go with it."""

import json

from benchmarks.toolbox import examples_by_task, rows
from tooltriage import Retriever, Toolbox
from tooltriage.core.usage import Usage

LOOK_UPS = ("triviaqa", "nq_open", "hotpotqa")
SETS = (*LOOK_UPS, "gsm8k", "bbh", "tabmwp")


def stream(data, split, each, skip=0):
    """The last rows of each set in turn, and each id's set. Tools and other benchmarks take the first."""
    sets = {name: rows(data, name, split)[::-1][skip : skip + each] for name in SETS}
    kept = ("id", "question", "answers", "choices", "table")
    records = [
        {key: row[key] for key in kept if key in row}
        for turn in zip(*sets.values(), strict=True)
        for row in turn
    ]
    return records, {row["id"]: name for name, taken in sets.items() for row in taken}


def pooled_retriever(data, scratch):
    """triviaqa has no corpus, so for its questions retrieval finds only what the others' happen to hold."""
    passages = {row["id"]: row for name in ("nq_open", "hotpotqa") for row in rows(data, name, "corpus")}
    corpus = scratch / "corpus.jsonl"
    corpus.write_text("".join(json.dumps(row) + "\n" for row in passages.values()), encoding="utf-8")
    return Retriever.from_path(corpus, public=True)


def made_toolbox(data, scratch, model):
    """The toolbox, and what making it took."""
    toolbox = Toolbox(scratch / "toolbox")
    batches = [each for name in ("tabmwp", "bbh") for each in examples_by_task(data, name).values()]
    return toolbox, sum((toolbox.make(batch, model).usage for batch in batches), Usage())
