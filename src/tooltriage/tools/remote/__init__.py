"""The tools of an MCP server, as ours."""

from tooltriage.core.errors import MissingExtraError

try:
    from tooltriage.tools.remote.catalogue import MCPTools
except ImportError as error:
    raise MissingExtraError("MCP", "mcp") from error

__all__ = ["MCPTools"]
