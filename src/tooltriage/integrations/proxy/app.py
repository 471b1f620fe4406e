"""The ASGI application, and running it on uvicorn."""

import asyncio
import signal
import socket
import warnings
from collections.abc import AsyncIterator, Awaitable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import uvicorn

from tooltriage.agents.audit import Audit
from tooltriage.agents.gate import Gate
from tooltriage.agents.shadow import ShadowLog
from tooltriage.integrations.listening import BACKLOG
from tooltriage.integrations.proxy.auditing import Auditor
from tooltriage.integrations.proxy.background import Background, describe, log
from tooltriage.integrations.proxy.deciding import Decider
from tooltriage.integrations.proxy.exchange import (
    Call,
    Receive,
    RefusedError,
    Send,
    end_to_end,
    read_body,
    send_json,
    send_whole,
    without,
)
from tooltriage.integrations.proxy.live import Live
from tooltriage.integrations.proxy.loops import Loops
from tooltriage.integrations.proxy.metrics import Metrics
from tooltriage.integrations.proxy.plan import Answer, Forward, send_answer
from tooltriage.integrations.proxy.settings import Settings
from tooltriage.integrations.proxy.shadowing import Shadow
from tooltriage.integrations.proxy.tap import hold
from tooltriage.integrations.proxy.turns import Chat
from tooltriage.integrations.proxy.upstream import Upstream

_READ_AT_ONCE = 200_000
_GRACE_SECONDS = 30


class Proxy:
    def __init__(self, gate: Gate, settings: Settings) -> None:
        self.settings, self._scope = settings, gate.scope
        self._metrics = metrics = Metrics()
        self._upstream = upstream = Upstream(settings.upstream, settings.timeout)
        self._decider = decider = Decider(gate, upstream, settings, metrics)
        if gate.policy.certified and not settings.shadow and (misfit := decider.misfit()):
            warnings.warn(f"The policy {misfit}, so its guarantee does not hold here.", stacklevel=2)
            decider.gate = replace(gate, is_certified=lambda: False)
        self._loops = loops = Loops(settings.prices)
        self._background = background = Background(settings.max_deciding, metrics)
        self._audit = Audit(settings.audit, gate.policy)
        self._in_flight = 0
        self._mode: Live | Shadow
        if settings.shadow:
            caps = (settings.shadow_max_tokens, settings.shadow_max_cost)
            outcomes = ShadowLog(settings.shadow, *caps)
            self._mode = Shadow(outcomes, decider, loops, background, metrics)
            return
        decider.check_policy()
        auditor = Auditor(self._audit, decider, upstream, loops, background, metrics)
        self._mode = Live(settings, decider, auditor, loops, metrics)

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await receive()
            await send({"type": "lifespan.startup.complete"})
            await receive()
            await self._background.drain()
            await self._upstream.close()
            await send({"type": "lifespan.shutdown.complete"})
            return
        call = Call(scope["method"], scope["raw_path"], scope["query_string"], list(scope["headers"]))
        try:
            await self._handle(call, receive, send)
        except RefusedError as error:
            self._metrics.count("errors", code=error.code)
            await error.send_to(send)

    async def _handle(self, call: Call, receive: Receive, send: Send) -> None:
        if call.method in ("GET", "HEAD") and call.path == b"/health":
            await send_json(send, 200, {"status": "ok"})
            return
        self.settings.access.check(call)
        if call.method == "GET" and call.path == b"/metrics":
            text = self._metrics.render(self._gauges())
            await send_whole(send, 200, b"text/plain; version=0.0.4", text.encode(), [])
            return
        if (body := await read_body(call, receive, self.settings.max_request_bytes)) is None:
            return
        self._metrics.count("requests")
        self._in_flight += 1
        work = asyncio.create_task(self._respond(replace(call, body=body), send))
        client_left = asyncio.ensure_future(receive())
        client_left.add_done_callback(lambda _: work.cancel())
        try:
            await work
        except asyncio.CancelledError:
            if not client_left.done():
                raise
            self._metrics.count("errors", code="client_left")
        finally:
            client_left.cancel()
            self._in_flight -= 1

    async def _respond(self, received: Call, send: Send) -> None:
        call = self.settings.access.for_upstream(received)
        read = partial(Chat.read, call, received.client, self._scope)
        # Reading a large body here would hold up every other client.
        chat = await asyncio.to_thread(read) if len(call.body) > _READ_AT_ONCE else read()
        plan = await self._safely(self._mode.plan(chat)) if chat else Forward()
        answer = await self._forward(call, chat, plan, send) if isinstance(plan, Forward) else plan
        if chat and answer:
            await send_answer(send, chat, answer)

    async def _safely(self, planning: Awaitable[Forward | Answer]) -> Forward | Answer:
        try:
            return await planning
        except Exception as error:  # The client must not pay for it.
            self._metrics.count("errors", code="deciding_crashed")
            log.warning("Forwarded a turn that could not be decided: %s", describe(error))
            return Forward()

    async def _forward(self, call: Call, chat: Chat | None, plan: Forward, send: Send) -> Answer | None:
        """Sends the upstream's reply, or gives the answer that is to go in its place."""
        started = False
        try:
            async with self._upstream.open(call.readable() if plan.tap or plan.judge else call) as response:
                self._decider.breaker.forwarded(response.status_code)
                headers = end_to_end(response.headers.raw)
                chunks: AsyncIterator[bytes] = response.aiter_raw()
                streamed = "event-stream" in response.headers.get("content-type", "")
                if chat and plan.judge and response.is_success:
                    public = [each.name for each in chat.turn.tools if each.public]
                    heard, chunks = await hold(chunks, public, streamed=streamed)
                    if isinstance(judged := await self._safely(plan.judge(heard)), Answer):
                        return judged
                    plan = judged
                if plan.tap and response.is_success:
                    chunks = plan.tap.through(chunks, streamed=streamed)
                    headers = without(headers, b"content-length") if plan.tap.deciding else headers
                started = True
                start = {"status": response.status_code, "headers": headers + plan.headers}
                await send({"type": "http.response.start", **start})
                async for chunk in chunks:
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
        except RefusedError as error:
            self._decider.breaker.forwarded(error.status)
            if not started:
                raise
            # Left unfinished, the reply reaches the client as broken as it reached us.
            self._metrics.count("errors", code="upstream_dropped")
            log.warning("The upstream broke off a reply.")
        else:
            await send({"type": "http.response.body", "body": b""})
        return None

    def _gauges(self) -> dict[str, float]:
        return {
            "requests_in_flight": self._in_flight,
            "breaker_open": self._decider.breaker.is_open,
            "open_loops": len(self._loops),
            "background_waiting": len(self._background),
            "certified": self._decider.gate.certified and not self._audit.drifted,
            "drifted": self._audit.drifted,
        }


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/v1"


def server_for(proxy: Proxy) -> uvicorn.Server:
    config = uvicorn.Config(
        proxy,
        interface="asgi3",
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,  # A query may hold a key.
        server_header=False,
        date_header=False,
        proxy_headers=False,
        backlog=BACKLOG,
        timeout_keep_alive=75,  # Longer than clients keep a connection, so that they close it first.
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    return uvicorn.Server(config)


def run(proxy: Proxy, listener: socket.socket) -> None:
    """Serves until SIGINT or SIGTERM, then finishes the replies under way and the shadow log."""
    server = server_for(proxy)
    for stop in (signal.SIGINT, signal.SIGTERM):
        # uvicorn raises the signal again once it is done, which would turn a clean stop into a failure.
        signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
    server.run([listener])
