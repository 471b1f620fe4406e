"""The fork server. It never sees code or data, so a child inherits nothing of earlier calls."""

import contextlib
import gc
import os
import select
import signal
import socket
from typing import NoReturn

from ..wire import READY, Settings
from .confine import Confinement, die_with_parent
from .worker import answer_one_request, rehearse

_HOST_CHECK_MILLISECONDS = 1000
_WARM_UP_RUNS = 20  # Enough for the interpreter to specialise the bytecode.


class Server:
    def __init__(self, control: int, settings: Settings) -> None:
        self._control = socket.socket(fileno=control)
        self._control.setblocking(True)
        self._settings = settings
        self._confinement = Confinement(settings)
        self._children: dict[int, int] = {}  # Lease descriptor to process id.
        self._poller = select.poll()
        self._poller.register(control, select.POLLIN)
        self._pid, self._host_pid = os.getpid(), os.getppid()
        # An ignored SIGCHLD is inherited from the host, and would free process ids that we still use.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for _ in range(_WARM_UP_RUNS):
            rehearse(settings)
        gc.freeze()  # A collection in a child would otherwise copy every page.

    def serve(self) -> NoReturn:
        try:
            self._control.send(READY)
            # A fork of the host can hold the control socket open after the host has died.
            while os.getppid() == self._host_pid and self._handle_events():
                pass
        finally:
            for lease in list(self._children):
                self._end_child(lease)
            os._exit(0)

    def _handle_events(self) -> bool:
        for descriptor, _ in self._poller.poll(_HOST_CHECK_MILLISECONDS):
            if descriptor in self._children:
                self._end_child(descriptor)
                continue
            order, descriptors, _, _ = socket.recv_fds(self._control, 1, 2)
            if not order:
                return False
            self._start_child(descriptors)
        return True

    def _start_child(self, descriptors: list[int]) -> None:
        try:
            channel, lease = descriptors
            pid = os.fork()
        except (OSError, ValueError):  # Out of processes or descriptors: fail this order, not the others.
            for descriptor in descriptors:
                os.close(descriptor)
            return
        if pid == 0:
            self._become_child(channel, lease)
        os.close(channel)
        self._children[lease] = pid
        self._poller.register(lease, select.POLLIN)

    def _become_child(self, channel: int, lease: int) -> NoReturn:
        try:
            die_with_parent()
            if os.getppid() == self._pid:
                for descriptor in (self._control.detach(), lease, *self._children):
                    os.close(descriptor)
                self._confinement.apply()
                rehearse(self._settings)
                answer_one_request(channel, channel, self._settings)
        finally:
            os._exit(1)

    def _end_child(self, lease: int) -> None:
        """Children are reaped only here, so the id cannot have passed to another process."""
        pid = self._children.pop(lease)
        os.kill(pid, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        with contextlib.suppress(OSError):
            os.write(lease, b"%d" % status)
        self._poller.unregister(lease)
        os.close(lease)
