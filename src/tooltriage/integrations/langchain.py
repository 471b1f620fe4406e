"""Middleware for the agents of LangChain and LangGraph."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from tooltriage.agents.gate import Verdict
from tooltriage.agents.messages import UNREADABLE, Said, content_text
from tooltriage.core.concurrency import run_sync
from tooltriage.core.errors import MissingExtraError
from tooltriage.integrations import gating
from tooltriage.integrations.gating import OnVerdict, Shadow, Step, TurnGate
from tooltriage.router import Router
from tooltriage.tools import Tool

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest
    from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
except ImportError as error:
    raise MissingExtraError("The LangChain middleware", "langchain") from error

__all__ = ["TriageMiddleware"]


class TriageMiddleware(AgentMiddleware):  # type: ignore[misc]
    """Answers a fresh user turn that needs no tool, and leaves every other model call as it is.

    Put it last in `middleware`, so that it sees the prompt and the tools that the model would get.
    `on_verdict` is called for each turn that the gate considered. With `shadow`, the path of a log, it
    answers nothing and logs what it would have done.
    """

    def __init__(
        self, router: Router, *, shadow: Shadow | None = None, on_verdict: OnVerdict | None = None
    ) -> None:
        super().__init__()
        self._gate = TurnGate(router, shadow, on_verdict)

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], Any]) -> Any:
        step = _step(request)
        if verdict := run_sync(self._gate.skip(step)):
            return _message(verdict)
        response = handler(request)
        self._gate.observe(step, map(_said, response.result))
        return response

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[Any]]
    ) -> Any:
        step = _step(request)
        if verdict := await self._gate.skip(step):
            return _message(verdict)
        response = await handler(request)
        self._gate.observe(step, map(_said, response.result))
        return response

    def flush(self) -> None:
        """Wait until the shadow log holds every finished turn."""
        self._gate.flush()


def _step(request: ModelRequest) -> Step | None:
    settings = (
        {"tool_choice": request.tool_choice, "extra_body": getattr(request.model, "extra_body", None)},
        request.model_settings,
        getattr(request.model, "kwargs", None),  # Those of model.bind(...).
        getattr(request.model, "model_kwargs", None),
    )
    if request.response_format is not None or not all(map(gating.leaves_free, settings)):
        return None
    messages = [_said(each) for each in (request.system_message, *request.messages) if each is not None]
    return Step(messages, [_tool(each) for each in request.tools])


def _message(verdict: Verdict) -> AIMessage:
    usage = verdict.usage
    counts = {
        "input_tokens": usage.prompt_tokens,
        "output_tokens": usage.completion_tokens,
        "total_tokens": usage.tokens,
    }
    return AIMessage(
        verdict.answer,
        response_metadata=gating.summary(verdict),
        usage_metadata=None if usage.tokens is None else counts,
    )


def _said(message: BaseMessage) -> Said:
    if isinstance(message, SystemMessage):
        return Said("system", content_text(message.content))
    if isinstance(message, HumanMessage):
        return Said("user", content_text(message.content))
    if isinstance(message, AIMessage):
        tokens = (message.usage_metadata or {}).get("total_tokens")
        if calls := len(message.tool_calls) + len(message.invalid_tool_calls):
            return Said("tool", "", calls, tokens)
        # Tools that the provider runs show only in the content.
        calls = sum(block["type"] == "server_tool_call" for block in message.content_blocks)
        return Said("assistant", str(message.text), calls, tokens)
    return Said("tool") if isinstance(message, ToolMessage) else UNREADABLE


def _tool(tool: Any) -> Tool:
    if not isinstance(tool, Mapping):
        return gating.offered_tool(tool.name, tool.description)
    fields = tool.get("function") or tool  # One that the provider runs, or a bare schema.
    return gating.offered_tool(fields.get("name") or fields.get("type"), fields.get("description"))
