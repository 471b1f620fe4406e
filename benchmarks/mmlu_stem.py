"""Athena's experiment on mmlu_stem: no tools, always tools, and routed. --rows counts each field.

The tools are those that need no service: the calculator and symbolic math. A question gets one call: on dev
rows, the default model's further calls were repeats or made up. The routed system makes the same requests as
the other two, so the reply cache replays it from their runs.
"""

import asyncio
import json

from benchmarks.support import mean_with_interval, parse_arguments, publish
from tooltriage import Limits, Policy, Router, load_model
from tooltriage.evaluation.live import Evaluation, evaluate
from tooltriage.readers.questions import read_questions
from tooltriage.tools import ToolRoute
from tooltriage.tools.loading import load_tools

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
    shared = {"programs": False, "limits": Limits(seconds=3600)}
    tools = ToolRoute(load_tools(["calculator", "symbolic_math"]), rounds=1, calls_a_round=1)
    return {
        "no_tools": Router(model, policy=Policy(always="reason"), **shared),
        "always_tools": Router(model, tools=tools, policy=Policy(always="tool"), **shared),
        "routed": Router(model, tools=tools, policy=Policy(below="tool", between="tool"), **shared),
    }


def summarise(rows, without_tools):
    summary = Evaluation(rows, 0).to_dict()
    gains = [row.score - other.score for row, other in zip(rows, without_tools, strict=True)]
    return {
        "accuracy": mean_with_interval([row.score for row in rows]),
        "gain_over_no_tools": mean_with_interval(gains),
        "tool_calls": round(sum(row.usage.tool_calls for row in rows) / len(rows), 2),
        "model_calls": round(sum(row.usage.model_calls for row in rows) / len(rows), 2),
        "tokens": round(sum(row.usage.tokens for row in rows) / len(rows)),
        "answers_with_no_choice": sum(row.letter is None for row in rows),
        **{key: summary[key] for key in ("routes", "unsure", "errors")},
    }


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=100)
    fields = by_field(arguments.data / "mmlu_stem" / f"{arguments.split}.jsonl", arguments.rows)
    model = load_model()
    systems = routers(model)
    graded = {field: {name: [] for name in systems} for field in fields}
    for start in range(0, min(map(len, fields.values())), ROWS_A_STEP):
        steps = [(field, each) for field in fields for each in fields[field][start : start + ROWS_A_STEP]]
        for name, router in systems.items():
            evaluation = asyncio.run(evaluate(router, [each for _, each in steps], concurrency=32))
            for (field, _), row in zip(steps, evaluation.questions, strict=True):
                graded[field][name].append(row)
        figures = {
            field: {
                "n": len(runs["no_tools"]),
                "systems": {name: summarise(rows, runs["no_tools"]) for name, rows in runs.items()},
            }
            for field, runs in graded.items()
        }
        publish("mmlu_stem", {"model": model.name, "split": arguments.split, **figures})


if __name__ == "__main__":
    main()
