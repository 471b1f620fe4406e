"""A LangChain agent that searches only when it has to."""

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from tooltriage import Router, load_model
from tooltriage.integrations.langchain import TriageMiddleware


def weather(city: str) -> str:
    """The weather in a city now."""
    return f"4 C and rain in {city}"


def search(query: str) -> str:
    """Search the web."""
    return f"No results for {query}"


router = Router(load_model("openai:gpt-4.1-mini"), public=["search"])
triage = TriageMiddleware(router, on_verdict=lambda verdict: print(verdict.route, end=": "))
agent = create_agent(ChatOpenAI(model="gpt-4.1"), [weather, search], middleware=[triage])
for question in ("What is the capital of France?", "What is the weather in Oslo right now?"):
    print(agent.invoke({"messages": [("user", question)]})["messages"][-1].text)
