"""Made tools beside direct answers, one program, and programs that vote with as many tokens.

Tools are made on dev and measured on test. Each set is saved when it is done, and within a set the reply
cache lets a stopped run go on.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import fmean

from benchmarks import store
from benchmarks.tables import toolbox as tables
from tooltriage import Limits, Policy, Router, Toolbox, load_model
from tooltriage.core.concurrency import run_sync
from tooltriage.core.numbers import find_numbers
from tooltriage.evaluation.live import evaluate
from tooltriage.readers.questions import read_questions
from tooltriage.readers.text import read_json_lines
from tooltriage.toolmaker import ProgramRoute

FORMULAS = Path(__file__).parent / "medcalc"
MADE_FROM = {"tatqa": 60, "medcalc": 0, "tabmwp": 300, "bbh": 12}
MOST_VOTERS = 16


def rows(data, name, split, task=None):
    lines = read_json_lines(data / name / f"{split}.jsonl")
    return [record for _, record in lines if task is None or record["meta"]["task"] == task]


def run(model, records, route, **help_):
    """The live router, so that every system falls back to the draft when its route fails."""
    router = Router(
        model,
        policy=Policy(always=route),
        limits=Limits(seconds=7200, tokens=10**6, model_calls=99, tool_calls=99),
        **help_,
    )
    graded = run_sync(evaluate(router, read_questions(records), metric="plain", concurrency=16)).questions
    return [
        store.graded_row(each) | {"score": score(each, record)}
        for each, record in zip(graded, records, strict=True)
    ]


def score(graded, record):
    """medcalc gives a range for each answer, and tatqa rounds its answers to two decimals."""
    meta, numbers = record.get("meta", {}), find_numbers(graded.answer or "")
    if len(numbers) == 1 and "derivation" in meta:
        return float(abs(numbers[0] - find_numbers(record["answers"][0])[0]) <= 0.0051)
    bounds = [find_numbers(meta.get(each, "")) for each in ("lower", "upper")]
    if numbers and all(len(each) == 1 for each in bounds):
        return float(min(bounds)[0] <= numbers[0] <= max(bounds)[0])
    return graded.score


def compare(model, name, examples, records, folder):
    """Without examples, the tools are the formulas in `FORMULAS`, added as a user's own."""
    toolbox = Toolbox(folder)
    report = (
        toolbox.make(examples, model)
        if examples
        else toolbox.add(FORMULAS / "formulas.py", FORMULAS / "examples.jsonl")
    )
    systems = {
        "toolbox": run(model, records, "program", toolbox=toolbox),
        "program": run(model, records, "program"),
        "direct": run(model, records, "reason"),
    }
    budget = fmean(each["tokens"] for each in systems["toolbox"]) + report.usage.tokens / len(records)
    for samples in range(1, MOST_VOTERS + 1):
        voting = run(model, records, "program", programs=ProgramRoute(samples=samples))
        if fmean(each["tokens"] for each in voting) >= budget:
            break
    systems["voting"] = [each | {"samples": samples} for each in voting]
    systems["making"] = [
        {"examples": len(examples), "tools": len(report.made), "tokens": report.usage.tokens}
    ]
    return [{"set": name, "system": system, **row} for system, found in systems.items() for row in found]


def measure(model, data, name, split, count, made_from):
    """For bbh, each task has a toolbox of its own, and the counts are for each."""
    tasks = sorted({each["meta"]["task"] for each in rows(data, name, "dev")}) if name == "bbh" else [None]
    for task in tasks:
        examples = rows(data, name, "dev", task)[: made_from if MADE_FROM[name] else 0]
        records = [each for each in rows(data, name, split, task) if each not in examples][:count]
        with tempfile.TemporaryDirectory() as folder:
            yield from compare(model, task or name, examples, records, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=MADE_FROM)
    parser.add_argument("--data", type=Path, required=True, help="folder of data sets")
    parser.add_argument("--rows", type=int, default=100, help="how many of the first rows to take")
    parser.add_argument("--made-from", type=int, help="how many dev rows to make tools from")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    arguments, model = parser.parse_args(), load_model()
    for name in arguments.sets:
        made_from = arguments.made_from or MADE_FROM[name]
        found = store.Rows(measure(model, arguments.data, name, arguments.split, arguments.rows, made_from))
        if arguments.split == "test":
            store.save(f"toolbox_{name}", found, model=model.name, split="test")
        print(tables.comparison(found))


if __name__ == "__main__":
    main()
