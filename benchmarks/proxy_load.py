"""The proxy under load and faults, before a scripted loopback upstream that takes 200 ms.

The clients, the proxy and the upstream are three processes. Each client sends its next request as soon as it
has a reply, which must repeat the number in its question.
"""

import asyncio
import itertools
import re
import statistics
import sys
import time
from collections import Counter

import psutil

from benchmarks.proxy_upstream import TOOLS, is_need_check, no_need, post, proxy_before, reply, serve, started
from benchmarks.support import publish

DELAY = 0.2
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
NUMBERS = itertools.count()
BROKEN = (asyncio.IncompleteReadError, ConnectionError, TimeoutError)


async def respond(request):
    text = request["messages"][0]["content"]
    await asyncio.sleep(3600 if request["model"] == "hangs" else DELAY)
    if is_need_check(request):
        return reply(request, no_need(request), USAGE), True
    whole = reply(request, f"You asked: {text}", USAGE, sure="pope" in text)
    faults = {"drops": (whole[:-20], False), "rubbish": (b"\x00rubbish\r\n\r\n", False)}
    return faults.get(request["model"], (whole, True))


async def upstream():
    server = await serve(respond)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


def plain(number):
    return {"model": "m", "messages": [{"role": "user", "content": f"Who was pope number {number}?"}]}


def mixed(number):
    """In equal parts: no tools, a sure draft, an unsure one and an action. Half are streamed."""
    wordings = ["Who was pope number {}?"] * 2 + ["Who was doge number {}?", "Send email number {} to Ana."]
    message = {"role": "user", "content": wordings[number % 4].format(number)}
    tools = {"tools": TOOLS} if number % 4 else {}
    return {"model": "m", "messages": [message], "stream": number % 8 < 4, **tools}


async def load(port, clients, seconds, make, *, spread=0):
    """The clients start over `spread` seconds."""
    end, latencies, results = time.monotonic() + seconds, [], Counter()

    async def client(wait):
        await asyncio.sleep(wait)
        connection = await asyncio.open_connection("127.0.0.1", port)
        while (start := time.monotonic()) < end:
            number = next(NUMBERS)
            try:
                head, body = await asyncio.wait_for(post(connection, make(number)), 30)
            except BROKEN:
                results["failed"] += 1
                break
            latencies.append(time.monotonic() - start)
            own = re.findall(rb"number (\d+)", body) == [b"%d" % number]
            results["failed" if b" 200 " not in head[:15] else "right" if own else "crossed"] += 1
            results["answered_by_proxy"] += b"x-tooltriage-route: reason" in head
        connection[1].close()

    await asyncio.gather(*(client(spread * at / clients) for at in range(clients)))
    return latencies, results


async def fault(port, model):
    """What the client sees. One whose model is `m` leaves before its reply."""
    connection = await asyncio.open_connection("127.0.0.1", port)
    request = mixed(next(NUMBERS)) | {"model": model}
    try:
        head, _ = await asyncio.wait_for(post(connection, request), 0.1 if model == "m" else 30)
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
    return {name: results[name] for name in ("right", "failed", "crossed", "answered_by_proxy")}


async def pass_through(direct, proxied, process, spread):
    times, before = {direct: [], proxied: []}, sum(process.cpu_times()[:2])
    for port in (direct, proxied) * 2:
        times[port] += (await load(port, 50, 4, plain, spread=spread))[0]
    return {
        "direct": milliseconds(times[direct]),
        "proxied": milliseconds(times[proxied]),
        "added_to_median": round(statistics.median(times[proxied]) / statistics.median(times[direct]) - 1, 3),
        "proxy_cpu_ms_a_request": round(
            (sum(process.cpu_times()[:2]) - before) * 1e3 / len(times[proxied]), 2
        ),
    }


async def measure(direct, proxied, process):
    await load(proxied, 50, 1, plain)
    starts = {"starting_together": 0, "starting_spread": DELAY}
    passing = {name: await pass_through(direct, proxied, process, spread) for name, spread in starts.items()}
    latencies, results, memory = [], Counter(), []
    for _ in range(10):
        more, outcomes = await load(proxied, 200, 5, mixed)
        latencies, results = latencies + more, results + outcomes
        memory.append(round(process.memory_info().rss / 2**20, 1))
    faults = {}
    for name, model in (("client leaves", "m"), *((each, each) for each in ("drops", "rubbish", "hangs"))):
        faults[name] = Counter(await asyncio.gather(*(fault(proxied, model) for _ in range(50))))
    # The faults have opened the breaker, so these are all forwarded.
    after = tally((await load(proxied, 50, 2, mixed))[1])
    return {
        "pass_through_at_50_clients": passing,
        "mixed_at_200_clients": milliseconds(latencies) | tally(results) | {"rss_mb_every_5_s": memory},
        "faults": faults,
        "after_faults": after | {"rss_mb": round(process.memory_info().rss / 2**20, 1)},
    }


def main():
    with (
        started("-m", "benchmarks.proxy_load", "upstream") as (direct, _),
        proxy_before(direct, "--timeout", 3, "--always-decide", "--max-deciding", 200) as (proxied, pid),
    ):
        figures = asyncio.run(measure(direct, proxied, psutil.Process(pid)))
    publish("proxy_load", {"upstream": "scripted", **figures})


if __name__ == "__main__":
    asyncio.run(upstream()) if sys.argv[1:] == ["upstream"] else main()
