"""How each API's request is changed to ask for a draft, and the draft changed back to answer the client."""

import json
from collections.abc import Collection

from tooltriage.integrations.proxy.turns import Asked
from tooltriage.models.openai.dialect import CAP_FIELDS
from tooltriage.wire import CHAT, MESSAGES, RESPONSES
from tooltriage.wire.codec import Json, at, count_at, list_at, object_at, without
from tooltriage.wire.messages import THINKING
from tooltriage.wire.responses import LOGPROBS, input_items
from tooltriage.wire.vocabulary import Reply

SAMPLING = (
    *("temperature", "top_p", "top_k", "min_p", "seed"),
    *("presence_penalty", "frequency_penalty", "logit_bias"),
)
OF_TOOLS = ("tools", "tool_choice", "parallel_tool_calls", "max_tool_calls")
OF_THE_PROMPT = (
    *("messages", "input", "system", "instructions", "previous_response_id", "context_management"),
    *("include", "container", "mcp_servers", "diagnostics"),
    *("cache_control", "prompt_cache_key", "prompt_cache_options", *OF_TOOLS),
)
OF_THE_CONVERSATION = (
    *("response_format", "text", "output_config", "output_format", "verbosity", "prediction"),
    *("stop", "stop_sequences", "max_output_tokens", "thinking", *CAP_FIELDS, *SAMPLING, *OF_THE_PROMPT),
)
"""A request of the proxy's own has all the client's other fields, which may say where data is to go."""

_FROM_MEMORY = (
    "Reply to the user from your own knowledge, or call another tool if one is needed. "
    "Mention neither searching nor this note. If you do not know, say so."
)
_LEAST_OUTPUT_TOKENS = 16


