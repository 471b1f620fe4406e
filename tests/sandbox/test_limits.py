import pytest

MODES = {"both layers": (), "layer two alone": ("policy",), "monty": ("landlock", "seccomp")}

ENDLESS = {
    "loop": "while True: pass",
    "stubborn loop": "while True:\n    try:\n        while True: pass\n    except: pass",
    "huge power": "9 ** 9 ** 8",
    "sleep": "import time; time.sleep(1000)",
}
FLOODS = {
    "one allocation": ("'x' * 10 ** 10", "MemoryError: the code needed more than 128 MB"),
    "many allocations": ("xs = []\nwhile True: xs.append([0] * 50)", "MemoryError: the code needed more"),
    "output": ("while True: print('x' * 1000)", "OutputLimitError: the code printed more than 1 MB"),
    "value": ("'x' * 33 * 2 ** 20", ("OutputLimitError: the value is over 32 MB", "MemoryError")),
    "recursion": ("def f(): f()\nf()", "RecursionError"),
    "unlimited recursion": (
        "import sys\nsys.setrecursionlimit(10 ** 8)\ndef f(x): return list(map(f, [x]))\nf(1)",
        ("CrashError", "RecursionError", "MemoryError", "AttributeError: module 'sys'"),
    ),
}


@pytest.fixture(scope="module", params=MODES)
def missing(request):
    return MODES[request.param]


@pytest.fixture(scope="module")
def small(without, missing):
    with without(*missing, timeout=30, memory_mb=128) as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def hasty(without, missing):
    with without(*missing, timeout=0.5) as sandbox:
        yield sandbox


@pytest.mark.parametrize("name", ENDLESS)
def test_endless_code_times_out_and_the_next_call_works(hasty, name):
    result = hasty.run(f"print('started')\n{ENDLESS[name]}")
    assert result.error.startswith("TimeoutError: the code ran for more than 0.5 s")
    assert result.stdout == "started\n"
    assert hasty.run("1 + 1").value == 2


@pytest.mark.parametrize("name", FLOODS)
def test_flood_ends_in_a_clear_error_and_the_next_call_works(small, name):
    source, error = FLOODS[name]
    result = small.run(source)
    assert result.error.startswith(error)
    assert len(result.stdout) <= 2**20
    assert small.run("1 + 1").value == 2


def test_value_over_the_limit(box):
    assert box.run("'x' * 33 * 2 ** 20").error.startswith("OutputLimitError: the value is over 32 MB")


def test_input_over_the_limit(box):
    assert box.run("1", {"x": "x" * 65 * 2**20}).error.startswith("InputLimitError")


@pytest.mark.parametrize("layers", [(), ("landlock", "seccomp")])
def test_input_that_does_not_fit_in_memory(full_confinement, without, layers):
    with without(*layers, memory_mb=8) as sandbox:
        assert sandbox.run("1", {"x": "x" * 30 * 2**20}).error.startswith("MemoryError")


def test_code_cannot_lift_its_limits(unguarded):
    source = "import resource; resource.setrlimit(resource.RLIMIT_AS, (-1, -1))"
    assert "not allowed to raise" in unguarded.run(source).error


def test_memory_limit_is_on_top_of_the_libraries(full_confinement, without):
    with without(memory_mb=64, timeout=30) as sandbox:
        assert sandbox.run("import numpy; numpy.ones(5_000_000).sum()").value == 5_000_000
        assert "MemoryError" in sandbox.run("import numpy; numpy.ones(10_000_000)").error


@pytest.mark.parametrize(
    ("misbehaviour", "error"),
    [
        ("os._exit(7)", "CrashError: Python ended without a result (exit status 7)"),
        ("import ctypes; ctypes.string_at(0)", "CrashError: Python ended without a result (Segmentation"),
        ("os.close(channel)\nwhile True: pass", "CrashError"),
        ("os.write(channel, b'\\xff{\"tuple\":[nu'); os._exit(0)", "ReplyError"),
        ("os.write(channel, b'\\xff')", "ReplyError"),
        ("os.write(channel, b'\\xff')\nwhile True: os.write(channel, bytes(2 ** 20))", "OutputLimitError"),
    ],
)
def test_host_survives_a_child_that_breaks_the_protocol(unguarded, misbehaviour, error):
    result = unguarded.run(f"import os, sys\nchannel = sys.stdout.fileno()\n{misbehaviour}")
    assert result.error.startswith(error)
    assert unguarded.run("1 + 1").value == 2
