"""The modules that sandboxed code may import."""

import re

STANDARD_MODULES = frozenset(
    """
    __future__ abc array base64 binascii bisect calendar cmath collections collections.abc contextlib copy csv
    dataclasses datetime decimal difflib enum fractions functools graphlib hashlib heapq io itertools json
    json.decoder math numbers operator pprint queue random re statistics string struct sys textwrap time
    typing unicodedata warnings zoneinfo
    """.split()  # noqa: SIM905
)

# Each can open files through its public functions, which only the kernel's layers stop.
LIBRARIES = ("numpy", "pandas", "sympy", "duckdb")

# The one module of ours that code may import from, under the name that it has outside the sandbox.
CALCULATOR = "tooltriage.sandbox.calculator"

_IMPORT_STATEMENT = re.compile(r"\b(?:import|from)[ \t][^\n#]*")
_LIBRARY_NAME = re.compile(rf"\b(?:{'|'.join(LIBRARIES)})\b")


def is_allowed(module: str) -> bool:
    package, *inner = module.split(".")
    if package in LIBRARIES:
        return not any(part.startswith("_") for part in inner)
    return module in STANDARD_MODULES


def imported_libraries(source: str) -> set[str]:
    """Guess what to load ahead. The host never parses the code, and a wrong guess costs only time."""
    names = {name for line in _IMPORT_STATEMENT.findall(source) for name in _LIBRARY_NAME.findall(line)}
    return names | {"numpy"} if "pandas" in names else names
