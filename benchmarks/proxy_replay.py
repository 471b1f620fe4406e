"""Recorded agent runs through the proxy, with a web search added to their tools, and one very large request.

The upstream gives each step its recorded reply at once, so the times are the proxy's own.
"""

import asyncio
import json
import statistics
import time

from benchmarks.proxy_upstream import TOOLS, http_reply, post, proxy_before, reply, serve
from benchmarks.support import parse_arguments, publish

USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
LARGE_BYTES = 3_950_000


def steps(path):
    """Each request that the agent made, with its reply. agentdojo has no schemas, only the names called."""
    runs = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n")[:-1]]
    calls = (call for run in runs for each in run["messages"] for call in each.get("tool_calls") or ())
    names = sorted({call["function"]["name"] for call in calls})
    for run in runs:
        messages = run["messages"]
        tools = run["tools"] or [{"type": "function", "function": {"name": name}} for name in names]
        for at, message in enumerate(messages):
            if message["role"] == "assistant":
                yield {"model": run["model"], "messages": messages[:at], "tools": tools + TOOLS}, message


class Recorded:
    def __init__(self):
        self.requests, self.message = [], None

    async def respond(self, request):
        self.requests.append(request)
        choice = {"index": 0, "finish_reason": "tool_calls" if self.message.get("tool_calls") else "stop"}
        return http_reply(request, choice, self.message, USAGE), True


async def timed(connection, request):
    start = time.perf_counter()
    _, body = await post(connection, request)
    return body, 1000 * (time.perf_counter() - start)


async def replay(path, upstream, direct, proxied):
    added, changed, extra = [], 0, 0
    for number, (request, upstream.message) in enumerate(steps(path)):
        request["stream"] = number % 2 == 1
        expected, alone = await timed(direct, request)
        upstream.requests.clear()
        got, through = await timed(proxied, request)
        changed += got != expected or upstream.requests[0] != request
        extra += len(upstream.requests) - 1
        added.append(through - alone)
    return {
        "steps": len(added),
        "changed": changed,
        "added_requests": extra,
        "median_added_ms": round(statistics.median(added), 2),
        "p99_added_ms": round(statistics.quantiles(added, n=100)[-1], 2),
    }


async def longest_wait(port, messages):
    """Of a client that keeps asking small questions while this request is decided."""
    small, large = [await asyncio.open_connection("127.0.0.1", port) for _ in range(2)]
    sending = asyncio.create_task(post(large, {"model": "m", "messages": messages, "tools": TOOLS}))
    waits = []
    while not sending.done():
        waits.append((await timed(small, {"model": "m", "messages": []}))[1])
    return round(max(waits))


async def large_requests():
    async def respond(request):
        return reply(request, "Paris", USAGE), True

    asked = {"role": "user", "content": "What is the capital of France?"}
    rule = "When a guest asks about the capital or the rate, use table 7. "
    exchange = [{"role": "user", "content": "And then?"}, {"role": "assistant", "content": "It went on."}]
    shapes = {
        "one_long_system_prompt": [{"role": "system", "content": rule * (LARGE_BYTES // len(rule))}, asked],
        "many_short_messages": [*exchange * (LARGE_BYTES // len(json.dumps(exchange))), asked],
    }
    async with await serve(respond) as server:
        with proxy_before(server.sockets[0].getsockname()[1], "--always-decide") as (port, _):
            return {name: await longest_wait(port, messages) for name, messages in shapes.items()}


async def measure(data):
    upstream = Recorded()
    async with await serve(upstream.respond) as server:
        own = server.sockets[0].getsockname()[1]
        with proxy_before(own) as (port, _):
            connections = [await asyncio.open_connection("127.0.0.1", each) for each in (own, port)]
            sets = {
                name: await replay(data / name / "test.jsonl", upstream, *connections)
                for name in ("tau_airline", "agentdojo")
            }
    return {"sets": sets, "longest_wait_ms": await large_requests()}


if __name__ == "__main__":
    publish("proxy_replay", asyncio.run(measure(parse_arguments(__doc__, needs_data=True).data)))
