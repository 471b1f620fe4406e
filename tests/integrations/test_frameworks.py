"""Each framework's real agent and real OpenAI client, against a scripted server on loopback."""

import asyncio
import json
import runpy
import sys
from pathlib import Path

import pytest
from chat_server import Response, choice
from pydantic import BaseModel
from scripts import LOST, SURE, scripted

from tooltriage import InputError, OutageError, Retriever, Router, TooltriageError
from tooltriage.calibration import calibrate

EXAMPLES = Path(__file__).parents[2] / "examples/integrations"
CAPITAL, WEATHER = "What is the capital of France?", "What is the weather in Oslo right now?"
RAIN = "4 C and rain in Oslo"
PIXEL = "data:image/png;base64,AAAA"


class City(BaseModel):
    name: str


def weather(city: str) -> str:
    """The weather in a city now."""
    return f"4 C and rain in {city}"


def send_email(city: str) -> str:
    """Email the office in a city."""
    return "Sent"


def reply(body, content=None, call=None, **fields):
    message = {"role": "assistant", "content": content}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        message["tool_calls"] = [{"index": 0, "id": "call_1", "type": "function", "function": function}]
    ending = {"index": 0, "finish_reason": "tool_calls" if call else "stop", **fields}
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
    whole = {"id": "c1", "created": 1, "model": body["model"], "usage": usage}
    if not body.get("stream"):
        whole |= {"object": "chat.completion", "choices": [{"message": message, **ending}]}
        return Response(200, whole, {"Content-Type": "application/json"})
    whole |= {"object": "chat.completion.chunk", "choices": [{"delta": message, **ending}]}
    return Response(
        200, f"data: {json.dumps(whole)}\n\ndata: [DONE]\n\n", {"Content-Type": "text/event-stream"}
    )


def eager(body):
    """A model that calls a tool for every question. In the examples it also drafts."""
    last, tools = body["messages"][-1], [each["function"]["name"] for each in body.get("tools", ())]
    if body["model"] == "gpt-4.1-mini":
        text = "pier 4" if "pier 4" in last["content"] else "Paris"
        return reply(body, text, logprobs=choice(tokens=[{"token": text, "logprob": -0.001}])["logprobs"])
    if "final_result" in tools:
        return reply(body, call=("final_result", {"name": "Paris"}))
    if body.get("response_format"):
        return reply(body, '{"name": "Paris"}')
    if last["role"] == "tool" or not tools:
        return reply(body, last["content"])
    return reply(body, call=(tools[0], {"city": "Oslo"}))


