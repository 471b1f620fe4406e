import shutil
from pathlib import Path

import pytest

from tooltriage import Toolbox

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def nothing_is_uploaded(monkeypatch):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")


@pytest.fixture
def math_toolbox(tmp_path):
    return Toolbox(shutil.copytree(EXAMPLES / "toolboxes/math", tmp_path / "math"))


@pytest.fixture
def table_toolbox(tmp_path):
    return Toolbox(shutil.copytree(EXAMPLES / "toolboxes/tables", tmp_path / "tables"))
