"""A web API on loopback whose replies a test supplies."""

import json
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from chat_server import ChatServer, Handler


@dataclass
class Received:
    method: str
    path: str
    query: dict
    headers: object
    body: str

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def form(self):
        return dict(parse_qsl(self.body))


class ServiceServer(ChatServer):
    """Set `respond` to a function from a Received to a Response or raw bytes, or call `script`."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = ServiceHandler
        self.url = self.url.removesuffix("/v1")
        self.requests = []


class ServiceHandler(Handler):
    def do_POST(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request = Received(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
        self.server.requests.append(request)
        self.reply(self.server.respond(request))

    do_GET = do_POST
