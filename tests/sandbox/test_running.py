import dataclasses
import subprocess
import sys

import pytest

from tooltriage.sandbox import Sandbox, SandboxError, SandboxResult


def test_run_gives_the_last_expression_and_the_output(box):
    assert box.run("print('é', x)\nx * 2", {"x": 21}) == SandboxResult(ok=True, value=42, stdout="é 21\n")


@pytest.mark.parametrize("source", ["", "x = 1", "if True:\n    5", "import sys\nsys.exit()\n5", "exit(0)"])
def test_run_without_a_final_expression_gives_none(box, source):
    assert box.run(source) == SandboxResult(ok=True)


def test_call_passes_any_keyword(box):
    source = "def f(a, source, name):\n    return a, source, name"
    assert box.call(source, "f", 1, source=2, name=3).value == (1, 2, 3)


def test_main_block_runs_in_run_but_not_in_call(box):
    source = "def f(): pass\nif __name__ == '__main__':\n    print('main', end='')"
    assert (box.run(source).stdout, box.call(source, "f").stdout) == ("main", "")


def test_call_of_a_missing_function(box):
    assert box.call("f = 1", "f").error == "NameError: the code does not define a function named 'f'"


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("def f(x):\n    return 1 / x\nf(0)", "ZeroDivisionError: division by zero\nline 2: return 1 / x"),
        ("x = 1\nif x\n    pass", "SyntaxError: expected ':'\nline 2: if x"),
        ("x = 1\nreturn x", "SyntaxError: 'return' outside function\nline 2: return x"),
        ("'\f'\nassert 0", "AssertionError\nline 2: assert 0"),
        ("exit(3)", "SystemExit: 3\nline 1: exit(3)"),
        ("math.pi", "NameError: name 'math' is not defined; add `import math`\nline 1: math.pi"),
        ("np.pi", "NameError: name 'np' is not defined; add `import numpy as np`\nline 1: np.pi"),
        (
            "import statistics\nstatistics.mean([])",
            "StatisticsError: mean requires at least one data point\nline 2: statistics.mean([])",
        ),
        ("class E(Exception):\n    def __str__(self): 1 / 0\nraise E", "E\nline 3: raise E"),
    ],
)
def test_error_names_the_problem_and_the_users_line(box, source, error):
    assert box.run(source) == SandboxResult(ok=False, error=error)


@pytest.mark.parametrize(
    "source", ["\0", "'\ud800'", "(" * 1000, "-" * 100_000 + "1", "raise KeyError('x' * 9999)"]
)
def test_strange_source_gives_a_short_printable_error(box, source):
    assert 0 < len(box.run(source).error.encode()) < 1000


def test_errors_hold_no_host_path(unguarded):
    error = unguarded.run("from json import nothing").error
    assert "cannot import name 'nothing'" in error
    assert sys.base_prefix not in error


def test_output_before_a_failure_is_kept(box):
    assert box.run("print('so far', end='')\n1 / 0").stdout == "so far"


def test_nothing_carries_to_the_next_call(unguarded):
    assert unguarded.run("import math, decimal\nmath.pi = 3\ndecimal.getcontext().prec = 2\nkept = 1").ok
    check = "import math, decimal\nmath.pi > 3, decimal.getcontext().prec, 'kept' in dir()"
    assert unguarded.run(check).value == (True, 28, False)


def test_runs_are_repeatable(box):
    source = "import random, numpy\nrandom.random(), numpy.random.rand(), list(set('abcdefgh'))"
    first = box.run(source)
    assert first.ok
    assert box.run(source) == first


def test_recursion_goes_as_deep_as_in_a_script(box):
    assert box.run("def depth(n): return n and depth(n - 1) + 1\ndepth(995)").value == 995


def test_long_integers_print_and_standard_error_is_discarded(box):
    assert box.run("import sys\nprint(1, file=sys.stderr)\nprint(10 ** 5000)").stdout == f"1{'0' * 5000}\n"


def test_result_is_frozen(box):
    with pytest.raises(dataclasses.FrozenInstanceError):
        box.run("1").value = 2


@pytest.mark.parametrize("options", [{"timeout": 0}, {"timeout": float("inf")}, {"memory_mb": -1}])
def test_impossible_limits_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Sandbox(**options)


def test_failure_to_start_is_an_exception_that_says_why(without, monkeypatch):
    sandbox = without()
    monkeypatch.setattr(sys, "path", [])
    with pytest.raises(SandboxError, match="No module named 'RestrictedPython'"):
        sandbox.run("1")


def test_host_loads_no_heavy_library_even_for_their_results():
    script = """
import sys
from tooltriage.sandbox import Sandbox
assert Sandbox().run("import numpy; numpy.arange(2)").value == [0, 1]
print(*{"numpy", "pandas", "sympy", "torch", "RestrictedPython"} & set(sys.modules), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b""
