"""Made tools beside direct answers and plain programs. Tools are made on dev, and measured on test."""

import shutil
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean

from benchmarks.support import mean_with_interval, parse_arguments, publish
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
    return run_sync(evaluate(router, read_questions(records), concurrency=16)).questions


def summarise(graded):
    return {
        "n": len(graded),
        "accuracy": mean_with_interval([row.score for row in graded]),
        "tokens": round(fmean(row.usage.tokens for row in graded), 1),
    }


def hits(model, toolbox, records):
    """What the tools alone make of the questions. It spends nothing on those that they decline."""
    router = Router(model, toolbox=toolbox, programs=False, policy=Policy(always="reason"))
    taken = [
        record
        for record in records
        if router.decide(record["question"], table=record.get("table"), choices=record.get("choices")).route
        == "toolbox"
    ]
    graded = (
        [row for row in run(model, taken, "reason", toolbox=toolbox) if row.route == "toolbox"]
        if taken
        else []
    )
    return {"n": len(records), "answered": len(graded), "right": sum(row.score for row in graded)}


def make(model, folder, records):
    toolbox = Toolbox(folder)
    report = toolbox.make(records, model)
    return toolbox, {
        "examples": len(records),
        "tools": len(report.made),
        "tokens": report.usage.tokens,
        "families_without_a_tool": dict(Counter(each.reason.partition(":")[0] for each in report.not_made)),
    }


def compare(model, toolbox, records):
    programs, tools = run(model, records, "program"), run(model, records, "program", toolbox=toolbox)
    answered = [row.score for row in tools if row.route == "toolbox"]
    return {
        "direct": summarise(run(model, records[:DIRECT_ROWS], "reason")),
        "program": summarise(programs),
        "toolbox": summarise(tools),
        "toolbox_minus_program": mean_with_interval(
            [a.score - b.score for a, b in zip(tools, programs, strict=True)]
        ),
        "answered_by_tools": len(answered),
        "right_by_tools": sum(answered),
        "break_even": toolbox.report().break_even,
    }


def vote(model, toolbox, records, making, compared):
    """Programs get at least the tokens that making and reuse took, with making spread over the test rows."""
    budget = making["tokens"] / compared["toolbox"]["n"] + compared["toolbox"]["tokens"]
    for samples in range(2, 17):
        voting = summarise(run(model, records, "program", programs=ProgramRoute(samples=samples)))
        if voting["tokens"] >= budget:
            break
    return {
        "budget": round(budget),
        "samples": samples,
        "voting": voting,
        "toolbox": summarise(run(model, records, "program", toolbox=toolbox)),
    }


def measure(model, arguments, scratch):
    """Yields each figure as it comes, the cheapest first, so that a stopped run still has results."""
    data, split = arguments.data, arguments.split
    tasks = sorted({record["meta"]["task"] for record in rows(data, "bbh", "dev")})
    toolbox, making = make(model, scratch / "tabmwp", rows(data, "tabmwp", "dev")[:TABMWP_MADE_FROM])
    test = rows(data, "tabmwp", split)[: arguments.rows]
    compared = compare(model, toolbox, test)
    yield "tabmwp", {"making": making, **compared}
    for task in BBH_TARGETS:
        tools, made = make(model, scratch / "bbh", rows(data, "bbh", "dev", task)[:BBH_MADE_FROM])
        yield task, {"making": made, **compare(model, tools, rows(data, "bbh", split, task)[:BBH_ROWS])}
    strangers = [
        record for name in ("gsm8k", "nq_open") for record in rows(data, name, split)[:STRANGERS_EACH]
    ]
    boxes = {"tabmwp": toolbox, "bbh": tools, "example_math": copy(EXAMPLES / "math", scratch)}
    yield "strangers", {name: hits(model, each, strangers) for name, each in boxes.items()}
    for name, example in (("math", boxes["example_math"]), ("wtq", copy(EXAMPLES / "tables", scratch))):
        yield f"example_on_{name}", hits(model, example, rows(data, name, split)[:EXAMPLE_ROWS])
    yield "tabmwp_equal_tokens", vote(model, toolbox, test[:VOTING_ROWS], making, compared)
    others = [task for task in tasks if task not in BBH_TARGETS]
    examples = [record for task in others for record in rows(data, "bbh", "dev", task)[:BBH_MADE_FROM]]
    tools, made = make(model, scratch / "other_bbh", examples)
    answered = {task: hits(model, tools, rows(data, "bbh", split, task)[:BBH_ROWS]) for task in others}
    yield "other_bbh", {"making": made, **answered}


def copy(folder, scratch):
    """Using a toolbox counts its runs, which must not end up in the examples."""
    return Toolbox(shutil.copytree(folder, scratch / folder.name))


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=150)
    model = load_model()
    figures = {"model": model.name, "split": arguments.split}
    with tempfile.TemporaryDirectory() as scratch:
        for name, figure in measure(model, arguments, Path(scratch)):
            figures[name] = figure
            publish("toolbox", figures)


if __name__ == "__main__":
    main()
