"""The router's prompts, rewritten to start with the client's messages, which the provider has cached."""

from collections.abc import Mapping
from typing import Any

from tooltriage.integrations.proxy.turns import Chat
from tooltriage.models.briefing import with_background
from tooltriage.models.prompt import Prompt
from tooltriage.models.protocol import Message, Request


def is_draft(request: Request, prompts: Mapping[str, Prompt]) -> bool:
    return request.temperature == 0 and _drafting_prompt(request, prompts) is not None


def messages_for(chat: Chat, request: Request, prompts: Mapping[str, Prompt]) -> list[dict[str, Any]]:
    if is_draft(request, prompts):
        return chat.messages
    *earlier, asked = chat.messages
    question = chat.question
    if prompt := _drafting_prompt(request, prompts):
        # A sample only has to confirm the draft, and a short one is cheaper and easier to compare.
        return [*earlier, asked | {"content": f"{question.text}\n\n{prompt.instructions}"}]
    (background,) = with_background("", [Message("user", "")], question.history, question.instructions)
    system, *turns = request.messages
    later = [{"role": turn.role, "content": turn.content.removeprefix(background.content)} for turn in turns]
    later[0]["content"] = f"{system.content}\n\n{later[0]['content']}"
    return [*earlier, *later]


def _drafting_prompt(request: Request, prompts: Mapping[str, Prompt]) -> Prompt | None:
    drafting = (prompts["draft"], prompts["work"])
    return next(
        (each for each in drafting if request.messages[0].content.startswith(each.instructions)), None
    )
