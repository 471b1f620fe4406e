"""What each kind of log says of a model call. The format is recognised record by record."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from tooltriage.logs.shapes import decoded, first_of, is_whole_reply, read_reply, read_request, read_usage
from tooltriage.wire.codec import Json, at, list_at, object_at, present, text_at, without
from tooltriage.wire.vocabulary import Reply, Request, Tokens

PLAIN, RAW, OTEL, OPENINFERENCE = "conversations", "requests and replies", "OpenTelemetry", "OpenInference"
LANGFUSE, LANGSMITH, LITELLM = "Langfuse", "LangSmith", "LiteLLM"
HOW_TO_RECORD = {
    PLAIN: 'Write the text of each message under "content".',
    RAW: 'Write the whole bodies under "request" and "response".',
    OTEL: "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and "
    "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental where the agent runs.",
    OPENINFERENCE: "Unset the OPENINFERENCE_HIDE_* variables where the agent runs.",
    LANGFUSE: 'Export observations, with the "io" group of fields and without masking.',
    LANGSMITH: "Unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS, and export inputs and outputs.",
    LITELLM: "Set turn_off_message_logging to false.",
}
_SESSIONS = ("conversation_id", "thread_id", "session_id", "sessionId")
_MODEL_CALLS = ("chat", "generate_content", "text_completion")
_LAST_TIME = 2**33


@dataclass(frozen=True)
class Entry:
    """A model call, or without `reply`, a conversation so far."""

    format: str
    request: Request
    reply: Reply | None = None
    tokens: Tokens | None = None
    cost: float | None = None
    id: str = ""
    trace: str = ""
    session: str = ""
    start: float | None = None
    end: float | None = None
    server: str = ""
    failed: bool = False


@dataclass(frozen=True)
class FailedCall:
    """A tool's own record says that it failed. Such records add no call, since a reply has it already."""

    trace: str
    id: str


def read_entries(record: Json) -> list[Entry | FailedCall] | None:
    """None if the record is of no known format. Many of a known one say nothing of use."""
    found: list[Entry | FailedCall | None]
    if "resourceSpans" in record or "resourceLogs" in record:
        found = list(map(_span, _otlp_spans(record)))
    elif "run_type" in record:
        found = [_langsmith(record)]
    elif "call_type" in record or "standard_logging_object" in record:
        found = [_litellm(object_at(record, "standard_logging_object") or record)]
    elif "attributes" in record and "messages" not in record:
        found = [_span(record)]
    elif "type" in record and first_of(record, "traceId", "trace_id") and "messages" not in record:
        found = [_langfuse(record)]
    elif rows := list_at(record, "observations") or list_at(record, "data") or list_at(record, "runs"):
        shared = present(sessionId=record.get("sessionId"))
        known = [each for row in rows if (each := read_entries(shared | object_at(row))) is not None]
        return [entry for each in known for entry in each] if known else None
    elif first_of(record, "request", "messages") or (record.get("input") and record.get("response")):
        found = [_plain(record)]
    else:
        return None
    return [each for each in found if each]


def _plain(record: Json) -> Entry | None:
    given, answered = (_body(record.get(name)) for name in ("request", "response"))
    given = given or record | {
        name: decoded(record[name]) for name in ("messages", "tools") if name in record
    }
    if not isinstance(first_of(given, "messages", "input"), list | str):
        return None
    reply = read_reply(answered) if answered else None
    request = read_request(given, present(model=record.get("model"), tools=decoded(record.get("tools"))))
    if reply and request.messages[-1:] == (reply.message,):  # A conversation that repeats its last answer.
        reply = None
    created = first_of(record, "timestamp", "created_at") or first_of(answered, "created", "created_at")
    statuses = (first_of(each, "status_code", "status") for each in (record, record.get("response")))
    is_refused = any(400 <= (_amount(each) or 0) < 600 for each in statuses)
    return Entry(
        RAW if reply else PLAIN,
        request,
        reply,
        read_usage(record.get("usage")),
        _amount(record.get("cost")),
        id=_name(record, "id"),
        session=_name(record, *_SESSIONS) or _name(given.get("metadata"), *_SESSIONS),
        start=_time(created),
        failed=bool(at(answered, "error") or ((record.get("error") or is_refused) and "request" in record)),
    )


