"""What the adapters that gate a framework's model calls share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tooltriage.agents.gate import Verdict
from tooltriage.agents.messages import Said, read_question
from tooltriage.agents.recording import Recorder
from tooltriage.agents.shadow import ShadowLog
from tooltriage.agents.turn import AgentTurn
from tooltriage.core.concurrency import call
from tooltriage.core.errors import InputError
from tooltriage.router import Router
from tooltriage.tools import Tool

OnVerdict = Callable[[Verdict], Any]
"""Sync or async."""

Shadow = ShadowLog | str | Path

_UNSEEN_CONTEXT = ("previous_response_id", "conversation", "conversation_id", "prompt", "cached_content")
_SHAPES_THE_REPLY = ("response_format", "guided_json", "structured_outputs", "function_call", "audio")


@dataclass(frozen=True)
class Step:
    """A model call whose settings leave the model free to answer in plain text."""

    messages: Sequence[Said]
    tools: Sequence[Tool]


class TurnGate:
    def __init__(self, router: Router, shadow: Shadow | None, on_verdict: OnVerdict | None) -> None:
        if not isinstance(router, Router):
            raise InputError(f"Expected a Router, not {type(router).__name__}.")
        if on_verdict is not None and (shadow is not None or not callable(on_verdict)):
            raise InputError(
                "on_verdict must be a function that takes a verdict, and is not for shadow mode."
            )
        self._gate = router._gate
        self._recorder = None if shadow is None else Recorder(self._gate, shadow)
        self._on_verdict = on_verdict

    async def skip(self, step: Step | None) -> Verdict | None:
        """The verdict, if the turn can be answered without the agent's model and tools."""
        if self._recorder or not (step and step.tools and (question := read_question(step.messages))):
            return None
        verdict = await self._gate.consider(question, step.tools)
        if self._on_verdict:
            await call(self._on_verdict, verdict)
        return verdict if verdict.skip else None

    def observe(self, step: Step | None, reply: Iterable[Said]) -> None:
        """In shadow mode, log the turn that this reply ends. Its tool loop is among the step's messages."""
        if not (self._recorder and step and step.tools):
            return
        said = list(reply)
        start = max((at + 1 for at, each in enumerate(step.messages) if each.role == "user"), default=0)
        # A turn that the gate could not take is logged with no question, so that savings are not overstated.
        question, turn = read_question(step.messages[:start]), [*step.messages[start:], *said]
        if said and said[-1].role == "assistant" and said[-1].text:
            tokens = [each.tokens for each in turn]
            done = AgentTurn(
                said[-1].text,
                tool_calls=sum(each.tool_calls for each in turn),
                tokens=None if None in tokens else sum(filter(None, tokens)),
            )
            self._recorder.observe(question, done, step.tools)

    def flush(self) -> None:
        if self._recorder:
            self._recorder.flush()


def leaves_free(settings: Mapping[str, Any] | None) -> bool:
    """Whether a request's settings let the model choose between tools and plain text, from what we see."""
    for name, value in (settings or {}).items():
        plain_name = name.removeprefix("openai_").removeprefix("xai_").removeprefix("google_")
        if value and plain_name in (*_UNSEEN_CONTEXT, *_SHAPES_THE_REPLY):
            return False
        if name == "tool_choice" and value not in (None, "auto", {"type": "auto"}):
            return False
        if name in ("extra_body", "extra_args") and isinstance(value, Mapping) and not leaves_free(value):
            return False
    return True


def offered_tool(name: object, description: object = None) -> Tool:
    """A framework's tool as the gate sees it. Nothing says that it does not act."""
    return Tool(str(name or "").strip() or "tool", str(description or ""), kind="acts")


def summary(verdict: Verdict) -> dict[str, Any]:
    """For the metadata of a reply."""
    return {"tooltriage": {"route": verdict.route, "confidence": verdict.confidence, "why": verdict.why}}
