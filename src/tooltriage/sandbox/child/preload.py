"""Load ahead of time what calls would otherwise each have to load."""

import contextlib
import importlib
import os
import sys

from ..allowlist import STANDARD_MODULES
from ..wire import Settings

# Every loaded module makes each fork dearer, so these rare or large ones load in the child.
_LOADED_ON_DEMAND = {"base64", "csv", "difflib", "graphlib", "hashlib", "pprint", "queue", "zoneinfo"}

# The libraries import much of themselves on first use.
_FIRST_USES = {
    "numpy": "import numpy.linalg, numpy.random; str(numpy.unique(numpy.ones(2)).mean())",
    "pandas": "import pandas; str(pandas.DataFrame({'a': ['x'], 'b': [1]}).groupby('a').sum())",
    "sympy": "import sympy; x = sympy.Symbol('x'); str(sympy.solve(sympy.simplify(x**2 - 2)))",
}


def preload(settings: Settings, *, reused: bool) -> None:
    if reused:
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