def _body(value: object) -> Any:
    value = decoded(value)
    return decoded(at(value, "body")) or value


def _litellm(record: Json) -> Entry | None:
    if not any(word in text_at(record, "call_type") for word in ("completion", "responses", "messages")):
        return None
    is_cached = record.get("cache_hit") in (True, "True")
    reply = read_reply(decoded(record.get("response")))
    settings = object_at(decoded(record.get("model_parameters"))) | {"model": record.get("model")}
    return Entry(
        LITELLM,
        read_request(decoded(record.get("messages")), settings),
        replace(reply, id=_name(record, "id") if is_cached else reply.id or _name(record, "id")),
        Tokens() if is_cached else reply.tokens or read_usage(record),
        _amount(record.get("response_cost")),
        session=_name(record, "session_id"),
        start=_time(record.get("startTime")),
        end=_time(record.get("endTime")),
        server=text_at(record, "api_base"),
        failed=record.get("status") == "failure",
    )


def _langsmith(run: Json) -> Entry | FailedCall | None:
    extra, trace = decoded(run.get("extra")), _name(run, "trace_id")
    if run["run_type"] == "tool" and run.get("error"):
        return FailedCall(trace, _name(extra, "tool_call_id"))
    if run["run_type"] != "llm":
        return None
    metadata = object_at(extra, "metadata")
    settings = present(model=metadata.get("ls_model_name")) | object_at(extra, "invocation_params")
    reply = read_reply(decoded(run.get("outputs")))
    return Entry(
        LANGSMITH,
        read_request(decoded(run.get("inputs")), settings),
        reply,
        reply.tokens or read_usage(metadata.get("usage_metadata")) or read_usage(run),
        _amount(run.get("total_cost")),
        id=_name(run, "id"),
        trace=trace,
        session=_name(metadata, *_SESSIONS),  # A run's own session_id is its project.
        start=_time(run.get("start_time")),
        end=_time(run.get("end_time")),
        failed=bool(run.get("error")),
    )


def _langfuse(row: Json) -> Entry | FailedCall | None:
    kind, trace = text_at(row, "type").upper(), _name(row, "trace_id", "traceId")
    failed = row.get("level") == "ERROR"
    if kind == "TOOL" and failed:
        return FailedCall(trace, _name(decoded(row.get("metadata")), "tool_call_id", "lc_tool_call_id"))
    if kind != "GENERATION":
        return None
    defined = object_at(decoded(first_of(row, "tool_definitions", "toolDefinitions")))
    tools = [object_at(decoded(each)) | {"name": name} for name, each in defined.items()]
    settings = object_at(decoded(first_of(row, "model_parameters", "modelParameters"))) | present(
        model=first_of(row, "provided_model_name", "providedModelName", "model"),
        tools=[each | {"parameters": decoded(each.get("parameters"))} for each in tools],
    )
    return Entry(
        LANGFUSE,
        read_request(decoded(row.get("input")), settings),
        read_reply(_reply_or_text(row.get("output"))),
        read_usage(first_of(row, "usage_details", "usageDetails")),
        _amount(first_of(row, "total_cost", "totalCost", "calculatedTotalCost")),
        id=_name(row, "id"),
        trace=trace,
        session=_name(row, *_SESSIONS),
        start=_time(first_of(row, "start_time", "startTime")),
        end=_time(first_of(row, "end_time", "endTime")),
        failed=failed,
    )


