"""Joining a Ray cluster that is already running."""

import logging
import socket
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from urllib.parse import urlsplit

import ray

from tooltriage.core.errors import InputError, OutageError, TooltriageError, one_line
from tooltriage.evaluation.cluster import Cluster

_CONNECT_SECONDS = 20


@contextmanager
def connected(address: str) -> Iterator[None]:
    if address != "auto":
        _check_listening(address)
    with redirect_stdout(sys.stderr):  # Ray prints its notices, and stdout may be meant to hold JSON.
        try:
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except Exception as error:  # Ray raises many kinds, for versions, tokens and missing packages.
            raise TooltriageError(f"Cannot join the Ray cluster at {address}: {one_line(error)}") from error
        try:
            yield
        finally:
            ray.shutdown()


def count_workers(cluster: Cluster) -> int:
    """Ray would wait for ever for a worker that fits nowhere."""
    needs = {name: amount for name, amount in (("CPU", cluster.cpus), ("GPU", cluster.gpus)) if amount}
    machines = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    room = [min(int(has.get(name, 0) / need + 1e-9) for name, need in needs.items()) for has in machines]
    count = cluster.workers or max(1, sum(map(bool, room)))
    if count > sum(room):
        size = " and ".join(f"{amount:g} {name}" for name, amount in needs.items())
        raise InputError(f"The cluster has room for {sum(room)} worker(s) with {size} each, not for {count}.")
    return count


def _check_listening(address: str) -> None:
    """Ray retries a mistyped address for minutes, and takes "local" as an order to start a cluster."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port and not parts.scheme):
        raise InputError(f"A Ray address is HOST:PORT or auto, not {address!r}.")
    try:
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise OutageError(f"Cannot reach a Ray cluster at {address}: {one_line(error)}.") from error
