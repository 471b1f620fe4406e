"""An agent with tools of its own beside a web search."""

import json
import threading

import pytest
from proxy_world import KNOWN, MIXED, OWN_TOOLS, PARIS, TOOLS, UNKNOWN, body, run_agent

from tooltriage.integrations.proxy import app

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def calls_of(reply):
    return [each["function"]["name"] for each in reply.json()["choices"][0]["message"].get("tool_calls", ())]


@both_ways
def test_a_confident_draft_replaces_a_proposed_search(proxy, upstream, stream):
    assert run_agent(proxy.client, KNOWN, stream=stream, tools=MIXED) == (PARIS, 0, 220)
    proposal, draft = (each.body for each in upstream.seen)
    assert proposal["tools"] == draft["tools"] == MIXED
    allowed = [{"type": "function", "function": {"name": "send_email"}}]
    assert draft["tool_choice"]["allowed_tools"] == {"mode": "auto", "tools": allowed}


@pytest.mark.parametrize("refuses", [False, True], ids=["ignored", "refused"])
def test_without_allowed_tools_the_draft_lists_only_own_tools(proxy, upstream, refuses):
    upstream.ignores = {"tool_choice"}
    upstream.intercept = lambda handler, seen: refuses and b"allowed" in seen.raw and handler.reply(400, {})
    assert [run_agent(proxy.client, KNOWN, tools=MIXED)[:2] for _ in range(2)] == [(PARIS, 0)] * 2
    assert sum(b"allowed" in seen.raw for seen in upstream.seen) == 1
    assert upstream.seen[-1].body["tools"] == OWN_TOOLS


@both_ways
def test_an_unsure_draft_passes_the_proposal_and_is_charged(proxy, upstream, stream):
    answer = run_agent(proxy.client, UNKNOWN, stream=stream, tools=MIXED)
    assert answer == ("The capital of Zubrowka is Lutz.", 1, 330)


@both_ways
@pytest.mark.parametrize("wanted", [[], ["send_email"], ["web_search", "send_email"]])
def test_text_and_own_calls_pass_byte_for_byte_with_no_added_request(proxy, upstream, stream, wanted):
    upstream.wants = lambda round_: wanted
    request = body("Venmo Carl 20 bucks", tools=MIXED, stream=stream)
    through = proxy.post(request)
    assert (len(upstream.seen), upstream.checks) == (1, [])
    assert through.content == proxy.http.post(f"{upstream.url}/chat/completions", json=request).content


@pytest.mark.parametrize(
    "delta", [{"content": "Sure"}, {"tool_calls": [{"index": 0, "function": {"name": "send_email"}}]}]
)
def test_a_stream_is_held_only_until_it_shows_text_or_an_own_call(proxy, upstream, delta):
    def begin(handler, seen):
        handler.start_stream()
        handler.event({"choices": [{"index": 0, "delta": delta}]})
        return handler.hang()

    upstream.intercept = begin
    with proxy.http.stream("POST", "/v1/chat/completions", json=body(tools=MIXED, stream=True)) as reply:
        assert json.loads(next(reply.iter_lines()).removeprefix("data:"))["choices"][0]["delta"] == delta


def test_a_draft_that_calls_an_own_tool_is_discarded_for_the_proposal(proxy, upstream):
    def emails_if_it_cannot_search(handler, seen):
        upstream.wants = lambda round_: ["send_email" if seen.is_deciding else "web_search"]

    upstream.intercept = emails_if_it_cannot_search
    reply = proxy.post(body("Find the capital of France, then tell Dana", tools=MIXED))
    assert (calls_of(reply), len(upstream.seen)) == (["web_search"], 2)


def test_a_search_after_an_own_call_is_judged_with_its_result(proxy, upstream):
    upstream.rounds, upstream.wants = 2, lambda round_: [["send_email", "web_search"][round_]]
    assert run_agent(proxy.client, KNOWN, tools=MIXED) == (PARIS, 1, 330)
    assert upstream.deciding[0].body["messages"][-1]["role"] == "tool"


@pytest.mark.parametrize("tools", [TOOLS, MIXED])
@pytest.mark.parametrize("label", ["changing", "records", "action", "no label"])
def test_a_need_or_a_failed_check_passes_the_search(proxy, upstream, tools, label):
    upstream.labels["need"] = label
    assert calls_of(proxy.post(body("Wer ist der Kanzler?", tools=tools))) == ["web_search"]
    (check,) = upstream.checks
    assert "tools" not in check.body and "Wer ist der Kanzler?" in check.body["messages"][-1]["content"]