def _reply_or_text(output: object) -> Any:
    """An answer that is itself JSON must not be taken for a message."""
    found = decoded(output)
    first = found[0] if isinstance(found, list) and found else found
    is_message = is_whole_reply(found) or first_of(first, "role", "type", "tool_calls")
    return found if is_message or not isinstance(output, str) or isinstance(found, str) else output


# Spans


def _otlp_spans(record: Json) -> Iterator[Json]:
    for signal, items in (("Spans", "spans"), ("Logs", "logRecords")):
        for resource in list_at(record, f"resource{signal}"):
            for scope in list_at(resource, f"scope{signal}"):
                yield from map(object_at, list_at(scope, items))


def _otlp_value(value: object) -> Any:
    kind, inner = next(iter(object_at(value).items()), ("", None))
    if kind == "arrayValue":
        return list(map(_otlp_value, list_at(inner, "values")))
    if kind == "kvlistValue":
        return {text_at(each, "key"): _otlp_value(at(each, "value")) for each in list_at(inner, "values")}
    return int(str(inner)) if kind == "intValue" else inner


def _span(span: Json) -> Entry | FailedCall | None:
    """From OTLP's JSON, or from the SDK's own."""
    given = decoded(span.get("attributes"))
    found = _otlp_value({"kvlistValue": {"values": given}}) if isinstance(given, list) else object_at(given)
    trace = _name(span, "traceId", "trace_id") or _name(span.get("context"), "trace_id")
    trace, failed = trace.removeprefix("0x"), "error.type" in found
    failed |= first_of(span.get("status"), "code", "status_code") in (2, "ERROR", "STATUS_CODE_ERROR")
    own = _name(span, "spanId", "span_id") or _name(span.get("context"), "span_id")
    start = _time(first_of(span, "startTimeUnixNano", "start_time", "timeUnixNano"))
    end = _time(first_of(span, "endTimeUnixNano", "end_time"))
    session = _name(found, "gen_ai.conversation.id", "session.id")
    if "langfuse.observation.type" in found:
        row = _nested(found, "langfuse.observation.")
        model = {"model": at(row, "model", "name"), "model_parameters": at(row, "model", "parameters")}
        place = {"id": own, "trace_id": trace, "session_id": session, "start_time": start, "end_time": end}
        return _langfuse(row | model | place)
    kind = first_of(found, "openinference.span.kind", "gen_ai.operation.name", "llm.request.type")
    if kind in ("TOOL", "execute_tool") and failed:
        call = _name(found, "gen_ai.tool.call.id", "tool.id", "tool_call.id")
        return FailedCall(trace, call or _name(decoded(found.get("metadata")), "lc_tool_call_id"))
    if kind not in ("LLM", *_MODEL_CALLS):
        return None
    entry = _openinference(found) if kind == "LLM" else _genai(found)
    server = f"https://{host}" if (host := text_at(found, "server.address")) else ""
    return replace(
        entry, id=own, trace=trace, session=session, start=start, end=end, server=server, failed=failed
    )


def _genai(found: Json) -> Entry:
    def field(*names: str) -> Any:
        return decoded(first_of(found, *(f"gen_ai.{name}" for name in names)))

    rules = field("system_instructions")
    parts = rules if isinstance(rules, list) else [{"type": "text", "content": rules}]
    said = field("input.messages", "prompt") or _nested(found, "gen_ai.prompt.")
    if rules and said and isinstance(said, list):
        said = [{"role": "system", "parts": parts}, *said]
    older_tools = [
        object_at(each) | {"parameters": decoded(at(each, "parameters"))}
        for each in _nested(found, "llm.request.functions.")
    ]
    settings = {
        "model": field("request.model"),
        "tools": field("tool.definitions") or older_tools,
        "max_tokens": field("request.max_tokens"),
    }
    reply = read_reply(field("output.messages", "completion") or _nested(found, "gen_ai.completion."))
    tokens = _tokens(
        field("usage.input_tokens", "usage.prompt_tokens"),
        field("usage.output_tokens", "usage.completion_tokens"),
        field("usage.cache_read.input_tokens", "usage.cache_read_input_tokens"),
        field(*(f"usage.cache_{name}input_tokens" for name in ("write.", "creation.", "creation_"))),
    )
    named = replace(reply, id=_name(found, "gen_ai.response.id"), model=_name(found, "gen_ai.response.model"))
    return Entry(OTEL, read_request(said, settings), named, tokens)


