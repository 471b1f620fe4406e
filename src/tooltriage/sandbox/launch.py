"""Start a clean interpreter, and find out which layers work on this machine."""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

from .result import SandboxError
from .wire import ALL_LAYERS, POLICY, PROCESS, Settings

START_SECONDS = 120  # Loading pandas and sympy from a cold disk on a busy machine.

_BOOT_SCRIPT = Path(__file__).absolute().parent / "child" / "boot.py"
_NEEDED_TO_START = ("LD_LIBRARY_PATH", "PYTHONHOME")

_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    # Threads do not survive a fork, and their stacks and arenas would eat the memory limit.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "NUMEXPR_NUM_THREADS": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


def launch(role: str, settings: Settings, stdin: int = subprocess.PIPE) -> subprocess.Popen[bytes]:
    """Start by exec, so that none of the host's memory, threads or descriptors come along."""
    search_path = [str(Path(entry).absolute()) for entry in sys.path]
    # -I would be shorter, but it ignores PYTHONHASHSEED.
    command = [sys.executable, "-sSP", "-Xutf8", str(_BOOT_SCRIPT), role, json.dumps([search_path, settings])]
    inherited = {name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ}
    try:
        return subprocess.Popen(
            command,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=_ENVIRONMENT | inherited,
            cwd=_BOOT_SCRIPT.anchor,
            start_new_session=True,
        )
    except OSError as error:
        raise SandboxError(f"The sandbox could not start Python: {error}") from error


def start_failure(process: subprocess.Popen[bytes]) -> SandboxError:
    """End a process that never became ready, and say why it did not."""
    process.kill()
    reason = process.communicate()[1].decode(errors="replace").strip().rpartition("\n")[2]
    return SandboxError(f"The sandbox could not start: {reason or f'exit status {process.returncode}'}")


@functools.cache
def detect_layers() -> tuple[str, ...]:
    """Apply each layer in a throwaway process: a kernel can offer one that a container then forbids."""
    if sys.platform != "linux":
        return POLICY, PROCESS
    probe = launch("probe", Settings(timeout=START_SECONDS, memory_mb=64, layers=()))
    try:
        working = {POLICY, *probe.communicate(timeout=START_SECONDS)[0].decode().split()}
    except subprocess.TimeoutExpired:
        raise start_failure(probe) from None
    if PROCESS not in working:
        raise start_failure(probe)
    return tuple(layer for layer in ALL_LAYERS if layer in working)
