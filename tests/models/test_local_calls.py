"""Native tool calls, with the small model given a template for tools and a few words put in its mouth."""

import asyncio
import json
from pathlib import Path
from typing import Literal

import httpx2
import pytest
from huggingface_hub import try_to_load_from_cache
from real_server import MODEL
from transformers import AutoTokenizer

from benchmarks.local_server import serving
from tooltriage import Policy, Router, load_model, tool
from tooltriage.models import Message, Request, ToolCall
from tooltriage.tools.schemas import argument_problems

TEMPLATE = (
    "{% if tools %}<|im_start|>system\nTools: {{ tools | tojson }}<|im_end|>\n{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant\n"
)
CALL = '<tool_call>\n{"name": "book", "arguments": {"cabin": "zq-back"}}\n</tool_call>'
END = "<|im_end|>"


@tool
def book(cabin: Literal["zq-front", "zq-back"]):
    """Book a seat."""
    return f"booked {cabin}"


BOOK = {"name": "book", "description": book.description, "parameters": book.parameters}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    load_model(f"hf:{MODEL}", cache=False, precision="fp32")  # Downloads it.
    folder = tmp_path_factory.mktemp("model")
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(folder)
    for file in folder.glob("*.json"):
        text = file.read_text()
        for spare, new in {
            "repo_name": "<tool_call>",
            "reponame": "</tool_call>",
            "gh_stars": "[/THINK]",
        }.items():
            text = text.replace(f"<{spare}>", new)
        file.write_text(text)
    for name in ("config.json", "model.safetensors"):
        (folder / name).symlink_to(Path(try_to_load_from_cache(MODEL, name)))
    return load_model(f"hf:{folder}", cache=False, device="cpu", precision="fp32")


@pytest.fixture
def urge(model, monkeypatch):
    """Makes the tokens of a text the likeliest, one after another."""
    runner, waiting = model._batcher.runner, []
    forward = runner.next_logits

    def next_logits(rows):
        logits = forward(rows)
        if waiting:
            logits[:, waiting.pop(0)] += 100
        return logits

    monkeypatch.setattr(runner, "next_logits", next_logits)
    return lambda text: waiting.extend(model._chat.tokenizer.encode(text, add_special_tokens=False))


def reply_of(model, text="Book the back.", max_tokens=64, **settings):
    request = Request((Message("user", text),), max_tokens, logprobs=True, **settings)
    return asyncio.run(model.generate(request)).completions[0]


def test_calls_are_read_apart_from_the_text_before_them(model, urge):
    urge(f"On it.{CALL}\n{CALL}{END}")
    reply = reply_of(model, tools=(BOOK,))
    assert reply.calls == (ToolCall("book", '{"cabin": "zq-back"}'),) * 2
    assert reply.text == "".join(token.text for token in reply.tokens) == "On it."


def test_a_list_of_calls_is_read(model, urge):
    opening = '{"name": "book", "arguments": {"cabin": "zq-back"'
    for piece in (f"<tool_call>[{opening}", "}}, " + opening, "}}]" + END):
        urge(piece)
    assert [call.name for call in reply_of(model, tools=(BOOK,)).calls] == ["book"] * 2


def test_a_call_is_held_to_its_schema(model, urge):
    urge('<tool_call>{"name": "cancel", "arguments": {"cabin": 7')
    call, *_ = reply_of(model, max_tokens=40, tools=(BOOK,)).calls
    assert (call.name, argument_problems(book, json.loads(call.arguments))) == ("book", [])


def test_a_call_that_is_cut_off_is_not_repaired(model, urge):
    urge(CALL)
    reply = reply_of(model, max_tokens=14, tools=(BOOK,))
    assert (reply.finish, [call.name for call in reply.calls]) == ("length", [""])


def test_the_route_runs_a_call(model, urge):
    urge(f"{CALL}{END}NONE{END}")
    router = Router(model, tools=[book], policy=Policy(always="tool"))
    assert router.ask("Book the back.").answer == "booked zq-back"


def test_a_model_that_declines_is_not_asked_again(model, urge):
    urge(f"NONE{END}")
    result = Router(model, tools=[book], policy=Policy(always="tool")).ask("Who wrote Emma?")
    assert (result.usage.tool_calls, result.usage.model_calls) == (0, 3)  # Then the draft and its check.


def test_thinking_is_left_out_and_does_not_use_up_the_cap(model, urge):
    urge(f"[THINK]It is not Cusco,\nthe old seat of the Incas.[/THINK] Lima, Peru\nmore{END}")
    reply = reply_of(model, max_tokens=6, stop=("\n",))
    assert (reply.text, reply.finish) == ("Lima, Peru", "stop")
    assert "".join(token.text for token in reply.tokens) == reply.text


def test_the_benchmark_server_runs_an_agents_loop(model, urge, monkeypatch):
    prompts, encode = [], model._chat.encode
    monkeypatch.setattr(model._chat, "encode", lambda *given: prompts.append(encode(*given)) or prompts[-1])
    messages = [{"role": "user", "content": [{"type": "text", "text": "Book the back."}]}]
    with serving(model) as port:

        def post(text, **fields):
            urge(text + END)
            body = {"messages": messages, "tools": [{"type": "function", "function": BOOK}], **fields}
            return httpx2.post(f"http://127.0.0.1:{port}/v1/chat/completions", json=body, timeout=600).json()

        (called,) = post(CALL)["choices"]
        (call,) = called["message"]["tool_calls"]
        messages += [called["message"], {"role": "tool", "tool_call_id": call["id"], "content": "Seat 4."}]
        (answered,) = post("Done.", logprobs=True)["choices"]
        post("Done.", tool_choice="none")
    assert (called["finish_reason"], call["function"]["name"]) == ("tool_calls", "book")
    assert "".join(each["token"] for each in answered["logprobs"]["content"]) == "Done."
    _, second, third = map(model._chat.tokenizer.decode, prompts)
    assert '"cabin": "zq-back"' in second and "tool\nSeat 4." in second
    assert "Tools:" in second and "Tools:" not in third
