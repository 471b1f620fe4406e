"""A gate in front of a pydantic-ai model."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Any

from tooltriage.agents.gate import Verdict
from tooltriage.agents.messages import UNREADABLE, Said, content_text
from tooltriage.core.errors import MissingExtraError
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
    """Answers a fresh user turn that needs no tool, and passes every other request to `model`.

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
        if verdict := await self._gate.skip(step):
            return _response(verdict)
        response = await super().request(*request)
        self._gate.observe(step, [_responded(response)])
        return response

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
        if verdict := await self._gate.skip(step):
            yield CompletedStreamedResponse(
                _response(verdict), model_request_parameters=model_request_parameters, replay_events=True
            )
            return
        async with super().request_stream(*request, run_context) as stream:
            yield stream
        if (response := stream.get()).state == "complete":
            self._gate.observe(step, [_responded(response)])

    def flush(self) -> None:
        """Wait until the shadow log holds every finished turn."""
        self._gate.flush()

    def _step(
        self, messages: list[ModelMessage], settings: ModelSettings | None, offer: ModelRequestParameters
    ) -> Step | None:
        wants_text = offer.output_mode == "text" and offer.allow_text_output and not offer.allow_image_output
        if not (wants_text and gating.leaves_free({**(self.settings or {}), **(settings or {})})):
            return None
        tools = [gating.offered_tool(each.name, each.description) for each in offer.function_tools]
        tools += [gating.offered_tool(each.kind) for each in offer.native_tools]
        return Step(list(_said(messages, offer)), tools)


def _response(verdict: Verdict) -> ModelResponse:
    usage = verdict.usage
    return ModelResponse(
        [TextPart(verdict.answer)],
        usage=RequestUsage(input_tokens=usage.prompt_tokens or 0, output_tokens=usage.completion_tokens or 0),
        model_name="tooltriage",
        finish_reason="stop",
        metadata=gating.summary(verdict),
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
    calls, tokens = sum(kind.endswith("call") for kind in kinds), message.usage.total_tokens or None
    return Said("tool" if message.tool_calls else "assistant", message.text or "", calls, tokens)


def _requested(part: Any) -> Said:
    if part.part_kind == "system-prompt":
        return Said("system", part.content)
    if part.part_kind == "user-prompt":
        return Said("user", content_text(part.content))
    if getattr(part, "tool_name", None):
        return Said("tool")
    # A validator's request for another answer is no question.
    return Said("user") if part.part_kind.startswith("retry") else UNREADABLE