def _openinference(found: Json) -> Entry:
    """The bodies as they were sent come first: the numbered keys are lost beyond a span's limit on them."""
    given, answered = decoded(found.get("input.value")), decoded(found.get("output.value"))
    if not (at(given, "model") or any(isinstance(each, list) for each in list_at(given, "messages"))):
        given = list(map(_flat_message, _nested(found, "llm.input_messages.")))
    if not is_whole_reply(answered):
        answered = list(map(_flat_message, _nested(found, "llm.output_messages.")))
    tools = [decoded(at(each, "tool", "json_schema")) for each in _nested(found, "llm.tools.")]
    settings = present(model=found.get("llm.model_name"), tools=tools)
    counts = ("prompt", "completion", "prompt_details.cache_read", "prompt_details.cache_write")
    return Entry(
        OPENINFERENCE,
        read_request(given, settings | object_at(decoded(found.get("llm.invocation_parameters")))),
        read_reply(answered),
        _tokens(*(found.get(f"llm.token_count.{name}") for name in counts)),
        _amount(found.get("llm.cost.total")),
    )


def _flat_message(item: object) -> Json:
    message = object_at(item, "message")
    parts = [at(each, "message_content") for each in list_at(message, "contents")]
    kept = [each for each in parts if at(each, "type") not in ("tool_use", "reasoning")]
    calls = [at(each, "tool_call") for each in list_at(message, "tool_calls")]
    content = message.get("content") or kept
    return without(message, "contents") | {"content": content, "tool_calls": calls}


def _nested(attributes: Json, prefix: str) -> Any:
    """The value that was flattened into keys such as `prefix.0.role`."""
    root: Json = {}
    for key in [key for key in attributes if key.startswith(prefix)]:
        *path, last = key.removeprefix(prefix).split(".")
        place = root
        for name in path:
            place[name] = object_at(place, name)
            place = place[name]
        place[last] = attributes[key]
    return _with_lists(root)


def _with_lists(value: object) -> Any:
    if not isinstance(value, dict):
        return value
    if all(map(str.isdecimal, value)):
        return [_with_lists(value[key]) for key in sorted(value, key=int)]
    return {key: _with_lists(each) for key, each in value.items()}


# Fields


def _tokens(prompt: object, completion: object, cached: object, written: object) -> Tokens | None:
    details = {"cached_tokens": cached, "cache_write_tokens": written}
    counts = {"prompt_tokens": prompt, "completion_tokens": completion or 0}
    return read_usage(counts | {"prompt_tokens_details": details})


def _name(record: object, *names: str) -> str:
    return str(first_of(record, *names) or "").encode(errors="backslashreplace").decode()  # For SQLite.


def _amount(value: Any) -> float | None:
    """Exports write 0 where they know no price."""
    with suppress(TypeError, ValueError, OverflowError):
        return amount if 0 < (amount := float(value)) < 1e9 else None
    return None


def _time(value: Any) -> float | None:
    """Seconds since 1970, from a date or from a count in any unit down to nanoseconds."""
    with suppress(TypeError, ValueError, OverflowError):
        return next(
            (time for unit in (1, 1e3, 1e6, 1e9) if 0 < (time := float(value) / unit) < _LAST_TIME), None
        )
    with suppress(ValueError, OverflowError):
        date = datetime.fromisoformat(str(value))
        return _time(date.replace(tzinfo=date.tzinfo or UTC).timestamp())
    return None
