"""Plain conversations as each kind of log would hold them: one record for each model call, and no session."""

import json
from datetime import UTC, datetime


def conversation(*said, **fields):
    """From users' and assistants' texts in turn. A tuple is a call: its name, arguments and result."""
    messages, role = [], "user"
    for each in said:
        if isinstance(each, tuple):
            name, arguments, result = each
            call = {"id": f"c{len(messages)}", "function": {"name": name, "arguments": json.dumps(arguments)}}
            messages.append(
                {"role": "assistant", "content": None, "tool_calls": [call | {"type": "function"}]}
            )
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        else:
            messages.append({"role": role, "content": each})
            role = "assistant" if role == "user" else "user"
    return {"model": "gpt-4o", "messages": messages, **fields}


def exported(runs, form):
    """Conversations overlap in time, as on a busy server."""
    calls = [
        (1_760_000_000 + number + 7 * at + number / 1000, f"{number}-{at}", run, at)
        for number, run in enumerate(runs)
        for at, message in enumerate(run["messages"])
        if message["role"] == "assistant"
    ]
    return [
        FORMS[form](
            name, time, run["model"], run.get("tools") or [], run["messages"][:at], run["messages"][at]
        )
        for time, name, run, at in sorted(calls, key=lambda each: each[0])
    ]


def calls_in(message):
    return [
        (each["id"], *map(each["function"].get, ("name", "arguments")))
        for each in message.get("tool_calls") or ()
    ]


def chat(name, time, model, tools, said, reply):
    response = {"id": name, "created": time, "choices": [{"message": reply}]}
    return {"request": {"model": model, "tools": tools, "messages": said}, "response": response}


def responses(name, time, model, tools, said, reply):
    def items(message):
        if message["role"] == "tool":
            yield {
                "type": "function_call_output",
                "call_id": message["tool_call_id"],
                "output": message["content"],
            }
        elif message["content"] or not calls_in(message):
            kind = "output_text" if message["role"] == "assistant" else "input_text"
            yield {
                "type": "message",
                "role": message["role"],
                "content": [{"type": kind, "text": message["content"]}],
            }
        for call, tool, arguments in calls_in(message):
            yield {"type": "function_call", "call_id": call, "name": tool, "arguments": arguments}

    flat = [{"type": "function", **each["function"]} for each in tools]
    request = {"model": model, "tools": flat, "input": [item for each in said for item in items(each)]}
    return {"request": request, "response": {"id": name, "created_at": time, "output": list(items(reply))}}


def messages(name, time, model, tools, said, reply):
    def blocks(message):
        if message["role"] == "tool":
            result = {
                "type": "tool_result",
                "tool_use_id": message["tool_call_id"],
                "content": message["content"],
            }
            return {"role": "user", "content": [result]}
        text = [{"type": "text", "text": message["content"]}] * bool(message["content"])
        uses = [
            {"type": "tool_use", "id": c, "name": n, "input": json.loads(a)} for c, n, a in calls_in(message)
        ]
        return {"role": message["role"], "content": text + uses}

    request = {
        "model": model,
        "system": "".join(each["content"] for each in said if each["role"] == "system"),
        "tools": [each["function"] | {"input_schema": each["function"]["parameters"]} for each in tools],
        "messages": [blocks(each) for each in said if each["role"] != "system"],
    }
    return {
        "timestamp": time,
        "request": request,
        "response": {"id": name, "stop_reason": "end_turn", **blocks(reply)},
    }


def span(name, time, attributes):
    listed = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items() if value]
    one = {"traceId": name, "spanId": name, "startTimeUnixNano": str(int(time * 1e9)), "attributes": listed}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [one]}]}]}


def opentelemetry(name, time, model, tools, said, reply):
    def parts(message):
        found = [{"type": "text", "content": message["content"]}] * bool(message["content"])
        if message["role"] == "tool":
            found = [
                {"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}
            ]
        found += [
            {"type": "tool_call", "id": c, "name": n, "arguments": json.loads(a)}
            for c, n, a in calls_in(message)
        ]
        return {"role": message["role"], "parts": found}

    attributes = {
        "operation.name": "chat",
        "request.model": model,
        "tool.definitions": json.dumps([{"type": "function", **each["function"]} for each in tools]),
        "input.messages": json.dumps(list(map(parts, said))),
        "output.messages": json.dumps([parts(reply)]),
    }
    return span(name, time, {f"gen_ai.{key}": value for key, value in attributes.items()})


def openinference(name, time, model, tools, said, reply):
    """With only the numbered keys."""
    attributes = {"openinference.span.kind": "LLM", "llm.model_name": model}
    attributes |= {f"llm.tools.{at}.tool.json_schema": json.dumps(each) for at, each in enumerate(tools)}
    for side, listed in (("input", said), ("output", [reply])):
        for at, message in enumerate(listed):
            prefix = f"llm.{side}_messages.{at}.message"
            attributes |= {f"{prefix}.{key}": message.get(key) for key in ("role", "content", "tool_call_id")}
            for number, call in enumerate(calls_in(message)):
                keys = (
                    f"{prefix}.tool_calls.{number}.tool_call.{k}"
                    for k in ("id", "function.name", "function.arguments")
                )
                attributes |= dict(zip(keys, call, strict=True))
    return span(name, time, attributes)


def date(time):
    return datetime.fromtimestamp(time, UTC).replace(tzinfo=None).isoformat(" ")


def langfuse(name, time, model, tools, said, reply):
    """A row of a blob export, whose values are all text."""
    row = {"id": name, "trace_id": name, "type": "GENERATION", "start_time": date(time)}
    given = json.dumps({"messages": said, "tools": tools})
    return row | {"provided_model_name": model, "input": given, "output": json.dumps(reply)}


def langsmith(name, time, model, tools, said, reply):
    """A row of a bulk export."""
    given = {"model": model, "tools": tools, "messages": said}
    bodies = {"inputs": json.dumps(given), "outputs": json.dumps({"choices": [{"message": reply}]})}
    return {
        "id": name,
        "trace_id": name,
        "session_id": "project",
        "run_type": "llm",
        "start_time": date(time),
        **bodies,
    }


def litellm(name, time, model, tools, said, reply):
    bodies = {
        "messages": said,
        "response": {"choices": [{"message": reply}]},
        "model_parameters": {"tools": tools},
    }
    return {"id": name, "call_type": "acompletion", "model": model, "startTime": time, **bodies}


FORMS = {
    each.__name__: each
    for each in (chat, responses, messages, opentelemetry, openinference, langfuse, langsmith, litellm)
}
