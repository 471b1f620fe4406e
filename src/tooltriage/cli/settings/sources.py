"""Reading settings from the environment and from a file. All are checked, whichever command runs."""

# ruff: noqa: PTH111, PTH112 (unlike pathlib's, these functions do not raise on a long or odd name)

import difflib
import os
import sys
import tomllib
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from tooltriage.cli.settings.catalogue import Catalogue, did_you_mean
from tooltriage.core.errors import InputError, one_line
from tooltriage.readers.text import read_text
from tooltriage.tools.loading import split_spec

_FILE = Path("tooltriage.toml")
_PREFIX = "TOOLTRIAGE_"
_READ_ELSEWHERE = ("TOOLTRIAGE_CACHE_DIR", "TOOLTRIAGE_CONFIG")


class Setting(NamedTuple):
    command: str | None
    key: str
    value: Any
    source: str


def find_file(named: str | None) -> Path | None:
    """A file can name code to import and a server to send keys to, so no other folder is searched."""
    if named := named or os.environ.get("TOOLTRIAGE_CONFIG"):
        return None if named == "none" else Path(os.path.expanduser(named))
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
    text = read_text(file)
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid TOML: {one_line(error)}.") from error
    settings: dict[tuple[str | None, str], Setting] = {}
    for name, content in document.items():
        command, table = (name, content) if isinstance(content, dict) else (None, {name: content})
        if command not in catalogue.commands:
            advice = did_you_mean(name, filter(None, catalogue.commands)) or " Shared settings need no table."
            raise InputError(f"{file}: [{one_line(name, 60)}] is not a command.{advice}")
        for written, value in table.items():
            key = written.replace("-", "_")
            where = f'{file}: "{one_line(written, 60)}"' + (f" under [{command}]" if command else "")
            if (command, key) in settings:
                raise InputError(f"{where} is given twice.")
            value = _anchored(key, catalogue.checked(command, key, value, where), file.parent)
            settings[command, key] = Setting(command, key, value, str(file))
    return list(settings.values())


def from_environment(catalogue: Catalogue) -> list[Setting]:
    """An empty variable counts as absent. An unknown one is no error, as platforms set their own."""
    known, meant = {}, {}
    for command, flags in catalogue.commands.items():
        for key, flag in flags.items():
            usual = "_".join(filter(None, (command, key))).replace("-", "_").upper()
            meant[usual] = flag.envvar or _PREFIX + usual  # A flag that declares one has only that one.
            known[meant[usual]] = command, key
    settings = []
    for variable, text in sorted(os.environ.items()):
        if not (variable.startswith(_PREFIX) and text) or variable in _READ_ELSEWHERE:
            continue
        if variable in known:
            command, key = known[variable]
            value = catalogue.checked(command, key, text, variable, text=True)
            settings.append(Setting(command, key, _anchored(key, value, Path()), variable))
            continue
        names = meant | {name.removeprefix(_PREFIX): name for name in known}
        for close in difflib.get_close_matches(variable.removeprefix(_PREFIX), names, n=1, cutoff=0.8):
            warnings.warn(f"{variable} is not a setting. Did you mean {names[close]}?", stacklevel=2)
    return settings


def _anchored(key: str, value: Any, folder: Path) -> Any:
    """Paths start at the settings file's folder, also where they are part of a longer text."""

    def under(path: str) -> str:
        # In the working folder the text stays as it is, since a model's name is part of a policy's setup.
        path = os.path.expanduser(path)
        return path if folder.resolve() == Path.cwd() else str(folder / path)

    def tool(spec: str) -> str:
        if spec.startswith("sql=") and spec != "sql=":
            return f"sql={under(spec.removeprefix('sql=').strip())}"
        return under(spec) if spec.endswith(".py") and not spec.startswith("mcp:") else spec

    if key == "tools":
        return [tool(part) for spec in value for part in split_spec(spec, folder)]
    if isinstance(value, str) and value.startswith("hf:") and (name := value.removeprefix("hf:")):
        return f"hf:{under(name)}" if name.startswith((".", "~")) or os.path.isdir(folder / name) else value
    return Path(under(str(value))) if isinstance(value, Path) else value
