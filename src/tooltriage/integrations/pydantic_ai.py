"""A gate in front of a pydantic-ai model."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Any

from tooltriage.agents.messages import UNREADABLE, calling, said
from tooltriage.core.errors import MissingExtraError
from tooltriage.core.question import Said
from tooltriage.core.result import Decision
from tooltriage.integrations import gating
from tooltriage.integrations.gating import OnVerdict, Shadow, Step, TurnGate
from tooltriage.router import Router

try:
    from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart
    from pydantic_ai.models import CompletedStreamedResponse, Model, ModelRequestParameters, StreamedResponse
    from pydantic_ai.models.wrapper import WrapperModel
    from pydantic_ai.settings import ModelSettings
    from pydantic_ai.usage import RequestUsage
except ImportError as error:
    raise MissingExtraError("The pydantic-ai adapter", "pydantic-ai") from error

__all__ = ["TriageModel"]


class TriageModel(WrapperModel):  # type: ignore[misc]
    """Answers in place of a call to a public tool, and passes every other request to `model`.

    As a model it sees the final prompt, and the agent's hooks and validators still check its answers.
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
        gate = TurnGate(router, shadow, on_verdict)
        super().__init__(model)
        self._gate = gate

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        request = (messages, model_settings, model_request_parameters)
        step = self._step(*request)
        if decision := await self._gate.before(step):
            return _response(decision, RequestUsage())
        response = await super().request(*request)
        decision = await self._gate.after(step, [_responded(response)])
        return _response(decision, response.usage) if decision else response

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: Any = None,
    ) -> AsyncIterator[StreamedResponse]:
        request = (messages, model_settings, model_request_parameters)
        step = self._step(*request)
        decision, usage = await self._gate.before(step), RequestUsage()
        if not decision:
            async with super().request_stream(*request, run_context) as stream:
                reply = stream
                if step and step.awaited:
                    reply = _Held(model_request_parameters, stream)
                    is_whole = await reply.read_while_replaceable(step)
                    decision = await self._gate.after(step, [_responded(stream.get())] * is_whole)
                if not decision:
                    yield reply
            usage = stream.get().usage
            if reply is stream and (response := stream.get()).state == "complete":
                await self._gate.after(step, [_responded(response)])
        if decision:
            yield CompletedStreamedResponse(
                _response(decision, usage),
                model_request_parameters=model_request_parameters,
                replay_events=True,
            )

    def flush(self) -> None:
        """Wait until the shadow log holds every finished turn."""
        self._gate.flush()

    def _step(
        self, messages: list[ModelMessage], settings: ModelSettings | None, offer: ModelRequestParameters
    ) -> Step | None:
        wants_text = offer.output_mode == "text" and offer.allow_text_output and not offer.allow_image_output
        if not (wants_text and gating.leaves_free({**(self.settings or {}), **(settings or {})})):
            return None
        tools = [(each.name, each.description, each.parameters_json_schema) for each in offer.function_tools]
        tools += [(each.kind, None, None) for each in offer.native_tools]
        return Step(list(_said(messages, offer)), tools)


class _Held(StreamedResponse):  # type: ignore[misc]
    """A stream whose first events have been read already, and are given again."""

    def __init__(self, parameters: ModelRequestParameters, stream: StreamedResponse) -> None:
        super().__init__(parameters)
        self._stream, self._events = stream, aiter(stream)
        self._read: list[Any] = []

    async def read_while_replaceable(self, step: Step) -> bool:
        """Whether the reply ended with no text, and no call that must pass."""
        async for event in self._events:
            self._read.append(event)
            so_far = self._stream.get()
            if (so_far.text or "").strip() or not step.may_replace(
                each.tool_name for each in so_far.tool_calls
            ):
                return False
        return True

    async def _get_event_iterator(self) -> AsyncIterator[Any]:
        # The ends of parts and the final result are worked out again from the others.
        async for event in _chain(self._read, self._events):
            if event.event_kind in ("part_start", "part_delta"):
                self._parts_manager.apply_event(event)
                yield event

    def get(self) -> ModelResponse:
        return self._stream.get()

    async def close_stream(self) -> None:
        await self._stream.cancel()

    usage = property(lambda self: self._stream.usage)
    model_name = property(lambda self: self._stream.model_name)
    provider_name = property(lambda self: self._stream.provider_name)
    provider_url = property(lambda self: self._stream.provider_url)
    timestamp = property(lambda self: self._stream.timestamp)


async def _chain(first: list[Any], rest: AsyncIterator[Any]) -> AsyncIterator[Any]:
    for event in first:
        yield event
    async for event in rest:
        yield event


def _response(decision: Decision, replaced: RequestUsage) -> ModelResponse:
    usage = decision.usage
    own = RequestUsage(input_tokens=usage.prompt_tokens or 0, output_tokens=usage.completion_tokens or 0)
    return ModelResponse(
        [TextPart(decision.answer)],
        usage=replaced + own,
        model_name="tooltriage",
        finish_reason="stop",
        metadata=gating.summary(decision),
    )


def _said(messages: list[ModelMessage], offer: ModelRequestParameters) -> Iterator[Said]:
    if offer.instruction_parts:
        yield from (Said("system", each.content) for each in offer.instruction_parts)
    elif messages:
        yield Said("system", getattr(messages[-1], "instructions", None) or "")
    for message in messages:
        if isinstance(message, ModelResponse):
            yield _responded(message)
        else:
            yield from map(_requested, message.parts)


def _responded(message: ModelResponse) -> Said:
    kinds = [part.part_kind for part in message.parts if part.part_kind not in ("text", "thinking")]
    if any("tool" not in kind for kind in kinds):
        return UNREADABLE
    tokens = message.usage.total_tokens or None
    if message.tool_calls:
        return calling(((each.tool_name, each.args) for each in message.tool_calls), tokens)
    return Said(
        "assistant", message.text or "", tuple(kind for kind in kinds if kind.endswith("call")), tokens
    )


def _requested(part: Any) -> Said:
    if part.part_kind == "system-prompt":
        return Said("system", part.content)
    if part.part_kind == "user-prompt":
        asked = said("user", part.content)
        # A validator's request for another answer comes fenced, and is no question.
        return Said("user") if "</pyai:" in asked.content else asked
    if part.part_kind == "tool-return":
        return UNREADABLE if part.files else Said("tool", part.model_response_str())
    if getattr(part, "tool_name", None):
        return Said("tool", str(part.content))
    return Said("user") if part.part_kind.startswith("retry") else UNREADABLE
