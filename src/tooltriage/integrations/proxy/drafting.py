"""Asking the upstream for a draft, behind the client's own prefix and with the client's own key."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from tooltriage.core.concurrency import gather
from tooltriage.core.errors import LimitError, ModelError, OutageError
from tooltriage.core.usage import Usage
from tooltriage.integrations.proxy.economics import Prices
from tooltriage.integrations.proxy.exchange import Headers, RefusedError, parse_object
from tooltriage.integrations.proxy.turns import ACCOUNTING, SAMPLING, Chat
from tooltriage.integrations.proxy.upstream import Upstream, is_trouble
from tooltriage.integrations.proxy.usage import Counts, added
from tooltriage.models.openai.dialect import CAP_FIELDS, Dialect
from tooltriage.models.openai.reading import Served, read_choice
from tooltriage.models.openai.rejection import Rejection
from tooltriage.models.prompt import Prompt, with_background
from tooltriage.models.protocol import Abilities, Message, Reply, Request
from tooltriage.wire import CHAT

DRAFTING = ("draft", "work")
_ABOUT_THE_DRAFT = ("p_true", "verbalised", "recall", "read")
LONGEST_DRAFT = 512


def conversation_prompt(request: Request, prompts: Mapping[str, Prompt]) -> str | None:
    """The name of the request's prompt, if that is one which needs the client's conversation."""
    system = request.messages[0].content
    return next(
        (name for name in (*DRAFTING, *_ABOUT_THE_DRAFT) if system.startswith(prompts[name].instructions)),
        None,
    )


def sample_messages(chat: Chat, prompt: Prompt) -> list[dict[str, Any]]:
    """A sample only has to confirm the draft, and a short one is cheaper and easier to compare."""
    messages = chat.messages
    messages[chat.asked_at] = messages[chat.asked_at] | {
        "content": f"{chat.question.text}\n\n{prompt.instructions}"
    }
    return messages


def check_messages(chat: Chat, request: Request) -> list[dict[str, Any]]:
    question = chat.question
    (background,) = with_background("", [Message("user", "")], question.history, question.instructions)
    system, *turns = request.messages
    later = [{"role": turn.role, "content": turn.content.removeprefix(background.content)} for turn in turns]
    later[0]["content"] = f"{system.content}\n\n{later[0]['content']}"
    return [*chat.messages[: chat.asked_at], *later]


@dataclass(frozen=True)
class Drafted:
    """The upstream's reply without public tools, which a skip hands on."""

    text: str
    completion: dict[str, Any]
    headers: Headers


