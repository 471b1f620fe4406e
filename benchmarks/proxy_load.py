"""The proxy under load and faults, before a scripted loopback upstream that takes 200 ms.

The clients, the proxy and the upstream are three processes. Each client sends its next request as soon as it
has a reply, which must repeat the number in its question. Requests take the three APIs in turn.
"""

import asyncio
import itertools
import json
import re
import statistics
import sys
import time
from collections import Counter
from dataclasses import replace

import psutil

from benchmarks import proxy_upstream as scripted
from benchmarks.proxy_upstream import EMAIL, SEARCH, asking, connect, post, proxy_before, question, started
from benchmarks.support import publish
from tooltriage.wire import CODECS
from tooltriage.wire.vocabulary import Message, Tokens

DELAY, LARGE_BYTES = 0.2, 3_900_000
NUMBERS = itertools.count()
BROKEN = (asyncio.IncompleteReadError, ConnectionError, TimeoutError)
KINDS = (((), True), ((SEARCH,), True), ((SEARCH,), False), ((SEARCH, EMAIL), True))
"""The tools on offer, and whether the model knows the answer."""


async def respond(codec, body):
    await asyncio.sleep(DELAY)
    reply = replace(scripted.model_reply(codec, body, sentences=1), tokens=Tokens(100, 10))
    whole = scripted.http_reply(codec, body, codec.write_reply(reply))
    faults = {"drops": (whole[:-20], False), "rubbish": (b"\x00rubbish\r\n\r\n", False)}
    return faults.get(body["model"], (whole, True))


def mixed(number, kinds=KINDS, model="m"):
    """Half are streamed."""
    codec, (tools, easy) = CODECS[number % 3], kinds[number % len(kinds)]
    return codec, asking(codec, [question(number, easy=easy)], tools, stream=number % 8 < 4, model=model)


async def load(port, clients, seconds, kinds=KINDS):
    end, latencies, results = time.monotonic() + seconds, [], Counter()

    async def client(wait):
        await asyncio.sleep(wait)
        connection = await connect(port)
        while (start := time.monotonic()) < end:
            number = next(NUMBERS)
            try:
                head, body = await asyncio.wait_for(post(connection, *mixed(number, kinds)), 600)
            except BROKEN:
                results["failed"] += 1
                break
            latencies.append(time.monotonic() - start)
            own = set(re.findall(rb"number (\d+)", body)) == {b"%d" % number}
            results["failed" if b" 200 " not in head[:15] else "right" if own else "crossed"] += 1
            results["answered_by_proxy"] += scripted.is_the_proxys(head)
            results[f"status {head.split()[1].decode()}"] += 1
        connection[1].close()

    await asyncio.gather(*(client(DELAY * at / clients) for at in range(clients)))
    return latencies, results


async def fault(port, model):
    """What the client sees. One whose model is `m` leaves before its reply."""
    connection = await connect(port)
    try:
        sending = post(connection, *mixed(next(NUMBERS), model=model))
        head, _ = await asyncio.wait_for(sending, 0.1 if model == "m" else 600)
        return head.split()[1].decode()
    except BROKEN as error:
        return "left" if isinstance(error, TimeoutError) else "broken reply"
    finally:
        connection[1].close()


def milliseconds(latencies):
    cuts = statistics.quantiles(latencies, n=100)
    return {
        "requests": len(latencies),
        "median_ms": round(cuts[49] * 1e3, 1),
        "p99_ms": round(cuts[98] * 1e3, 1),
    }


def tally(results):
    return dict.fromkeys(("right", "failed", "crossed"), 0) | results


async def pass_through(direct, proxied, process):
    times, before = {direct: [], proxied: []}, scripted.cpu_seconds(process)
    for port in (direct, proxied) * 2:
        times[port] += (await load(port, 50, 4, KINDS[:1]))[0]
    cpu_ms = 1e3 * (scripted.cpu_seconds(process) - before) / len(times[proxied])
    return {
        "direct": milliseconds(times[direct]),
        "proxied": milliseconds(times[proxied]),
        "proxy_cpu_ms_a_request": round(cpu_ms, 2),
    }


async def longest_wait(port, codec, earlier):
    """Of a client that keeps asking for /health while a very large request is dealt with."""
    content = json.dumps(asking(codec, [*earlier, question(0, easy=True)])).encode()
    (reader, writer), large = await connect(port), await connect(port)
    sending, waits = asyncio.create_task(post(large, codec, content)), []
    while not sending.done():
        start = time.monotonic()
        writer.write(b"GET /health HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n")
        await scripted.read_message(reader)
        waits.append(time.monotonic() - start)
        await asyncio.sleep(0.005)
    assert sending.result()[0].split()[1] == b"200"
    return round(1e3 * max(waits))


async def large_requests(port):
    rule = "When a guest asks about the capital or the rate, use table 7. "
    exchange, waits = [Message("user", "And then?"), Message("assistant", "It went on.")], {}
    for codec in CODECS:
        size = len(json.dumps(asking(codec, exchange * 1000))) / 1000
        shapes = {
            "one_long_system_prompt": [Message("system", rule * (LARGE_BYTES // len(rule)))],
            "many_short_messages": exchange * int(LARGE_BYTES / size),
        }
        waits[codec.name] = {name: await longest_wait(port, codec, each) for name, each in shapes.items()}
    return waits


async def measure(direct, proxied, process):
    await load(proxied, 50, 1)
    passing = await pass_through(direct, proxied, process)
    latencies, results, memory = [], Counter(), []
    for _ in range(10):
        more, outcomes = await load(proxied, 200, 5)
        latencies, results = latencies + more, results + outcomes
        memory.append(round(process.memory_info().rss / 2**20, 1))
    faults = {}
    for name, model in (("client leaves", "m"), *((each, each) for each in ("drops", "rubbish"))):
        faults[name] = Counter(await asyncio.gather(*(fault(proxied, model) for _ in range(50))))
    after = tally((await load(proxied, 50, 2))[1])
    return {
        "pass_through_at_50_clients": passing,
        "mixed_at_200_clients": milliseconds(latencies) | tally(results) | {"rss_mb_each_round": memory},
        "faults": faults,
        "after_faults": after | {"rss_mb": round(process.memory_info().rss / 2**20, 1)},
    }


def main():
    # It decides every turn, however busy the machine is.
    deciding = ("--always-decide", "--max-deciding", 200, "--decide-timeout", 600)
    with started("-m", "benchmarks.proxy_load", "upstream") as (direct, _):
        with proxy_before(direct, *deciding) as (proxied, pid):
            figures = asyncio.run(measure(direct, proxied, psutil.Process(pid)))
        with proxy_before(direct, *deciding) as (proxied, _):
            figures["longest_wait_ms_beside_4_mb"] = asyncio.run(large_requests(proxied))
    publish("proxy_load", {"upstream": "scripted", **figures})


if __name__ == "__main__":
    asyncio.run(scripted.serve_alone(respond)) if sys.argv[1:] == ["upstream"] else main()
