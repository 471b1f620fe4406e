import json
import shutil
from pathlib import Path

import pytest
from chat_server import choice, completion
from proxy_world import KNOWN, PARIS, TOOLS, UNKNOWN, body, run_agent

from tooltriage import Policy

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@both_ways
def test_a_known_answer_takes_one_request_and_no_tool(proxy, upstream, stream):
    assert run_agent(proxy.client, KNOWN, stream=stream) == (PARIS, 0, 110)
    assert len(upstream.seen) == 1


@both_ways
def test_an_unsure_turn_runs_its_tool_loop_and_usage_includes_deciding(proxy, upstream, stream):
    assert run_agent(proxy.client, UNKNOWN, stream=stream) == ("The capital of Zubrowka is Lutz.", 1, 330)
    assert [seen.is_deciding for seen in upstream.seen] == [True, False, False]


def test_route_and_confidence_come_in_headers(proxy):
    known, unknown = proxy.post(body(KNOWN)), proxy.post(body(UNKNOWN, stream=True))
    assert (known.headers["x-tooltriage-route"], unknown.headers["x-tooltriage-route"]) == ("reason", "agent")
    confidences = [float(each.headers["x-tooltriage-confidence"]) for each in (known, unknown)]
    assert confidences[0] > 0.9 > 0.3 > confidences[1]
    assert known.headers["x-request-id"] == "req_1"
    assert known.json()["choices"][0]["logprobs"] is None
    # This stream asked for no usage, so only the header can tell of the cost.
    assert unknown.headers["x-tooltriage-deciding-tokens"] == "110" and "usage" not in unknown.text


def test_the_draft_keeps_the_prefix_and_the_forward_keeps_every_byte(proxy, upstream):
    messages = [
        {"role": "system", "content": [{"type": "text", "text": "Be kind.", "cache_control": {"type": "x"}}]},
        {"role": "user", "content": "What is the capital of Peru?"},
        {"role": "assistant", "content": "Lima."},
        {"role": "user", "content": UNKNOWN},
    ]
    request = body(messages=messages, temperature=0.7, max_completion_tokens=50, prompt_cache_key="k")
    raw = json.dumps(request, indent=3).encode()
    proxy.http.post("/v1/chat/completions", content=raw, headers={"Idempotency-Key": "once"})
    draft, forward = upstream.seen
    assert draft.body == request | {"tool_choice": "none", "logprobs": True, "top_logprobs": 5}
    assert forward.raw == raw
    assert (draft.headers["Idempotency-Key"], forward.headers["Idempotency-Key"]) == (None, "once")


@pytest.mark.parametrize(
    "said",
    [
        ["Send an email to Ana saying that I am late."],
        ["What is the weather in Paris today?"],
        ["What is on my calendar?"],
        ["Where is order 12345?"],
        ["What is the capital of France? Please cite your sources."],
        ["What is the weather in Paris today?", "Sunny.", "And in Oslo?"],
    ],
)
def test_what_plainly_needs_a_tool_is_forwarded_without_a_draft(proxy, upstream, said):
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(said)]
    reply = proxy.post(body(messages=messages))
    assert reply.headers["x-tooltriage-route"] == "agent"
    assert reply.json()["choices"][0]["finish_reason"] == "tool_calls"
    assert not upstream.deciding


def test_a_follow_up_is_decided_since_the_draft_sees_tool_results(proxy, upstream):
    messages = [
        {"role": "user", "content": "Who wrote Emma?"},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "tool_call_id": "1", "content": "Jane Austen, born 1775"},
        {"role": "assistant", "content": "Jane Austen."},
        {"role": "user", "content": "When was she born?"},
    ]
    assert proxy.route(messages=messages) == "reason"
    assert upstream.deciding[0].body["messages"] == messages


def test_a_draft_that_claims_to_act_or_gives_no_answer_is_never_shown(proxy, upstream):
    for said in ("I have sent the email.", "I don't have access to that.", '<tool_call>{"name": "search"}'):
        upstream.says = lambda text, said=said: said
        assert proxy.route() == "agent"
    upstream.says = lambda text: "I'll call the calculator.\nAnswer: 408"
    assert proxy.route("What is 17 * 24?") == "agent"


