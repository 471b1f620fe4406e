"""A router and its toolbox as an MCP server, on stdio or on loopback."""

import asyncio
import io
import os
import socket
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import uvicorn
from mcp import types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.models import InitializationOptions
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from tooltriage.core.concurrency import call
from tooltriage.core.errors import InputError, TooltriageError, one_line
from tooltriage.integrations.listening import LOOPBACK
from tooltriage.integrations.made_tools import as_json, check_arguments, made_tools
from tooltriage.integrations.mcp.access import only_for_owner
from tooltriage.router import Router
from tooltriage.toolmaker import Toolbox
from tooltriage.tools import Tool
from tooltriage.tools.calls import as_text

_TEXT = {"type": "string"}
_MESSAGE = {
    "type": "object",
    "properties": {"role": {"type": "string", "enum": ["user", "assistant"]}, "content": _TEXT},
    "required": ["role", "content"],
}
_QUESTION = {
    "type": "object",
    "properties": {
        "question": {**_TEXT, "description": "The question, in full."},
        "choices": {"type": "array", "items": _TEXT, "description": "Possible answers to choose from."},
        "table": {
            "type": "array",
            "items": {"type": "object"},
            "description": "A table that the question is about, as one object for each row.",
        },
        "history": {"type": "array", "items": _MESSAGE, "description": "The conversation so far."},
        "instructions": {**_TEXT, "description": "Rules that the answer must obey."},
    },
    "required": ["question"],
    "additionalProperties": False,
}
_ASK = (
    "Answer a question, using documents, tools or a program only where they are needed. "
    "Returns the answer with its route, confidence and sources; unsure is true if needed help was missing."
)
_DECIDE = (
    "Say which route a question would take and why, without calling any tool. "
    "The route 'reason' means that no help is needed, and that the draft can be kept."
)
_SECONDS_BETWEEN_LOOKS = 1.0
_SECONDS_TO_FINISH = 5


def offered(router: Router, toolbox: Toolbox | None, instructions: str) -> dict[str, Tool]:
    may_act = any(each.may_act for route in router._solver.helps.values() for each in route.offers)
    ask = _asking("ask", _ASK, router.aask, instructions)
    tools = {
        "ask": replace(ask, kind="acts") if may_act else ask,
        "decide": _asking("decide", _DECIDE, router.adecide, instructions),
    }
    for made in made_tools(toolbox) if toolbox else ():
        # A made tool's own name has no hyphen, so this cannot clash in turn.
        name = f"toolbox-{made.name}" if made.name in tools else made.name
        tools[name] = replace(made, name=name)
    return tools


def _asking(name: str, description: str, method: Callable[..., Any], standing: str) -> Tool:
    async def run(**given: Any) -> Any:
        # Some hosts send null for what they leave out.
        arguments = {key: value for key, value in given.items() if value is not None}
        check_arguments(tool, arguments)
        arguments["instructions"] = f"{standing}\n\n{arguments.get('instructions', '')}"
        report = (await method(**arguments)).to_dict()
        report.pop("trace", None)  # The host's model would pay to read it.
        return as_json(report)

    tool = Tool(name, description, _QUESTION, run, kind="perceives")
    return tool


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


def serve_stdio(server: Server[Any]) -> None:
    """Until the client closes stdin."""

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            with away_from_stdio():
                await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(serve())


def serve_http(server: Server[Any], listener: socket.socket, key: str | None = None) -> None:
    """Until a signal. The app refuses other hosts and origins, so a web page cannot reach it."""
    app = only_for_owner(server.streamable_http_app(host=LOOPBACK), key)
    # With proxy headers, a client could claim to be another connection.
    settings = uvicorn.Config(
        app, proxy_headers=False, log_level="warning", timeout_graceful_shutdown=_SECONDS_TO_FINISH
    )
    with away_from_stdio():
        uvicorn.Server(settings).run([listener])


@contextmanager
def away_from_stdio() -> Iterator[None]:
    """Whatever users' code or a library prints goes to stderr, and nothing can prompt on stdin."""
    stdin, stdout = sys.stdin, os.dup(1)
    sys.stdin = io.StringIO()
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)
        sys.stdin = stdin
