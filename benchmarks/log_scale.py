"""CPU time and memory of `analyze` on growing logs: copies of tau_airline, with one request a line."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.support import parse_arguments, publish

MEGABYTES = (10, 100, 1000)


def exchanges(runs):
    """Each copy has ids and an opening of its own, or it would be left out as a duplicate."""
    for number, run in enumerate(itertools.cycle(runs)):
        said = json.loads(json.dumps(run["messages"]).replace('"call_', f'"call_{number}_'))
        said[1]["content"] += f" ({number})"
        for at, message in enumerate(said):
            if message["role"] == "assistant":
                request = {"model": run["model"], "tools": run["tools"], "messages": said[:at]}
                yield {
                    "request": request,
                    "response": {"id": f"{number}-{at}", "choices": [{"message": message}]},
                }


def measure(runs, megabytes, path):
    written = 0
    with path.open("w", encoding="utf-8") as file:
        for record in itertools.takewhile(lambda _: file.tell() < megabytes * 1e6, exchanges(runs)):
            file.write(json.dumps(record) + "\n")
            written += 1
    process = subprocess.Popen(
        [sys.executable, "-m", "tooltriage", "analyze", path, "--json"], stdout=subprocess.PIPE
    )
    found = json.load(process.stdout)
    _, _, used = os.wait4(process.pid, 0)
    assert found["model_calls"] == written
    return {
        "megabytes": megabytes,
        "model_calls": written,
        "cpu_seconds": round(used.ru_utime + used.ru_stime, 1),
        "peak_megabytes": round(used.ru_maxrss * 1024 / 1e6),
    }


def main():
    data = parse_arguments(__doc__, needs_data=True).data
    runs = list(
        map(json.loads, (data / "tau_airline" / "dev.jsonl").read_text(encoding="utf-8").splitlines())
    )
    with tempfile.TemporaryDirectory() as folder:
        publish("log_scale", {"runs": [measure(runs, size, Path(folder, "log.jsonl")) for size in MEGABYTES]})


if __name__ == "__main__":
    main()
