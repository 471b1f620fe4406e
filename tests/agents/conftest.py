import pytest


@pytest.fixture(autouse=True)
def core_install(monkeypatch):
    """Keeps "auto" from loading a real embedding model."""
    monkeypatch.setattr("tooltriage.models.embeddings.loading.has_local_extra", lambda: False)