@pytest.mark.parametrize("label", ["declines", "searches", "acts"])
def test_a_confident_reply_that_the_model_finds_to_be_no_answer_is_not_kept(proxy, upstream, label):
    upstream.says, upstream.labels["reply"] = lambda text: "Ich weiß es nicht.", label
    assert calls_of(proxy.post(body())) == ["web_search"]
    assert "Ich weiß es nicht." in upstream.checks[-1].body["messages"][-1]["content"]


@pytest.mark.parametrize(
    "said",
    [
        [f"{'Some background. ' * 150} Tell Dana. {'More background. ' * 150} {KNOWN}"],
        ["From now on, please search the web.", "I will.", *["Why?", "Because."] * 3, KNOWN],
    ],
)
def test_a_request_beyond_what_the_check_reads_passes_the_search(proxy, said):
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(said)]
    assert proxy.route(messages=messages) == "agent"


def test_the_need_is_checked_only_for_a_draft_that_would_be_kept(proxy, upstream):
    proxy.post(body(UNKNOWN, tools=MIXED))
    assert upstream.deciding and not upstream.checks


def test_a_demand_for_sources_holds_with_any_need_check(start, upstream):
    proxy = start(need="scripts:no_need")
    rule = [{"role": "system", "content": "Always search before you answer."}]
    assert run_agent(proxy.client, KNOWN, history=rule, tools=MIXED)[1] == 1
    assert not upstream.deciding


@pytest.mark.parametrize(("declared", "route"), [({}, "agent"), ({"public": ["send_email"]}, "reason")])
def test_an_unknown_tool_is_never_skipped_and_the_reply_says_how_to_declare_it(
    start, upstream, declared, route
):
    headers = start(**declared).post(body(tools=OWN_TOOLS)).headers
    assert headers["x-tooltriage-route"] == route
    assert ("--public NAME" in headers["x-tooltriage-why"]) == (route == "agent") == (not upstream.deciding)


@pytest.mark.parametrize(
    "left",
    [
        '{"type": "function", "name": "web_search", "parameters": {"topic": "Paris"}}',
        '[web_search(topic="Paris")]',
        '<|channel|>commentary to=functions.web_search<|message|>{"topic": "Paris"}<|call|>',
        'I will look.\n<invoke name="web_search"><parameter name="q">Paris</parameter></invoke>',
        '[TOOL_CALLS]web_search{"q": "Paris"}',
        "web_search\n{}",
        'functions.web_search query="Paris"',
    ],
)
def test_a_call_left_in_the_text_is_no_answer(proxy, upstream, left):
    upstream.says = lambda text: left
    assert proxy.route() == "agent"


@pytest.mark.parametrize("finish", ["error", "length", "abort", "model_length"])
def test_a_reply_that_did_not_end_well_is_neither_kept_nor_judged(proxy, upstream, finish, monkeypatch):
    whole = upstream.choice
    monkeypatch.setattr(upstream, "choice", lambda *asked: whole(*asked) | {"finish_reason": finish})
    assert proxy.route() == proxy.route(tools=MIXED) == "agent"
    assert len(upstream.deciding) == 1


def test_samples_are_not_narrowed_by_the_clients_settings(proxy, upstream):
    upstream.ignores = {"logprobs"}
    proxy.post(body(top_p=0.01, top_k=1, seed=7))
    draft, *samples = (each.body for each in upstream.deciding)
    assert (draft["top_p"], draft["top_k"], draft["seed"]) == (0.01, 1, 7)
    assert samples and not any(
        "top_p" in each or "top_k" in each or each.get("seed") == 7 for each in samples
    )


def test_a_large_request_is_read_off_the_event_loop(proxy, upstream, monkeypatch):
    reading, release, read = threading.Event(), threading.Event(), app.parse_object

    def slow_if_large(content):
        if len(content) > 1_000_000:
            reading.set()
            assert release.wait(60)
        return read(content)

    monkeypatch.setattr(app, "parse_object", slow_if_large)
    messages = [{"role": "system", "content": "Be kind. " * 400_000}, {"role": "user", "content": KNOWN}]
    large = threading.Thread(target=proxy.post, args=(body(messages=messages),))
    large.start()
    assert reading.wait(60) and proxy.route() == "reason"
    release.set()
    large.join()
