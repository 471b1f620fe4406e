"""Help from outside the model: tools, and retrieval."""

from tooltriage.core.errors import ToolOutageError
from tooltriage.tools.calls import Call
from tooltriage.tools.index import ToolIndex
from tooltriage.tools.record import Tool, ToolError, tool
from tooltriage.tools.route import ToolRoute

__all__ = ["Call", "Tool", "ToolError", "ToolIndex", "ToolOutageError", "ToolRoute", "tool"]
