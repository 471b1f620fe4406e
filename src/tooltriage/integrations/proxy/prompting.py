"""The router's prompts, rewritten to start with the client's messages, which the provider has cached."""

from collections.abc import Mapping
from typing import Any

from tooltriage.integrations.proxy.turns import Chat
from tooltriage.models.briefing import with_background
from tooltriage.models.prompt import Prompt
from tooltriage.models.protocol import Message, Request

DRAFTING = ("draft", "work")
_ABOUT_THE_DRAFT = ("p_true", "verbalised", "recall", "read")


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
