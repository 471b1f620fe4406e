"""The two things that a sandbox process can be started to do."""

import contextlib
import importlib
import os
import sys
from typing import Any

from ..allowlist import STANDARD_MODULES
from ..wire import LANDLOCK, MEMORY, PROCESS, SECCOMP, Settings
from .confine import Confinement, limit_is_enforced

# Every loaded module makes each fork dearer, so these rare or large ones load in the child.
_LOADED_ON_DEMAND = {"base64", "csv", "difflib", "graphlib", "hashlib", "pprint", "queue", "zoneinfo"}

# The libraries import much of themselves on first use.
_FIRST_USES = {
    # Connecting reads /proc, which a child may not. The first connection has threads, which a fork loses.
    "duckdb": (
        "import duckdb; duckdb.default_connection().close(); "
        "settings = {'threads': 1, 'async_threads': 0, 'temp_directory': ''}; "
        "duckdb.set_default_connection(duckdb.connect(config=settings)); "
        "duckdb.execute('SET enable_external_access = false')"
    ),
    "numpy": "import numpy.linalg, numpy.random; str(numpy.unique(numpy.ones(2)).mean())",
    "pandas": "import pandas; str(pandas.DataFrame({'a': ['x'], 'b': [1]}).groupby('a').sum())",
    "sympy": "import sympy; x = sympy.Symbol('x'); str(sympy.solve(sympy.simplify(x**2 - 2)))",
}


def _preload(settings: Settings) -> None:
    for module in sorted(STANDARD_MODULES - _LOADED_ON_DEMAND):
        importlib.import_module(module)
    for library in settings.preload:
        with contextlib.suppress(Exception):  # The code's own import will report a missing library.
            exec(_FIRST_USES[library], {})
    _clear_environment()
    sys.dont_write_bytecode = True


def _clear_environment() -> None:
    thread_counts = {name: count for name, count in os.environ.items() if name.endswith("_NUM_THREADS")}
    os.environ.clear()
    # A BLAS that loads later, as sympy's lambdify causes, must not try to start threads either.
    for name, count in thread_counts.items():
        os.putenv(name, count)


def start(role: str, fields: list[Any]) -> None:
    settings = Settings._make(tuple(field) if isinstance(field, list) else field for field in fields)
    {"probe": _probe, "serve": _serve}[role](settings)


def _probe(settings: Settings) -> None:
    """Print the name of each layer that can be applied."""
    print(PROCESS, flush=True)
    for layer in (MEMORY, LANDLOCK, SECCOMP):
        with contextlib.suppress(ImportError, OSError, ValueError):
            Confinement(settings._replace(layers=(layer,))).apply()
            if layer != MEMORY or limit_is_enforced(settings.memory_mb):
                print(layer, flush=True)


def _serve(settings: Settings) -> None:
    from .server import Server

    control = os.dup(0)
    _preload(settings)
    server = Server(control, settings)
    _silence_standard_streams()
    server.serve()


def _silence_standard_streams() -> None:
    sys.stderr.flush()
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null, descriptor)
    os.close(null)
