"""A pydantic-ai agent that gets only the questions that need its tools."""

from pydantic_ai import Agent

from tooltriage import Router, load_model
from tooltriage.integrations.pydantic_ai import TriageModel


def weather(city: str) -> str:
    """The weather in a city now."""
    return f"4 C and rain in {city}"


router = Router(load_model("openai:gpt-4.1-mini"))
model = TriageModel(router, "openai-chat:gpt-4.1", on_verdict=lambda verdict: print(verdict.route, end=": "))
agent = Agent(model, tools=[weather])
for question in ("What is the capital of France?", "What is the weather in Oslo right now?"):
    print(agent.run_sync(question).output)
