"""A router and its toolbox as an MCP server."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.models import InitializationOptions
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from tooltriage.core.concurrency import call
from tooltriage.core.errors import InputError, TooltriageError, one_line
from tooltriage.integrations.mcp.offers import offered
from tooltriage.router import Router
from tooltriage.toolmaker import Toolbox
from tooltriage.tools import Tool
from tooltriage.tools.calls import as_text

_SECONDS_BETWEEN_LOOKS = 1.0


def mcp_server(router: Router, toolbox: Toolbox | None = None, *, instructions: str = "") -> Server[Any]:
    """A server of the `mcp` package, to run on any of its transports.

    It offers `ask`, `decide` and the toolbox's tools, and tells clients when those change. Every answer
    obeys `instructions`.
    """
    if not isinstance(router, Router):
        raise InputError(f"mcp_server takes a Router, not {type(router).__name__}.")
    return _RouterServer(partial(offered, router, toolbox, instructions), changing=toolbox is not None)


class _RouterServer(Server[Any]):
    def __init__(self, offers: Callable[[], dict[str, Tool]], *, changing: bool) -> None:
        self._offers = offers
        self._changing = changing
        self._known = _described(offers())
        self._changes = InMemorySubscriptionBus()
        super().__init__(
            "tooltriage",
            version=version("tooltriage"),
            lifespan=self._watching,
            on_list_tools=self._list,
            on_call_tool=self._call,
            on_subscriptions_listen=ListenHandler(self._changes),
        )
        self.add_notification_handler("notifications/initialized", types.NotificationParams, self._follow)

    def create_initialization_options(
        self, notification_options: NotificationOptions | None = None, *rest: Any, **named: Any
    ) -> InitializationOptions:
        notifications = notification_options or NotificationOptions(tools_changed=True)
        return super().create_initialization_options(notifications, *rest, **named)

    async def _list(self, context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_described(await call(self._offers)))

    async def _call(self, context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if (tool := (await call(self._offers)).get(params.name)) is None:
                raise InputError(f"There is no tool named {one_line(repr(params.name), 80)}.")
            value = await call(partial(tool.function, **(params.arguments or {})))
        except TooltriageError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        return types.CallToolResult(
            content=[types.TextContent(text=as_text(value))],
            structured_content=value if isinstance(value, dict) else {"result": value},
        )

    @asynccontextmanager
    async def _watching(self, server: object) -> AsyncIterator[None]:
        watcher = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            watcher.cancel()

    async def _watch(self) -> None:
        """Other processes change the folder too, so it is polled."""
        while self._changing:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            with suppress(TooltriageError, OSError):  # The next request reports it.
                if (now := _described(await call(self._offers))) != self._known:
                    self._known = now
                    await self._changes.publish(ToolsListChanged())

    async def _follow(self, context: ServerRequestContext[Any], params: object) -> None:
        """A client from before protocol 2026-07-28 cannot subscribe, so it is told until it disconnects."""
        changed = asyncio.Event()
        unsubscribe = self._changes.subscribe(lambda _: changed.set())
        try:
            while self._changing and await changed.wait():
                changed.clear()
                await context.session.send_tool_list_changed()
        finally:
            unsubscribe()


def _described(tools: dict[str, Tool]) -> list[types.Tool]:
    return [
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=tool.parameters,
            annotations=types.ToolAnnotations(
                read_only_hint=tool.kind != "acts", open_world_hint=tool.kind != "computes"
            ),
        )
        for tool in tools.values()
    ]
