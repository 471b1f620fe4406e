"""A Chat Completions server for a local model, with tool calls and log-probabilities, and no streaming.

It exists so that the default model runs as fast behind a URL as it does in process, with the reply cache.
"""

import asyncio
import itertools
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tooltriage import Limits
from tooltriage.core.errors import NoAnswerError
from tooltriage.core.question import Question
from tooltriage.models.context import Context, Meter
from tooltriage.models.protocol import Message, Request
from tooltriage.tools.planning import Planner
from tooltriage.tools.prompts import PROMPTS
from tooltriage.tools.record import Tool

SEEDS = itertools.count()


class Server(ThreadingHTTPServer):
    request_queue_size = 1024


async def call_a_tool(body, context):
    """The model chooses whether to call one. It is not asked again once it has a result."""
    last = body["messages"][-1]
    if last["role"] != "user" or not body.get("tools") or body.get("tool_choice") == "none":
        return None
    functions = [each["function"] for each in body["tools"]]
    tools = [Tool(each["name"], each["description"], each["parameters"]) for each in functions]
    try:
        (call,) = await Planner(most_calls=1).plan(Question(last["content"]), tools, context)
    except (NoAnswerError, ValueError):
        return None
    function = {"name": call.tool.name, "arguments": json.dumps(call.arguments)}
    message = {
        "role": "assistant",
        "tool_calls": [{"id": "call_1", "type": "function", "function": function}],
    }
    return {"message": message, "finish_reason": "tool_calls"}


def as_chat(messages):
    """The chat template has no role for tools, so a result goes in front of the question."""
    chat = []
    for message in messages:
        if message["role"] == "tool":
            chat[-1] = Message("user", f"{message['content']}\n\nQuestion: {chat[-1].content}")
        elif not message.get("tool_calls"):
            chat.append(Message(message["role"], message["content"]))
    return tuple(chat)


async def answer(body, context):
    cap = body.get("max_completion_tokens") or body["max_tokens"]
    temperature = body.get("temperature", 0)
    seed = next(SEEDS) if temperature else 0
    request = Request(as_chat(body["messages"]), cap, temperature, first_sample=seed, logprobs=True)
    reply = await context.model.generate(request)
    context.meter.spent += reply.usage
    (completion,) = reply.completions
    tokens = [
        {
            "token": token.text,
            "logprob": token.logprob,
            "top_logprobs": [{"token": text, "logprob": value} for text, value in token.alternatives],
        }
        for token in completion.tokens
    ]
    return {
        "message": {"role": "assistant", "content": completion.text},
        "finish_reason": completion.finish,
        "logprobs": {"content": tokens} if body.get("logprobs") else None,
    }


async def complete(model, body):
    context = Context(model, PROMPTS, Meter(Limits(seconds=3600)))
    choice = await call_a_tool(body, context) or await answer(body, context)
    used = context.meter.usage
    usage = {"prompt_tokens": used.prompt_tokens, "completion_tokens": used.completion_tokens}
    return {"choices": [choice | {"index": 0}], "usage": usage | {"total_tokens": used.tokens}}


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
