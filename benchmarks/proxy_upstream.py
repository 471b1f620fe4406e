"""A scripted server of the three APIs for the proxy's benchmarks, a client, and a way to start the proxy.

Its model knows every pope and no doge. Offered a search, it searches for both, unless it is frugal.
"""

import asyncio
import json
import math
import random
import re
import subprocess
import sys
from contextlib import contextmanager, suppress

from tooltriage.decide.need import PROMPTS as NEED_PROMPTS
from tooltriage.decide.signals.agreement import AT_RANDOM
from tooltriage.grading.prompts import PROMPTS as JUDGING
from tooltriage.wire import CODECS
from tooltriage.wire.vocabulary import Call, Message, Reply, Request, Tool

NO_NEED = {
    NEED_PROMPTS[name].instructions: label
    for name, label in {"need": "static", "demand": "none", "reply": "answers"}.items()
}
SEARCH, EMAIL = (Tool(name, parameters={"type": "object"}) for name in ("web_search", "send_email"))
RESULT = "A search result. " * 120
_SUBJECT = re.compile(r"(pope|doge) number \d+")


def model_reply(codec, body, *, frugal=False, sentences=9):
    """Its text or its call repeats the question's subject."""
    request = codec.read_request(body)
    said, sure = request.messages, True
    if said[0].text == AT_RANDOM.instructions:
        text = "".join(random.choices("abcdefgh", k=24))
    elif said[0].text == JUDGING["agree"].instructions:
        text = "yes"  # Only samples that share the draft's words are put to it.
    elif not (text := NO_NEED.get(said[0].text)):
        asked_at = max(at for at, each in enumerate(said) if each.role == "user")
        subject = _SUBJECT.search(said[asked_at].text)
        has_results = any(each.text == RESULT for each in said[asked_at:])
        is_off = request.binding or any("switched off" in each.text for each in said[asked_at:])
        sure = has_results or subject[1] == "pope"
        if request.tools and not (is_off or has_results or (sure and frugal)):
            return Reply(calls=(Call(SEARCH.name, json.dumps({"query": subject[0]}), "1"),), finish="calls")
        if "as few words" in said[asked_at].text:
            text = "A long story" if sure else "".join(random.choices("abcdefgh", k=8))
        else:
            text = (
                f"It is a long story about {subject[0]}."
                + " This is how it goes, as it was once told." * (sentences - 1)
            )
    logprob = math.log(0.99 if sure else 0.2)
    scores = [{"token": each, "logprob": logprob} for each in re.findall(r"\s*\S+", text)]
    return Reply(text, logprobs=tuple(scores) if body.get("logprobs") or body.get("include") else ())


def tokens_written(reply):
    return len(reply.text) // 4 + 1 if reply.text else 20


def asking(codec, messages, tools=(SEARCH,), *, stream=False, model="m"):
    return codec.write_request(Request(model, tuple(messages), tools, max_tokens=1000, stream=stream))


def question(number, *, easy):
    return Message("user", f"Who was {'pope' if easy else 'doge'} number {number}?")


def http_reply(codec, body, document):
    if body.get("stream"):
        kind, content = b"text/event-stream", codec.write_stream(document)
    else:
        kind, content = b"application/json", json.dumps(document).encode()
    return b"HTTP/1.1 200 OK\r\ncontent-type: %b\r\ncontent-length: %d\r\n\r\n%b" % (
        kind,
        len(content),
        content,
    )


def read_reply(codec, content):
    if content.startswith(b"{"):
        return codec.read_reply(json.loads(content))
    return codec.read_stream(map(json.loads, re.findall(rb"^data: (\{.*)", content, re.MULTILINE)))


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
    """`await respond(codec, body)` gives the bytes to write, and whether to keep the connection."""

    async def connection(reader, writer):
        with suppress(asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            keep = True
            while keep:
                head, content = await read_message(reader)
                codec = next(each for each in CODECS if head.split()[1].endswith(each.path.encode()))
                data, keep = await respond(codec, json.loads(content))
                writer.write(data)
        writer.close()

    return await asyncio.start_server(connection, "127.0.0.1", 0, backlog=1024)


async def serve_alone(respond):
    """In a process that `started` has begun."""
    server = await serve(respond)
    print(f"http://127.0.0.1:{port_of(server)}/v1", flush=True)
    await server.serve_forever()


def port_of(server):
    return server.sockets[0].getsockname()[1]


async def connect(port):
    return await asyncio.open_connection("127.0.0.1", port)


async def post(connection, codec, body):
    reader, writer = connection
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    head = f"POST /v1{codec.path} HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-length: {len(content)}\r\n\r\n"
    writer.write(head.encode() + content)
    return await read_message(reader)


def is_the_proxys(head):
    return b"x-tooltriage-route: reason" in head


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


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
