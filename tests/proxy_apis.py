"""Responses and Messages as faces of a scripted Chat Completions model, with the providers' own rules.

Requests are read and replies written here, not by the codecs, so that a codec's mistake shows.
"""

import hashlib
import json
import uuid


class RefusedError(Exception):
    pass


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def text_of(content):
    return content if isinstance(content, str) else "\n".join(p["text"] for p in content if "text" in p)


def functions(names):
    return [{"type": "function", "function": {"name": name}} for name in names]


def refuse_fields(body, *names):
    for name in set(names) & body.keys():
        raise RefusedError(f"Unknown parameter: '{name}'.")


class Responses:
    def __init__(self):
        self.stored = {}
        """The whole history, by the id of a response or a conversation."""

    def history(self, body):
        given, previous = body.get("input"), body.get("previous_response_id")
        if not isinstance(given, str | list):
            raise RefusedError("Missing required parameter: 'input'.")
        if previous and previous not in self.stored:
            raise RefusedError("Previous response not found.")
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        return self.stored.get(previous or body.get("conversation"), []) + items

    def as_chat(self, body):
        refuse_fields(
            body, "n", "seed", "stop", "logprobs", "max_tokens", "max_completion_tokens", "messages"
        )
        messages = []
        for item in self.history(body):
            if item.get("type") == "reasoning" and item["encrypted_content"] != item["id"][::-1]:
                raise RefusedError("The encrypted content could not be verified.")
            if item.get("type") in ("function_call", "function_call_output"):
                messages.append({"role": "tool" if "output" in item else "assistant"})
            elif "role" in item:
                messages.append({"role": item["role"], "content": text_of(item["content"])})
        choice = body.get("tool_choice")
        tools = choice["tools"] if isinstance(choice, dict) else body.get("tools", ())
        return {
            "messages": messages,
            "tools": functions(tool.get("name", tool["type"]) for tool in tools if choice != "none"),
            "hosted": [tool["type"] for tool in tools if tool["type"] != "function"],
            "logprobs": "message.output_text.logprobs" in body.get("include", ()),
            "response_format": body.get("text", {}).get("format"),
        }

    def document(self, body, choice, model, usage):
        message, output = choice["message"], []
        if body.get("reasoning"):
            id_, summary = new_id("rs"), [{"type": "summary_text", "text": "Hm."}]
            output.append(
                {"type": "reasoning", "id": id_, "summary": summary, "encrypted_content": id_[::-1]}
            )
        if choice.get("searched"):
            action = {"type": "search", "query": "capital"}
            output.append({"type": "web_search_call", "id": new_id("ws"), "action": action})
        for call in message.get("tool_calls", ()):
            ids = {"id": new_id("fc"), "call_id": new_id("call")}
            output.append({"type": "function_call", "status": "completed", **ids, **call["function"]})
        if "content" in message:
            scored = choice.get("logprobs", {}).get("content", ())
            logprobs = [each | {"bytes": [], "top_logprobs": []} for each in scored]
            part = {
                "type": "output_text",
                "text": message["content"],
                "annotations": [],
                "logprobs": logprobs,
            }
            ids = {"id": new_id("msg"), "status": "completed"}
            output.append({"type": "message", "role": "assistant", "content": [part], **ids})
        id_ = new_id("resp")
        if body.get("store") is not False:
            self.stored[body.get("conversation") or id_] = self.history(body) + output
        return {
            "id": id_,
            "object": "response",
            "created_at": 1,
            "model": model,
            "status": "completed",
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": body.get("tool_choice", "auto"),
            "tools": body.get("tools", []),
            "max_output_tokens": body.get("max_output_tokens"),
            "usage": {
                "input_tokens": usage["prompt_tokens"],
                "output_tokens": usage["completion_tokens"],
                "total_tokens": usage["total_tokens"],
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens_details": {"reasoning_tokens": 0},
            },
        }


def blocks_of(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def signature(body, earlier):
    """It is bound to the system prompt, the tools and the messages before it."""
    said = [[block.get("text") or block["type"] for block in blocks_of(each)] for each in earlier]
    return hashlib.sha256(json.dumps([body.get("system"), body.get("tools"), said]).encode()).hexdigest()


class Messages:
    caches = False
    """Whether the agent's own prompts are read from the cache."""

    def as_chat(self, body):
        refuse_fields(body, "n", "seed", "stop", "logprobs", "top_logprobs", "temperature", "store")
        if not isinstance(body.get("messages"), list):
            raise RefusedError("messages: Input should be a valid list")
        if body["max_tokens"] <= body.get("thinking", {}).get("budget_tokens", 0):
            raise RefusedError("`max_tokens` must be greater than `thinking.budget_tokens`")
        messages, off = [], ""
        for at, message in enumerate(body["messages"]):
            for block in blocks_of(message):
                if block["type"] == "thinking" and block["signature"] != signature(
                    body, body["messages"][:at]
                ):
                    raise RefusedError("Invalid `signature` in `thinking` block")
                if "switched off" in (said := str(block.get("content") or block.get("text"))):
                    off = said
                    if block["type"] == "tool_result":  # It has learnt nothing from its call.
                        messages.pop()
                elif block["type"] in ("tool_use", "tool_result"):
                    messages.append({"role": "assistant" if "input" in block else "tool"})
                elif block["type"] == "text":
                    messages.append({"role": message["role"], "content": block["text"]})
        tools = [] if body.get("tool_choice") == {"type": "none"} else body.get("tools", ())
        return {
            "messages": messages,
            "tools": functions(tool["name"] for tool in tools if tool["name"] not in off),
            "hosted": [tool["name"] for tool in tools if "input_schema" not in tool],
            "response_format": body.get("output_config", {}).get("format"),
        }

    def document(self, body, choice, model, usage):
        message, content = choice["message"], []
        cached = usage["prompt_tokens"] * (self.caches and "tool_choice" not in body)
        if body.get("thinking"):
            content.append(
                {"type": "thinking", "thinking": "Hm.", "signature": signature(body, body["messages"])}
            )
        if choice.get("searched"):
            id_ = new_id("srvtoolu")
            content.append(
                {"type": "server_tool_use", "id": id_, "name": "web_search", "input": {"query": "q"}}
            )
            content.append({"type": "web_search_tool_result", "tool_use_id": id_, "content": []})
        for call in message.get("tool_calls", ()):
            content.append(
                {"type": "tool_use", "id": new_id("toolu"), "name": call["function"]["name"], "input": {}}
            )
        if "content" in message:
            content.append({"type": "text", "text": message["content"]})
        return {
            "id": new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": content,
            "stop_reason": "end_turn" if "content" in message else "tool_use",
            "stop_sequence": None,
            "usage": {
                "input_tokens": usage["prompt_tokens"] - cached,
                "cache_read_input_tokens": cached,
                "output_tokens": usage["completion_tokens"],
            },
        }
