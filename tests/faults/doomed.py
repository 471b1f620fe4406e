"""The command line in a process that meets a fault: `doomed.py kill|room NUMBER ARGUMENTS...`."""

import itertools
import os
import resource
import signal
import sys
import threading

from tooltriage.cli import main

WRITING = {"write", "fsync", "replace", "execute"}


def kill_at(step):
    """Just before or after that step of writing to a file or a cache, counted from the first lock taken."""
    steps, locked = itertools.count(), threading.Event()

    def watch(frame, event, function):
        if event not in ("c_call", "c_return"):
            return
        if function.__name__ == "flock":
            locked.set()
        is_step = locked.is_set() and function.__name__ in WRITING and is_storing(frame)
        if is_step and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    threading.setprofile(watch)
    sys.setprofile(watch)


def is_storing(frame):
    if frame.f_code.co_name in ("write_atomically", "append", "_transact"):
        return True
    return frame.f_code.co_name == "replace" and frame.f_globals["__name__"].startswith("pathlib")


fault, number = sys.argv.pop(1), int(sys.argv.pop(1))
if fault == "kill":
    kill_at(number)
else:
    sys.dont_write_bytecode = True
    resource.setrlimit(resource.RLIMIT_FSIZE, (number, number))
signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background inherits "ignore".
main()
