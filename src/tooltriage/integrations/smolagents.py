"""A toolbox's tools as smolagents tools."""

from typing import Any

from tooltriage.core.errors import InputError, MissingExtraError
from tooltriage.integrations.made_tools import made_tools
from tooltriage.toolmaker import Toolbox
from tooltriage.tools import Tool

try:
    import smolagents
except ImportError as error:
    raise MissingExtraError("The smolagents adapter", "smolagents") from error

__all__ = ["toolbox_tools"]


def toolbox_tools(toolbox: Toolbox) -> list[smolagents.Tool]:
    """The tools in use now. They run in the toolbox's sandbox, and never in the agent's process."""
    return [_MadeTool(tool) for tool in made_tools(toolbox)]


class _MadeTool(smolagents.Tool):  # type: ignore[misc]
    output_type = "any"
    skip_forward_signature_validation = True

    def __init__(self, tool: Tool) -> None:
        super().__init__()
        self._tool = tool
        self.name = tool.name
        self.description = tool.description
        self.inputs = {
            name: {"type": "any", "description": name, **schema}
            for name, schema in tool.parameters["properties"].items()
        }

    def forward(self, *values: Any, **arguments: Any) -> Any:
        """A CodeAgent writes calls in Python, so values may come by position, and lists as tuples."""
        named = dict(zip(self.inputs, values, strict=False)) | arguments
        if len(named) != len(values) + len(arguments):
            raise InputError(f"The tool {self.name} takes {', '.join(self.inputs) or 'no arguments'}.")
        return self._tool(
            **{name: list(each) if isinstance(each, tuple | range) else each for name, each in named.items()}
        )
