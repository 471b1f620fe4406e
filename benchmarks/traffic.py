"""The mixed stream, and the corpus and toolbox that go with it."""

import json

from benchmarks.toolbox import MADE_FROM, rows
from tooltriage import Retriever, Toolbox
from tooltriage.core.usage import Usage

LOOK_UPS = ("triviaqa", "nq_open", "hotpotqa")
SETS = (*LOOK_UPS, "gsm8k", "bbh", "tabmwp")
BBH_TASKS = ("word_sorting", "multistep_arithmetic_two")


def making_examples(data):
    bbh = [rows(data, "bbh", "dev", task)[: MADE_FROM["bbh"]] for task in BBH_TASKS]
    return [rows(data, "tabmwp", "dev")[: MADE_FROM["tabmwp"]], *bbh]


def stream(data, split, each):
    """The first rows of each set in turn, and each id's set. None is a row that tools were made from."""
    used = {record["id"] for batch in making_examples(data) for record in batch}
    sets = {name: [row for row in rows(data, name, split) if row["id"] not in used][:each] for name in SETS}
    kept = ("id", "question", "answers", "choices", "table")
    records = [
        {key: row[key] for key in kept if key in row}
        for turn in zip(*sets.values(), strict=True)
        for row in turn
    ]
    return records, {row["id"]: name for name, taken in sets.items() for row in taken}


def pooled_retriever(data, scratch, **options):
    """triviaqa has no corpus, so for its questions retrieval finds only what the others' happen to hold."""
    passages = {row["id"]: row for name in ("nq_open", "hotpotqa") for row in rows(data, name, "corpus")}
    corpus = scratch / "corpus.jsonl"
    corpus.write_text("".join(json.dumps(row) + "\n" for row in passages.values()), encoding="utf-8")
    return Retriever.from_path(corpus, embedder=None, public=True, **options)


def made_toolbox(data, scratch, model):
    """The toolbox, and what making it took."""
    toolbox = Toolbox(scratch / "toolbox")
    return toolbox, sum((toolbox.make(batch, model).usage for batch in making_examples(data)), Usage())