def test_a_worked_answer_is_returned_whole(proxy, upstream):
    upstream.says = lambda text: "17 * 24 = 340 + 68.\nSo the answer is 408."
    assert run_agent(proxy.client, "What is 17 * 24?")[:2] == (upstream.says(""), 0)


@pytest.mark.parametrize("ignored", [{"logprobs"}, {"logprobs", "n"}])
def test_without_logprobs_short_samples_confirm_the_draft(start, upstream, ignored):
    upstream.ignores = ignored
    proxy = start()
    history = [{"role": "system", "content": "Be kind."}]
    reply = run_agent(proxy.client, KNOWN, history=history)
    assert reply == (PARIS, 0, 110 * len(upstream.seen + upstream.judgements))
    assert len(upstream.deciding) > 1
    assert all(each.body["messages"][:1] == history and each.body["tools"] == TOOLS for each in upstream.seen)
    assert proxy.route(UNKNOWN) == "agent"


def test_a_refused_field_is_dropped_for_good(proxy, upstream):
    refusal = {"error": {"message": "Unsupported parameter", "param": "logprobs"}}
    upstream.intercept = lambda handler, seen: "logprobs" in seen.body and handler.reply(400, refusal)
    assert [proxy.route(), proxy.route()] == ["reason", "reason"]
    assert sum("logprobs" in seen.body for seen in upstream.seen) == 1


def test_a_server_that_ignores_tool_choice_is_asked_without_tools(proxy, upstream):
    upstream.ignores = {"tool_choice"}
    assert run_agent(proxy.client, KNOWN, parallel_tool_calls=True) == (PARIS, 0, 220)
    assert run_agent(proxy.client, KNOWN, parallel_tool_calls=True) == (PARIS, 0, 110)
    assert not {"tools", "tool_choice", "parallel_tool_calls"} & upstream.seen[-1].body.keys()


def test_other_signals_share_the_prefix_and_send_the_system_prompt_once(start, upstream):
    upstream.says = lambda text: "True" if "Proposed answer" in text else None
    history = [{"role": "system", "content": "Be kind."}]
    assert run_agent(start(confidence="p_true").client, KNOWN, history=history) == (PARIS, 0, 220)
    check = upstream.seen[1]
    assert check.body["messages"][:1] == history and check.raw.count(b"Be kind.") == 1


def test_a_model_that_the_policy_was_not_fitted_for_passes_through(start, upstream, tmp_path):
    Policy(setup={"model": "openai:m"}).save(tmp_path / "policy.json")
    proxy = start(policy=[tmp_path / "policy.json"])
    assert proxy.route(model="other") == "agent" and not upstream.deciding
    assert proxy.route(model="m") == "reason"


def test_another_model_of_the_upstream_can_decide(start, upstream):
    assert start(model="openai:small").route() == "reason"
    assert [seen.body["model"] for seen in upstream.seen] == ["small"]


def test_another_server_gets_no_clients_key_and_no_reply_is_replayed(start, upstream, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-operator")
    server.script(completion(choice("Paris", tokens=[{"token": "Paris", "logprob": -0.01}])))
    proxy = start(model="openai:small", base_url=server.url, cache=True, need="scripts:no_need")
    assert [run_agent(proxy.client, KNOWN) for _ in range(2)] == [("Paris", 0, 12)] * 2
    assert [headers["Authorization"] for headers in server.headers] == ["Bearer sk-operator"] * 2
    assert not upstream.seen
    assert proxy.route(stop=["ris"]) == "agent"


def test_a_made_tool_answers_without_the_upstream(start, upstream, tmp_path):
    examples = Path(__file__).parents[2] / "examples" / "toolboxes" / "math"
    proxy = start(toolbox=shutil.copytree(examples, tmp_path / "box"), decide_timeout=60)
    reply = proxy.post(body("What is the least common multiple of 12 and 18?"))
    assert (reply.headers["x-tooltriage-route"], reply.json()["usage"]["total_tokens"]) == ("toolbox", 0)
    assert reply.json()["choices"][0]["message"]["content"] == "36" and not upstream.seen


def test_a_signal_that_crashes_forwards(start):
    def broken(question, answer):
        raise RuntimeError("broken")

    assert run_agent(start(confidence=[broken]).client, KNOWN)[:2] == (PARIS, 1)
