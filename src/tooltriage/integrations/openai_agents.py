"""A gate in front of a model of the OpenAI Agents SDK."""

import inspect
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing
from typing import Any

from tooltriage.agents.gate import Verdict
from tooltriage.agents.messages import UNREADABLE, Said, content_text
from tooltriage.core.errors import InputError, MissingExtraError
from tooltriage.integrations import gating
from tooltriage.integrations.gating import OnVerdict, Shadow, Step, TurnGate
from tooltriage.router import Router

try:
    from agents import Model, ModelResponse, MultiProvider, Usage
    from agents.models.fake_id import FAKE_RESPONSES_ID
    from openai.types import responses
except ImportError as error:
    raise MissingExtraError("The OpenAI Agents adapter", "openai-agents") from error

__all__ = ["TriageModel"]

_REQUEST = inspect.signature(Model.get_response)
# A handoff leads to instructions that the gate cannot see, as do a stored prompt and a stored conversation.
_NOT_FOR_THE_GATE = ("handoffs", "prompt", "previous_response_id", "conversation_id")


class TriageModel(Model):  # type: ignore[misc]
    """Answers a fresh user turn that needs no tool, and passes every other request to `model`.

    `on_verdict` is called for each turn that the gate considered. With `shadow`, the path of a log, it
    answers nothing and logs what it would have done.
    """

    def __init__(
        self,
        router: Router,
        model: Model | str,
        *,
        shadow: Shadow | None = None,
        on_verdict: OnVerdict | None = None,
    ) -> None:
        if not isinstance(model, Model | str):
            raise InputError(f"Expected a model of the Agents SDK or its name, not {type(model).__name__}.")
        self._gate = TurnGate(router, shadow, on_verdict)
        self._model = MultiProvider().get_model(model) if isinstance(model, str) else model

    async def get_response(self, *values: Any, **named: Any) -> ModelResponse:
        step = _step(_REQUEST.bind_partial(self, *values, **named).arguments)
        if verdict := await self._gate.skip(step):
            return ModelResponse([_message(verdict)], _usage(verdict), response_id=None)
        response = await self._model.get_response(*values, **named)
        self._gate.observe(step, _replied(response.output))
        return response

    async def stream_response(self, *values: Any, **named: Any) -> AsyncIterator[Any]:
        step = _step(_REQUEST.bind_partial(self, *values, **named).arguments)
        if verdict := await self._gate.skip(step):
            for number, (kind, fields) in enumerate(_events(verdict)):
                yield kind(sequence_number=number, **fields)
            return
        async with aclosing(self._model.stream_response(*values, **named)) as events:
            async for event in events:
                if isinstance(event, responses.ResponseCompletedEvent):
                    self._gate.observe(step, _replied(event.response.output))
                yield event

    def flush(self) -> None:
        """Wait until the shadow log holds every finished turn."""
        self._gate.flush()

    def get_default_model_settings(self) -> Any:
        return self._model.get_default_model_settings()

    def get_retry_advice(self, request: Any) -> Any:
        return self._model.get_retry_advice(request)

    async def close(self) -> None:
        await self._model.close()

    async def _cleanup_on_run_end(self, owner: object) -> None:
        await self._model._cleanup_on_run_end(owner)

    def __getattr__(self, name: str) -> Any:
        """The runner looks for optional attributes, such as the support for prompt caching."""
        if name == "_model" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._model, name)


def _step(request: Mapping[str, Any]) -> Step | None:
    schema, items = request.get("output_schema"), request["input"]
    if any(map(request.get, _NOT_FOR_THE_GATE)) or not (schema is None or schema.is_plain_text()):
        return None
    if not gating.leaves_free(vars(request["model_settings"])):
        return None
    messages = [Said("user", items)] if isinstance(items, str) else map(_said, items)
    tools = [gating.offered_tool(each.name, getattr(each, "description", None)) for each in request["tools"]]
    return Step([Said("system", request["system_instructions"] or ""), *messages], tools)


def _said(item: Any) -> Said:
    """Items do not say what they cost."""
    if not isinstance(item, Mapping):
        return UNREADABLE
    role, kind = item.get("role"), str(item.get("type"))
    if role in ("system", "developer", "user", "assistant"):
        return Said("system" if role == "developer" else role, content_text(item.get("content")), tokens=None)
    if kind == "reasoning":
        return Said("assistant")
    if kind.endswith(("_call", "_call_output")):
        return Said("tool", tool_calls=int(kind.endswith("_call")))
    return UNREADABLE


def _replied(output: list[Any]) -> Iterator[Said]:
    """Nothing while the agent has a function to run, whatever the model says beside the call."""
    if all(item.type != "function_call" for item in output):
        yield from (_said(item.model_dump()) for item in output)


def _message(verdict: Verdict) -> Any:
    """The SDK leaves this id out when it sends the message back to OpenAI as history."""
    text = responses.ResponseOutputText(type="output_text", text=verdict.answer, annotations=[])
    return responses.ResponseOutputMessage(
        id=FAKE_RESPONSES_ID, type="message", role="assistant", status="completed", content=[text]
    )


def _usage(verdict: Verdict) -> Usage:
    used = verdict.usage
    return Usage(
        requests=used.model_calls,
        input_tokens=used.prompt_tokens or 0,
        output_tokens=used.completion_tokens or 0,
        total_tokens=used.tokens or 0,
    )


def _events(verdict: Verdict) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Those of a reply that comes in one piece."""
    message, usage = _message(verdict), vars(_usage(verdict))
    begun = responses.Response(
        id=FAKE_RESPONSES_ID,
        object="response",
        created_at=time.time(),
        model="tooltriage",
        status="in_progress",
        output=[],
        tools=[],
        tool_choice="auto",
        parallel_tool_calls=False,
    )
    counts = responses.ResponseUsage(**{name: usage[name] for name in responses.ResponseUsage.model_fields})
    done = begun.model_copy(update={"status": "completed", "output": [message], "usage": counts})
    empty = message.model_copy(update={"status": "in_progress", "content": []})
    item = {"output_index": 0}
    text = {**item, "item_id": message.id, "content_index": 0, "logprobs": []}
    yield responses.ResponseCreatedEvent, {"type": "response.created", "response": begun}
    yield (
        responses.ResponseOutputItemAddedEvent,
        {"type": "response.output_item.added", "item": empty, **item},
    )
    delta = {"type": "response.output_text.delta", "delta": verdict.answer, **text}
    yield responses.ResponseTextDeltaEvent, delta
    yield (
        responses.ResponseOutputItemDoneEvent,
        {"type": "response.output_item.done", "item": message, **item},
    )
    yield responses.ResponseCompletedEvent, {"type": "response.completed", "response": done}
