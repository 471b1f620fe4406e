"""The ASGI application."""

import asyncio
import warnings
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from typing import Any

from tooltriage.agents.audit import Audit
from tooltriage.agents.gate import Gate
from tooltriage.agents.shadow import ShadowLog
from tooltriage.integrations.proxy.answering import send_answer
from tooltriage.integrations.proxy.auditing import Auditor
from tooltriage.integrations.proxy.background import Background, describe, log
from tooltriage.integrations.proxy.deciding import Decider, proxied_model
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
from tooltriage.integrations.proxy.plan import Answer, Forward
from tooltriage.integrations.proxy.settings import Settings
from tooltriage.integrations.proxy.shadowing import Shadow
from tooltriage.integrations.proxy.turns import Chat
from tooltriage.integrations.proxy.upstream import Upstream


class Proxy:
    def __init__(self, gate: Gate, settings: Settings) -> None:
        self.settings = settings
        self._metrics = metrics = Metrics()
        self._upstream = upstream = Upstream(settings.upstream, settings.timeout)
        self._decider = decider = Decider(gate, upstream, settings, metrics)
        self._loops = loops = Loops(settings.prices)
        self._background = background = Background(settings.max_deciding, metrics)
        self._audit = Audit(settings.audit, gate.policy, embedder=settings.embedder)
        self._in_flight = 0
        self._mode: Live | Shadow
        if settings.shadow:
            caps = (settings.shadow_max_tokens, settings.shadow_max_cost)
            outcomes = ShadowLog(settings.shadow, *caps, embedder=settings.embedder)
            self._mode = Shadow(outcomes, decider, loops, background, metrics)
            return
        decider.check_policy()
        auditor = Auditor(self._audit, upstream, loops, background, metrics)
        self._mode = Live(settings, decider, auditor, loops, metrics)
        if gate.policy.certified and proxied_model(gate.policy.setup) is None:
            message = (
                "The policy was not fitted to a proxy's shadow log, so its guarantee does not hold here."
            )
            warnings.warn(message, stacklevel=2)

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
        plan: Forward | Answer = Forward()
        try:
            if chat := Chat.read(call, received.client):
                plan = await self._mode.plan(chat)
        except Exception as error:  # Such as from a user's own signal. The client must not pay for it.
            self._metrics.count("errors", code="deciding_crashed")
            log.warning("Forwarded a turn that could not be decided: %s", describe(error))
        if isinstance(plan, Forward):
            await self._forward(call, plan, send)
        elif chat:
            await send_answer(send, chat, plan)

    async def _forward(self, call: Call, plan: Forward, send: Send) -> None:
        started = False
        try:
            async with self._upstream.open(call.readable() if plan.tap else call) as response:
                self._decider.breaker.forwarded(response.status_code)
                headers = end_to_end(response.headers.raw)
                chunks: AsyncIterator[bytes] = response.aiter_raw()
                if plan.tap and response.is_success:
                    streamed = "event-stream" in response.headers.get("content-type", "")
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
            return
        await send({"type": "http.response.body", "body": b""})

    def _gauges(self) -> dict[str, float]:
        return {
            "requests_in_flight": self._in_flight,
            "breaker_open": self._decider.breaker.is_open,
            "open_loops": len(self._loops),
            "background_waiting": len(self._background),
            "drifted": self._audit.drifted,
        }
