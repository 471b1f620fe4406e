"""Give a router the tools of an MCP server."""

import sys
from pathlib import Path

from tooltriage import Router, load_model
from tooltriage.integrations.mcp import MCPTools

with MCPTools([sys.executable, str(Path(__file__).with_name("mcp_weather_server.py"))]) as tools:
    router = Router(load_model("openai:gpt-4.1-mini"), tools=tools)
    result = router.ask("What is the weather in Oslo right now?")
    print(f"{result.route}: {result.answer}")
