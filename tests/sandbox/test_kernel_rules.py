"""The rules for kernels and processors that the test machine may not have."""

import os
import re
import struct
from pathlib import Path

import pytest

from tooltriage.sandbox.child import kernel, landlock, seccomp

ALLOW, DENY, KILL = 0x7FFF0000, 0x00050001, 0x80000000


def verdict(program, arch, number, *arguments):
    """Interpret the classic BPF that the filter uses."""
    data = struct.pack("<IIQ6Q", number, arch, 0, *arguments, *[0] * (6 - len(arguments)))
    instructions, position = list(struct.iter_unpack("=HBBI", program)), 0
    while True:
        code, if_true, if_false, operand = instructions[position]
        position += 1
        if code == 0x06:
            return operand
        if code == 0x20:
            [loaded] = struct.unpack_from("<I", data, operand)
        else:
            position += if_true if {0x15: loaded == operand, 0x45: loaded & operand}[code] else if_false


@pytest.mark.parametrize(("column", "machine"), list(enumerate(kernel.MACHINES)))
def test_filter_allows_only_the_listed_calls(column, machine):
    program, arch = seccomp.build_filter(machine), seccomp.AUDIT_ARCH[machine]
    numbers = {name: both[column] for name, both in seccomp.SYSCALLS.items() if both[column] is not None}
    allowed = {number for number in range(600) if verdict(program, arch, number, 0, 1, 4) == ALLOW}
    assert allowed == set(numbers.values()) - {numbers.get("open")}  # Its second argument asks to write.
    assert verdict(program, arch, numbers["openat"], 0, 0, 0o1000) == DENY
    assert verdict(program, arch, numbers["fcntl"], 0, 8) == DENY
    assert verdict(program, arch, numbers["madvise"], 0, 0, 100) == DENY
    assert verdict(program, arch, 0x40000000 | numbers["read"]) == DENY  # The x32 numbering.
    assert verdict(program, 0x40000003, numbers["read"]) == KILL  # 32-bit x86.


@pytest.mark.parametrize(
    ("column", "header"), [(0, "x86_64-linux-gnu/asm/unistd_64.h"), (1, "asm-generic/unistd.h")]
)
def test_numbers_match_the_kernel_headers(column, header):
    path = Path("/usr/include", header)
    if not path.exists():
        pytest.skip("kernel headers are not installed")
    defined = dict(re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", path.read_text()))
    defined.setdefault("newfstatat", defined.get("fstatat"))
    for name, numbers in seccomp.SYSCALLS.items():
        assert numbers[column] == (int(defined[name]) if name in defined else None), name


@pytest.mark.parametrize(
    ("version", "fields"),
    [(1, [0x1FFF]), (2, [0x3FFF]), (3, [0x7FFF]), (4, [0x7FFF, 3]), (5, [0xFFFF, 3]), (6, [0xFFFF, 3, 3])],
)
def test_landlock_asks_each_version_only_for_what_it_knows(full_confinement, version, fields):
    attributes = landlock.ruleset_attributes(version)
    assert [field for (field,) in struct.iter_unpack("=Q", attributes)] == fields
    if version <= kernel.syscall(landlock.CREATE_RULESET, 0, 0, 1):
        os.close(kernel.syscall(landlock.CREATE_RULESET, attributes, len(attributes), 0))
