"""The settings as `doctor` shows them."""

import math
import re
from pathlib import Path
from typing import Any

from tooltriage.cli.settings.catalogue import Catalogue
from tooltriage.cli.settings.merging import in_effect
from tooltriage.cli.settings.sources import find_file, from_environment, from_file
from tooltriage.core.errors import InputError


def overview(context: Any, config: str | None) -> dict[str, Any]:
    """The shared settings that apply, then what each command adds. A broken file is a finding here."""
    catalogue, file = Catalogue(context), None
    try:
        file = find_file(config)
        sources = [from_environment(catalogue), from_file(file, catalogue)]
    except InputError as error:
        return {"file": file and str(file), "problem": str(error), "values": []}
    values = [
        {"command": command, "name": each.key, "value": _shown(each.key, each.value), "source": each.source}
        for command in (None, *filter(None, catalogue.commands))
        for each in [
            *in_effect(command, catalogue.commands[command], {}, sources),
            *(each for source in sources for each in source if each.key == "unset"),
        ]
        if each.command == command
    ]
    return {"file": file and str(file), "problem": None, "values": values}


def describe(found: dict[str, Any]) -> list[str]:
    lines = [f"Settings: {found['file'] or 'no file'}"]
    if found["problem"]:
        lines.append(f"  not working: {found['problem']}")
    for each in found["values"]:
        scope = f"[{each['command']}] " if each["command"] else ""
        lines.append(f"  {scope}{each['name']} = {each['value']!r}, from {each['source']}")
    return lines


def _shown(key: str, value: object) -> object:
    """People paste this output into bug reports."""
    if key.endswith(("key", "token", "secret", "password")):
        return "(hidden)"
    if isinstance(value, list):
        return [_shown(key, each) for each in value]
    if isinstance(value, str) and value.startswith("mcp:"):
        return f"mcp:{_host_or_program(value.removeprefix('mcp:').strip())}"
    if isinstance(value, str) and "://" in value:
        return _without_credentials(value)
    beyond_json = isinstance(value, Path) or (isinstance(value, float) and not math.isfinite(value))
    return str(value) if beyond_json else value


def _without_credentials(url: str) -> str:
    """A password may hold a ? and a query an @, so only what follows every @ and precedes every ? is safe."""
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{re.split('[?#]', rest)[0][rest.rfind('@') + 1 :]}"


def _host_or_program(server: str) -> str:
    """MCP servers also take keys in a URL's path, and in a command's arguments."""
    if re.match(r"\w+://", server):
        shown = "/".join(_without_credentials(server).split("/")[:3])
    else:
        shown = re.split(r"[\s=]", server)[0]
    return shown if shown == server else f"{shown} (rest hidden)"
