import json
import os
import sys

import pytest
from chat_server import ChatServer
from real_server import real_server_url  # noqa: F401

from tooltriage.cli import main


@pytest.fixture(autouse=True, scope="session")
def private_cache_of_shared_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOOLTRIAGE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True, scope="session")
def no_stray_settings():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("TOOLTRIAGE_") and name != "TOOLTRIAGE_CACHE_DIR":
                patch.delenv(name)
        patch.setenv("TOOLTRIAGE_CONFIG", "none")
        yield


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLTRIAGE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)


@pytest.fixture
def server(monkeypatch):
    with ChatServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


class Finished:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def error(self, code=2):
        """The one line that a failed command prints."""
        assert (self.code, self.out, self.err.count("\n")) == (code, "", 1), self.err
        return self.err


@pytest.fixture
def cli(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tooltriage", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Finished(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def no_default_embedder(monkeypatch):
    """Loading it takes seconds. A test that wants it names it."""
    monkeypatch.setattr("tooltriage.models.embeddings.loading.has_local_extra", lambda: False)
