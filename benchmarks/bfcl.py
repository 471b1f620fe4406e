"""Writing tool calls on bfcl: schema-constrained decoding beside the same prompt left free."""

import asyncio
import json
import re
from collections import Counter
from itertools import islice, permutations

from benchmarks.support import mean_with_interval, parse_arguments, publish
from tooltriage import Limits, load_model
from tooltriage.core.concurrency import gather, map_limited
from tooltriage.core.errors import NoAnswerError
from tooltriage.core.question import Question
from tooltriage.models.context import Context, Meter
from tooltriage.tools.planning import Planner
from tooltriage.tools.prompts import PROMPTS
from tooltriage.tools.record import Tool
from tooltriage.tools.schemas import argument_problems

PLANNERS = {"constrained": Planner(), "unconstrained": Planner(constrained=False)}
TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def as_json_schema(schema):
    """The data set names types as Python does, and has an "optional" of its own."""
    converted = {key: value for key, value in schema.items() if key not in ("type", "optional")}
    if schema.get("type", "any") != "any":
        converted = {"type": TYPES.get(schema["type"], schema["type"]), **converted}
    if "properties" in schema:
        converted["properties"] = {name: as_json_schema(each) for name, each in schema["properties"].items()}
    if "items" in schema:
        converted["items"] = as_json_schema(schema["items"])
    return converted


def same_value(given, accepted):
    """As the leaderboard does, strings are compared without case, spaces or light punctuation."""
    if isinstance(accepted, dict):
        return isinstance(given, dict) and same_arguments(given, accepted)
    if isinstance(accepted, list):
        return (
            isinstance(given, list) and len(given) == len(accepted) and all(map(same_value, given, accepted))
        )
    if isinstance(accepted, str) and isinstance(given, str):
        return len({re.sub(r"[ ,./\-_*^]", "", text).lower() for text in (given, accepted)}) == 1
    return given == accepted and isinstance(given, bool) == isinstance(accepted, bool)


def same_arguments(given, accepted):
    """`accepted` lists the right values of each argument; "" among them makes it optional."""
    options = {name: values if isinstance(values, list) else [values] for name, values in accepted.items()}
    return given.keys() <= options.keys() and all(
        any(same_value(given[name], value) for value in values) if name in given else "" in values
        for name, values in options.items()
    )


def is_right(calls, wanted):
    return len(calls) == len(wanted) and any(
        all(
            call.tool.name in gold and same_arguments(call.arguments, gold[call.tool.name])
            for call, gold in zip(order, wanted, strict=True)
        )
        for order in permutations(calls)
    )


async def attempt(model, planner, row):
    tools = [Tool(t["name"], t["description"], as_json_schema(t["parameters"])) for t in row["candidates"]]
    context = Context(model, PROMPTS, Meter(Limits(seconds=3600)))
    try:
        calls = await planner.plan(Question(row["question"]), tools, context)
    except NoAnswerError:
        calls = None
    return {
        "category": row["meta"]["category"],
        "wants_calls": bool(row["calls"]),
        "calls": calls,
        "right": calls is not None and is_right(calls, row["calls"]),
        "rejections": [event.data["error"] for event in context.events],
        "tokens": context.meter.usage.tokens,
    }


def summarise(attempts):
    calls = [call for each in attempts for call in each["calls"] or ()]
    wanting, others = ([each for each in attempts if each["wants_calls"] == wants] for wants in (True, False))
    categories = Counter(each["category"] for each in attempts)
    right = Counter(each["category"] for each in attempts if each["right"])
    return {
        "accuracy": mean_with_interval([each["right"] for each in attempts]),
        "right_by_category": {name: f"{right[name]}/{count}" for name, count in sorted(categories.items())},
        "correct_abstentions": f"{sum(each['calls'] == [] for each in others)}/{len(others)}",
        "wrong_abstentions": f"{sum(each['calls'] == [] for each in wanting)}/{len(wanting)}",
        "calls_emitted": len(calls),
        "calls_valid": sum(not argument_problems(call.tool, call.arguments) for call in calls),
        "first_replies_invalid": sum(bool(each["rejections"]) for each in attempts),
        "of_those_cut_off": sum(
            "cut off" in each["rejections"][0] for each in attempts if each["rejections"]
        ),
        "invalid_after_repair": sum(each["calls"] is None for each in attempts),
        "tokens": round(sum(each["tokens"] for each in attempts) / len(attempts)),
    }


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=100)
    with (arguments.data / "bfcl" / f"{arguments.split}.jsonl").open() as lines:
        rows = [json.loads(line) for line in islice(lines, arguments.rows)]
    model = load_model()

    async def both(row):  # Side by side, they share the prompt's forward pass.
        return await gather(attempt(model, planner, row) for planner in PLANNERS.values())

    pairs = asyncio.run(map_limited(both, rows, 12))
    systems = {
        name: summarise(column) for name, column in zip(PLANNERS, zip(*pairs, strict=True), strict=True)
    }
    gain = mean_with_interval([held["right"] - free["right"] for held, free in pairs])
    figures = {"model": model.name, "split": arguments.split, "n": len(rows), "systems": systems}
    publish("bfcl", {**figures, "gain_from_constraint": gain})


if __name__ == "__main__":
    main()
