import pytest
from service_server import ServiceServer

VARIABLES = """
    SERPER_API_KEY WOLFRAM_ALPHA_APPID OPENWEATHERMAP_API_KEY WIKIPEDIA_CONTACT
    GOOGLE_ACCESS_TOKEN GOOGLE_REFRESH_TOKEN GOOGLE_CLIENT_ID GOOGLE_CLIENT_SECRET
"""


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for variable in VARIABLES.split():
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setattr("tooltriage.core.http._backoff", lambda state: 0)
    with ServiceServer() as server:
        yield server
