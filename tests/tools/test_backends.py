"""Tool calls through an OpenAI-compatible server, and through a real local model."""

import asyncio
import json
from typing import Literal

import pytest
from chat_server import choice, completion, error
from pydantic import BaseModel
from real_server import MODEL
from scripts import calls

from tooltriage import Policy, Router, load_model, tool
from tooltriage.models import Abilities, Message, Request, ScriptedModel
from tooltriage.tools.schemas import argument_problems, calls_schema

FRESH = "What is the weather in Oslo right now?"


@tool(name="sky.weather")
def weather(city: str):
    """The weather."""
    return f"rain in {city}"


def native(arguments):
    call = {"id": "1", "type": "function", "function": {"name": "sky_weather", "arguments": arguments}}
    return completion(choice(None, "tool_calls", tool_calls=[call]))


@pytest.mark.parametrize("arguments", ['{"city": "Oslo"}', {"city": "Oslo"}, "{'city': 'Oslo',}"])
def test_native_calls_are_validated_run_and_replayed(server, arguments):
    server.script(native('{"city": 7}'), native(arguments), completion(choice("NONE")))
    router = Router(load_model("openai:tiny"), tools=[weather])
    assert [router.ask(FRESH).answer for _ in range(2)] == ["rain in Oslo"] * 2
    assert len(server.bodies) == 3
    assert server.bodies[0]["tools"] == [
        {
            "type": "function",
            "function": {
                "name": "sky_weather",
                "description": "The weather.",
                "parameters": weather.parameters,
            },
        }
    ]


@pytest.mark.parametrize(("kind", "is_native"), [("computes", False), ("perceives", True)])
def test_a_model_that_can_be_held_to_calls_may_not_do_sums_in_prose(kind, is_native):
    requests = []

    def script(request, _):
        requests.append(request)
        return "To solve this, we multiply." if request.tools else calls(("double", {"number": 21}))

    @tool(kind=kind)
    def double(number: int):
        """Twice a number."""
        return 2 * number

    model = ScriptedModel(script)
    model.abilities = Abilities(tool_calls=True, enforces_schemas=True, checks_needs=False)
    result = Router(model, tools=[double], policy=Policy(always="tool")).ask("What is twice 21?")
    assert (any(each.tools for each in requests), result.answer == "42") == (is_native, not is_native)


@pytest.mark.parametrize(
    "to_tools",
    [
        error(400, "tiny does not support tools"),
        error(400, '"auto" tool choice requires --enable-auto-tool-choice'),
        completion(choice("It is sunny.")),
    ],
)
def test_a_server_that_refuses_or_ignores_tools_gets_them_in_the_prompt(server, to_tools):
    def respond(body):
        listed = "sky.weather: The weather." in body["messages"][-1]["content"]
        written = calls(("sky.weather", {"city": "Oslo"})) if listed else "NONE"
        return to_tools if "tools" in body else completion(choice(written))

    server.respond = respond
    assert Router(load_model("openai:tiny"), tools=[weather]).ask(FRESH).answer == "rain in Oslo"


class Seat(BaseModel):
    cabin: Literal["zq-front", "zq-back"]
    window: bool


def test_a_local_model_is_held_to_the_schema_but_scored_without_it():
    @tool
    def book(seat: Seat):
        """Book a seat."""

    schema = calls_schema([book], references=False) | {"minItems": 1, "maxItems": 1}
    model = load_model(f"hf:{MODEL}", cache=False, device="cpu", precision="fp32")
    request = Request((Message("user", "Say hello."),), 64, logprobs=True, schema=schema)
    (reply,) = asyncio.run(model.generate(request)).completions
    (call,) = json.loads(reply.text)
    assert (call["name"], argument_problems(book, call["arguments"])) == ("book", [])
    assert reply.tokens[0].logprob < -3
