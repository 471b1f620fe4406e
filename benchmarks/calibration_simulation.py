"""How often calibration breaks its promise, where the truth is known."""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks import calibration_worlds as worlds
from tooltriage.calibration import calibrate
from tooltriage.calibration.loading import load_table
from tooltriage.calibration.replay import always, estimate, replay

RESULTS = Path(__file__).parent / "results" / "calibration_simulation.json"
MAX_LOSS, DELTA, BUDGET = 0.03, 0.1, 0.4
POPULATION_SEED = 10**6
CASES = [
    (worlds.informative, 1000, {"max_loss": MAX_LOSS}),
    (worlds.useless, 1000, {"max_loss": MAX_LOSS}),
    (worlds.borderline, 1000, {"max_loss": MAX_LOSS}),
    (worlds.conversations, 1000, {"max_loss": MAX_LOSS}),
    (worlds.mixed, 1000, {"max_loss": MAX_LOSS}),
    (worlds.informative, 150, {"budget": BUDGET}),
]


def simulate(world, n, objective, trials, population_size=50_000):
    """Each trial calibrates on a fresh sample. Its true loss is the expected one over a large population."""
    population = load_table(worlds.draw(world, population_size, POPULATION_SEED, expected=True))
    baseline_score = always(population, "retrieve").grade().mean()
    records = []
    for seed in range(trials):
        policy = calibrate(worlds.draw(world, n, seed), baseline="retrieve", delta=DELTA, **objective)
        played = replay(policy, population, estimate(policy, population))
        records.append(
            (policy.certified, baseline_score - played.grade().mean(), played.cost("tool_calls").mean())
        )
    certified, losses, calls = np.array(records).T
    broken = calls > objective["budget"] if "budget" in objective else losses > objective["max_loss"]
    return {
        "world": world.__name__,
        "n": n,
        **objective,
        "delta": DELTA,
        "trials": trials,
        "promise_broken": float(broken.mean()),
        "certified": float(certified.mean()),
        "mean_true_loss": round(float(losses.mean()), 4),
        "mean_tool_calls": round(float(calls.mean()), 3),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="Not read: this benchmark makes its own.")
    parser.add_argument("--trials", type=int, default=500)
    trials = parser.parse_args().trials
    results = []
    for case in CASES:
        results.append(simulate(*case, trials))
        print(results[-1], flush=True)
    RESULTS.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