@dataclass(repr=False)
class Drafter:
    """The model for one turn. It keeps nothing for the next but what `dialect` learns of the server."""

    upstream: Upstream
    chat: Chat
    model: str
    dialect: Dialect
    prompts: Mapping[str, Prompt]
    prices: Prices | None
    most_requests: float = math.inf
    drafted: Drafted | None = None
    requests: int = 0
    """Those that repeat the conversation, less any turned away for a cause unrelated to the turn."""
    check_tokens: int = 0
    """Of the others."""
    unaffordable: int = 0
    spent: Counts = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"openai:{self.model}"

    @property
    def abilities(self) -> Abilities:
        return Abilities(logprobs=self.dialect.takes("logprobs"), tool_calls=True)

    async def generate(self, request: Request) -> Reply:
        replies = []
        afford = self._afford if conversation_prompt(request, self.prompts) else lambda requests: None
        if request.samples > 1 and self.dialect.takes("n"):
            afford(1)
            replies.append(await self._ask(request))
        missing = request.sample_indexes[len(replies[0].completions) if replies else 0 :]
        afford(len(missing))
        replies += await gather(self._ask(replace(request, samples=1, first_sample=at)) for at in missing)
        completions = tuple(completion for reply in replies for completion in reply.completions)
        return Reply(completions, sum((reply.usage for reply in replies), Usage()), replies[0].model)

    def _afford(self, requests: int) -> None:
        if requests and self.requests + requests > self.most_requests:
            self.unaffordable = requests
            raise LimitError("Sampling would cost more than the tool loop.")

    async def _ask(self, request: Request) -> Reply:
        usage, dropped = Usage(), set[str]()
        prompt = conversation_prompt(request, self.prompts)
        is_draft = prompt in DRAFTING and request.temperature == 0
        while True:
            body, ours = self._body(request, prompt, is_draft, dropped)
            self.requests += bool(prompt)
            status, headers, content = await self._post(body)
            if not 200 <= status < 300:
                refused = Rejection.parse(status, content.decode(errors="replace")).refused_field(ours)
                self.requests -= bool(prompt) and (refused is not None or status not in (400, 422))
                if refused is None or refused in dropped:
                    # Its words are left out, since they may echo the client's key.
                    kind = OutageError if is_trouble(status) else ModelError
                    raise kind(f"The upstream answered with HTTP {status}.")
                dropped.add(refused)
                continue
            document, reply = _parse(content)
            usage += self._charge(document, reply)
            self.check_tokens += reply.tokens.prompt if reply.tokens and not prompt else 0
            unopened = self.dialect.unopened_thinking
            readings = [read_choice(each, request.stop, unopened_thinking=unopened) for each in reply.choices]
            self.dialect.refused.update(dropped)
            self.dialect.learn(ours | ({"tools": True} if request.tools else {}), reply, readings)
            completions = tuple(reading.completion for reading in readings[: request.samples])
            if not request.tools and any(completion.calls for completion in completions):
                if "tools" not in body:
                    raise ModelError("The model called a tool that it was not offered.")
                self.dialect.ignored.add("tool_choice")
                continue
            if is_draft:
                self.drafted = Drafted(completions[0].text, document, headers)
            return Reply(completions, usage, reply.model)

    def _body(
        self, request: Request, prompt: str | None, is_draft: bool, dropped: set[str]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The request for the upstream, and the fields in it that are ours."""
        body = self.chat.unstreamed
        wanted = replace(
            request, stop=(), tools=(), max_tokens=LONGEST_DRAFT if is_draft else request.max_tokens
        )
        ours: dict[str, Any] = self.dialect.fields(wanted, self.dialect.thinking_room, dropped)
        if prompt is None:
            body = {name: body[name] for name in ACCOUNTING if name in body}
            body["messages"] = [asdict(message) for message in request.messages]
            return body | ours | {"model": self.model}, ours
        if is_draft:  # It may become the answer, so it is sampled as the client asked.
            ours.pop("temperature", None)
        else:  # With the client's seed or narrow sampling, samples would agree whatever the model knows.
            body = {name: value for name, value in body.items() if name not in SAMPLING}
            sample = prompt in DRAFTING
            body["messages"] = (
                sample_messages(self.chat, self.prompts[prompt])
                if sample
                else check_messages(self.chat, request)
            )
        for name in CAP_FIELDS:
            if isinstance(cap := body.get(name), int):
                body[name] = min([cap, *(ours.pop(each) for each in CAP_FIELDS if each in ours)])
        if callable_tools := {each["name"] for each in request.tools}:
            body["tools"] = [each for each in body["tools"] if each["function"]["name"] in callable_tools]
        elif self.dialect.takes("tool_choice") and "tool_choice" not in dropped:
            ours["tool_choice"] = "none"
        else:  # The only other way to switch them off. This prefix is cached too, but on its own.
            for name in ("tools", "tool_choice", "parallel_tool_calls"):
                body.pop(name, None)
        return body | ours | {"model": self.model}, ours

    async def _post(self, body: dict[str, Any]) -> tuple[int, Headers, bytes]:
        try:
            return await self.upstream.fetch(self.chat.call.with_body(body))
        except RefusedError as error:
            raise OutageError(str(error)) from None

    def _charge(self, document: dict[str, Any], reply: Served) -> Usage:
        self.spent = added(self.spent, document.get("usage") or {})
        return Usage(
            model_calls=len(reply.choices),
            prompt_tokens=reply.tokens.prompt if reply.tokens else None,
            completion_tokens=reply.tokens.completion if reply.tokens else None,
            cost=self.prices.of(document.get("usage")) if self.prices else None,
        )


def _parse(content: bytes) -> tuple[dict[str, Any], Served]:
    if (reply := Served.parse(CHAT, content)) and (document := parse_object(content)):
        return document, reply
    raise OutageError("The upstream did not return a chat completion.")
