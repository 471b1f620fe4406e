"""The Model Context Protocol in both directions: serving a router, and using another server's tools."""

from tooltriage.core.errors import MissingExtraError

try:
    from tooltriage.integrations.mcp.server import mcp_server
    from tooltriage.tools.remote import MCPTools
except ImportError as error:
    raise MissingExtraError("MCP", "mcp") from error

__all__ = ["MCPTools", "mcp_server"]
