"""A pydantic-ai agent that searches only when it has to."""

from pydantic_ai import Agent

from tooltriage import Router, load_model
from tooltriage.integrations.pydantic_ai import TriageModel


def weather(city: str) -> str:
    """The weather in a city now."""
    return f"4 C and rain in {city}"


def search(query: str) -> str:
    """Search the web."""
    return f"No results for {query}"


router = Router(load_model("openai:gpt-4.1-mini"), public=["search"])
model = TriageModel(router, "openai-chat:gpt-4.1", on_verdict=lambda verdict: print(verdict.route, end=": "))
agent = Agent(model, tools=[weather, search])
for question in ("What is the capital of France?", "What is the weather in Oslo right now?"):
    print(agent.run_sync(question).output)
