import pytest
from proxy_world import Running, Upstream


@pytest.fixture
def upstream(monkeypatch):
    for name in ("TOOLTRIAGE_PROXY_KEY", "TOOLTRIAGE_UPSTREAM_KEY"):
        monkeypatch.delenv(name, raising=False)
    with Upstream() as upstream:
        yield upstream


@pytest.fixture
def start(upstream):
    running = []

    def start(url=None, **options):
        running.append(Running(url or upstream.url, **options))
        return running[-1]

    yield start
    for each in running:
        each.stop(wait=False)


@pytest.fixture
def proxy(start):
    return start()
