"""A scripted upstream with an eager agent behind it, and a proxy in front of it, both on loopback."""

import contextlib
import json
import math
import re
import threading
import time
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import openai
from proxy_apis import Messages, RefusedError, Responses
from scripts import NO_NEED, judged_texts

from tooltriage import wire
from tooltriage.cli.serve import ServeOptions
from tooltriage.decide.need import PROMPTS
from tooltriage.decide.signals.agreement import AT_RANDOM
from tooltriage.grading.prompts import PROMPTS as JUDGING
from tooltriage.integrations.listening import listen
from tooltriage.integrations.proxy.app import server_for, url_of

CODECS = {codec.name: codec for codec in wire.CODECS}
KNOWN, UNKNOWN = "What is the capital of France?", "What is the capital of Zubrowka?"
PARIS = "The capital of France is Paris."
TOOLS, OWN_TOOLS = (
    [{"type": "function", "function": {"name": name, "strict": True, "parameters": {"type": "object"}}}]
    for name in ("web_search", "send_email")
)
MIXED = TOOLS + OWN_TOOLS
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


def body(text=KNOWN, **fields):
    return {"model": "m", "messages": [{"role": "user", "content": text}], "tools": TOOLS, **fields}


def mail(question):
    """A need check."""
    return float("email" in question)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@dataclass
class Seen:
    method: str
    path: str
    headers: object
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def is_deciding(self):
        signs = (b'"none"', b'"top_logprobs"', b"allowed_tools", b"switched off", b"as few words")
        return any(sign in self.raw for sign in signs)


def _holds(raw, prompt):
    return json.dumps(prompt.instructions).encode() in raw


