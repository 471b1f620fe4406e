import pytest

from tooltriage.models.openai import OpenAIModel


@pytest.fixture
def openai_model(server):
    return OpenAIModel("tiny", base_url=server.url)
