"""Middleware for the agents of LangChain and LangGraph."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import reduce
from typing import Any

from tooltriage.agents.messages import UNREADABLE, calling, said
from tooltriage.core.concurrency import run_sync
from tooltriage.core.errors import MissingExtraError
from tooltriage.core.question import Role, Said
from tooltriage.core.result import Decision
from tooltriage.integrations import gating
from tooltriage.integrations.gating import OnVerdict, Shadow, Step, TurnGate
from tooltriage.router import Router

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest
    from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
    from langchain_core.messages.ai import add_usage
    from langchain_core.utils.function_calling import convert_to_openai_tool
except ImportError as error:
    raise MissingExtraError("The LangChain middleware", "langchain") from error

__all__ = ["TriageMiddleware"]

_ROLES: list[tuple[type, Role]] = [(SystemMessage, "system"), (HumanMessage, "user"), (ToolMessage, "tool")]


class TriageMiddleware(AgentMiddleware):  # type: ignore[misc]
    """Answers in place of a call to a public tool, and leaves every other model call as it is.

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
        if decision := run_sync(self._gate.before(step)):
            return _message(decision)
        response = handler(request)
        decision = run_sync(self._gate.after(step, map(_said, response.result)))
        return _message(decision, response.result) if decision else response

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[Any]]
    ) -> Any:
        step = _step(request)
        if decision := await self._gate.before(step):
            return _message(decision)
        response = await handler(request)
        decision = await self._gate.after(step, map(_said, response.result))
        return _message(decision, response.result) if decision else response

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


def _message(decision: Decision, replaced: Sequence[AIMessage] = ()) -> AIMessage:
    usage = decision.usage
    counts = {
        "input_tokens": usage.prompt_tokens,
        "output_tokens": usage.completion_tokens,
        "total_tokens": usage.tokens,
    }
    spent = (each.usage_metadata for each in replaced)
    return AIMessage(
        decision.answer,
        response_metadata=gating.summary(decision),
        usage_metadata=None if usage.tokens is None else reduce(add_usage, spent, counts),
    )


def _said(message: BaseMessage) -> Said:
    if not isinstance(message, AIMessage):
        roles = [role for kind, role in _ROLES if isinstance(message, kind)]
        return said(roles[0], message.content) if roles else UNREADABLE
    tokens = (message.usage_metadata or {}).get("total_tokens")
    if calls := [(each["name"], each["args"]) for each in (*message.tool_calls, *message.invalid_tool_calls)]:
        return calling(calls, tokens)
    # Tools that the provider runs show only in the content.
    hosted = (block["name"] for block in message.content_blocks if block["type"] == "server_tool_call")
    return Said("assistant", str(message.text), tuple(hosted), tokens)


def _tool(tool: Any) -> tuple[object, object, object]:
    fields = tool if isinstance(tool, Mapping) else convert_to_openai_tool(tool)
    fields = fields.get("function") or fields  # One that the provider runs has only a type.
    return fields.get("name") or fields.get("type"), fields.get("description"), fields.get("parameters")
