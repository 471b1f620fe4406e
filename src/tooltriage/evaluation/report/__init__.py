"""A calibration report as an HTML page."""

from tooltriage.evaluation.report.page import to_html

__all__ = ["to_html"]
