"""What the sandbox benchmarks share."""

import argparse
import json
import os
import platform
from pathlib import Path


def parse_arguments(description, *, needs_data=False):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=needs_data, help="folder of data sets")
    return parser.parse_args()


def publish(name, figures):
    machine = {
        "system": f"{platform.system()} {platform.release().partition('-')[0]} {platform.machine()}",
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        "load_average": round(os.getloadavg()[0], 1),
    }
    text = json.dumps({"machine": machine, **figures}, indent=2)
    path = Path(__file__).parent / "results" / f"{name}.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(text + "\n")
    print(text)
