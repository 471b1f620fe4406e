"""Arithmetic, in the sandbox so that a costly expression meets its time and memory limits."""

from typing import Any

from tooltriage.core.errors import ToolOutageError
from tooltriage.sandbox import Sandbox, SandboxError
from tooltriage.tools.record import Tool, ToolError, tool

_SOURCE = "from tooltriage.sandbox.calculator import calculate"


def calculator() -> Tool:
    sandbox = Sandbox()

    @tool(kind="computes")
    def calculator(expression: str) -> Any:
        """Calculate the value of an arithmetic expression.

        Args:
            expression: Numbers only, such as (2 + 3)^2 / sqrt(16)
        """
        return call_in_sandbox(sandbox, _SOURCE, "calculate", expression)

    return calculator


def call_in_sandbox(sandbox: Sandbox, source: str, name: str, *arguments: object) -> Any:
    try:
        result = sandbox.call(source, name, *arguments)
    except SandboxError as error:
        raise ToolOutageError(str(error)) from error
    if result.error:
        # The lines after the first quote our source, which the caller cannot repair.
        raise ToolError(result.error.partition("\n")[0].removeprefix("ValueError: "))
    return result.value