@pytest.fixture
def upstream(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    server.respond = eager
    return server


def routing(model, **options):
    return Router(model, public=["weather"], **options)


class LangChain:
    def __init__(self, router, *, tools=(weather,), system=None, output=None, forced=False, **options):
        from langchain.agents import create_agent
        from langchain.agents.middleware import wrap_model_call
        from langchain_openai import ChatOpenAI

        from tooltriage.integrations.langchain import TriageMiddleware

        @wrap_model_call
        def force(request, handler):
            return handler(request.override(tool_choice="any") if len(request.messages) == 1 else request)

        self.ours, self.history = TriageMiddleware(router, **options), []
        self.agent = create_agent(
            ChatOpenAI(model="gpt-4.1", stream_usage=True),
            tools,
            system_prompt=system,
            response_format=output,
            middleware=[force] * forced + [self.ours],
        )

    def ask(self, question, image=False):
        if image:
            question = [
                {"type": "text", "text": question},
                {"type": "image_url", "image_url": {"url": PIXEL}},
            ]
        state = self.agent.invoke({"messages": [*self.history, ("user", question)]})
        self.history = state["messages"]
        return state.get("structured_response") or self.history[-1].text

    async def stream(self, question):
        events = self.agent.astream({"messages": [("user", question)]}, stream_mode="messages")
        return "".join([message.text async for message, at in events if at["langgraph_node"] == "model"])


class PydanticAI:
    def __init__(self, router, *, tools=(weather,), system=None, output=str, forced=False, **options):
        from pydantic_ai import Agent

        from tooltriage.integrations.pydantic_ai import TriageModel

        def force(context):
            return {"tool_choice": "required"} if forced and context.run_step == 1 else {}

        self.ours, self.history = TriageModel(router, "openai-chat:gpt-4.1", **options), []
        self.agent = Agent(
            self.ours, tools=tools, instructions=system, output_type=output, model_settings=force
        )

    def ask(self, question, image=False):
        from pydantic_ai import BinaryContent

        prompt = [question, BinaryContent.from_data_uri(PIXEL)] if image else question
        result = self.agent.run_sync(prompt, message_history=self.history)
        self.history = result.all_messages()
        return result.output

    async def stream(self, question):
        async with self.agent.run_stream(question) as run:
            return "".join([text async for text in run.stream_text(delta=True, debounce_by=None)])


class OpenAIAgents:
    def __init__(self, router, *, tools=(weather,), system=None, output=None, forced=False, **options):
        import agents
        from openai import AsyncOpenAI

        from tooltriage.integrations.openai_agents import TriageModel

        agents.set_tracing_disabled(True)
        own = options.pop("model", None) or agents.OpenAIChatCompletionsModel("gpt-4.1", AsyncOpenAI())
        self.ours, self.history, self.runner = TriageModel(router, own, **options), [], agents.Runner
        self.agent = agents.Agent(
            name="Assistant",
            model=self.ours,
            tools=[agents.function_tool(each) for each in tools],
            instructions=system,
            output_type=output,
            model_settings=agents.ModelSettings(tool_choice="required" if forced else None),
        )

    def ask(self, question, image=False):
        if image:
            question = [{"type": "input_text", "text": question}, {"type": "input_image", "image_url": PIXEL}]
        result = self.runner.run_sync(self.agent, [*self.history, {"role": "user", "content": question}])
        self.history = result.to_input_list()
        return result.final_output

    async def stream(self, question):
        run = self.runner.run_streamed(self.agent, question)
        raw = [each.data async for each in run.stream_events() if each.type == "raw_response_event"]
        text = "".join(each.delta for each in raw if each.type == "response.output_text.delta")
        assert run.final_output == text
        return text


@pytest.fixture(params=[LangChain, PydanticAI, OpenAIAgents])
def framework(request, upstream):
    return request.param


@pytest.fixture
def model():
    return scripted(draft=("Paris", SURE))


def test_a_confident_turn_is_answered_and_the_rest_run_the_tool_loop(framework, upstream, model):
    verdicts = []
    agent = framework(routing(model), system="Speak plainly.", on_verdict=verdicts.append)
    assert (agent.ask(CAPITAL), upstream.bodies) == ("Paris", [])
    assert agent.ask(WEATHER) == RAIN
    sent = [(each["role"], each["content"]) for each in upstream.bodies[0]["messages"]]
    assert sent == [
        ("system", "Speak plainly."),
        ("user", CAPITAL),
        ("assistant", "Paris"),
        ("user", WEATHER),
    ]
    assert (agent.ask("What is the largest city of France?"), len(upstream.bodies)) == ("Paris", 2)
    assert [each.route for each in verdicts] == ["reason", "agent", "reason"]
    system, asked = (each.content for each in model.requests[-1].messages)
    assert "Speak plainly." in system
    assert f"User: {CAPITAL}\nAssistant: Paris\nUser: {WEATHER}\nTool: weather(" in asked
    assert f"Tool: {RAIN}\nAssistant: {RAIN}" in asked


def test_async_and_streaming(framework, upstream, model):
    async def both():
        agent = framework(routing(model))
        return await agent.stream(CAPITAL), len(upstream.bodies), await agent.stream(WEATHER)

    assert asyncio.run(both()) == ("Paris", 0, RAIN)


@pytest.mark.parametrize("draft", [("Paris", LOST), OutageError("Down."), ("I don't know.", SURE)])
def test_doubt_goes_to_the_agent(framework, draft):
    assert framework(routing(scripted(draft=draft, work=draft))).ask(CAPITAL) == RAIN


@pytest.mark.parametrize(
    ("options", "image", "answer"),
    [
        ({"forced": True}, False, RAIN),
        ({"output": City}, False, City(name="Paris")),
        ({"tools": ()}, False, CAPITAL),
        ({"tools": [send_email]}, False, "Sent"),
        ({}, True, RAIN),
    ],
)
def test_what_is_left_alone(framework, model, options, image, answer):
    assert framework(routing(model), **options).ask(CAPITAL, image) == answer
    assert model.requests == []


@pytest.fixture(params=["whole", "streamed"])
def ask(request):
    return lambda agent, text: (
        agent.ask(text) if request.param == "whole" else asyncio.run(agent.stream(text))
    )


def test_beside_own_tools_a_proposed_search_is_replaced(framework, ask, upstream, model):
    verdicts = []
    agent = framework(routing(model), tools=[weather, send_email], on_verdict=verdicts.append)
    assert (ask(agent, CAPITAL), len(upstream.bodies)) == ("Paris", 1)
    assert [each.skip for each in verdicts] == [True]
    assert "send_email(): Email the office" in model.requests[0].messages[-1].content


def test_a_call_to_an_own_tool_passes_without_a_draft(framework, ask, model):
    agent = framework(routing(model), tools=[send_email, weather])
    assert (ask(agent, "Venmo Carl 20 bucks"), model.requests) == ("Sent", [])


@pytest.mark.parametrize("draft", ["send_email()", ("Paris", LOST)])
def test_a_draft_that_wants_an_own_tool_or_doubts_passes_the_proposal(framework, ask, upstream, draft):
    agent = framework(routing(scripted(draft=draft)), tools=[weather, send_email])
    assert (ask(agent, CAPITAL), len(upstream.bodies)) == (RAIN, 2)


def test_a_search_later_in_the_loop_is_judged_with_the_results_so_far(framework, ask, upstream, model):
    def email_then_search(body):
        name = "weather" if body["messages"][-1]["role"] == "tool" else "send_email"
        return reply(body, call=(name, {"city": "Oslo"}))

    upstream.respond = email_then_search
    agent = framework(routing(model), tools=[weather, send_email])
    assert (ask(agent, CAPITAL), len(upstream.bodies)) == ("Paris", 2)
    assert model.requests[0].messages[-1].content.endswith("Tool: Sent")


def test_a_made_tool_answers(framework, upstream, math_toolbox):
    agent = framework(routing(scripted(), toolbox=math_toolbox))
    assert (agent.ask("What is the remainder when 9001 is divided by 77?"), upstream.bodies) == ("69", [])


def test_shadow_mode_changes_nothing_and_logs_whole_turns(framework, tmp_path):
    log, model = tmp_path / "shadow.jsonl", scripted(draft=(RAIN, SURE))
    agent = framework(routing(model), shadow=log)
    assert agent.ask(CAPITAL) == RAIN
    agent.ours.flush()
    assert agent.ask(CAPITAL, image=True) == RAIN
    agent.ours.flush()
    streaming = framework(routing(model), shadow=log)
    assert asyncio.run(streaming.stream("What is the capital of Peru?")) == RAIN
    streaming.ours.flush()
    first, unread, streamed = [
        row for row in map(json.loads, log.read_text().splitlines()) if "routes" in row
    ]
    assert unread["forced_route"] == "agent"
    rows = [row["routes"] for row in (first, streamed)]
    assert [(row["agent"]["tool_calls"], row["reason"]["score"]) for row in rows] == [(1, 1), (1, 1)]
    assert rows[0]["agent"].get("tokens") == (None if framework is OpenAIAgents else 24)
    assert calibrate(log).fit.baseline == "agent"


def test_wrong_arguments(framework, model):
    with pytest.raises(InputError, match="Expected a Router"):
        framework(model)
    with pytest.raises(InputError, match="on_verdict must be a function"):
        framework(routing(model), on_verdict=[])


def test_langchain_reports_the_route_and_leaves_an_open_request_to_the_agent(upstream, model):
    agent = LangChain(routing(model))
    agent.ask(CAPITAL)
    assert agent.history[-1].response_metadata["tooltriage"]["route"] == "reason"
    assert agent.history[-1].usage_metadata["output_tokens"] == 1
    agent.history.append(("user", "Cancel my order."))
    assert agent.ask(CAPITAL) == RAIN


def test_pydantic_ai_validators_check_our_answer(upstream, model):
    from pydantic_ai import ModelRetry

    agent = PydanticAI(routing(model))

    @agent.agent.output_validator
    def no_paris(text: str) -> str:
        if text == "Paris":
            raise ModelRetry("What is the capital of Norway?")
        return text

    assert (agent.ask(CAPITAL), len(model.requests)) == (RAIN, 1)
    assert agent.history[1].metadata["tooltriage"]["route"] == "reason"


def test_openai_agents_on_the_responses_api(upstream, model):
    import agents

    text = {"type": "output_text", "text": "From the agent", "annotations": []}
    message = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [text],
    }
    upstream.script(
        Response(200, {"id": "resp_1", "output": [message]}, {"Content-Type": "application/json"})
    )
    agent = OpenAIAgents(routing(model), model="gpt-4.1")
    assert [agent.ask(CAPITAL), agent.ask(WEATHER)] == ["Paris", "From the agent"]
    ours = upstream.bodies[0]["input"][1]
    assert (upstream.paths, ours["content"][0]["text"], ours.get("id")) == (["/v1/responses"], "Paris", None)
    stored = agent.runner.run_sync(agent.agent, CAPITAL, previous_response_id="resp_1")
    handing = agent.runner.run_sync(agent.agent.clone(handoffs=[agents.Agent(name="Other")]), CAPITAL)
    assert (stored.final_output, handing.final_output) == ("From the agent", "From the agent")


