"""A Chat Completions server on loopback whose replies a test supplies."""

import asyncio
import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from scripts import NO_NEED

from tooltriage.decide.need import PROMPTS
from tooltriage.models.protocol import Message, Request

HANG_UP = object()
CHECKS = {PROMPTS[name].instructions: label for name, label in NO_NEED.items()}


def request(**settings):
    return Request((Message("user", "Capital of France?"),), **settings)


def ask(model, **settings):
    return asyncio.run(model.generate(request(**settings)))


@dataclass
class Response:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


def choice(content="Paris", finish="stop", tokens=None, **message):
    """`tokens` holds strings, or whole logprob entries."""
    entries = [{"token": t, "logprob": -0.5} if isinstance(t, str) else t for t in tokens or ()]
    return {
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish,
        "logprobs": {"content": entries} if entries else None,
    }


def completion(*choices, **fields):
    choices = choices or [choice()]
    usage = {"prompt_tokens": 10, "completion_tokens": 2 * len(choices)}
    return Response(200, {"choices": choices, "usage": usage, **fields})


def error(status, message="Something went wrong.", headers=None, **fields):
    return Response(status, {"error": {"message": message, **fields}}, headers or {})


class ChatServer(ThreadingHTTPServer):
    """Set `respond` to a function from a request's body to a Response, or call `script`.

    It answers the need check itself, and keeps no record of that.
    """

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.respond = lambda body: completion()
        self.bodies, self.headers, self.paths, self.connections = [], [], [], []
        self.disconnected = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *responses):
        """Give these in order, and then the last one again and again."""
        waiting = list(responses)
        self.respond = lambda body: waiting.pop(0) if len(waiting) > 1 else waiting[0]

    def sent(self, name):
        return [body.get(name) for body in self.bodies]

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.append(self.client_address)
        with contextlib.suppress(ConnectionError):
            super().handle()
        self.server.disconnected.set()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if label := CHECKS.get(str(next(iter(body.get("messages") or ()), {}).get("content"))):
            self.reply(completion(choice(label, tokens=[{"token": label, "logprob": 0}])))
            return
        self.server.bodies.append(body)
        self.server.headers.append(self.headers)
        self.server.paths.append(self.path)
        self.reply(self.server.respond(body))

    def reply(self, response):
        """Raw bytes are sent as they are, and end the connection."""
        if response is HANG_UP or isinstance(response, bytes):
            self.wfile.write(b"" if response is HANG_UP else response)
            self.close_connection = True
            return
        data = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
        self.send_response(response.status)
        for name, value in {"Content-Length": len(data), **response.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *details):
        pass
