"""Fit a routing policy to recorded outcomes, and see what it saves. No model is needed."""

from tooltriage.calibration.assessment import Report, report
from tooltriage.calibration.fitting import calibrate

__all__ = ["Report", "calibrate", "report"]
