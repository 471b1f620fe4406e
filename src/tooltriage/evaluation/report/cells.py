"""The table of systems, as text for the terminal and the page."""

from collections.abc import Callable

from tooltriage.calibration.assessment import COMPARISONS, Report
from tooltriage.calibration.systems import System


def display_name(name: str) -> str:
    return name if name in COMPARISONS else f"always {name.removeprefix('route:')}"


def comparison(report: Report, *, brief: bool = False) -> list[list[str]]:
    """A header and one line per system. Columns with nothing in them are left out."""
    columns: dict[str, Callable[[System], str]] = {
        report.metric.capitalize(): lambda system: f"{system.accuracy:.1%}",
        "95% interval": lambda system: "" if brief else "{:.1%} to {:.1%}".format(*system.interval),
        "Policy minus this": _difference,
        "Exact match": lambda system: _number(system.exact_match, ".1%"),
        "F1": lambda system: _number(system.f1, ".1%"),
        "Tool calls": lambda system: f"{system.tool_calls:.2f}",
        "By kind": lambda system: "" if brief else _kinds(system),
        "Tokens": lambda system: _number(system.tokens, ",.0f"),
        "Model calls": lambda system: "" if brief else _number(system.model_calls, ".1f"),
        "Seconds": lambda system: "" if brief else _number(system.seconds, ".2f"),
    }
    filled = [["System", *map(display_name, report.systems)]]
    for title, cell in columns.items():
        if any(cells := [cell(system) for system in report.systems.values()]):
            filled.append([title, *cells])
    return [list(line) for line in zip(*filled, strict=True)]


def _number(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)


def _difference(system: System) -> str:
    gap = system.policy_minus_this
    return f"{gap.mean * 100:+.1f} ({gap.low * 100:+.1f} to {gap.high * 100:+.1f})" if gap else ""


def _kinds(system: System) -> str:
    return ", ".join(f"{kind} {calls:.2f}" for kind, calls in system.tool_calls_by_kind.items())
