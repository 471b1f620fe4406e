import pytest
from chat_server import ChatServer
from real_server import real_server_url  # noqa: F401

from tooltriage.models.openai import OpenAIModel


@pytest.fixture
def server(monkeypatch):
    with ChatServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


@pytest.fixture
def openai_model(server):
    return OpenAIModel("tiny", base_url=server.url)
