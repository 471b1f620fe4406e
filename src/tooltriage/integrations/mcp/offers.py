"""What the server offers: `ask`, `decide` and the toolbox's tools."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tooltriage.integrations.made_tools import as_json, check_arguments, made_tools
from tooltriage.router import Router
from tooltriage.toolmaker import Toolbox
from tooltriage.tools import Tool

_TEXT = {"type": "string"}
_MESSAGE = {
    "type": "object",
    "properties": {"role": {"type": "string", "enum": ["user", "assistant"]}, "content": _TEXT},
    "required": ["role", "content"],
}
_QUESTION = {
    "type": "object",
    "properties": {
        "question": {**_TEXT, "description": "The question, in full."},
        "choices": {"type": "array", "items": _TEXT, "description": "Possible answers to choose from."},
        "table": {
            "type": "array",
            "items": {"type": "object"},
            "description": "A table that the question is about, as one object for each row.",
        },
        "history": {"type": "array", "items": _MESSAGE, "description": "The conversation so far."},
        "instructions": {**_TEXT, "description": "Rules that the answer must obey."},
    },
    "required": ["question"],
    "additionalProperties": False,
}
_ASK = (
    "Answer a question, using documents, tools or a program only where they are needed. "
    "Returns the answer with its route, confidence and sources; unsure is true if needed help was missing."
)
_DECIDE = (
    "Say which route a question would take and why, without calling any tool. "
    "The route 'reason' means that no help is needed, and that the draft can be kept."
)


def offered(router: Router, toolbox: Toolbox | None, instructions: str) -> dict[str, Tool]:
    may_act = any(each.may_act for route in router._solver.helps.values() for each in route.offers)
    ask = _asking("ask", _ASK, router.aask, instructions)
    tools = {
        "ask": replace(ask, kind="acts") if may_act else ask,
        "decide": _asking("decide", _DECIDE, router.adecide, instructions),
    }
    for made in made_tools(toolbox) if toolbox else ():
        # A made tool's own name has no hyphen, so this cannot clash in turn.
        name = f"toolbox-{made.name}" if made.name in tools else made.name
        tools[name] = replace(made, name=name)
    return tools


def _asking(name: str, description: str, method: Callable[..., Any], standing: str) -> Tool:
    async def run(**given: Any) -> Any:
        # Some hosts send null for what they leave out.
        arguments = {key: value for key, value in given.items() if value is not None}
        check_arguments(tool, arguments)
        arguments["instructions"] = f"{standing}\n\n{arguments.get('instructions', '')}"
        report = (await method(**arguments)).to_dict()
        report.pop("trace", None)  # The host's model would pay to read it.
        return as_json(report)

    tool = Tool(name, description, _QUESTION, run, kind="perceives")
    return tool
