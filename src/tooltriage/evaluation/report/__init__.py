"""A calibration report as an HTML page or as CSV."""

from tooltriage.evaluation.report.exports import curves_csv, rows_csv
from tooltriage.evaluation.report.page import to_html

__all__ = ["curves_csv", "rows_csv", "to_html"]
