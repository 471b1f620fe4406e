"""An agent of the OpenAI Agents SDK that searches only when it has to."""

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

from tooltriage import Router, load_model
from tooltriage.integrations.openai_agents import TriageModel

set_tracing_disabled(True)  # Otherwise the SDK uploads a trace of every run to OpenAI.


@function_tool
def weather(city: str) -> str:
    """The weather in a city now."""
    return f"4 C and rain in {city}"


@function_tool
def search(query: str) -> str:
    """Search the web."""
    return f"No results for {query}"


router = Router(load_model("openai:gpt-4.1-mini"), public=["search"])
own = OpenAIChatCompletionsModel("gpt-4.1", AsyncOpenAI())
model = TriageModel(router, own, on_verdict=lambda verdict: print(verdict.route, end=": "))
agent = Agent(name="Assistant", model=model, tools=[weather, search])
for question in ("What is the capital of France?", "What is the weather in Oslo right now?"):
    print(Runner.run_sync(agent, question).final_output)
