"""Made tools beside direct answers and plain programs. Tools are made on dev, and measured on test."""

import shutil
import tempfile
from pathlib import Path
from statistics import fmean

from benchmarks.store import Rows, graded_row, save
from benchmarks.support import parse_arguments
from benchmarks.tables import toolbox as tables
from tooltriage import Policy, Router, Toolbox, load_model
from tooltriage.core.concurrency import run_sync
from tooltriage.evaluation.live import evaluate
from tooltriage.readers.questions import read_questions
from tooltriage.readers.text import read_json_lines
from tooltriage.toolmaker import ProgramRoute

EXAMPLES = Path(__file__).parents[1] / "examples" / "toolboxes"
BBH_TARGETS = ("word_sorting", "multistep_arithmetic_two")
BBH_MADE_FROM, BBH_ROWS = 12, 20
TABMWP_MADE_FROM, DIRECT_ROWS, VOTING_ROWS = 300, 90, 20
STRANGERS_EACH, EXAMPLE_ROWS = 100, 40


def rows(data, name, split, task=None):
    lines = read_json_lines(data / name / f"{split}.jsonl")
    return [record for _, record in lines if task is None or record["meta"]["task"] == task]


def run(model, records, route, **help_):
    """The live router, so that every system falls back to the draft when its route fails."""
    router = Router(model, policy=Policy(always=route), **help_)
    return run_sync(evaluate(router, read_questions(records), metric="plain", concurrency=16)).questions


def labelled(name, system, graded):
    return [graded_row(each, set=name, system=system) for each in graded]


def hits(model, toolbox, records, name, system):
    """What the tools alone make of the questions. It spends nothing on those that they decline."""
    router = Router(model, toolbox=toolbox, programs=False, policy=Policy(always="reason"))
    taken = [
        record
        for record in records
        if router.decide(record["question"], table=record.get("table"), choices=record.get("choices")).route
        == "toolbox"
    ]
    graded = run(model, taken, "reason", toolbox=toolbox) if taken else []
    answered = {row.id: {"route": "toolbox", "score": row.score} for row in graded if row.route == "toolbox"}
    return [
        {"set": name, "system": system, "id": each["id"], **answered.get(each["id"], {})} for each in records
    ]


def make(model, folder, records, name):
    toolbox = Toolbox(folder)
    report = toolbox.make(records, model)
    return toolbox, {
        "set": name,
        "system": "making",
        "id": [record["id"] for record in records],
        "tools": len(report.made),
        "families_without_a_tool": len(report.not_made),
        "tokens": report.usage.tokens,
    }


def compare(model, toolbox, records, making):
    name = making["set"]
    return [
        *labelled(name, "program", run(model, records, "program")),
        *labelled(name, "toolbox", run(model, records, "program", toolbox=toolbox)),
        *labelled(name, "direct", run(model, records[:DIRECT_ROWS], "reason")),
        {**making, "break_even": toolbox.report().break_even},
    ]


def vote(model, records, budget):
    """Programs get at least the tokens that making and reuse took."""
    for samples in range(2, 17):
        graded = run(model, records, "program", programs=ProgramRoute(samples=samples))
        if fmean(row.usage.tokens for row in graded) >= budget:
            break
    return [graded_row(each, set="tabmwp", system="voting", samples=samples) for each in graded]


def measure(model, arguments, scratch):
    data, split = arguments.data, arguments.split
    tasks = sorted({record["meta"]["task"] for record in rows(data, "bbh", "dev")})
    toolbox, making = make(
        model, scratch / "tabmwp", rows(data, "tabmwp", "dev")[:TABMWP_MADE_FROM], "tabmwp"
    )
    test = rows(data, "tabmwp", split)[: arguments.rows]
    compared = Rows(compare(model, toolbox, test, making))
    yield from compared
    yield from vote(model, test[:VOTING_ROWS], tables.tokens_with_making(compared))
    for task in BBH_TARGETS:
        tools, made = make(model, scratch / "bbh", rows(data, "bbh", "dev", task)[:BBH_MADE_FROM], task)
        yield from compare(model, tools, rows(data, "bbh", split, task)[:BBH_ROWS], made)
    strangers = [
        record for name in ("gsm8k", "nq_open") for record in rows(data, name, split)[:STRANGERS_EACH]
    ]
    boxes = {"tabmwp": toolbox, "bbh": tools, "example_math": copy(EXAMPLES / "math", scratch)}
    for system, each in boxes.items():
        yield from hits(model, each, strangers, "strangers", system)
    for name, example in (("math", boxes["example_math"]), ("wtq", copy(EXAMPLES / "tables", scratch))):
        yield from hits(model, example, rows(data, name, split)[:EXAMPLE_ROWS], name, "example")
    others = [task for task in tasks if task not in BBH_TARGETS]
    examples = [record for task in others for record in rows(data, "bbh", "dev", task)[:BBH_MADE_FROM]]
    tools, made = make(model, scratch / "other_bbh", examples, "other_bbh")
    yield made
    for task in others:
        yield from hits(model, tools, rows(data, "bbh", split, task)[:BBH_ROWS], "other_bbh", "toolbox")


def copy(folder, scratch):
    """Using a toolbox counts its runs, which must not end up in the examples."""
    return Toolbox(shutil.copytree(folder, scratch / folder.name))


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=150)
    model = load_model()
    with tempfile.TemporaryDirectory() as scratch:
        save("toolbox", measure(model, arguments, Path(scratch)), model=model.name, split=arguments.split)
    print(tables.accuracy(), tables.making(), tables.declined(), sep="\n\n")


if __name__ == "__main__":
    main()
