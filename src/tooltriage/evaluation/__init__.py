"""Running question files, and reporting on what came out."""

from tooltriage.evaluation.collecting import collect

__all__ = ["collect"]