class Rewriter:
    """For Chat Completions, whose names for fields the others translate."""

    lacks: tuple[str, ...] = ()
    """Fields that the API does not have."""
    needs: tuple[str, ...] = ()
    """Those that no draft can do without."""

    def with_fields(self, body: Json, fields: Json) -> Json:
        """A cap of the client's is never raised."""
        caps = [fields[name] for name in CAP_FIELDS if name in fields]
        if theirs := {name: min([cap, *caps]) for name in CAP_FIELDS if (cap := count_at(body, name))}:
            return body | without(fields, *CAP_FIELDS) | theirs
        return body | fields

    def with_only(self, asked: Asked, names: Collection[str], proposal: Json | None) -> Json:
        """The request, with every tool still listed for the cache's sake, and only these callable."""
        allowed = [
            {"type": kind, kind: {"name": at(tool, kind, "name")}}
            for tool in tools_named(asked, names)
            if (kind := at(tool, "type") or "function")
        ]
        choice = {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": allowed}}
        return asked.unstreamed | {"tool_choice": choice if names else "none"}

    def unshared(self, asked: Asked, body: Json) -> int:
        """Characters of the client's prompt for which this body cannot use the client's cache."""
        return 0 if body.get("tools") == asked.body["tools"] else asked.characters

    def asking(self, body: Json, text: str) -> Json:
        """With this in place of the user's question. Many chat templates refuse two of theirs in a row."""
        messages = list(body["messages"])
        last = max(number for number, each in enumerate(messages) if at(each, "role") == "user")
        messages[last] = messages[last] | {"content": text}
        return body | {"messages": messages}

    def unformatted(self, body: Json) -> Json:
        return without(body, "response_format")

    def unstored(self, body: Json) -> Json:
        """OpenAI refuses metadata for a completion that it is not to store."""
        return without(body, "store", "metadata") if body.get("store") else body

    def restored(self, asked: Asked, sent: Json, draft: Json) -> Json:
        """The draft, as the reply to the client's own request."""
        # Some servers give an empty list of calls, which others refuse to be sent.
        message = {"role": "assistant"} | without(object_at(draft["choices"][0], "message"), "tool_calls")
        choice = {"index": 0, "message": message, "finish_reason": "stop", "logprobs": None}
        return CHAT.write_reply(Reply(model=asked.model)) | draft | {"choices": [choice]}


class _ResponsesRewriter(Rewriter):
    lacks = ("n", "seed", "max_completion_tokens")
    needs = ("max_tokens",)

    def with_fields(self, body: Json, fields: Json) -> Json:
        cap = max(fields["max_tokens"], _LEAST_OUTPUT_TOKENS)
        body = body | {"max_output_tokens": min(count_at(body, "max_output_tokens") or cap, cap)}
        if fields.get("logprobs"):
            body["include"] = [*list_at(body, "include"), LOGPROBS]
        return body | without(fields, "max_tokens", "logprobs")

    def with_only(self, asked: Asked, names: Collection[str], proposal: Json | None) -> Json:
        allowed = [
            {key: tool[key] for key in ("type", "name", "server_label") if key in tool}
            for tool in tools_named(asked, names)
        ]
        choice = {"type": "allowed_tools", "mode": "auto", "tools": allowed}
        return asked.unstreamed | {"tool_choice": choice if names else "none"}

    def asking(self, body: Json, text: str) -> Json:
        """A cache entry ends with a message, so lengthening the last one would miss it."""
        return body | {"input": [*input_items(body), {"role": "user", "content": text}]}

    def unformatted(self, body: Json) -> Json:
        return body | {"text": without(object_at(body, "text"), "format")} if "text" in body else body

    def unstored(self, body: Json) -> Json:
        return body | {"store": False}

    def restored(self, asked: Asked, sent: Json, draft: Json) -> Json:
        defaults: Json = {"tool_choice": "auto", "tools": [], "max_output_tokens": None, "top_logprobs": 0}
        echoed = {name: asked.body.get(name) or value for name, value in defaults.items()}
        if sent.get("tools") == asked.body["tools"]:
            del echoed["tools"]  # The upstream's echo has their defaults filled in.
        output = [
            item | {"content": [object_at(part) | {"logprobs": []} for part in list_at(item, "content")]}
            if at(item, "type") == "message"
            else item
            for item in list_at(draft, "output")
        ]
        return draft | echoed | {"output": output}


class _MessagesRewriter(Rewriter):
    """Signed thinking is bound to the tools and to all that came before it, so those are only added to."""

    lacks = ("n", "seed", "max_completion_tokens", "logprobs", "temperature")
    needs = ("max_tokens", "tool_choice", "allowed_tools")

    def with_fields(self, body: Json, fields: Json) -> Json:
        cap = fields["max_tokens"] + (count_at(body, "thinking", "budget_tokens") or 0)
        return body | {"max_tokens": min(count_at(body, "max_tokens") or cap, cap)}

    def with_only(self, asked: Asked, names: Collection[str], proposal: Json | None) -> Json:
        """The API can switch off all tools or none, so for some of them the model is told."""
        body = asked.unstreamed
        if not names:
            return body | {"tool_choice": {"type": "none"}}
        off = ", ".join(each.name for each in asked.request.tools if each.name not in names)
        note = f"These tools are switched off for this reply: {off}. {_FROM_MEMORY}"
        if proposal is None:
            return self.asking(body, note)
        calls = MESSAGES.read_reply(proposal).calls
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": note} for call in calls]
        said = [{"role": "assistant", "content": proposal["content"]}, {"role": "user", "content": results}]
        return body | {"messages": [*body["messages"], *said]}

    def unshared(self, asked: Asked, body: Json) -> int:
        if body.get("tool_choice") != asked.body.get("tool_choice"):
            return super().unshared(asked, body) or len(json.dumps(asked.body["messages"]))
        return super().unshared(asked, body)

    def asking(self, body: Json, text: str) -> Json:
        *earlier, last = body["messages"]
        if at(last, "role") != "user":
            return body | {"messages": [*earlier, last, {"role": "user", "content": text}]}
        blocks = list_at(last, "content") or [{"type": "text", "text": last["content"]}]
        return body | {"messages": [*earlier, last | {"content": [*blocks, {"type": "text", "text": text}]}]}

    def unformatted(self, body: Json) -> Json:
        rest = without(object_at(body, "output_config"), "format")
        return without(body, "output_config", "output_format") | ({"output_config": rest} if rest else {})

    def restored(self, asked: Asked, sent: Json, draft: Json) -> Json:
        if all(sent.get(name) == asked.body.get(name) for name in ("model", "messages", "tools")):
            return draft
        # Its signature is for a request that the client never made, and would be refused in the next.
        return draft | {
            "content": [block for block in list_at(draft, "content") if at(block, "type") not in THINKING]
        }


REWRITERS = {CHAT: Rewriter(), RESPONSES: _ResponsesRewriter(), MESSAGES: _MessagesRewriter()}


def tools_named(asked: Asked, names: Collection[str]) -> list[Json]:
    pairs = zip(list_at(asked.body, "tools"), asked.request.tools, strict=False)
    return [given for given, tool in pairs if tool.name in names]
