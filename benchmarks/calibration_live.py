"""collect, calibrate and report with the local model on nq_open; then the policy live, against its replay."""

import asyncio

from benchmarks.support import collected, parse_arguments, publish
from tooltriage import Retriever, Router, load_model
from tooltriage.calibration import calibrate, report
from tooltriage.evaluation.live import evaluate
from tooltriage.readers.questions import read_questions

ROUTES = ("reason", "retrieve")
BUDGET = 0.8


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=150)
    folder = arguments.data / "nq_open"
    dev, test = (read_questions(folder / f"{split}.jsonl")[: arguments.rows] for split in ("dev", "test"))
    model, retriever = load_model(), Retriever.from_path(folder / "corpus.jsonl")
    router = Router(model, retriever=retriever)
    with collected(router, dev, ROUTES) as outcomes:
        policy = calibrate(outcomes, budget=BUDGET)
    with collected(router, test, ROUTES) as outcomes:
        replay = report(outcomes, policy).to_dict()
    live = asyncio.run(evaluate(Router(model, retriever=retriever, policy=policy), test)).to_dict()
    figures = {
        "model": model.name,
        "budget": BUDGET,
        "fitting_questions": len(dev),
        "summary": policy.fit.summary,
        "signals_read": sorted(policy.signals),
        **{key: replay[key] for key in ("n", "verdict", "systems")},
        "reliability": {key: replay["reliability"][key] for key in ("ece", "brier", "auroc")},
        "live": {"accuracy": live["accuracy"], "tool_calls": live["usage"]["tool_calls"] / live["n"]},
    }
    publish("calibration_live", figures)


if __name__ == "__main__":
    main()
