"""Wall time of each system of `benchmarks.mixed`, with no reply cache. It needs a quiet machine."""

import tempfile
import time
from pathlib import Path

from benchmarks.mixed_peer import run_agent
from benchmarks.mixed_systems import Systems
from benchmarks.support import parse_arguments, publish
from benchmarks.traffic import stream
from tooltriage import load_model


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=2)
    records, set_of = stream(arguments.data, arguments.split, arguments.rows)
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        systems = Systems(load_model(), arguments.data, Path(folder))
        for name in (*systems.timed, "peer"):
            # A model of its own for each, so that none starts with another's prompts in memory.
            systems.model = None
            systems.model = load_model(cache=False)
            started = time.perf_counter()
            if name == "peer":
                run_agent(systems.model, systems.retriever, records)
            else:
                systems.run(name, records, set_of)
            seconds[name] = round((time.perf_counter() - started) / len(records), 2)
    publish("mixed_time", {"questions": len(records), "seconds_a_question": seconds})


if __name__ == "__main__":
    main()
