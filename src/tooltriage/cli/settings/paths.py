"""Paths in a settings file start at that file, also where they are part of a longer text."""

# ruff: noqa: PTH111, PTH112
# Unlike pathlib's, these functions do not raise on a long or odd name.

import os
from pathlib import Path
from typing import Any

from tooltriage.tools.loading import split_spec


def anchored(key: str, value: Any, folder: Path) -> Any:
    if isinstance(value, Path):
        return Path(_under(folder, str(value)))
    if key == "tools":
        return [_tool(part, folder) for spec in value for part in split_spec(spec, folder)]
    if key.endswith(("model", "embeddings", "reranker")) and str(value).startswith("hf:"):
        name = value.removeprefix("hf:")
        is_folder = name.startswith((".", "~")) or (name and os.path.isdir(folder / name))
        return f"hf:{_under(folder, name)}" if is_folder else value
    return value


def _tool(spec: str, folder: Path) -> str:
    if spec.startswith("sql=") and spec != "sql=":
        return f"sql={_under(folder, spec.removeprefix('sql=').strip())}"
    return _under(folder, spec) if spec.endswith(".py") and not spec.startswith("mcp:") else spec


def _under(folder: Path, path: str) -> str:
    """In the working folder the text stays as it is, since a model's name is part of a policy's setup."""
    path = os.path.expanduser(path)
    return path if folder.resolve() == Path.cwd() else str(folder / path)
