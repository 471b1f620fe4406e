import pytest
from chat_server import Response

TOPICS = [("rain", "umbrella", "weather"), ("money", "euros", "currency"), ("dog", "puppy")]


class Topics:
    """An embedder with one dimension for each topic."""

    name = "topics"

    def embed(self, texts):
        return [[float(any(word in text.lower() for word in topic)) for topic in TOPICS] for text in texts]


@pytest.fixture
def topics():
    return Topics()


@pytest.fixture
def embedding_server(server, topics):
    def respond(body):
        rows = [{"index": at, "embedding": row} for at, row in enumerate(topics.embed(body["input"]))]
        return Response(200, {"data": rows[::-1]})

    server.respond = respond
    return server
