"""A report's curves and rows as CSV."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import fields

from tooltriage.calibration.assessment import Report, Row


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
    return _to_csv(header, lines)


def rows_csv(report: Report) -> str:
    """One line per question, flagged where the policy was calibrated on it."""
    return _to_csv([field.name for field in fields(Row)], (vars(row).values() for row in report.rows()))


def _to_csv(header: Sequence[str], lines: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows(map(_cell, line) for line in lines)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # A spreadsheet would run it as a formula.
    return None if isinstance(value, float) and math.isnan(value) else value
