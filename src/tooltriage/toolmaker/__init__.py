"""Python that the model writes: a program for one question, or tools for whole families."""

from tooltriage.toolmaker.program import ProgramRoute
from tooltriage.toolmaker.saving import save_answer
from tooltriage.toolmaker.toolbox import Toolbox

__all__ = ["ProgramRoute", "Toolbox", "save_answer"]
