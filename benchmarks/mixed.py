"""One router on mixed traffic, beside fixed routes, Self-DC and an agent. Rows count for each of six sets.

All have the same model, search and sandbox, at their default settings. The router is calibrated on dev rows,
and is never told which set a question is from. Only it pays for the need check.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.mixed_agent import run_agent
from benchmarks.store import graded_row, outcome_row, save
from benchmarks.support import collected
from benchmarks.tables import mixed as tables
from benchmarks.traffic import LOOK_UPS, made_toolbox, pooled_retriever, stream
from tooltriage import Limits, Policy, Router, load_model
from tooltriage.calibration import calibrate
from tooltriage.core.concurrency import gather, run_sync
from tooltriage.evaluation.live import evaluate
from tooltriage.readers.outcomes import read_outcomes
from tooltriage.readers.questions import read_questions

BUDGET = 0.5
LIMITS = Limits(seconds=7200)
"""Questions wait for each other in a batch, which must not count as running out of time."""


def calibrated(model, dev, **helps):
    """The router, and the outcomes that its policy was fitted to."""
    with collected(Router(model, limits=LIMITS, **helps), dev, ["help"]) as path:
        policy = calibrate(path, budget=BUDGET)
        return Router(model, policy=policy, **helps), read_outcomes(path)


def baselines(model, retriever, records, set_of):
    """Each system's routers, with the questions that each gets. Only `always_help` is told their sets."""

    def router(always=None, **helps):
        return Router(model, policy=Policy(always=always), need=lambda _: 0, limits=LIMITS, **helps)

    look_ups = [each for each in records if set_of[each["id"]] in LOOK_UPS]
    return {
        "never_help": [(router("reason", programs=False), records)],
        "always_help": [
            (router("retrieve", retriever=retriever, programs=False), look_ups),
            (router("program"), [each for each in records if each not in look_ups]),
        ],
        "self_dc": [(router(retriever=retriever), records)],
    }


def graded_rows(shares):
    runs = (evaluate(router, read_questions(own), metric="plain", concurrency=32) for router, own in shares)
    return [graded_row(each) for evaluation in run_sync(gather(runs)) for each in evaluation.questions]


def measure(model, retriever, router, records, set_of):
    systems = {"router": [(router, records)], **baselines(model, retriever, records, set_of)}
    found = {system: graded_rows(shares) for system, shares in systems.items()}
    found["agent"] = run_agent(model, retriever, records)
    return [{"set": set_of[row["id"]], "system": name, **row} for name, own in found.items() for row in own]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of data sets")
    parser.add_argument("--dev-rows", type=int, default=30, help="how many rows to calibrate on")
    parser.add_argument("--rows", type=int, default=20, help="how many test rows to take")
    parser.add_argument(
        "--skip", type=int, default=6, help="test rows to pass over, as they were seen before"
    )
    return parser.parse_args()


def main():
    arguments, model = parse_arguments(), load_model()
    with tempfile.TemporaryDirectory() as folder:
        retriever = pooled_retriever(arguments.data, Path(folder))
        toolbox, making = made_toolbox(arguments.data, Path(folder), model)
        dev, set_of = stream(arguments.data, "dev", arguments.dev_rows)
        router, outcomes = calibrated(model, dev, retriever=retriever, toolbox=toolbox)
        rows = [outcome_row(each, set=set_of[each.id]) for each in outcomes]
        save("mixed_dev", rows, model=model.name, split="dev")
        test = stream(arguments.data, "test", arguments.rows, arguments.skip)
        rows = measure(model, retriever, router, *test)
        made = {"system": "making", "tools": len(toolbox.names), "tokens": making.tokens}
    save("mixed", [made, *rows], model=model.name, split="test")
    print(tables.systems(), tables.sets(), sep="\n\n")


if __name__ == "__main__":
    main()
