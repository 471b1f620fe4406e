"""Records one conversation as each SDK and instrumentation logs it, against a scripted server on loopback.

Run `python record.py NAME` with the packages of versions.txt. Each name needs a process of its own.
The conversation has two turns and five model calls. Of its three tool calls, one fails and is repeated.
"""

import gzip
import json
import os
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

SYSTEM, QUESTIONS = "Be brief.", ("Who wrote Dune?", "Where is order 7?")
GPT, CLAUDE = "gpt-4o", "claude-sonnet-4-5"
SCRIPT = [
    ("web_search", {"query": "Dune author"}),
    "Frank Herbert.",
    ("find_order", {"query": "7"}),
    ("find_order", {"query": "7"}),
    "It has shipped.",
]
SCHEMA = {"type": "object", "properties": {"query": {"type": "string"}}}
records, steps, lookups = [], count(), count()


def web_search(query: str) -> str:
    """Search the web."""
    return "Dune is by Frank Herbert."


def find_order(query: str) -> str:
    """Look up an order."""
    return "shipped" if next(lookups) else "Error: the database is busy"


def cancel_order(query: str) -> str:
    """Cancel an order."""
    return "cancelled"


TOOLS = {tool.__name__: tool for tool in (web_search, find_order, cancel_order)}
DEFINITIONS = [{"name": name, "description": t.__doc__, "parameters": SCHEMA} for name, t in TOOLS.items()]

# The server. Every reply has 100 prompt tokens, 40 of them cached, and 10 completion tokens.


def chat_reply(n, step):
    message = {"role": "assistant", "content": step}
    if is_call := isinstance(step, tuple):
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        call = {"id": f"call_{n}", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return {
        "id": f"chatcmpl-{n}",
        "object": "chat.completion",
        "created": 1_760_000_000 + n,
        "model": GPT,
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if is_call else "stop"}],
        "usage": usage | {"prompt_tokens_details": {"cached_tokens": 40}},
    }


def chat_stream(reply):
    (choice,) = reply["choices"]
    calls = [call | {"index": 0} for call in choice["message"].get("tool_calls", ())]
    delta = choice["message"] | {"tool_calls": calls or None}
    bare = reply | {"object": "chat.completion.chunk", "usage": None}
    chunks = [
        bare | {"choices": [{"index": 0, "delta": delta}]},
        bare | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
        bare | {"choices": [], "usage": reply["usage"]},
    ]
    return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])


