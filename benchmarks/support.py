"""What the benchmarks share."""

import argparse
import json
import os
import platform
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.store import RESULTS
from tooltriage.evaluation.collecting import collect


def parse_arguments(description, *, needs_data=False, rows=None):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=needs_data, help="folder of data sets")
    if rows:
        parser.add_argument("--rows", type=int, default=rows, help="how many of the first rows to take")
        parser.add_argument("--split", choices=("dev", "test"), default="test")
    return parser.parse_args()


@contextmanager
def collected(router, questions, routes):
    """A scratch file of outcomes. It is the reply cache that lets a stopped benchmark resume."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "outcomes.jsonl")
        collect(router, questions, path, routes=routes, metric="plain", concurrency=24)
        yield path


def bootstrap(statistic, *columns):
    """The statistic, and its 95% interval from resampling rows."""
    columns = [np.asarray(column) for column in columns]
    draws = np.random.default_rng(0).integers(len(columns[0]), size=(1000, len(columns[0])))
    low, high = np.nanpercentile(
        [statistic(*(column[rows] for column in columns)) for rows in draws], [2.5, 97.5]
    )
    return {"value": round(float(statistic(*columns)), 6), "low": round(low, 6), "high": round(high, 6)}


def mean_with_interval(values):
    return bootstrap(np.mean, values)


def publish(name, figures):
    """For timings and simulations. What is measured question by question goes to `store.save`."""
    machine = {
        "system": f"{platform.system()} {platform.release().partition('-')[0]} {platform.machine()}",
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        "load_average": round(os.getloadavg()[0], 1),
    }
    text = json.dumps({"machine": machine, **figures}, indent=2)
    (RESULTS / f"{name}.json").write_text(text + "\n")
    print(text)
