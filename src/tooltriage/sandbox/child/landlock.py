"""Landlock: the child may read Python and its libraries, and nothing else."""

import os
import stat
import struct
import sys

from . import kernel

# The same numbers on x86-64 and Arm.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446

_ASK_VERSION = 1
_RULE_PATH_BENEATH = 1
_READ_FILE, _READ_DIR = 1 << 2, 1 << 3

# What extension modules and time zones load on first use.
_SYSTEM_PATHS = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache", "/usr/share/zoneinfo")


def build_ruleset() -> int:
    kernel.machine()
    attributes = ruleset_attributes(kernel.syscall(CREATE_RULESET, 0, 0, _ASK_VERSION))
    ruleset = kernel.syscall(CREATE_RULESET, attributes, len(attributes), 0)
    for path in _readable_paths():
        _allow_reading(ruleset, path)
    return ruleset


def restrict(ruleset: int) -> None:
    kernel.syscall(RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def ruleset_attributes(version: int) -> bytes:
    """Deny by default all that this version of Landlock knows; naming a newer right would be an error."""
    file_rights = 13 + (version >= 2) + (version >= 3) + (version >= 5)  # Then: refer, truncate, ioctl.
    fields = [(1 << file_rights) - 1]
    if version >= 4:
        fields.append(0b11)  # TCP bind and connect.
    if version >= 6:
        fields.append(0b11)  # Abstract Unix sockets and signals.
    return struct.pack(f"={len(fields)}Q", *fields)


def _readable_paths() -> set[str]:
    """Not all of sys.path: that can hold the user's own project."""
    installed = [entry for entry in sys.path if entry.endswith(("/site-packages", "/dist-packages"))]
    loaded_packages = [
        folder
        for name, module in list(sys.modules.items())
        if "." not in name and getattr(module, "__file__", None)
        for folder in getattr(module, "__path__", ())
    ]
    interpreter = [f"{prefix}/{sys.platlibdir}" for prefix in (sys.base_prefix, sys.base_exec_prefix)]
    interpreter.append(f"{sys.base_prefix}/share/zoneinfo")  # conda's Python has its own time zones.
    return {*_SYSTEM_PATHS, *interpreter, *installed, *loaded_packages}


def _allow_reading(ruleset: int, path: str) -> None:
    try:
        descriptor = os.open(path, os.O_PATH)
    except OSError:
        return
    try:
        rights = _READ_FILE | _READ_DIR if stat.S_ISDIR(os.fstat(descriptor).st_mode) else _READ_FILE
        kernel.syscall(ADD_RULE, ruleset, _RULE_PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
    finally:
        os.close(descriptor)
