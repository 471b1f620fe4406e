"""A Chat Completions server for a local model, with tool calls and log-probabilities, and no streaming.

It exists so that the default model runs as fast behind a URL as it does in process, with the reply cache.
"""

import asyncio
import itertools
import json
import threading
import time
from contextlib import contextmanager
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from tooltriage.models.protocol import Message, Request, ToolCall

SEEDS = itertools.count(step=128)  # A request takes one for each of its samples.
DEFAULT_CAP = 512


class Server(ThreadingHTTPServer):
    request_queue_size = 1024


def as_message(message):
    content = message.get("content") or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    calls = tuple(ToolCall(each["name"], each["arguments"]) for each in functions)
    return Message({"developer": "system"}.get(message["role"], message["role"]), text, calls)


def as_request(body):
    """With `tool_choice: "none"`, the tools are left out of the prompt."""
    offered = () if body.get("tool_choice") == "none" else body.get("tools") or ()
    temperature, stop = body.get("temperature") or 0, body.get("stop") or ()
    return Request(
        tuple(map(as_message, body["messages"])),
        body.get("max_completion_tokens") or body.get("max_tokens") or DEFAULT_CAP,
        temperature,
        body.get("n") or 1,
        first_sample=body.get("seed", next(SEEDS)) if temperature else 0,
        logprobs=True,  # Whether or not they are wanted, so that both requests share a cached reply.
        stop=(stop,) if isinstance(stop, str) else tuple(stop),
        tools=tuple({"parameters": {}, **each["function"]} for each in offered),
    )


def as_choice(completion, with_logprobs):
    """A call that was cut off has no name, and is left out."""
    calls = [
        {"id": f"call_{uuid4().hex}", "type": "function", "function": asdict(call)}
        for call in completion.calls
        if call.name
    ]
    tokens = [
        {
            "token": token.text,
            "logprob": token.logprob,
            "top_logprobs": [{"token": text, "logprob": value} for text, value in token.alternatives],
        }
        for token in completion.tokens
    ]
    said = {"content": completion.text.strip() or None, "tool_calls": calls} if calls else {}
    return {
        "message": {"role": "assistant", "content": completion.text} | said,
        "finish_reason": "tool_calls" if calls and completion.finish == "stop" else completion.finish,
        "logprobs": {"content": tokens} if with_logprobs else None,
    }


async def complete(model, body):
    reply = await model.generate(as_request(body))
    choices = [as_choice(each, body.get("logprobs")) for each in reply.completions]
    used = reply.usage
    usage = {"prompt_tokens": used.prompt_tokens, "completion_tokens": used.completion_tokens}
    return {
        "id": f"chatcmpl-{uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": body.get("model"),
        "choices": [choice | {"index": index} for index, choice in enumerate(choices)],
        "usage": usage | {"total_tokens": used.tokens},
    }


@contextmanager
def serving(model):
    """Gives the port."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            data = json.dumps(asyncio.run(complete(model, body))).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *details):
            pass

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
