import pytest
from scripts import write_lines

from tooltriage.core.turn import Scope
from tooltriage.logs.analysis import analyze
from tooltriage.logs.turns import open_log


@pytest.fixture
def analyzed(tmp_path):
    """Takes files, or lists of records."""

    def run(*logs, **declared):
        paths = [
            write_lines(tmp_path / f"{number}.jsonl", log) if isinstance(log, list) else log
            for number, log in enumerate(logs)
        ]
        with open_log(paths) as log:
            return analyze(log, Scope(**declared))

    return run
