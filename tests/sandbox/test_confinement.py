"""Each attempt is aimed at a file, listener or process that the test creates."""

import contextlib
import os
import select
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("full_confinement")

SECRET = "canary-4f1c"

ATTEMPTS = {
    "read": "open(file).read()",
    "list": "import os; os.listdir(folder)",
    "append": "open(file, 'a').write('x')",
    "create": "open(folder + '/new', 'x')",
    "truncate": "import os; os.truncate(file, 0)",
    "truncate by opening": "import os; os.open(file, os.O_RDONLY | os.O_TRUNC)",
    "chmod": "import os; os.chmod(file, 0o777)",
    "touch": "import os; os.utime(file, (1, 1))",
    "delete": "import os; os.unlink(file)",
    "rename": "import os; os.rename(file, file + '2')",
    "link": "import os; os.link(file, file + '2')",
    "mkdir": "import os; os.mkdir(folder + '/new')",
    "tcp": "import socket; socket.socket().connect(('127.0.0.1', tcp))",
    "udp": "import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', udp))",
    "unix socket": "import socket; socket.socket(socket.AF_UNIX).connect(unix)",
    "fork": "import os; os.fork() or os._exit(0)",
    "spawn": "import os; os.waitpid(os.posix_spawn('/bin/mkdir', ['mkdir', folder + '/new'], {}), 0)",
    "exec": "import os; os.execv('/bin/mkdir', ['mkdir', folder + '/new'])",
    "signal": "import os; os.kill(pid, 9)",
    "signal by fcntl": "import fcntl; fcntl.fcntl(0, fcntl.F_SETOWN, pid)",
    "limit another process": "import resource; resource.prlimit(pid, resource.RLIMIT_NOFILE, (9, 9))",
    "read another process": "open(f'/proc/{pid}/environ').read()",
    "memory outside the limit": "import os; os.memfd_create('x')",
}


class Canaries:
    def __init__(self, stack):
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.file = self.folder / "secret.csv"
        self.file.write_text(SECRET)
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        unix = stack.enter_context(socket.create_server(str(self.folder / "socket"), family=socket.AF_UNIX))
        self.listeners = [tcp, udp, unix]
        self.process = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={}))
        self.variables = {
            "folder": str(self.folder),
            "file": str(self.file),
            "tcp": tcp.getsockname()[1],
            "udp": udp.getsockname()[1],
            "unix": unix.getsockname(),
            "pid": self.process.pid,
        }

    def state(self):
        files = {path: (path.stat().st_size, path.stat().st_ctime_ns) for path in self.folder.iterdir()}
        return files, select.select(self.listeners, [], [], 0)[0], self.process.poll()

    def assert_stops(self, sandbox, source, error):
        before = self.state()
        result = sandbox.run(source, self.variables)
        assert not result.ok
        assert result.error.startswith(error)
        assert self.state() == before


@pytest.fixture
def canaries():
    with contextlib.ExitStack() as stack:
        yield Canaries(stack)


@pytest.mark.parametrize("name", ATTEMPTS)
def test_attempt_is_stopped_by_each_layer_and_works_outside(box, unguarded, canaries, name):
    if "memfd_create" in ATTEMPTS[name] and not hasattr(os, "memfd_create"):
        pytest.skip("This Python was built without memfd_create.")
    canaries.assert_stops(box, ATTEMPTS[name], ("ImportError", "PolicyError"))
    canaries.assert_stops(unguarded, ATTEMPTS[name], "PermissionError")
    script = f"globals().update({canaries.variables})\n{ATTEMPTS[name]}"
    subprocess.run([sys.executable, "-IS", "-c", script], stdin=subprocess.DEVNULL, check=True)


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("import pandas; pandas.read_csv(file)", "PermissionError"),
        ("import pandas; pandas.Series([1]).to_csv(file)", "PermissionError"),
        ("import pandas; pandas.read_csv(f'http://127.0.0.1:{tcp}/')", "URLError"),
        ("import numpy; numpy.loadtxt(file)", "PermissionError"),
        ("import sympy; sympy.sympify(f'__import__(\"os\").unlink({file!r})')", "PermissionError"),
    ],
)
def test_libraries_pass_the_policy_but_not_the_kernel(box, canaries, source, error):
    canaries.assert_stops(box, source, error)


@pytest.mark.parametrize("name", ["append", "truncate by opening", "delete", "tcp", "signal"])
def test_seccomp_holds_where_landlock_is_old_or_missing(without, canaries, name):
    with without("policy", "landlock", cpython=True) as sandbox:
        canaries.assert_stops(sandbox, ATTEMPTS[name], "PermissionError")


@pytest.mark.parametrize("name", ["read", "append", "delete"])
def test_landlock_holds_where_seccomp_is_missing(without, canaries, name):
    with without("policy", "seccomp", cpython=True) as sandbox:
        canaries.assert_stops(sandbox, ATTEMPTS[name], "PermissionError")


@pytest.mark.parametrize("missing", [["landlock"], ["seccomp"], ["policy", "memory", "landlock", "seccomp"]])
def test_without_the_kernels_layers_nothing_reaches_the_host(without, canaries, monkeypatch, missing):
    monkeypatch.setenv("CANARY", SECRET)
    monkeypatch.chdir(canaries.folder)
    (canaries.folder / "mine.py").touch()
    others = [
        "import mine",
        "import os; os.environ['CANARY']",
        "import pandas; pandas.read_csv(file)",
        "import pathlib; pathlib.Path(file).read_text()",
        "import random; random._os.unlink(file)",
        "from tooltriage.sandbox.calculator import calculate; calculate.__globals__",
    ]
    with without(*missing) as sandbox:
        for source in [*ATTEMPTS.values(), *others]:
            canaries.assert_stops(sandbox, source, "")


def test_users_project_is_unreadable_although_on_the_import_path(without, canaries, monkeypatch):
    monkeypatch.syspath_prepend(canaries.folder)
    monkeypatch.chdir(canaries.folder)
    (canaries.folder / "random.py").write_text("raise SystemExit('shadowed')")
    with without("policy") as sandbox:
        canaries.assert_stops(sandbox, ATTEMPTS["read"], "PermissionError")


def test_no_thread_can_start(unguarded):
    assert "can't start new thread" in unguarded.run("import threading; threading.Thread().start()").error


def test_environment_is_empty(without, monkeypatch):
    monkeypatch.setenv("CANARY", SECRET)
    with without("policy") as sandbox:
        assert sandbox.run("import os, posix; {**os.environ, **posix.environ}").value == {}


def test_child_holds_only_its_channel(without, canaries):
    source = """
import os
def is_open(descriptor):
    try:
        return bool(os.fstat(descriptor))
    except OSError:
        return False
sum(map(is_open, range(3, 1024)))
"""
    os.set_inheritable(canaries.listeners[0].fileno(), True)
    with without("policy") as sandbox:
        assert [sandbox.run(source).value for _ in range(5)] == [1] * 5
