"""The path for machines that lack a layer, forced on any machine."""

import subprocess
import sys
from datetime import date

import pytest

from tooltriage.sandbox import Sandbox, SandboxError, SandboxWarning

MISSING = ("memory", "landlock", "seccomp")


def test_it_warns_once_and_works(without):
    with without(*MISSING, warned=False) as sandbox:
        assert [layer for layer, active in sandbox.layers.items() if active] == ["policy", "process"]
        assert not sandbox.fully_confined
        with pytest.warns(SandboxWarning, match="missing: memory, landlock, seccomp") as caught:
            called = sandbox.call("def f(day): return {day.year}", "f", date(2024, 1, 1))
            ran = sandbox.run("print('é')\nimport os")
    assert [warning.filename for warning in caught] == [__file__]
    assert called.value == {2024}
    assert (ran.stdout, ran.error[:11]) == ("é\n", "ImportError")


@pytest.mark.parametrize("layer", MISSING)
def test_required_confinement_refuses_every_time(without, layer):
    sandbox = without(layer, warned=False, require_confinement=True)
    for _ in range(2):
        with pytest.raises(SandboxError, match=layer):
            sandbox.run("1")


@pytest.mark.filterwarnings("error")
def test_full_confinement_is_silent(full_confinement):
    with Sandbox(require_confinement=True) as sandbox:
        assert sandbox.run("1").ok


def test_file_libraries_need_an_opt_in(without):
    source = "import numpy; numpy.arange(3).sum()"
    with without(*MISSING) as sandbox:
        assert "numpy is not allowed on this machine; use plain Python" in sandbox.run(source).error
    with without(*MISSING, allow_file_libraries=True) as sandbox:
        assert sandbox.run(source).value == 3


def test_package_imports_without_the_unix_only_names():
    script = """
import os, signal, socket, subprocess, sys
import tooltriage
sys.modules.update(resource=None, fcntl=None)
unix_only = {os: "fork killpg uname", signal: "SIGKILL", socket: "AF_UNIX MSG_NOSIGNAL SCM_RIGHTS"}
for module, names in unix_only.items():
    for name in names.split():
        vars(module).pop(name, None)
from tooltriage.sandbox import Sandbox
print(type(Sandbox()).__name__, end="")
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b"Sandbox"
