"""Processes, descriptors and memory over 10,000 calls from 8 threads, some of which fail."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.support import parse_arguments, publish
from tooltriage.sandbox import Sandbox

THREADS, BATCHES, CALLS_PER_BATCH = 8, 10, 1000

FAILURES = {
    1: ("import time; time.sleep(60)", "TimeoutError"),
    2: ("while True: print('x' * 10_000)", "OutputLimitError"),
    3: ("'x' * 10 ** 10", "MemoryError"),
    4: ("import os", "ImportError"),
    5: ("1 / 0", "ZeroDivisionError"),
}


def is_as_expected(box, number):
    if failure := FAILURES.get(number % 200):
        source, error = failure
        return (box.run(source).error or "").startswith(error)
    return box.call("def double(n): return 2 * n", "double", number).value == 2 * number


def resources():
    time.sleep(0.5)  # The server reaps a child just after its call returns.
    host = psutil.Process()
    servers = host.children()
    return {
        "processes": len(host.children(recursive=True)),
        "host_descriptors": host.num_fds(),
        "server_descriptors": sum(server.num_fds() for server in servers),
        "host_mb": round(host.memory_info().rss / 2**20, 1),
        "server_mb": round(sum(server.memory_info().rss for server in servers) / 2**20, 1),
    }


def main():
    parse_arguments(__doc__)
    outcomes, readings = Counter(), {"before": resources()}
    with Sandbox(timeout=2, require_confinement=True) as box, ThreadPoolExecutor(THREADS) as pool:
        for _ in range(BATCHES):
            outcomes.update(pool.map(lambda number: is_as_expected(box, number), range(CALLS_PER_BATCH)))
            readings[f"after_{outcomes.total()}_calls"] = resources()
    readings["closed"] = resources()
    publish("sandbox_leaks", {"calls": outcomes.total(), "unexpected_results": outcomes[False], **readings})


if __name__ == "__main__":
    main()
