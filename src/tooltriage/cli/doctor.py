"""`tooltriage doctor`."""

import os
import platform
import re
from importlib import metadata
from typing import Any

import typer

from tooltriage.cli.output import JsonFlag, plain, print_json, stdout
from tooltriage.cli.settings import ConfigFlag
from tooltriage.cli.settings.merging import describe, overview
from tooltriage.core.errors import one_line
from tooltriage.core.files import cache_dir
from tooltriage.models.loading import DEFAULT_MODEL
from tooltriage.sandbox import Sandbox, SandboxError


def doctor(context: typer.Context, config: ConfigFlag = None, json: JsonFlag = False) -> None:
    """Show which sandbox layers, models, extras and settings work here. It contacts no server."""
    extras = _extras()
    found: dict[str, Any] = {
        "version": metadata.version("tooltriage"),
        "python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        "cache": str(cache_dir("")),
        "sandbox": _sandbox(),
        "models": {
            "hf": _local_models() if extras["local"] else 'needs the "local" extra',
            "openai": _server(),
        },
        "extras": extras,
        "settings": overview(context, config),
    }
    if json:
        print_json(found)
        return
    sandbox = found["sandbox"]
    lines = [
        f"tooltriage {found['version']}, Python {found['python']}",
        f"Cache: {found['cache']}",
        f"Sandbox: {sandbox['status']}",
        *(
            f"  {layer}: {'active' if active else 'unavailable'}"
            for layer, active in sandbox["layers"].items()
        ),
        "Models",
        *(f"  {kind}: {status}" for kind, status in found["models"].items()),
        "Extras",
        *(
            f"  {extra}: "
            + ("installed" if installed else f'missing; in the checkout, pip install ".[{extra}]"')
            for extra, installed in extras.items()
        ),
        *describe(found["settings"]),
    ]
    stdout.print(plain("\n".join(lines)), soft_wrap=True)


def _extras() -> dict[str, bool]:
    """Whether all that each extra requires is installed."""
    extras: dict[str, bool] = {}
    for requirement in metadata.requires("tooltriage") or ():
        if found := re.match(r"([\w.-]+).*extra == .([\w-]+)", requirement):
            package, extra = found.groups()
            extras[extra] = extras.get(extra, True) and any(metadata.distributions(name=package))
    return {extra: installed for extra, installed in extras.items() if extra not in ("bench", "dev")}


def _sandbox() -> dict[str, Any]:
    with Sandbox() as box:
        try:
            layers, problem = box.layers, box.run("1 + 1").error
        except SandboxError as error:
            layers, problem = {}, str(error)
    confined = problem is None and all(layers.values())
    status = (
        "fully confined"
        if confined
        else "Monty, an interpreter with no access to this machine, and no numpy, pandas or sympy"
    )
    return {
        "status": f"not working: {problem}" if problem else status,
        "fully_confined": confined,
        "layers": layers,
    }


def _local_models() -> str:
    try:
        from huggingface_hub import try_to_load_from_cache

        from tooltriage.models.local.loading import best_device

        device = best_device()
    except Exception as error:  # A broken torch is just what this command is for.
        return f"not working: {one_line(error)}"
    name = DEFAULT_MODEL.removeprefix("hf:")
    files = ("model.safetensors", "model.safetensors.index.json")
    downloaded = any(isinstance(try_to_load_from_cache(name, file), str) for file in files)
    state = "is downloaded" if downloaded else "will be downloaded on first use"
    return f"runs on {device}; {name} {state}"


def _server() -> str:
    names = ("OPENAI_BASE_URL", "OPENAI_API_KEY")
    return "available; " + ", ".join(
        f"{name} is {'set' if os.environ.get(name) else 'not set'}" for name in names
    )
