"""Whether splitting a multi-hop question beats one retrieval, on hotpotqa."""

import tempfile
from pathlib import Path

from benchmarks.store import outcome_row, save
from benchmarks.support import collected, parse_arguments
from benchmarks.tables import mixed as tables
from benchmarks.toolbox import rows
from benchmarks.traffic import pooled_retriever
from tooltriage import Limits, Router, load_model
from tooltriage.readers.outcomes import read_outcomes


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=40)
    records, model = rows(arguments.data, "hotpotqa", arguments.split)[: arguments.rows], load_model()
    with tempfile.TemporaryDirectory() as folder:
        retriever = pooled_retriever(arguments.data, Path(folder))
        router = Router(model, retriever=retriever, limits=Limits(seconds=3600))
        with collected(router, records, ["retrieve", "decompose"]) as path:
            outcomes = read_outcomes(path)
    save("decomposition", map(outcome_row, outcomes), model=model.name, split=arguments.split)
    print(tables.decomposition())


if __name__ == "__main__":
    main()
