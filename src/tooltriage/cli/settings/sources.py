"""Reading settings from the environment and from a file. All are checked, whichever command runs."""

import difflib
import os
import sys
import tomllib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tooltriage.cli.settings.catalogue import Catalogue, did_you_mean
from tooltriage.cli.settings.paths import anchored
from tooltriage.core.errors import InputError, one_line
from tooltriage.readers.text import read_text

_FILE = Path("tooltriage.toml")
_PREFIX = "TOOLTRIAGE_"
_READ_ELSEWHERE = ("TOOLTRIAGE_CACHE_DIR", "TOOLTRIAGE_CONFIG")


@dataclass(frozen=True)
class Setting:
    command: str | None
    key: str
    value: Any
    source: str


def find_file(named: str | None) -> Path | None:
    """A file can name code to import and a server to send keys to, so no other folder is searched."""
    if named := named or os.environ.get("TOOLTRIAGE_CONFIG"):
        return None if named == "none" else Path(os.path.expanduser(named))  # noqa: PTH111 (never raises)
    if not os.path.lexists(_FILE):
        return None
    if sys.platform != "win32" and _FILE.lstat().st_uid not in (0, os.geteuid()):
        raise InputError(
            f"{_FILE} belongs to another user. If you trust it, give --config {_FILE}; if not, --config none."
        )
    return _FILE


def from_file(file: Path | None, catalogue: Catalogue) -> list[Setting]:
    if file is None:
        return []
    try:
        document = tomllib.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{file} is not valid TOML: {one_line(error)}.") from error
    settings: dict[tuple[str | None, str], Setting] = {}
    for command, written, value in _entries(document, catalogue, file):
        key = written.replace("-", "_")
        where = f'{file}: "{one_line(written, 60)}"' + (f" under [{command}]" if command else "")
        if (command, key) in settings:
            raise InputError(f"{where} is given twice.")
        value = anchored(key, catalogue.checked(command, key, value, where), file.parent)
        settings[command, key] = Setting(command, key, value, str(file))
    return list(settings.values())


def _entries(
    document: dict[str, Any], catalogue: Catalogue, file: Path
) -> Iterator[tuple[str | None, str, Any]]:
    for name, value in document.items():
        if not isinstance(value, dict):
            yield None, name, value
        elif name in catalogue.commands:
            yield from ((name, *entry) for entry in value.items())
        else:
            advice = did_you_mean(name, filter(None, catalogue.commands)) or " Shared settings need no table."
            raise InputError(f"{file}: [{one_line(name, 60)}] is not a command.{advice}")


def from_environment(catalogue: Catalogue) -> list[Setting]:
    """An empty variable counts as absent. An unknown one is no error, as platforms set their own."""
    known: dict[str, tuple[str | None, str]] = {}
    meant: dict[str, str] = {}
    for command, flags in catalogue.commands.items():
        for key, flag in flags.items():
            usual = "_".join(filter(None, (command, key))).replace("-", "_").upper()
            # A flag that declares a variable has only that one.
            name = (flag.parameter.envvar or usual).removeprefix(_PREFIX)
            known[name] = command, key
            meant[usual] = meant[name] = name
    settings = []
    for variable, text in sorted(os.environ.items()):
        if not (variable.startswith(_PREFIX) and text) or variable in _READ_ELSEWHERE:
            continue
        if (name := variable.removeprefix(_PREFIX)) in known:
            command, key = known[name]
            value = catalogue.checked(command, key, text, variable, text=True)
            settings.append(Setting(command, key, anchored(key, value, Path()), variable))
        elif close := difflib.get_close_matches(name, meant, n=1, cutoff=0.8):
            advice = f"Did you mean {_PREFIX}{meant[close[0]]}?"
            warnings.warn(f"{variable} is not a setting. {advice}", stacklevel=2)
    return settings
