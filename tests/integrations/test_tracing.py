import asyncio
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from chat_server import choice, completion
from scripts import LOST, SURE, calls, scripted

from tooltriage import ModelError, Router, ToolError, tool
from tooltriage.core.question import Question
from tooltriage.core.turn import Turn

CAPITAL, WEATHER = "What is the capital of France?", "What is the weather in Oslo right now?"


@pytest.fixture
def spans(monkeypatch):
    """A process can set its provider only once, so each test puts its own in place."""
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    return exporter.get_finished_spans


def tree(spans):
    names = {each.context.span_id: each.name for each in spans}
    return [(each.name, each.parent and names[each.parent.span_id]) for each in spans]


def test_a_question_has_its_model_calls_and_retrieval_as_children(spans):
    model = scripted(name="openai:small", draft=("Lyon", LOST), read="Paris")
    result = Router(model, retriever=lambda query: ["Paris is the capital."]).ask(CAPITAL)
    ask = "invoke_agent tooltriage.ask"
    assert tree(spans()) == [("chat small", ask), ("retrieval", ask), ("chat small", ask), (ask, None)]
    draft, _, read, root = (each.attributes for each in spans())
    assert (root["tooltriage.route"], root["tooltriage.confidence"]) == ("retrieve", result.confidence)
    assert (draft["gen_ai.provider.name"], draft["tooltriage.prompt"]) == ("openai", "draft")
    assert sum(each["gen_ai.usage.input_tokens"] for each in (draft, read)) == result.usage.prompt_tokens
    assert not any(word in each.to_json() for each in spans() for word in ("France", "Lyon", "Paris"))


def test_decide_and_the_gate(spans):
    router = Router(scripted(draft=("Paris", SURE)))
    router.decide(CAPITAL)
    for question in (CAPITAL, WEATHER):
        asyncio.run(router._gate.decide(Turn(Question(question))))
    roots = [(each.name, each.attributes["tooltriage.route"]) for each in spans() if not each.parent]
    decide, gate = "invoke_agent tooltriage.decide", "invoke_agent tooltriage.gate"
    assert roots == [(decide, "reason"), (gate, "reason"), (gate, "agent")]
    assert [parent for _, parent in tree(spans()) if parent] == [decide, gate]


def test_questions_in_progress_together_keep_their_own_children(spans):
    Router(scripted(draft=("Paris", SURE))).ask_many([CAPITAL] * 4)
    assert len({each.parent.span_id for each in spans() if each.parent}) == 4


def test_failures_show_their_type_and_not_their_text(spans):
    @tool
    def weather(city: str) -> str:
        """The weather."""
        raise ToolError(f"No such city as {city}.")

    Router(scripted(call=calls(("weather", {"city": "Oslo"})), draft=("Fine", SURE)), tools=[weather]).ask(
        WEATHER
    )
    with pytest.raises(ModelError):
        Router(scripted(draft=ModelError("Oslo broke it."))).ask(CAPITAL)
    failed = {each.name: each.attributes["error.type"] for each in spans() if not each.status.is_ok}
    assert failed == {
        "execute_tool weather": "ToolError",
        "chat scripted": "ModelError",
        "invoke_agent tooltriage.ask": "ModelError",
    }
    assert not any("Oslo" in each.to_json() for each in spans())


def test_nothing_is_imported_until_the_application_does_so():
    code = """
import sys, tooltriage.cli
from tooltriage.models import ScriptedModel
print(tooltriage.Router(ScriptedModel(["Paris"])).ask("What is the capital of France?").answer)
print({"opentelemetry", "mcp", "uvicorn"} & sys.modules.keys())
"""
    plain = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=plain)
    assert finished.stdout == "Paris\nset()\n", finished.stderr


def test_the_example(server, monkeypatch, capfd):
    from opentelemetry import trace

    def set_for_this_test(provider):
        monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)

    monkeypatch.setattr(trace, "set_tracer_provider", set_for_this_test)
    server.script(completion(choice("Paris", tokens=[{"token": "Paris", "logprob": -0.001}])))
    example = Path(__file__).parents[2] / "examples/integrations/otel_spans.py"
    runpy.run_path(str(example))
    chat, *_, ask = capfd.readouterr().out.splitlines()
    assert chat.startswith("chat gpt-4.1-mini ")
    assert "'tooltriage.route': 'reason'" in ask
