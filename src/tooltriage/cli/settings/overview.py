"""The settings as `doctor` shows them."""

import math
import re
from pathlib import Path
from typing import Any

from tooltriage.cli.settings.catalogue import Catalogue
from tooltriage.cli.settings.merging import in_effect
from tooltriage.cli.settings.sources import Setting, find_file, from_environment, from_file
from tooltriage.core.errors import InputError

_SECRET = re.compile(r"(key|token|secret|password)$")
_CREDENTIALS_IN_URL = re.compile(r"^.*@|\?.*", re.DOTALL)


def overview(context: Any, config: str | None) -> dict[str, Any]:
    """The shared settings that apply, then what each command adds. A broken file is a finding here."""
    catalogue, file = Catalogue(context), None
    try:
        file = find_file(config)
        sources = [from_environment(catalogue), from_file(file, catalogue)]
    except InputError as error:
        return {"file": file and str(file), "problem": str(error), "values": []}
    values = [
        {"command": command, "name": each.key, "value": _shown(each), "source": each.source}
        for command in (None, *filter(None, catalogue.commands))
        for each in [
            *in_effect(catalogue, command, {}, sources),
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


def _shown(setting: Setting) -> object:
    """People paste this output into bug reports."""
    value = setting.value
    if _SECRET.search(setting.key):
        return "(hidden)"
    if isinstance(value, str) and "://" in value:
        scheme, _, rest = value.partition("://")
        return f"{scheme}://{_CREDENTIALS_IN_URL.sub('', rest)}"
    beyond_json = isinstance(value, Path) or (isinstance(value, float) and not math.isfinite(value))
    return str(value) if beyond_json else value