def test_a_smolagents_code_agent_calls_made_tools(upstream, math_toolbox, table_toolbox):
    import smolagents

    from tooltriage.integrations.smolagents import toolbox_tools

    tools = {each.name: each for each in [*toolbox_tools(math_toolbox), *toolbox_tools(table_toolbox)]}
    assert tools.keys() == {*math_toolbox.names, *table_toolbox.names}
    rows = [{"Region": "South", "Product": "tarp", "Units": 1, "Revenue": each} for each in (5, 7)]
    code = f"final_answer(lcm(total({rows}, 'Revenue', item='South'), median((1, 18, 40))))"
    upstream.respond = lambda body: reply(body, f"<code>{code}</code>")
    agent = smolagents.CodeAgent(
        [*tools.values()], smolagents.OpenAIModel("m"), verbosity_level=-1, max_steps=1
    )
    assert agent.run("Work it out.") == 36
    assert "The least common multiple of two numbers." in str(upstream.bodies[0]["messages"])
    with pytest.raises(InputError, match="takes a, b"):
        tools["lcm"](1, 2, 3)
    math_toolbox.remove("lcm")
    with pytest.raises(InputError, match="no tool named 'lcm'"):
        tools["lcm"](1, 2)


def langchain_retriever(texts, fail):
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever

    class Fixed(BaseRetriever):
        def _get_relevant_documents(self, query):
            fail(query)
            return [
                Document(text, id=f"n{at}", metadata={"title": "Ferries"}) for at, text in enumerate(texts)
            ]

    return Fixed()


