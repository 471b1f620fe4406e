"""Athena's experiment on mmlu_stem: no tools, always tools, and routed. --rows counts each field.

The tools are those that need no service: the calculator and symbolic math. A question gets one call: on dev
rows, the default model's further calls were repeats or made up. A second routed system has the sandbox in
their place. Only the routed systems pay for the need check.
"""

import asyncio
import json

from benchmarks.store import graded_row, save
from benchmarks.support import parse_arguments
from benchmarks.tables import answers
from tooltriage import Limits, Policy, Router, load_model
from tooltriage.evaluation.live import evaluate
from tooltriage.readers.questions import read_questions
from tooltriage.tools import ToolRoute
from tooltriage.tools.loading import load_tools

TOOLS = ["calculator", "symbolic_math"]
ROWS_A_STEP = 25


def by_field(path, rows):
    """The first rows of math and of science."""
    subjects = {
        row["id"]: row["meta"]["subject"] for row in map(json.loads, path.read_text().split("\n")[:-1])
    }
    fields = {"math": [], "science": []}
    for example in read_questions(path):
        fields["math" if "mathematics" in subjects[example.id] else "science"].append(example)
    return {field: examples[:rows] for field, examples in fields.items()}


def routers(model):
    limits, routed = Limits(seconds=3600), Policy(below="tool", between="tool")
    fixed = {"programs": False, "limits": limits, "need": lambda _: 0}
    tools = ToolRoute(load_tools(TOOLS), rounds=1, calls_a_round=1)
    return {
        "no_tools": Router(model, policy=Policy(always="reason"), **fixed),
        "always_tools": Router(model, tools=tools, policy=Policy(always="tool"), **fixed),
        "routed": Router(model, tools=tools, public=TOOLS, policy=routed, programs=False, limits=limits),
        "routed_to_programs": Router(model, policy=Policy(below="program", between="program"), limits=limits),
    }


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=100)
    fields = by_field(arguments.data / "mmlu_stem" / f"{arguments.split}.jsonl", arguments.rows)
    model = load_model()
    systems = routers(model)
    rows = []
    for start in range(0, min(map(len, fields.values())), ROWS_A_STEP):
        steps = [(field, each) for field in fields for each in fields[field][start : start + ROWS_A_STEP]]
        for name, router in systems.items():
            evaluation = asyncio.run(evaluate(router, [each for _, each in steps], concurrency=32))
            rows += [
                graded_row(each, set=field, system=name) | {"no_choice": each.letter is None}
                for (field, _), each in zip(steps, evaluation.questions, strict=True)
            ]
        save("mmlu_stem", rows, model=model.name, split=arguments.split)
    print(answers.mmlu_stem())


if __name__ == "__main__":
    main()
