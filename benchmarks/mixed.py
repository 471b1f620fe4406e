"""One router on mixed traffic, beside fixed routes, Self-DC and an agent. --rows counts each of six sets.

The router is calibrated on dev rows, and is never told which set a question is from.
"""

import tempfile
from pathlib import Path

from benchmarks.mixed_peer import run_agent
from benchmarks.mixed_systems import Systems
from benchmarks.store import graded_row, outcome_row, save
from benchmarks.support import parse_arguments
from benchmarks.tables import mixed as tables
from benchmarks.traffic import SETS, stream
from tooltriage import load_model

ROWS_A_STEP = 10 * len(SETS)
PEER_ROWS = 20


def measure(systems, examples, set_of):
    """The rows so far, after each step."""
    rows = []
    for start in range(0, len(examples), ROWS_A_STEP):
        step = examples[start : start + ROWS_A_STEP]
        for system in systems.names:
            graded = systems.run(system, step, set_of)
            rows += [graded_row(each, set=set_of[each.id], system=system) for each in graded]
        yield rows


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=40)
    model = load_model()
    examples, set_of = stream(arguments.data, arguments.split, arguments.rows)
    with tempfile.TemporaryDirectory() as folder:
        systems = Systems(model, arguments.data, Path(folder))
        dev = [outcome_row(each, set=systems.dev_set_of[each.id]) for each in systems.dev_outcomes]
        save("mixed_dev", dev, model=model.name, split="dev")
        making = {"system": "making", "tools": len(systems.toolbox.names), "tokens": systems.making.tokens}
        peer = run_agent(model, systems.retriever, examples[:PEER_ROWS])
        peer = [{"set": set_of[row["id"]], "system": "peer", **row} for row in peer]
        for rows in measure(systems, examples, set_of):
            save("mixed", [making, *peer, *rows], model=model.name, split=arguments.split)
    print(tables.sets())


if __name__ == "__main__":
    main()
