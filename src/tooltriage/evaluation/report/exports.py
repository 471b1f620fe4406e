"""A report's curves, rows and sample as CSV."""

import re
from dataclasses import fields

from tooltriage.calibration.assessment import Report, Row
from tooltriage.calibration.checking import DEFAULT_PAIRS
from tooltriage.readers.checks import AGREE, PAIR
from tooltriage.toolmaker.saving import to_csv

_CELL_CHARACTERS = 30_000  # Excel spills a longer cell into the next row.


def curves_csv(report: Report) -> str:
    """One line per threshold of each signal. The policy's own curve has no signal name."""
    header = [
        "signal",
        "helps_when",
        "threshold",
        "help_rate",
        report.metric,
        "tool_calls",
        "tokens",
        "fitted_rows",
    ]
    lines = (
        [sweep.signal, sweep.helps_when, *point, report.fitted_rows]
        for sweep in report.curves
        for point in sweep.points.tolist()
    )
    return to_csv(header, lines)


def rows_csv(report: Report) -> str:
    """One line per question, flagged where the policy was calibrated on it."""
    return to_csv([field.name for field in fields(Row)], (vars(row).values() for row in report.rows()))


def sample_csv(report: Report, pairs: int = DEFAULT_PAIRS) -> str:
    """Pairs for people to check. The judge's verdicts are left out, since seeing them would sway people."""
    said = {True: "yes", False: "no", None: ""}
    lines = (
        [pair.id, said[pair.people_agree], *map(_readable, (pair.question, pair.answer, pair.reference))]
        for pair in report.sample(pairs)
    )
    # Without the mark, Excel reads the file in the system's own encoding.
    return "\ufeff" + to_csv([PAIR, AGREE, "question", "answer", "reference"], lines)


def _readable(text: str | None) -> str | None:
    if text and len(text) > _CELL_CHARACTERS:
        return text[:_CELL_CHARACTERS] + " [cut]"
    # A spreadsheet would show 3-2 or May 5 as a date, and 007 as 7.
    return f"'{text}" if text and len(text.split()) <= 3 and re.search(r"\d", text) else text
