"""Python that the model writes."""

from tooltriage.toolmaker.program import ProgramRoute

__all__ = ["ProgramRoute"]
