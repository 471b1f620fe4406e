"""Made tools beside one program, programs that vote with as many tokens, and for medcalc the model alone.

Tools are made on dev and measured on a seeded sample of test. The tokens of making are spread over the whole
test split, as its traffic would spread them. Where one program spends less than the toolbox did,
`VOTERS` programs vote. Where no tool is made, nothing is asked. Each set is saved when it is done, and the
reply cache lets a stopped run go on.
"""

import argparse
import random
import tempfile
from itertools import chain
from pathlib import Path

from benchmarks import store
from benchmarks.tables import toolbox as tables
from tooltriage import Limits, Policy, Router, Toolbox, load_model
from tooltriage.core.concurrency import map_limited, run_sync
from tooltriage.core.numbers import find_numbers
from tooltriage.evaluation.live import evaluate
from tooltriage.readers.questions import read_questions
from tooltriage.readers.text import read_json_lines
from tooltriage.toolmaker import ProgramRoute

FORMULAS = Path(__file__).parent / "medcalc"
MADE_FROM = {"tatqa": 72, "medcalc": 0, "tabmwp": 160, "bbh": 6}
VOTERS = 6
AT_ONCE = 16
LIMITS = Limits(seconds=7200, tokens=10**6, model_calls=99, tool_calls=99)


def rows(data, name, split, task=None):
    lines = read_json_lines(data / name / f"{split}.jsonl")
    return [record for _, record in lines if task is None or record["meta"]["task"] == task]


async def answer(model, record, route, **help_):
    """The live router, so that every system falls back to the draft when its route fails."""
    router = Router(model, policy=Policy(always=route), limits=LIMITS, **help_)
    (graded,) = (await evaluate(router, read_questions([record]), metric="plain")).questions
    return store.graded_row(graded) | {"score": score(graded, record)}


def score(graded, record):
    """medcalc gives a range for each answer, and tatqa rounds its answers to two decimals."""
    meta, numbers = record.get("meta", {}), find_numbers(graded.answer or "")
    if len(numbers) == 1 and "derivation" in meta:
        return float(abs(numbers[0] - find_numbers(record["answers"][0])[0]) <= 0.0051)
    bounds = [find_numbers(meta.get(each, "")) for each in ("lower", "upper")]
    if numbers and all(len(each) == 1 for each in bounds):
        return float(min(bounds)[0] <= numbers[0] <= max(bounds)[0])
    return graded.score


def compare(model, name, examples, records, folder, traffic, votes=True):
    """Without examples, the tools are the formulas in `FORMULAS`, added as a user's own."""
    toolbox = Toolbox(folder)
    report = (
        toolbox.make(examples, model)
        if examples
        else toolbox.add(FORMULAS / "formulas.py", FORMULAS / "examples.jsonl")
    )

    async def systems(record):
        found = {"toolbox": await answer(model, record, "program", toolbox=toolbox)}
        found["program"] = await answer(model, record, "program")
        if not examples:
            found["direct"] = await answer(model, record, "reason", programs=False, need=lambda _: 0)
        if votes:
            found["voting"] = found["program"]
            if found["program"]["tokens"] < found["toolbox"]["tokens"] + report.usage.tokens / traffic:
                voters = ProgramRoute(samples=VOTERS)
                found["voting"] = await answer(model, record, "program", programs=voters)
        return [{"system": system, **row} for system, row in found.items()]

    making = {"examples": len(examples), "tools": len(report.made), "tokens": report.usage.tokens}
    found = chain(
        [{"system": "making", "traffic": traffic, **making}],
        *run_sync(map_limited(systems, records if report.made else [], AT_ONCE)),
    )
    return [{"set": name, **row} for row in found]


def examples_by_task(data, name):
    """The dev rows that tools are made from. Each task of bbh has its own."""
    tasks = sorted({each["meta"]["task"] for each in rows(data, name, "dev")}) if name == "bbh" else [None]
    return {task: rows(data, name, "dev", task)[: MADE_FROM[name]] for task in tasks}


def measure(model, data, name, split, count, votes):
    for task, examples in examples_by_task(data, name).items():
        records = [each for each in rows(data, name, split, task) if each not in examples]
        random.Random(0).shuffle(records)
        with tempfile.TemporaryDirectory() as folder:
            yield from compare(model, task or name, examples, records[:count], folder, len(records), votes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=MADE_FROM)
    parser.add_argument("--data", type=Path, required=True, help="folder of data sets")
    parser.add_argument("--rows", type=int, default=100, help="how many rows to take of each set or task")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument(
        "--no-voting", dest="votes", action="store_false", help="leave out the slowest system"
    )
    arguments, model = parser.parse_args(), load_model()
    for name in arguments.sets:
        found = store.Rows(
            measure(model, arguments.data, name, arguments.split, arguments.rows, arguments.votes)
        )
        if arguments.split == "test":
            store.save(f"toolbox_{name}", found, model=model.name, split="test")
        print(tables.comparison(found))


if __name__ == "__main__":
    main()
