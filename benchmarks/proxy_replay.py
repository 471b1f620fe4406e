"""Recorded agent runs through the proxy, with a web search added to their tools.

Steps take the three APIs in turn, and every other one is streamed. The upstream gives its recorded reply.
"""

import asyncio
import json
from dataclasses import replace

import psutil

from benchmarks.proxy_upstream import (
    SEARCH,
    connect,
    cpu_seconds,
    http_reply,
    port_of,
    post,
    proxy_before,
    serve,
)
from benchmarks.support import parse_arguments, publish
from tooltriage.wire import CHAT, CODECS
from tooltriage.wire.vocabulary import Reply, Request, Tokens, Tool


def steps(path):
    """Each request that the agent made, with its reply. agentdojo has no schemas, only the names called."""
    lines = path.read_text(encoding="utf-8").split("\n")[:-1]
    runs = [CHAT.read_request(json.loads(line)) for line in lines]
    names = sorted({call.name for run in runs for each in run.messages for call in each.calls})
    for run in runs:
        tools = (*(run.tools or map(Tool, names)), SEARCH)
        for at, message in enumerate(run.messages):
            if message.role == "assistant":
                reply = Reply(
                    message.text, message.calls, "calls" if message.calls else "stop", Tokens(100, 10)
                )
                yield Request(run.model, run.messages[:at], tools, max_tokens=4000), reply


class Recorded:
    def __init__(self):
        self.bodies, self.document = [], None

    async def respond(self, codec, body):
        self.bodies.append(body)
        return http_reply(codec, body, self.document), True


async def replay(path, upstream, proxied, process):
    changed, extra, before = 0, 0, cpu_seconds(process)
    recorded = list(steps(path))
    for number, (request, reply) in enumerate(recorded):
        codec = CODECS[number % 3]
        body = codec.write_request(replace(request, stream=number % 2 == 1))
        upstream.bodies, upstream.document = [], codec.write_reply(reply)
        _, content = await post(proxied, codec, body)
        expected = http_reply(codec, body, upstream.document).partition(b"\r\n\r\n")[2]
        changed += content != expected or upstream.bodies[0] != body
        extra += len(upstream.bodies) - 1
    cpu_ms = round(1e3 * (cpu_seconds(process) - before) / len(recorded), 1)
    return {"steps": len(recorded), "changed": changed, "added_requests": extra, "cpu_ms_a_step": cpu_ms}


async def measure(data):
    upstream = Recorded()
    async with await serve(upstream.respond) as server:
        with proxy_before(port_of(server)) as (port, pid):
            proxied, process = await connect(port), psutil.Process(pid)
            return {
                name: await replay(data / name / "test.jsonl", upstream, proxied, process)
                for name in ("tau_airline", "agentdojo")
            }


if __name__ == "__main__":
    publish("proxy_replay", {"sets": asyncio.run(measure(parse_arguments(__doc__, needs_data=True).data))})
