"""The parts of a chat completion that we read. Servers leave out much, so most are optional."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Logprob:
    token: str
    logprob: float | None = None
    bytes: list[int] | None = None
    top_logprobs: "list[Logprob] | None" = None


@dataclass(frozen=True)
class Logprobs:
    content: list[Logprob] | None = None


@dataclass(frozen=True)
class Part:
    type: str = "text"
    text: str = ""


@dataclass(frozen=True)
class Function:
    name: str | None = None
    arguments: object = None


@dataclass(frozen=True)
class Call:
    function: Function | None = None


@dataclass(frozen=True)
class ChatMessage:
    content: str | list[Part] | None = None
    refusal: str | None = None
    reasoning: object = None
    reasoning_content: object = None
    tool_calls: list[Call] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""

    @property
    def has_reasoning(self) -> bool:
        parts = self.content if isinstance(self.content, list) else []
        return bool(self.reasoning or self.reasoning_content) or any(part.type != "text" for part in parts)


@dataclass(frozen=True)
class Choice:
    message: ChatMessage | None = None
    logprobs: Logprobs | None = None
    finish_reason: str | None = None

    @property
    def tokens(self) -> list[Logprob]:
        return (self.logprobs and self.logprobs.content) or []


@dataclass(frozen=True)
class TokenDetails:
    reasoning_tokens: int | None = None


@dataclass(frozen=True)
class TokenCounts:
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    completion_tokens_details: TokenDetails | None = None


@dataclass(frozen=True)
class ChatCompletion:
    choices: list[Choice]
    model: str | None = None
    usage: TokenCounts | None = None

    @property
    def counts(self) -> TokenCounts:
        # No prompt is free, so a zero there means that the server does not count.
        if not self.usage or self.usage.prompt_tokens == 0:
            return TokenCounts()
        counts = (self.usage.prompt_tokens, self.usage.completion_tokens)
        return self.usage if all(0 <= (count or 0) < 10**12 for count in counts) else TokenCounts()

    @property
    def reasoning_tokens(self) -> int:
        details = self.counts.completion_tokens_details
        return (details and details.reasoning_tokens) or 0

    @property
    def is_well_formed(self) -> bool:
        """A gateway whose provider fails half way through still says 200, with the text so far."""
        return bool(self.choices) and all(
            (choice.message or choice.finish_reason == "content_filter") and choice.finish_reason != "error"
            for choice in self.choices
        )
