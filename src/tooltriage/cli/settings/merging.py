"""Which settings apply: a flag beats the environment, which beats the file."""

from collections.abc import Mapping, Sequence
from typing import Any

from tooltriage.cli.model_options import SERVER_OPTIONS
from tooltriage.cli.settings.catalogue import Catalogue
from tooltriage.cli.settings.sources import Setting
from tooltriage.models.loading import DEFAULT_MODEL

_ALTERNATIVES = (
    ({"policy"}, {"low", "high"}, {"alpha", "beta"}),
    ({"docs"}, {"retriever"}),
)
_DEPENDENTS = {
    "toolbox": {"learn"},
    "alpha": {"beta"},
    "reranker": {"min_relevance"},
    "ray": {"ray_workers", "ray_cpus", "ray_gpus"},
}


def in_effect(
    catalogue: Catalogue, command: str | None, given: Mapping[str, Any], sources: Sequence[Sequence[Setting]]
) -> list[Setting]:
    """What the sources, strongest first, add to the given flags. In each, a command's own settings win.

    Settings that clash within one layer are both kept, so that the command names the mistake.
    """
    chosen: list[Setting] = []
    unset = set(given.get("unset", ()))
    for source in sources:
        own = [each for each in source if command and each.command == command]
        shared = [each for each in source if not each.command and catalogue.shares(command, each.key)]
        for layer in (own, shared):
            stronger = {each.key: each.value for each in chosen} | dict(given)
            overridden = _overridden(stronger, unset) | _useless_to_a_local_model(command, stronger, unset)
            chosen += [each for each in layer if each.key not in {*overridden, "unset"}]
            unset.update(*(each.value for each in layer if each.key == "unset"))
    return chosen


def _overridden(stronger: Mapping[str, Any], unset: set[str]) -> set[str]:
    keys = {*stronger, *unset}.union(*(_DEPENDENTS.get(key, ()) for key in unset - stronger.keys()))
    for groups in _ALTERNATIVES:
        if any(group & stronger.keys() for group in groups):
            keys.update(*(group for group in groups if not group & stronger.keys()))
    if stronger.get("programs") is False:
        keys.add("learn")
    if stronger.get("learn"):
        keys.add("programs")
    return keys


def _useless_to_a_local_model(command: str | None, stronger: Mapping[str, Any], unset: set[str]) -> set[str]:
    model = stronger.get("model", DEFAULT_MODEL if "model" in unset else "")
    if not str(model).startswith("hf:"):
        return set()
    if command == "serve":  # The others describe its upstream.
        return {"base_url"}
    has_remote_maker = str(stronger.get("maker_model")).startswith("openai:")
    server = set(SERVER_OPTIONS)
    return server - {"base_url"} if has_remote_maker and "maker_base_url" not in stronger else server
