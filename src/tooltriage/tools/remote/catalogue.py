"""An MCP server's tools as Tool records, and its results as plain data."""

import asyncio
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self

from mcp import Client, types
from mcp.server import MCPServer, Server

from tooltriage.core.concurrency import run_sync
from tooltriage.core.errors import InputError, ToolOutageError, one_line
from tooltriage.tools.record import Tool, ToolError
from tooltriage.tools.remote.connection import Connection, read_target
from tooltriage.tools.schemas import check_schema


class MCPTools:
    """The tools that an MCP server has now. Give it as `Router(tools=...)`, or unpack it into a list.

    A tool counts as acting, and so needs approval, unless the server marks it read-only.

    Args:
        server: A URL, a command as text or as a list of words, or a server object in this process.
        headers: Sent to a URL, such as `{"Authorization": "Bearer ..."}`.
        env: Variables for a command, which inherits only a few basic ones such as PATH.
        prefix: Put before each name, to keep apart the tools of two servers.
        timeout: Seconds to connect, and again to list the tools. The router limits each call.
    """

    def __init__(
        self,
        server: str | Sequence[str] | Server[Any] | MCPServer,
        *,
        headers: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        prefix: str = "",
        timeout: float = 60.0,
    ) -> None:
        if not timeout > 0:
            raise InputError(f"timeout must be a positive number of seconds, not {timeout!r}.")
        target = read_target(server, headers, env)
        self._connection = Connection(target, timeout)
        try:
            listed = run_sync(self._connection.request(partial(_list, target.label, timeout)))
            self._tools = [tool for each in listed if (tool := self._as_tool(each, prefix))]
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        """Disconnect, and stop a server that was started from a command. This also happens at exit."""
        self._connection.close()

    def _as_tool(self, remote: types.Tool, prefix: str) -> Tool | None:
        async def call(**arguments: Any) -> Any:
            return _value(await self._connection.request(lambda to: to.call_tool(remote.name, arguments)))

        read_only = remote.annotations is not None and remote.annotations.read_only_hint is True
        try:
            tool = Tool(
                prefix + remote.name,
                remote.description or remote.title or remote.name,
                remote.input_schema,
                call,
                kind="perceives" if read_only else "acts",
            )
            check_schema(tool)
        except InputError as error:  # The user cannot mend it, and the server's other tools may be fine.
            warnings.warn(f"Left out a tool of the MCP server. {error}", stacklevel=2)
            return None
        return tool


async def _list(label: str, timeout: float, client: Client) -> list[types.Tool]:
    found: dict[str, types.Tool] = {}
    cursor: str | None = None
    cursors: set[str | None] = set()
    try:
        async with asyncio.timeout(timeout):
            while cursor not in cursors:
                cursors.add(cursor)
                page = await client.list_tools(cursor=cursor)
                found |= {each.name: each for each in page.tools}
                if (cursor := page.next_cursor) is None:
                    return list(found.values())
    except TimeoutError:
        pass
    raise ToolOutageError(f"The MCP server {label} did not finish listing its tools.")


def _value(result: types.CallToolResult) -> Any:
    text = "\n".join(map(_text, result.content))
    if result.is_error:
        raise ToolError(one_line(text or "The server gave no reason."))
    data = result.structured_content
    if data is None:
        return text
    # Servers wrap a value that is no object in this way.
    return data["result"] if isinstance(data, dict) and data.keys() == {"result"} else data


def _text(block: Any) -> str:
    """Of an image or another file, the model learns only that it is there."""
    block = getattr(block, "resource", block)
    if isinstance(text := getattr(block, "text", None), str):
        return text
    return f"[{getattr(block, 'uri', None) or block.type}]"
