"""A seccomp filter that allows computing and reading. Every other system call fails with EPERM."""

import ctypes
import errno
import struct

from . import kernel

# Numbers on (x86-64, Arm), from asm/unistd_64.h and asm-generic/unistd.h. None: Arm has no such call.
SYSCALLS: dict[str, tuple[int, int | None]] = {
    "read": (0, 63),
    "write": (1, 64),
    "open": (2, None),
    "close": (3, 57),
    "stat": (4, None),
    "fstat": (5, 80),
    "lstat": (6, None),
    "lseek": (8, 62),
    "mmap": (9, 222),
    "mprotect": (10, 226),
    "munmap": (11, 215),
    "brk": (12, 214),
    "rt_sigaction": (13, 134),
    "rt_sigprocmask": (14, 135),
    "rt_sigreturn": (15, 139),
    "pread64": (17, 67),
    "readv": (19, 65),
    "writev": (20, 66),
    "sched_yield": (24, 124),
    "mremap": (25, 216),
    "madvise": (28, 233),
    "nanosleep": (35, 101),
    "getpid": (39, 172),
    "exit": (60, 93),
    "uname": (63, 160),
    "fcntl": (72, 25),
    "getcwd": (79, 17),
    "gettimeofday": (96, 169),
    "gettid": (186, 178),
    "futex": (202, 98),
    "getdents64": (217, 61),
    "restart_syscall": (219, 128),
    "clock_gettime": (228, 113),
    "clock_getres": (229, 114),
    "clock_nanosleep": (230, 115),
    "exit_group": (231, 94),
    "openat": (257, 56),
    "newfstatat": (262, 79),
    "getrandom": (318, 278),
    "statx": (332, 291),
}
AUDIT_ARCH = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}

# O_WRONLY, O_RDWR, O_CREAT and O_TRUNC. Before version 3, Landlock lets O_TRUNC empty a readable file.
_WRITING_FLAGS = 0o1 | 0o2 | 0o100 | 0o1000
_OPEN_FLAGS_ARGUMENT = {"open": 1, "openat": 2}
_ALLOWED_VALUES = {
    "fcntl": (1, (1, 2, 3)),  # F_GETFD, F_SETFD, F_GETFL. Others can lock files or send signals.
    "madvise": (2, (4, 8)),  # MADV_DONTNEED, MADV_FREE. Others let root take pages offline.
}

_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER_OFFSET, _ARCH_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16
_MODE_FILTER = 2


def _instruction(code: int, operand: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", code, skip_if_true, skip_if_false, operand)


_ALLOW = _instruction(_RETURN, 0x7FFF0000)
_DENY = _instruction(_RETURN, 0x00050000 | errno.EPERM)
_KILL = _instruction(_RETURN, 0x80000000)


def build_filter(machine: str | None = None) -> bytes:
    machine = machine or kernel.machine()
    program = [
        _instruction(_LOAD, _ARCH_OFFSET),
        _instruction(_JUMP_IF_EQUAL, AUDIT_ARCH[machine], skip_if_true=1),
        _KILL,  # The 32-bit entry points number their calls differently.
        _instruction(_LOAD, _NUMBER_OFFSET),
    ]
    for name, numbers in SYSCALLS.items():
        if (number := numbers[kernel.MACHINES.index(machine)]) is not None:
            verdict = _verdict(name)
            program += [_instruction(_JUMP_IF_EQUAL, number, skip_if_false=len(verdict)), *verdict]
    return b"".join([*program, _DENY])


def install(program: bytes) -> None:
    instructions = ctypes.create_string_buffer(program)
    header = ctypes.create_string_buffer(struct.pack("HP", len(program) // 8, ctypes.addressof(instructions)))
    kernel.prctl(kernel.PR_SET_SECCOMP, _MODE_FILTER, ctypes.addressof(header))


def _verdict(name: str) -> list[bytes]:
    if name in _OPEN_FLAGS_ARGUMENT:
        is_writing = _instruction(_JUMP_IF_ANY_BIT, _WRITING_FLAGS, skip_if_true=1)
        return [_load_argument(_OPEN_FLAGS_ARGUMENT[name]), is_writing, _ALLOW, _DENY]
    if name in _ALLOWED_VALUES:
        position, values = _ALLOWED_VALUES[name]
        tests = [_instruction(_JUMP_IF_EQUAL, value, len(values) - i) for i, value in enumerate(values)]
        return [_load_argument(position), *tests, _DENY, _ALLOW]
    return [_ALLOW]


def _load_argument(position: int) -> bytes:
    """Its low half, which is all that the kernel reads of these arguments."""
    return _instruction(_LOAD, _ARGUMENTS_OFFSET + 8 * position)
