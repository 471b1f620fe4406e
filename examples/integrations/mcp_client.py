"""Serve a router and its toolbox over MCP, and call them with the official client."""

import asyncio
from pathlib import Path

from mcp import Client

from tooltriage import Router, Toolbox, load_model
from tooltriage.integrations.mcp import mcp_server

toolbox = Toolbox(Path(__file__).parents[1] / "toolboxes/math")
server = mcp_server(Router(load_model("openai:gpt-4.1-mini"), toolbox=toolbox), toolbox)


async def main():
    async with Client(server) as client:  # Or the URL that `tooltriage mcp --port 8000` prints.
        print((await client.call_tool("lcm", {"a": 12, "b": 18})).content[0].text)
        asked = await client.call_tool("ask", {"question": "What is the capital of France?"})
        print("{route}: {answer}".format(**asked.structured_content))


asyncio.run(main())
