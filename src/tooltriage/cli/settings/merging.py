"""Which settings apply, and how `doctor` shows them. A flag beats the environment, which beats a file."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tooltriage.cli.model_options import SERVER_OPTIONS, ModelOptions
from tooltriage.cli.settings.sources import Catalogue, Setting, find_file, from_environment, from_file
from tooltriage.core.errors import InputError

_ALTERNATIVES = (({"policy"}, {"low", "high"}, {"alpha", "beta"}), ({"docs"}, {"retriever"}))
_DEPENDENTS = {
    "toolbox": {"learn"},
    "alpha": {"beta"},
    "reranker": {"min_relevance"},
    "ray": {"ray_workers", "ray_cpus", "ray_gpus"},
}


def in_effect(
    command: str | None, flags: Mapping[str, Any], given: dict[str, Any], sources: Sequence[list[Setting]]
) -> list[Setting]:
    """What the sources, strongest first, add to the given flags. In each, a command's own settings win.

    Settings that clash within one layer are both kept, so that the command names the mistake.
    """
    # A command hides the flags that it cannot use. The demo's questions suit only its own help.
    shares = ModelOptions.__annotations__ if command == "demo" else [k for k in flags if not flags[k].hidden]
    chosen: list[Setting] = []
    unset = set(given.get("unset", ()))
    for source in sources:
        own = [each for each in source if command and each.command == command]
        for layer in (own, [each for each in source if not each.command and each.key in shares]):
            dropped = _dropped(command, {each.key: each.value for each in chosen} | given, unset)
            chosen += [each for each in layer if each.key not in dropped]
            unset.update(*(each.value for each in layer if each.key == "unset"))
    return chosen


def _dropped(command: str | None, stronger: Mapping[str, Any], unset: set[str]) -> set[str]:
    keys = {"unset", *stronger, *unset}.union(*(_DEPENDENTS.get(key, ()) for key in unset - stronger.keys()))
    for groups in _ALTERNATIVES:
        if any(group & stronger.keys() for group in groups):
            keys.update(*(group for group in groups if not group & stronger.keys()))
    if stronger.get("programs") is False or stronger.get("learn"):
        keys |= {"learn", "programs"}
    if stronger.get("model", ModelOptions.model if "model" in unset else "").startswith("hf:"):
        keys |= {"base_url"} if command == "serve" else {*SERVER_OPTIONS}  # Its others are the upstream's.
        if str(stronger.get("maker_model")).startswith("openai:") and "maker_base_url" not in stronger:
            keys -= {"base_url"} - {*stronger, *unset}
    return keys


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
