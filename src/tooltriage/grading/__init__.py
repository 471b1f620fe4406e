"""Comparing answers: exactly where that is possible, and otherwise by a model as judge."""

from tooltriage.grading.judge import Judge

__all__ = ["Judge"]
