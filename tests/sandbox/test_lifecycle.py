import gc
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tooltriage.sandbox import Sandbox

pytestmark = pytest.mark.usefixtures("full_confinement")

FOREVER = "import time; time.sleep(1000)"
MONTY = ("landlock", "seccomp")


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def runs_the_large_program(process):
    """A process can end while we look, and until its exec a new one shows the memory of its parent."""
    try:
        return (
            any(part.endswith(("boot.py", "monty")) for part in process.cmdline())
            and process.memory_info().rss > 10**8
        )
    except (psutil.NoSuchProcess, psutil.AccessDenied):
        return False


@pytest.fixture
def started():
    """Lists the processes that were started during the test."""
    gc.collect()
    before = set(psutil.Process().children())
    return lambda: [
        process
        for child in set(psutil.Process().children()) - before
        for process in (child, *child.children())
    ]


def test_it_starts_lazily_and_again_after_close(started):
    sandbox = Sandbox()
    assert started() == []
    for _ in range(2):
        assert sandbox.run("1").ok
        processes = started()
        sandbox.close()
        assert processes and all(map(has_ended, processes))


def test_garbage_collection_ends_the_processes(started):
    sandbox = Sandbox()
    assert sandbox.run("1").ok
    del sandbox
    assert started() == []


@pytest.mark.parametrize("missing", [(), MONTY])
def test_close_ends_a_call_under_way(without, started, missing):
    with ThreadPoolExecutor() as pool, without(*missing, timeout=20) as sandbox:
        call = pool.submit(sandbox.run, "xs = b'x' * 10 ** 8\nwhile True: pass")
        eventually(lambda: any(map(runs_the_large_program, started())))
    assert call.result().error.startswith("CrashError")
    assert started() == []


def test_it_recovers_when_its_server_is_killed(started):
    with Sandbox() as sandbox:
        assert sandbox.run("1").ok
        processes = started()
        processes[0].kill()
        eventually(lambda: all(map(has_ended, processes)))
        assert sandbox.run("2").value == 2


def test_a_fork_of_the_host_gets_its_own_server():
    script = """
import os
from tooltriage.sandbox import Sandbox
box = Sandbox()
assert box.run("1").value == 1
if os.fork() == 0:
    raise SystemExit(box.run("7").value)
print(os.waitstatus_to_exitcode(os.wait()[1]), box.run("2").value, end="")
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b"7 2"


@pytest.mark.parametrize("missing", [(), MONTY])
def test_no_orphans_when_the_host_is_killed(missing):
    script = f"""
from tooltriage.sandbox import Sandbox, box
layers = tuple(layer for layer in box.detect_layers() if layer not in {missing})
box.detect_layers = lambda: layers
Sandbox(timeout=1000).run("xs = b'x' * 10 ** 8; {FOREVER}")
"""
    with subprocess.Popen([sys.executable, "-Wignore", "-c", script]) as host:
        family = psutil.Process(host.pid).children
        try:
            eventually(lambda: any(map(runs_the_large_program, family(recursive=True))))
            processes = family(recursive=True)
        finally:
            host.kill()
    eventually(lambda: all(map(has_ended, processes)))


def test_it_works_beside_torch():
    torch = pytest.importorskip("torch")
    product = torch.ones(64, 64) @ torch.ones(64, 64)
    with Sandbox() as sandbox:
        assert sandbox.run("sum(xs)", {"xs": product[0].tolist()}).value == 64 * 64


def test_threads_get_their_own_answers_and_leak_nothing(started):
    descriptors = psutil.Process().num_fds()
    with Sandbox(timeout=30) as sandbox, ThreadPoolExecutor(8) as pool:
        values = pool.map(lambda n: sandbox.run("1 / n", {"n": n % 50}).value, range(400))
        assert list(values) == [1 / (n % 50) if n % 50 else None for n in range(400)]
        server = started()[0]
        eventually(lambda: len(server.children()) == 3 and server.num_fds() == 8)
    assert started() == []
    assert psutil.Process().num_fds() <= descriptors


def test_it_outlives_the_thread_that_started_it(started):
    with Sandbox() as sandbox:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(sandbox.run, "1").result().ok
        server = started()[0]
        assert sandbox.run("2").value == 2
        assert started()[0] == server
