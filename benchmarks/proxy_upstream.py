"""A scripted OpenAI-compatible server for the proxy's benchmarks, and a way to start the proxy before it."""

import asyncio
import json
import math
import re
import subprocess
import sys
from contextlib import contextmanager, suppress

from tooltriage.decide.need import PROMPTS as NEED_PROMPTS

NO_NEED = {
    NEED_PROMPTS[name].instructions: label
    for name, label in {"need": "static", "demand": "none", "reply": "answers"}.items()
}


async def read_message(reader):
    """The head and body of one HTTP message. A library's client would take more CPU than the proxy."""
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    if length := re.search(rb"content-length: (\d+)", head):
        return head, await reader.readexactly(int(length[1]))
    body = b""
    while size := int(await reader.readuntil(b"\r\n"), 16):
        body += (await reader.readexactly(size + 2))[:-2]
    await reader.readexactly(2)
    return head, body


async def serve(respond):
    """`await respond(request)` gives the bytes to write, and whether to keep the connection."""

    async def connection(reader, writer):
        with suppress(asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            keep = True
            while keep:
                data, keep = await respond(json.loads((await read_message(reader))[1]))
                writer.write(data)
        writer.close()

    return await asyncio.start_server(connection, "127.0.0.1", 0, backlog=1024)


def reply(request, text, usage, *, sure=True):
    """A whole HTTP reply with this text, or without one, a tool call."""
    call = {
        "index": 0,
        "id": "call_1",
        "type": "function",
        "function": {"name": "web_search", "arguments": "{}"},
    }
    message = {"role": "assistant", **({"content": text} if text else {"tool_calls": [call]})}
    choice = {"index": 0, "finish_reason": "stop" if text else "tool_calls"}
    if request.get("logprobs") and text:
        logprob = math.log(0.99 if sure else 0.2)
        choice["logprobs"] = {
            "content": [{"token": t, "logprob": logprob} for t in re.findall(r"\s*\S+", text)]
        }
    return http_reply(request, choice, message, usage)


def is_need_check(request):
    return request["messages"][0]["content"] in NO_NEED


def no_need(request):
    return NO_NEED[request["messages"][0]["content"]]


def http_reply(request, choice, message, usage):
    if request.get("stream"):
        chunks = [{"choices": [choice | {"delta": message}]}, {"choices": [], "usage": usage}]
        kind, body = "text/event-stream", "".join(f"data: {json.dumps(c)}\n\n" for c in chunks)
        body += "data: [DONE]\n\n"
    else:
        kind, body = (
            "application/json",
            json.dumps({"choices": [choice | {"message": message}], "usage": usage}),
        )
    return f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()


async def post(connection, request):
    reader, writer = connection
    body = json.dumps(request).encode()
    head = b"POST /v1/chat/completions HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-length: %d\r\n\r\n" % len(body)
    writer.write(head + body)
    return await read_message(reader)


@contextmanager
def started(*arguments):
    """A Python process that prints its URL. Gives its port and its id."""
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            port = next(found[1] for line in process.stdout if (found := re.search(r":(\d+)/v1", line)))
            yield int(port), process.pid
        finally:
            process.terminate()


def proxy_before(port, *options):
    upstream = f"http://127.0.0.1:{port}/v1"
    return started("-m", "tooltriage", "serve", "--upstream", upstream, "--port", 0, "--json", *options)


TOOLS = [{"type": "function", "function": {"name": "web_search", "parameters": {"type": "object"}}}]