def llama_index_retriever(texts, fail):
    from llama_index.core.retrievers import BaseRetriever
    from llama_index.core.schema import NodeWithScore, TextNode

    class Fixed(BaseRetriever):
        def _retrieve(self, query_bundle):
            fail(query_bundle.query_str)
            nodes = [
                TextNode(text=text, id_=f"n{at}", metadata={"title": "Ferries"})
                for at, text in enumerate(texts)
            ]
            return [NodeWithScore(node=node) for node in nodes]

    return Fixed()


@pytest.mark.parametrize("build", [langchain_retriever, llama_index_retriever])
def test_their_retrievers_are_ours(build):
    queries = []
    theirs = build(["Pier 4.", "No dogs.", "No bikes."], queries.append)
    router = Router(scripted(draft={"France": ("Paris", SURE), "": ("?", LOST)}, read="4"), retriever=theirs)
    result = asyncio.run(router.aask("Which pier has the ferry?"))
    assert [(each.id, each.title, each.text) for each in result.sources] == [("n0", "Ferries", "Pier 4.")]
    assert queries == ["Which pier has the ferry?"]
    assert (len(Retriever(theirs, k=3).search("pier")), Retriever(theirs).version) == (3, "Fixed")
    with pytest.raises(OutageError, match="The retriever failed"):
        Retriever(build([], int)).search("pier")


@pytest.mark.parametrize("example", ["langchain_agent", "pydantic_ai_agent", "openai_agents_agent"])
def test_the_agent_examples(upstream, capsys, example):
    def searches_unless_asked_for_weather(body):
        last = body["messages"][-1]
        if body["model"] == "gpt-4.1-mini" or last["role"] == "tool":
            return eager(body)
        return reply(
            body, call=("weather", {"city": "Oslo"}) if "weather" in last["content"] else ("search", {})
        )

    upstream.respond = searches_unless_asked_for_weather
    runpy.run_path(str(EXAMPLES / f"{example}.py"))
    assert capsys.readouterr().out == f"reason: Paris\nagent: {RAIN}\n"


@pytest.mark.parametrize("example", ["langchain_retriever", "llama_index_retriever"])
def test_the_retriever_examples(upstream, capsys, example):
    runpy.run_path(str(EXAMPLES / f"{example}.py"))
    assert capsys.readouterr().out.startswith("retrieve: pier 4 ['ferries.md#")


def test_the_smolagents_example(upstream, capsys):
    def respond(body):
        _, observed, seen = body["messages"][-1]["content"][-1]["text"].partition("Observation:\n")
        return reply(
            body, call=("final_answer", {"answer": seen}) if observed else ("lcm", {"a": 12, "b": 18})
        )

    upstream.respond = respond
    runpy.run_path(str(EXAMPLES / "smolagents_agent.py"))
    assert capsys.readouterr().out == "36\n"


@pytest.mark.parametrize(
    ("module", "lacking", "extra"),
    [
        ("integrations/langchain.py", "langchain.agents.middleware", "langchain"),
        ("integrations/pydantic_ai.py", "pydantic_ai.messages", "pydantic-ai"),
        ("integrations/openai_agents.py", "agents", "openai-agents"),
        ("integrations/smolagents.py", "smolagents", "smolagents"),
        ("integrations/mcp/__init__.py", "tooltriage.integrations.mcp.server", "mcp"),
        ("tools/remote/__init__.py", "tooltriage.tools.remote.catalogue", "mcp"),
    ],
)
def test_a_missing_extra_is_named(monkeypatch, module, lacking, extra):
    monkeypatch.setitem(sys.modules, lacking, None)
    with pytest.raises(TooltriageError, match=f'needs the "{extra}" extra'):
        runpy.run_path(str(Path(sys.modules["tooltriage"].__file__).parent / module))
