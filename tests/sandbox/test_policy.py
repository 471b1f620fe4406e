import json
from pathlib import Path

import pytest

from tooltriage.sandbox.allowlist import STANDARD_MODULES

DATA = Path(__file__).parents[3] / "shared" / "data"

ORDINARY_PROGRAMS = [
    "def _helper(_x): return _x\nresult = _helper(1)",
    "d = {'k': 1}\nd['k'] += 1\nresult: int = d['k']",
    "xs = [(1, 2), (3, 4)]\nt = a, b = xs.pop()\nresult = t, a, xs",
    "try:\n    'a'.missing\nexcept AttributeError:\n    result = 'raised', getattr('a', 'missing', 5)",
    "from dataclasses import dataclass, asdict\n@dataclass\nclass P:\n    x: 'int' = 1\nresult = asdict(P())",
    "match {'a': [1, 2]}:\n    case {'a': [int(x) | str(x), *rest]}:\n        result = x, rest",
    "def f(n=0):\n    def g():\n        nonlocal n\n        n += 1\n    g()\n    return n\nresult = f()",
    "class A(list):\n    def __init__(self):\n        super().__init__([1])\n        self._n = self.__m = 2\n"
    "result = A()._n, A().__class__.__name__, vars(A()), A().__len__()",
    "import abc\nclass A(metaclass=abc.ABCMeta): pass\nresult = type(A).__name__",
    "from math import *\nfrom itertools import *\nresult = floor(pi), list(chain('a'))",
    "from datetime import datetime\nresult = datetime.strptime('2024-02-29', '%Y-%m-%d').strftime('%A')",
    "import collections.abc\nfrom collections import abc\nresult = abc.Sized is collections.abc.Sized",
    "from collections import namedtuple\nresult = namedtuple('P', 'x')(1)._asdict()",
    "from __future__ import annotations\ndef f(x: Unknown): return x\nresult = f(1)",
    "import enum\nclass C(enum.Enum):\n    A = enum.auto()\nresult = C.A.value, list(C.__members__)",
    "import sys\nresult = sys.maxsize, '{0:>3}'.format(1), 'é'.encode('cp1252')",
    "import operator\nresult = operator.attrgetter('real')(2), operator.methodcaller('upper')('a')",
    "def f(x): return eval(' x * 2')\nresult = f(4), eval('y', {'y': 1})",
    "input, printed, open = 1, 2, 3\nresult = input + printed + open",
    "try:\n    raise ExceptionGroup('', [KeyError()])\nexcept* KeyError:\n    result = 1",
    "import io, sys\nold, sys.stdout = sys.stdout, io.StringIO()\nprint(1)\n"
    "result = sys.stdout.getvalue()\nsys.stdout = old",
    "import contextlib, io, sys\nsys.stdout.flush()\nwith contextlib.redirect_stdout(io.StringIO()) as out:\n"
    "    sys.stdout.write('a')\nresult = out.getvalue()",
    "import dataclasses\n@dataclasses.dataclass(frozen=True)\nclass P:\n    x: int\n"
    "    def __post_init__(self): object.__setattr__(self, 'x', 2)\nresult = P(1).x, list(P.__annotations__)",
    "import json\ntry:\n    json.loads('')\nexcept json.decoder.JSONDecodeError as e:\n"
    "    result = e.__cause__",
    "result = " + " + ".join(["1"] * 500),
]


@pytest.mark.parametrize("source", ORDINARY_PROGRAMS, ids=lambda source: source[:40])
def test_ordinary_python_means_what_it_means_in_cpython(box, source):
    expected = {}
    exec(source, expected)
    result = box.run(f"{source}\nresult")
    assert (result.error, result.value) == (None, expected["result"])


def test_every_allowed_module_imports(box):
    source = "\n".join(f"import {module}" for module in sorted(STANDARD_MODULES))
    assert box.run(f"{source}\nhashlib.sha256(b'').hexdigest()[:4]").value == "e3b0"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from sympy import *; x = Symbol('x'); lambdify(x, x + 1, 'numpy')(1)", 2),
        ("import pandas as p; p.Series([1, 2, 3]).corr(p.Series([1, 4, 9]), method='spearman')", 1),
        ("import pandas as p; p.DataFrame({'a': [1, 2]}).query('a > 1').a.sum()", 2),
        ("import pandas as p; p.Timestamp('2024-01-01', tz='UTC').tz_convert('Asia/Tokyo').hour", 9),
        ("import math, \\\n pandas; pandas.Series([1, 2]).sum()", 3),
        ("import numpy as n; n.linalg.solve(n.eye(300), n.ones(300)).sum()", 300),
    ],
)
def test_libraries_can_load_more_code_while_confined(box, source, expected):
    result = box.run(source)
    assert (result.error, result.value) == (None, pytest.approx(expected))


@pytest.mark.parametrize(
    ("source", "refusal"),
    [
        ("import os", "module 'os' is not allowed; remove the import or use one such as math"),
        ("from subprocess import run", "module 'subprocess' is not allowed"),
        ("from . import math", "module '.' is not allowed"),
        ("import json.tool", "module 'json.tool' is not allowed"),
        ("from json import scanner", "cannot import name 'scanner'"),
        ("from random import _os", "cannot import name '_os'"),
        ("import typing; typing.sys.modules", "sys.modules is not available"),
        ("import dataclasses; dataclasses.types", "dataclasses.types is not available"),
        ("import io; io.open", "io.open is not available"),
        ("import string; string.Formatter", "string.Formatter is not available"),
        ("__import__('os')", "use an import statement"),
        ("open('data.csv')", "use the data that is given"),
        ("input()", "put the values in the code"),
        ("exec('1')", "write the statements directly"),
        ("object.__subclasses__()", "__subclasses__ is not allowed"),
        ("(x for x in []).gi_frame", "gi_frame is not allowed"),
        ("print.__dict__", "use vars(x)"),
        ("vars(type)", "vars() of a class"),
        ("getattr(len, '__se' + 'lf__')", "__self__ is not allowed"),
        ("eval('len.__self__')", "__self__ is not allowed"),
        ("eval('open(1)', {})", "open() is not allowed"),
        ("import operator; operator.attrgetter('a.__globals__')", "__globals__ is not allowed"),
        ("import operator; operator.methodcaller('__reduce__')", "__reduce__ is not allowed"),
        ("async def f(): pass", "use plain functions"),
    ],
)
def test_refusal_says_what_and_where(box, source, refusal):
    error = box.run(f"x = 1\n{source}").error
    assert refusal in error
    assert error.endswith(f"\nline 2: {source}")


def test_patterns_cannot_read_refused_attributes(box):
    assert "__self__ is not allowed" in box.run("match len:\n    case object(__self__=x): pass").error


def test_refused_syntax_stops_the_code_before_it_starts(box):
    result = box.run("print('started')\nlen.__self__")
    assert (result.ok, result.stdout) == (False, "")


@pytest.mark.parametrize("name", ["humaneval", "mbpp"])
def test_reference_solutions_pass_their_own_tests(box, name):
    if not (DATA / name).is_dir():
        pytest.skip("the data sets are not here")
    rows = [json.loads(line) for line in (DATA / name / "dev.jsonl").read_text().splitlines()]
    results = {row["id"]: box.run(f"{row['code']}\n{row['test']}") for row in rows}
    assert {key: result.error for key, result in results.items() if not result.ok} == {}
