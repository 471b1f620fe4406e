"""What the adapters that gate a framework's model calls share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from tooltriage.agents.gate import Verdict
from tooltriage.agents.recording import Recorder
from tooltriage.agents.shadow import ShadowLog
from tooltriage.agents.turn import AgentTurn
from tooltriage.core.concurrency import call
from tooltriage.core.conversation import Turn, referred_to
from tooltriage.core.errors import InputError
from tooltriage.core.question import Question
from tooltriage.router import Router
from tooltriage.tools import Tool

OnVerdict = Callable[[Verdict], Any]
"""Sync or async."""

Shadow = ShadowLog | str | Path
Role = Literal["system", "user", "assistant", "tool"]

_TEXT_BLOCKS = ("text", "input_text", "output_text")
_UNSEEN_CONTEXT = ("previous_response_id", "conversation", "conversation_id", "prompt", "cached_content")
_SHAPES_THE_REPLY = ("response_format", "guided_json", "structured_outputs", "function_call", "audio")


@dataclass(frozen=True)
class Said:
    """A message of a framework. The role `tool` covers calls as well as their results."""

    role: Role
    text: str | None = ""
    """None for what the gate cannot read, such as an image."""
    tool_calls: int = 0
    tokens: int | None = 0
    """Of the model call that wrote it. None if unknown."""


UNREADABLE = Said("user", None)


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
        if self._recorder or not (step and step.tools and (question := _fresh_question(step.messages))):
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
        question, turn = _fresh_question(step.messages[:start]), [*step.messages[start:], *said]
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


def _fresh_question(messages: Sequence[Said]) -> Question | None:
    if any(each.text is None for each in messages):
        return None
    instructions = "\n\n".join(each.text for each in messages if each.role == "system" and each.text)
    chat = [each for each in messages if each.role != "system"]
    # After anything but an answer, some earlier request is still open.
    if [each.role for each in chat[-2:]] not in (["user"], ["assistant", "user"]):
        return None
    text = (chat[-1].text or "").strip()
    history = tuple(
        Turn(each.role, each.text) for each in chat[:-1] if each.role in ("user", "assistant") and each.text
    )
    # The gate does not read tools' results, and a follow-up may be about them.
    if not text or (
        referred_to(text, history) and any(each.role == "tool" or each.tool_calls for each in chat)
    ):
        return None
    return Question(text, history=history, instructions=instructions.strip())


def text_of(content: object) -> str | None:
    """Of a message's content: a text, or a list of texts and `{"type", "text"}` blocks."""
    parts = [
        each.get("text") if isinstance(each, Mapping) and each.get("type") in _TEXT_BLOCKS else each
        for each in (content if isinstance(content, list | tuple) else [content])
    ]
    texts = [each for each in parts if isinstance(each, str)]
    return "\n".join(texts) if len(texts) == len(parts) else None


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