def responses_reply(n, step):
    text = {"type": "output_text", "text": step, "annotations": []}
    item = {"type": "message", "role": "assistant", "content": [text]}
    if isinstance(step, tuple):
        item = {"type": "function_call", "call_id": f"call_{n}", "name": step[0]}
        item["arguments"] = json.dumps(step[1])
    details = {
        "input_tokens_details": {"cached_tokens": 40},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    return {
        "id": f"resp_{n}",
        "object": "response",
        "created_at": 1_760_000_000 + n,
        "model": GPT,
        "status": "completed",
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "output": [item | {"id": f"item_{n}", "status": "completed"}],
        "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110, **details},
    }


def messages_reply(n, step):
    block, reason = {"type": "text", "text": step}, "end_turn"
    if isinstance(step, tuple):
        block, reason = (
            {"type": "tool_use", "id": f"toolu_{n}", "name": step[0], "input": step[1]},
            "tool_use",
        )
    return {
        "id": f"msg_{n}",
        "type": "message",
        "role": "assistant",
        "model": CLAUDE,
        "content": [block],
        "stop_reason": reason,
        "usage": {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 10},
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        write = {"completions": chat_reply, "responses": responses_reply, "messages": messages_reply}
        reply = write[self.path.partition("?")[0].rpartition("/")[2]](n := next(steps), SCRIPT[n])
        body = chat_stream(reply) if sent.get("stream") else json.dumps(reply)
        self.server.exchanges.append({"request": sent, "response": body if sent.get("stream") else reply})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if sent.get("stream") else "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *details):
        pass


# The agents


def chat_agent(create=None, **options):
    import openai

    create = create or openai.OpenAI().chat.completions.create
    said = [{"role": "system", "content": SYSTEM}]
    tools = [{"type": "function", "function": each} for each in DEFINITIONS]
    for question in QUESTIONS:
        said.append({"role": "user", "content": question})
        while True:
            reply = create(**{"model": GPT, "messages": [*said], "tools": tools} | options)
            message = (
                next(iter(list(reply))).choices[0].delta if "stream" in options else reply.choices[0].message
            )
            said.append(message.model_dump(exclude_none=True))
            if not message.tool_calls:
                break
            (call,) = message.tool_calls
            result = TOOLS[call.function.name](**json.loads(call.function.arguments))
            said.append({"role": "tool", "tool_call_id": call.id, "content": result})


def streaming_agent():
    chat_agent(stream=True, stream_options={"include_usage": True})


def responses_agent(client=None):
    """The provider keeps the conversation."""
    import openai

    client, chain = client or openai.OpenAI(), {}
    tools = [{"type": "function", **each} for each in DEFINITIONS]
    for said in QUESTIONS:
        while said:
            reply = client.responses.create(model=GPT, instructions=SYSTEM, input=said, tools=tools, **chain)
            chain = {"previous_response_id": reply.id}
            said = [
                {"type": "function_call_output", "call_id": call.call_id, "output": TOOLS[call.name]("")}
                for call in reply.output
                if call.type == "function_call"
            ]


def messages_agent(client=None):
    import anthropic

    client, said = client or anthropic.Anthropic(), []
    tools = [{"name": name, "description": t.__doc__, "input_schema": SCHEMA} for name, t in TOOLS.items()]
    for content in QUESTIONS:
        while content:
            said.append({"role": "user", "content": content})
            reply = client.messages.create(
                model=CLAUDE, system=SYSTEM, messages=[*said], tools=tools, max_tokens=500
            )
            said.append({"role": "assistant", "content": reply.content})
            content = [
                {"type": "tool_result", "tool_use_id": call.id, "content": TOOLS[call.name]("")}
                for call in reply.content
                if call.type == "tool_use"
            ]


def langchain_agent(*callbacks):
    from langchain.agents import create_agent

    agent, said = create_agent(f"openai:{GPT}", list(TOOLS.values()), system_prompt=SYSTEM), []
    for question in QUESTIONS:
        said = agent.invoke({"messages": [*said, ("user", question)]}, {"callbacks": [*callbacks]})[
            "messages"
        ]


def pydantic_ai_agent():
    from pydantic_ai import Agent

    Agent.instrument_all()
    agent, said = Agent(f"openai-chat:{GPT}", instructions=SYSTEM, tools=list(TOOLS.values())), []
    for question in QUESTIONS:
        said = agent.run_sync(question, message_history=said).all_messages()


# The recorders


def raw(agent):
    agent()
    records.extend(server.exchanges)


def span_store():
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    return InMemorySpanExporter()


def as_otlp(spans):
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

    return [MessageToDict(encode_spans([span])) for span in spans]


def traced(agent, instrumentor=None, *, content=True, console=False):
    from importlib import import_module

    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor

    if content:
        os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
        os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
    else:
        os.environ |= {f"OPENINFERENCE_HIDE_{name}": "true" for name in ("INPUTS", "OUTPUTS")}
    provider, store = TracerProvider(), span_store()
    provider.add_span_processor(SimpleSpanProcessor(store))
    trace.set_tracer_provider(provider)
    if instrumentor:
        module, name = instrumentor.split(":")
        getattr(import_module(module), name)().instrument(tracer_provider=provider)
    agent()
    spans = store.get_finished_spans()
    records.extend([json.loads(span.to_json()) for span in spans] if console else as_otlp(spans))


def langfuse(kind):
    from langfuse import Langfuse

    store = span_store()
    client = Langfuse(public_key="pk", secret_key="sk", base_url=url, span_exporter=store)
    if kind == "langchain":
        from langfuse.langchain import CallbackHandler

        langchain_agent(CallbackHandler())
    else:
        import langfuse.openai  # noqa: F401  Importing it instruments the SDK.

        kind()
    client.flush()
    records.extend(as_otlp(store.get_finished_spans()))


def langsmith(kind, **hidden):
    """Runs as the client would upload them."""
    import anthropic
    import openai
    from langchain_core.tracers import LangChainTracer
    from langsmith import Client, tracing_context, wrappers
    from langsmith._internal._serde import dumps_json

    runs = {}

    class Kept(Client):
        def request_with_retries(self, method, path, *, request_kwargs=None, **_):
            sent = json.loads(dumps_json(json.loads(request_kwargs["data"])))
            runs.setdefault(sent["id"], {}).update({k: v for k, v in sent.items() if v is not None})

    client = Kept(api_url=url, api_key="key", auto_batch_tracing=False, info={}, **hidden)
    with tracing_context(enabled=kind != "langchain", client=client):
        if kind == "chat":
            chat_agent(wrappers.wrap_openai(openai.OpenAI()).chat.completions.create)
        elif kind == "responses":
            responses_agent(wrappers.wrap_openai(openai.OpenAI()))
        elif kind == "messages":
            messages_agent(wrappers.wrap_anthropic(anthropic.Anthropic()))
    if kind == "langchain":
        langchain_agent(tracer := LangChainTracer(client=client))
        tracer.wait_for_futures()
    for run in runs.values():
        run["extra"].pop("runtime", None)
    records.extend(runs.values())


def litellm(model, *, content=True):
    # Or it fetches these from the web.
    os.environ |= {f"LITELLM_LOCAL_{name}": "True" for name in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS")}
    import litellm
    from litellm.integrations.custom_logger import CustomLogger

    logged = threading.Semaphore(0)

    class Kept(CustomLogger):
        def log_success_event(self, kwargs, *_, **__):
            records.append(kwargs["standard_logging_object"] | {"model_map_information": None})
            logged.release()

    def create(**request):
        reply = litellm.completion(**request)
        assert logged.acquire(timeout=60)
        return reply

    litellm.telemetry, litellm.callbacks, litellm.turn_off_message_logging = False, [Kept()], not content
    chat_agent(create, model=model)


OTEL = "opentelemetry.instrumentation.openai_v2:OpenAIInstrumentor"
OPENAI = "openinference.instrumentation.openai:OpenAIInstrumentor"
ANTHROPIC = "openinference.instrumentation.anthropic:AnthropicInstrumentor"
LANGCHAIN = "openinference.instrumentation.langchain:LangChainInstrumentor"
OPENLLMETRY = "opentelemetry.instrumentation.openai:OpenAIInstrumentor"
SAMPLES = {
    "raw_chat": lambda: raw(chat_agent),
    "raw_stream": lambda: raw(streaming_agent),
    "raw_responses": lambda: raw(responses_agent),
    "raw_messages": lambda: raw(messages_agent),
    "otel_chat": lambda: traced(chat_agent, OTEL),
    "otel_console": lambda: traced(streaming_agent, OTEL, console=True),
    "otel_openllmetry": lambda: traced(chat_agent, OPENLLMETRY),
    "otel_pydantic_ai": lambda: traced(pydantic_ai_agent),
    "otel_bare": lambda: traced(chat_agent, OTEL, content=False),
    "openinference_chat": lambda: traced(chat_agent, OPENAI),
    "openinference_stream": lambda: traced(streaming_agent, OPENAI),
    "openinference_responses": lambda: traced(responses_agent, OPENAI),
    "openinference_messages": lambda: traced(messages_agent, ANTHROPIC),
    "openinference_langchain": lambda: traced(langchain_agent, LANGCHAIN),
    "openinference_bare": lambda: traced(chat_agent, OPENAI, content=False),
    "langfuse_chat": lambda: langfuse(chat_agent),
    "langfuse_responses": lambda: langfuse(responses_agent),
    "langfuse_langchain": lambda: langfuse("langchain"),
    "langsmith_chat": lambda: langsmith("chat"),
    "langsmith_responses": lambda: langsmith("responses"),
    "langsmith_messages": lambda: langsmith("messages"),
    "langsmith_langchain": lambda: langsmith("langchain"),
    "langsmith_bare": lambda: langsmith("chat", hide_inputs=True, hide_outputs=True),
    "litellm_chat": lambda: litellm(GPT),
    "litellm_messages": lambda: litellm(f"anthropic/{CLAUDE}"),
    "litellm_bare": lambda: litellm(GPT, content=False),
}

if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.exchanges, url = [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ |= {"OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url, "no_proxy": "127.0.0.1"}
    os.environ |= {"OPENAI_API_KEY": "key", "ANTHROPIC_API_KEY": "key", "ANTHROPIC_API_BASE": url}
    SAMPLES[sys.argv[1]]()
    text = "".join(json.dumps(record, default=str) + "\n" for record in records)
    text = re.sub(re.escape(sys.prefix), "", text)
    Path(__file__).with_name(f"{sys.argv[1]}.jsonl.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
