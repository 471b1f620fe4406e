"""Which settings apply: a flag beats the environment, which beats the file."""

from collections.abc import Mapping, Sequence
from typing import Any

from tooltriage.cli.model_options import SERVER_OPTIONS, ModelOptions
from tooltriage.cli.settings.sources import Setting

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
