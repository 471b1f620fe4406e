"""Frameworks at their default settings, given only the proxy's URL."""

import asyncio

import pytest
from proxy_world import KNOWN, PARIS

GPT, CLAUDE = "openai:gpt-4.1", "anthropic:claude-sonnet-4-6"


async def openai_agents(model, tools, text, stream):
    from agents import Agent, RunConfig, Runner, function_tool

    agent = Agent(name="assistant", tools=[function_tool(each) for each in tools])
    config = RunConfig(tracing_disabled=True)  # Traces would go to OpenAI.
    if not stream:
        return (await Runner.run(agent, text, run_config=config)).final_output
    result = Runner.run_streamed(agent, text, run_config=config)
    raw = [each.data async for each in result.stream_events() if each.type == "raw_response_event"]
    return "".join(each.delta for each in raw if each.type == "response.output_text.delta")


async def pydantic_ai(model, tools, text, stream):
    from pydantic_ai import Agent

    async with Agent(model, tools=tools) as agent:
        if not stream:
            return (await agent.run(text)).output
        async with agent.run_stream(text) as result:
            return "".join([each async for each in result.stream_text(delta=True)])


async def langchain(model, tools, text, stream):
    from langchain.agents import create_agent

    agent, asked = create_agent(model, tools), {"messages": [("user", text)]}
    if not stream:
        return agent.invoke(asked)["messages"][-1].text
    return "".join(
        each.text for each, _ in agent.stream(asked, stream_mode="messages") if each.type != "tool"
    )


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    ("run", "model", "api"),
    [
        (openai_agents, None, "responses"),
        (pydantic_ai, GPT, "responses"),
        (pydantic_ai, CLAUDE, "messages"),
        (langchain, GPT, "chat"),
        (langchain, CLAUDE, "messages"),
    ],
)
def test_a_known_fact_skips_the_search_and_an_own_tool_is_called(
    proxy, upstream, monkeypatch, run, model, api, stream
):
    monkeypatch.setenv("OPENAI_BASE_URL", proxy.url)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", proxy.url.removesuffix("/v1"))
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "sk-client")
    called = []

    def web_search() -> str:
        """Search the web."""
        return called.append("web_search") or "ok"

    def send_email() -> str:
        """Send an email."""
        return called.append("send_email") or "ok"

    async def converse():
        for tools in ([web_search], [web_search, send_email]):
            assert (await run(model, tools, KNOWN, stream), called) == (PARIS, [])
        upstream.wants = lambda round_: ["send_email"]
        await run(model, tools, "Tell Dana that I am late.", stream)

    asyncio.run(converse())
    assert called == ["send_email"] and proxy.metric("turns", api, "answered") == 2
