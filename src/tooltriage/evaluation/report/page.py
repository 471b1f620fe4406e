"""A report as one HTML page, with no scripts and nothing to fetch."""

from dataclasses import replace

import jinja2

from tooltriage.calibration.assessment import Report, system_name
from tooltriage.calibration.money import dollars
from tooltriage.evaluation.report import charts
from tooltriage.evaluation.report.cells import comparison
from tooltriage.toolmaker.accounts import ToolboxReport


def shown_toolbox(toolbox: ToolboxReport, report: Report) -> ToolboxReport:
    """A made tool is named after the questions that it came from."""
    return toolbox if report.text else replace(toolbox, tools=())


def to_html(report: Report, *, toolbox: ToolboxReport | None = None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["format_as"] = format
    environment.filters["dollars"] = dollars
    environment.globals["frame"] = charts
    return environment.get_template("page.html").render(
        report=report,
        toolbox=toolbox and shown_toolbox(toolbox, report),
        policy=report.systems.get("policy"),
        baseline=report.systems[system_name(report.baseline)],
        comparison=comparison(report),
        by_calls=charts.cost_chart(report, "tool_calls", "Tool calls per question"),
        by_tokens=charts.cost_chart(report, "tokens", "Tokens per question"),
        reliability=report.reliability and charts.reliability_chart(report.reliability),
    )
