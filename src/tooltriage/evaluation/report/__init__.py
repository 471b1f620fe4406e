"""A calibration report as an HTML page, and its sample for people to check."""

from tooltriage.evaluation.report.exports import sample_csv
from tooltriage.evaluation.report.page import to_html

__all__ = ["sample_csv", "to_html"]
