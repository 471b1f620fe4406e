"""An MCP server with fixed weather, for mcp_remote_tools.py to call."""

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("weather", log_level="WARNING")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def weather(city: str) -> str:
    """The weather in a city now."""
    return f"4 C and rain in {city}"


if __name__ == "__main__":
    server.run()
