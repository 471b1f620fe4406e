"""Algebra and calculus. sympy's parser evaluates its text, so the host never calls it."""

from importlib.resources import files
from importlib.util import find_spec
from typing import Any, Literal

from tooltriage.core.errors import InputError, MissingExtraError
from tooltriage.sandbox import Sandbox
from tooltriage.tools.builtin.calculator import call_in_sandbox
from tooltriage.tools.record import Tool, tool

Operation = Literal["solve", "simplify", "factor", "expand", "differentiate", "integrate", "limit"]


def symbolic_math() -> Tool:
    if find_spec("sympy") is None:
        raise MissingExtraError("The symbolic_math tool", "math")
    sandbox = Sandbox(timeout=10)
    if not sandbox.fully_confined:
        raise InputError("The symbolic_math tool needs a fully confined sandbox. Run `tooltriage doctor`.")
    source = files(__package__).joinpath("symbolic_program.py").read_text("utf-8")

    @tool(kind="computes")
    def symbolic_math(operation: Operation, expression: str, variable: str = "", at: str = "") -> Any:
        """Solve equations, or do algebra and calculus with variables.

        Args:
            expression: A formula or an equation from the question. Put commas between equations.
            at: The point of a limit or derivative, or an integral's bounds, such as 0, 1
        """
        return call_in_sandbox(sandbox, source, "work_out", operation, expression, variable, at)

    return symbolic_math