class Upstream(ThreadingHTTPServer):
    """Offered tools, its model calls those of `wants` that it may, a round at a time.

    Without them it is right and sure, except about Zubrowka. Need checks are kept apart, and cost nothing.
    Judgements are kept apart too, and go by the last word of each answer, which is its city.
    `intercept(handler, seen)` returns True once it has dealt with a request itself.
    """

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.seen, self.ignores = [], set()
        self.intercept = lambda handler, seen: False
        self.says = lambda text: None
        self.judgements, self.judge_status, self.snapshot = [], 200, None
        self.rounds, self.usage = 1, USAGE
        self.wants = lambda round_: ["web_search"]
        self.checks, self.labels = [], dict(NO_NEED)
        self.probes, self.is_greedy = [], False
        self.faces, self.hosted_searches = {"responses": Responses(), "messages": Messages()}, 0
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    @property
    def deciding(self):
        return [seen for seen in self.seen if seen.is_deciding]

    def label(self, word):
        choice = {"message": {"content": word}, "finish_reason": "stop"}
        scores = {"logprobs": {"content": [{"token": word, "logprob": 0}]}}
        return choice if "logprobs" in self.ignores else choice | scores

    def verdict(self, request, index):
        cities = {text.rstrip(".").split()[-1] for text in judged_texts(request["messages"][-1]["content"])}
        return self.label("yes" if len(cities) == 1 else "no")

    def choice(self, request, index):
        messages = request["messages"]
        asked_at = max(at for at, message in enumerate(messages) if message["role"] == "user")
        text, rounds = str(messages[asked_at]["content"]), (len(messages) - asked_at) // 2
        choice = request.get("tool_choice")
        allowed = choice["allowed_tools"] if isinstance(choice, dict) else request
        offered = [each["function"]["name"] for each in allowed.get("tools") or ()]
        wanted = [name for name in self.wants(rounds) if name in offered]
        searched = bool({*wanted} & {*request.get("hosted", ())})
        if searched:
            self.hosted_searches, rounds = self.hosted_searches + 1, 1
        elif wanted and choice != "none" and rounds < self.rounds:
            calls = [
                {"id": f"call_{name}", "type": "function", "function": {"name": name, "arguments": "{}"}}
                for name in wanted
            ]
            return {"message": {"role": "assistant", "tool_calls": calls}, "finish_reason": "tool_calls"}
        place = "".join(re.findall(r"capital of (\w+)", text)) or "it"
        unsure = "Zubrowka" in place and not rounds
        city = (
            f"Guess{request.get('seed', 0) + index}" if unsure else "Paris" if place == "France" else "Lutz"
        )
        answer = city if "as few words" in text else f"The capital of {place} is {city}."
        answer = (not rounds and self.says(text)) or answer
        answer = json.dumps({"city": city}) if request.get("response_format") else answer
        choice = {"message": {"role": "assistant", "content": answer}, "finish_reason": "stop"}
        choice |= {"searched": True} if searched else {}
        if request.get("logprobs"):
            logprob = math.log(0.2 if unsure else 0.99)
            # A format forces every token but those of its values.
            is_forced = request.get("response_format")
            words = answer.partition(city) if is_forced else re.findall(r"\s*\S+", answer)
            scores = [{"token": w, "logprob": 0 if is_forced and w != city else logprob} for w in words]
            choice["logprobs"] = {"content": scores}
        return choice

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server, seen = self.server, Seen(self.command, self.path, self.headers, raw)
        check = next((name for name in server.labels if _holds(raw, PROMPTS[name])), None)
        if check:
            server.checks.append(seen)
            self.answer(seen, lambda *_: server.label(server.labels[check]), dict.fromkeys(USAGE, 0))
        elif _holds(raw, AT_RANDOM):
            server.probes.append(seen)
            word = "Apple" if server.is_greedy else None
            self.answer(seen, lambda *_: server.label(word or uuid.uuid4().hex), dict.fromkeys(USAGE, 0))
        elif _holds(raw, JUDGING["agree"]):
            server.judgements.append(seen)
            if server.judge_status != 200:
                self.reply(server.judge_status, {})
            else:
                self.answer(seen, server.verdict, USAGE)
        else:
            server.seen.append(seen)
            if not server.intercept(self, seen):
                self.answer(seen, server.choice, server.usage)

    def answer(self, seen, choose, usage):
        request = {name: value for name, value in seen.body.items() if name not in self.server.ignores}
        model, api = self.server.snapshot or request["model"], self.path.partition("?")[0].rpartition("/")[2]
        if not (face := self.server.faces.get(api)):
            choices = [{"index": at, **choose(request, at)} for at in range(request.get("n", 1))]
            return self.answer_chat(request, choices, model, usage)
        try:
            # Neither API has a seed.
            choice = choose(face.as_chat(request), len(self.server.seen) + id(seen))
        except RefusedError as error:
            refusal = {"type": "invalid_request_error", "message": str(error)}
            return self.reply(400, {"type": "error", "error": refusal})
        document = face.document(request, choice, model, usage)
        if not request.get("stream"):
            return self.reply(200, document)
        self.start_stream()
        for event in CODECS[api].events(document):
            self.event(event)
        return self.chunk(b"")

    def answer_chat(self, request, choices, model, usage):
        envelope = {"id": "chatcmpl-1", "created": 1, "model": model}
        if not request.get("stream"):
            self.reply(200, envelope | {"object": "chat.completion", "choices": choices, "usage": usage})
            return
        message = choices[0]["message"]
        deltas = [{"content": word} for word in re.findall(r"\s*\S+", message.get("content", ""))]
        deltas += [
            {"tool_calls": [{"index": at, **call}]} for at, call in enumerate(message.get("tool_calls", ()))
        ]
        chunks = [{"choices": [{"index": 0, "delta": each}]} for each in [{"role": "assistant"}, *deltas]]
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": choices[0]["finish_reason"]}]})
        if request.get("stream_options"):
            chunks.append({"choices": [], "usage": usage})
        self.start_stream()
        for chunk in chunks:
            self.event(envelope | {"object": "chat.completion.chunk"} | chunk)
        self.chunk(b"data: [DONE]\n\n")
        self.chunk(b"")

    do_GET = do_PUT = do_POST

    def reply(self, status, content, headers=(("Content-Type", "application/json"),)):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(data)), ("X-Request-Id", "req_1")]:
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)
        return True

    def start_stream(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def event(self, document):
        name = f"event: {document['type']}\n" if "type" in document else ""
        self.chunk(f"{name}data: {json.dumps(document)}\n\n".encode())

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def hang(self):
        """Returns once the proxy has closed the connection."""
        self.rfile.read(1)
        self.close_connection = True
        return True

    def log_message(self, *details):
        pass


class Running:
    def __init__(self, upstream_url, **options):
        # The default time for deciding would make every test depend on the machine's speed.
        options = ServeOptions(programs=False, **{"decide_timeout": 60, **options})
        self.app = options.proxy(options.settings(upstream_url))
        listener = listen("127.0.0.1", 0)
        self.url, self.address = url_of(listener), listener.getsockname()
        self._server = server_for(self.app)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        self.http = httpx2.Client(base_url=self.url.removesuffix("/v1"), verify=False, timeout=60)
        self.client = openai.OpenAI(
            base_url=self.url, api_key="sk-client", max_retries=0, http_client=self.http
        )

    def post(self, request, **options):
        return self.http.post("/v1/chat/completions", json=request, **options)

    def route(self, text=KNOWN, **fields):
        return self.post(body(text, **fields)).headers.get("x-tooltriage-route")

    def metric(self, *words):
        lines = self.http.get("/metrics").text.splitlines()
        found = (line for line in lines if line[0] != "#" and all(word in line for word in words))
        return sum(float(line.split()[-1]) for line in found)

    def stop(self, wait=True):
        self.http.close()
        self._server.should_exit = True
        if wait:
            self._thread.join()


def run_agent(client, text, *, stream=False, history=(), **fields):
    """An ordinary tool loop. Gives the answer, the number of tool calls and the tokens."""
    messages, calls, tokens = [*history, {"role": "user", "content": text}], 0, 0
    while True:
        request = {"model": "m", "messages": messages, "tools": TOOLS, **fields}
        if stream:
            with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as events:
                completion = events.get_final_completion()
        else:
            completion = client.chat.completions.create(**request)
        message, tokens = completion.choices[0].message, tokens + completion.usage.total_tokens
        if not message.tool_calls:
            return message.content, calls, tokens
        messages.append(message)
        messages += [
            {"role": "tool", "tool_call_id": call.id, "content": "ok"} for call in message.tool_calls
        ]
        calls += len(message.tool_calls)
