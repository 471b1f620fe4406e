"""Answering questions on a Ray cluster. Importing this package does not import Ray."""

from collections.abc import Callable
from dataclasses import dataclass

from tooltriage.router import Router


@dataclass(frozen=True, kw_only=True)
class Cluster:
    address: str
    build: Callable[[], Router]
    """Called in each worker, and never here, so it must hold only plain options."""
    workers: int | None = None
    """By default, one for each machine that has room."""
    cpus: float = 1
    gpus: float = 0
