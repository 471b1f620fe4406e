"""All that the proxy does, on each API, through its official SDK."""

import json
import shutil
import threading
from pathlib import Path

import httpx2
import pytest
from proxy_clients import AGENTS, HOSTED, MIXED, SEARCH, STRUCTURED, THINKING, Chat, Messages, Responses
from proxy_world import CODECS, KNOWN, PARIS, UNKNOWN, until

from tooltriage.calibration import calibrate
from tooltriage.wire.vocabulary import Call, Reply, Tokens

LUTZ = "The capital of Zubrowka is Lutz."
each_api = pytest.mark.parametrize("api", AGENTS)
newer_apis = pytest.mark.parametrize("api", [Responses, Messages])
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
any_tools = pytest.mark.parametrize("tools", [SEARCH, MIXED], ids=["public", "mixed"])


@each_api
@both_ways
@any_tools
def test_a_known_fact_skips_the_search_an_unknown_one_does_not_and_usage_adds_up(
    proxy, upstream, api, stream, tools
):
    agent = api(proxy, tools, stream=stream)
    assert (agent.ask(KNOWN), agent.called) == (PARIS, [])
    assert (agent.ask(UNKNOWN), agent.called) == (LUTZ, SEARCH)
    assert agent.tokens == 110 * len(upstream.seen + upstream.judgements)
    assert proxy.metric("calls_saved") == proxy.metric("turns", api.name, "answered") == 1
    assert proxy.metric("added_seconds_count") == 2


def test_samples_of_a_greedy_upstream_skip_nothing_and_it_is_probed_once(proxy, upstream):
    upstream.is_greedy = True
    for _ in range(2):
        agent = Messages(proxy, SEARCH)
        assert (agent.ask(KNOWN), agent.called) == (PARIS, SEARCH)
    assert len(upstream.probes) == 3


@each_api
@both_ways
def test_an_own_call_passes_with_no_added_request(proxy, upstream, api, stream):
    upstream.wants = lambda round_: ["send_email"]
    agent = api(proxy, MIXED, stream=stream)
    agent.ask("Venmo Carl 20 bucks")
    assert (agent.called, len(upstream.seen), upstream.checks) == (["send_email"], 2, [])


@each_api
def test_a_draft_that_calls_an_own_tool_is_discarded(proxy, upstream, api):
    def emails_if_it_cannot_search(handler, seen):
        upstream.wants = lambda round_: ["send_email" if seen.is_deciding else "web_search"]

    upstream.intercept, agent = emails_if_it_cannot_search, api(proxy, MIXED)
    agent.ask("Find the capital of France, then tell Dana")
    assert (agent.called, len(upstream.deciding)) == (SEARCH, 1)


@each_api
@both_ways
def test_a_search_later_in_the_loop_is_skipped(proxy, upstream, api, stream):
    upstream.rounds, upstream.wants = 2, lambda round_: [["send_email", "web_search"][min(round_, 1)]]
    agent = api(proxy, MIXED, stream=stream)
    assert (agent.ask(KNOWN), agent.called) == (PARIS, ["send_email"])


@newer_apis
@any_tools
def test_drafts_and_samples_only_add_to_a_prefix_that_can_be_cached(start, upstream, api, tools):
    proxy = start(always_decide=True)
    agent = api(proxy, tools, **{"instructions" if api is Responses else "system": "Be kind. " * 300})
    assert (agent.ask(KNOWN), agent.called) == (PARIS, []) and upstream.deciding
    for sent in (seen.body for seen in upstream.seen):
        assert {name: sent[name] for name in agent.fields} == agent.fields
        assert CODECS[api.name].read_request(sent).messages[1].text.startswith(KNOWN)


@each_api
def test_an_unknown_field_is_carried_into_every_request(proxy, upstream, api):
    agent = api(proxy, extra_body={"data_region": "eu"})
    assert (agent.ask(KNOWN), agent.called) == (PARIS, [])
    assert {seen.body["data_region"] for seen in upstream.seen + upstream.checks} == {"eu"}


@each_api
@both_ways
def test_a_structured_draft_obeys_its_format_and_is_judged_by_its_values(proxy, api, stream):
    agent = api(proxy, stream=stream, **STRUCTURED[api])
    assert (json.loads(agent.ask(KNOWN)), agent.called) == ({"city": "Paris"}, [])
    assert (json.loads(agent.ask(UNKNOWN)), agent.called) == ({"city": "Lutz"}, SEARCH)


@newer_apis
@both_ways
def test_a_hosted_search_is_skipped_by_a_draft_that_comes_first(proxy, upstream, api, stream):
    agent = api(proxy, [HOSTED], stream=stream)
    assert (agent.ask(KNOWN), upstream.hosted_searches) == (PARIS, 0)
    assert (agent.ask(UNKNOWN), upstream.hosted_searches) == (LUTZ, 1)
    assert (agent.ask(KNOWN), upstream.hosted_searches) == (PARIS, 1)


@newer_apis
@both_ways
def test_beside_own_tools_a_hosted_search_runs_and_metrics_say_why(proxy, upstream, api, stream):
    assert api(proxy, [HOSTED, "send_email"], stream=stream).ask(KNOWN) == PARIS
    assert (len(upstream.seen), upstream.hosted_searches) == (1, 1)
    assert proxy.metric("not_gated", api.name, "hosted_search") == 1


def test_no_draft_is_made_beside_a_hosted_tool_that_may_act(proxy, upstream):
    agent = Responses(proxy)
    agent.fields["tools"].append({"type": "mcp", "server_label": "bank", "require_approval": "never"})
    agent.ask(KNOWN)
    assert agent.called == SEARCH and not upstream.deciding and proxy.metric("hosted_action") == 2


@pytest.mark.parametrize(("api", "fields"), [(Responses, {"store": False}), (Messages, {})])
@both_ways
@any_tools
def test_reasoning_and_signed_thinking_can_be_sent_back(start, api, fields, stream, tools):
    """The upstream refuses any that was altered, or made for another request."""
    agent = api(start(always_decide=True), tools, stream=stream, **THINKING[api], **fields)
    assert [agent.ask(text) for text in (KNOWN, UNKNOWN, KNOWN)] == [PARIS, LUTZ, PARIS]
    assert agent.called == SEARCH
    # A draft after a proposal has thought about messages that the client never sent.
    thoughts = 2 if (api, tools) == (Messages, MIXED) else 4
    assert str(agent.history).count("Hm.") == thoughts


@both_ways
@any_tools
def test_a_kept_draft_is_chained_and_a_rejected_one_is_in_no_history(proxy, upstream, stream, tools):
    agent = Responses(proxy, tools, stream=stream)
    for text in (KNOWN, UNKNOWN, KNOWN):
        agent.ask(text)
    history = upstream.faces["responses"].stored[agent.last.id]
    kinds = [item.get("role") or item["type"] for item in history]
    assert kinds == [
        "user",
        "assistant",
        "user",
        "function_call",
        "function_call_output",
        *["assistant", "user"],
        "assistant",
    ]
    assert "Guess" not in str(history)
    assert (agent.last.tool_choice, agent.last.max_output_tokens) == ("auto", None)


def test_nothing_is_stored_against_the_clients_will_and_checks_never_are(proxy, upstream):
    stored = upstream.faces["responses"].stored
    Responses(proxy, store=False).ask(KNOWN)
    assert upstream.checks and not stored
    (agent := Responses(proxy)).ask(KNOWN)
    assert list(stored) == [agent.last.id]


def test_a_stored_completion_is_the_draft_alone(proxy, upstream):
    Chat(proxy, store=True, metadata={"team": "a"}).ask(KNOWN)
    assert [seen.body["store"] for seen in upstream.seen] == [True] and upstream.checks
    assert not any({"store", "metadata"} & seen.body.keys() for seen in upstream.checks)


def test_a_conversation_passes_through(proxy, upstream):
    agent = Responses(proxy, conversation="conv_1")
    assert (agent.ask(KNOWN), agent.called) == (PARIS, SEARCH)
    assert len(upstream.faces["responses"].stored["conv_1"]) == 4 and not upstream.deciding
    assert proxy.metric("not_gated", "bound") == 2


@pytest.mark.parametrize("field", ["thread", "compaction", "fallback_credit_token"])
def test_a_message_that_is_tied_to_the_servers_state_passes_through(proxy, upstream, field):
    agent = Messages(proxy, extra_body={field: {"type": "any"}})
    assert (agent.ask(KNOWN), agent.called, len(upstream.seen)) == (PARIS, SEARCH, 2)
    assert proxy.metric("not_gated", "bound") == 2


@pytest.mark.parametrize(
    ("api", "item"),
    [
        (Responses, {"type": "additional_tools", "role": "developer", "content": ""}),
        (Responses, {"type": "tool_search_output"}),
        (Chat, {"role": "system"}),
    ],
)
def test_no_draft_switches_off_a_tool_that_the_conversation_declares(proxy, upstream, api, item):
    agent = api(proxy)
    agent.history.append(item | {"tools": [api.tool("send_email")]})
    for _ in range(2):
        agent.ask(KNOWN)
    assert agent.called == SEARCH * 2 and not upstream.deciding


@pytest.mark.parametrize(
    ("api", "items", "group"), [(Responses, "output", "namespace"), (Messages, "content", "toolset_name")]
)
def test_an_own_call_with_a_public_tools_name_passes(proxy, upstream, api, items, group):
    document = CODECS[api.name].write_reply(Reply("", (Call("web_search", "{}", "1"),), "calls", Tokens()))
    document[items][0][group] = "intranet"
    upstream.intercept = lambda handler, seen: not seen.is_deciding and handler.reply(200, document)
    agent = api(proxy, MIXED)
    agent.history.append({"role": "user", "content": KNOWN})
    assert (agent.step(), agent.called, upstream.deciding) == (None, SEARCH, [])


@pytest.mark.parametrize("other", ["proxy", "client"])
def test_a_chain_that_the_proxy_has_not_seen_from_this_client_is_not_decided(start, upstream, other):
    first = Responses(proxy := start())
    first.ask(KNOWN)
    second = Responses(proxy := start()) if other == "proxy" else Responses(proxy, key="sk-other")
    second.last = first.last
    assert (second.ask(KNOWN), second.called) == (PARIS, SEARCH)
    assert proxy.metric("unseen_history") == 2


def test_a_demand_for_sources_is_remembered_along_a_chain(proxy):
    agent = Responses(proxy)
    agent.ask("From now on, please search the web.")
    assert (agent.ask(KNOWN), agent.called) == (PARIS, SEARCH * 2)


def test_a_made_tool_answers_on_every_api_and_the_conversation_goes_on(start, upstream, tmp_path):
    box = shutil.copytree(Path(__file__).parents[2] / "examples" / "toolboxes" / "math", tmp_path / "box")
    proxy = start(toolbox=box, always_decide=True)
    for agent in (api(proxy, stream=stream) for api in AGENTS for stream in (False, True)):
        upstream.seen.clear()
        assert agent.ask("What is the least common multiple of 12 and 18?") == "36" and not upstream.seen
        assert (agent.ask(UNKNOWN), agent.called) == (LUTZ, SEARCH)
        assert b'"36"' in upstream.seen[0].raw


@each_api
@both_ways
def test_shadow_mode_logs_a_loop_as_one_outcome(start, api, stream, tmp_path):
    proxy = start(shadow=True, shadow_log=tmp_path / "log")
    agent = api(proxy, MIXED, stream=stream)
    assert (agent.ask(KNOWN), agent.ask(UNKNOWN), agent.tokens) == (PARIS, LUTZ, 440)
    proxy.stop()
    lines = {line["question"]: line for line in map(json.loads, (tmp_path / "log").read_text().splitlines())}
    found = [lines[text]["routes"] for text in (KNOWN, UNKNOWN)]
    assert [(each["agent"]["tool_calls"], each["reason"]["score"]) for each in found] == [(1, 1), (1, 0)]


def test_shadow_mode_leaves_nothing_in_the_clients_store(start, upstream, tmp_path):
    proxy = start(shadow=True, shadow_log=tmp_path / "log")
    Responses(proxy).ask(KNOWN)
    proxy.stop()
    assert upstream.deciding and len(upstream.faces["responses"].stored) == 2


@each_api
@pytest.mark.parametrize("runs_tools", [False, True])
def test_an_audit_finds_a_wrong_draft(start, upstream, api, runs_tools):
    def wrong_in_drafts(handler, seen):
        upstream.says = lambda text: "It is Lyon." if seen.is_deciding else None

    upstream.intercept, upstream.rounds = wrong_in_drafts, int(runs_tools)
    agent = api(proxy := start(audit=1, side_effect_free=runs_tools), stream=True)
    assert (agent.ask(KNOWN), agent.called) == ((PARIS, SEARCH) if runs_tools else ("It is Lyon.", []))
    until(lambda: proxy.metric("audits"))
    assert proxy.metric("audits", "disagreed") == 1


def test_one_proxy_certifies_several_models_to_skip_a_hosted_search_beside_own_tools(
    start, upstream, tmp_path
):
    apis, tools = {"gpt": Responses, "claude": Messages}, [HOSTED, "send_email"]
    proxy = start(shadow=True, shadow_log=tmp_path / "log.jsonl")
    for model, api in apis.items():
        for number in range(24):
            api(proxy, tools, model=model).ask(f"What is the capital of Land{chr(97 + number)}?")
    proxy.stop()
    for log in tmp_path.glob("log*.jsonl"):
        calibrate(log, max_loss=0.25).save(log.with_suffix(".json"))
    proxy, upstream.hosted_searches = start(policy=sorted(tmp_path.glob("log*.json"))), 0
    assert proxy.metric("tooltriage_certified") == 2
    assert [api(proxy, tools, model=model).ask(KNOWN) for model, api in apis.items()] == [PARIS] * 2
    assert upstream.hosted_searches == 0
    Chat(proxy, model="third").ask(KNOWN)
    assert proxy.metric("not_gated", "other_model")


@each_api
@any_tools
def test_when_time_is_up_the_search_goes_through(start, upstream, api, tools):
    upstream.intercept = lambda handler, seen: seen.is_deciding and handler.hang()
    agent = api(proxy := start(decide_timeout=0.05), tools, stream=True)
    assert (agent.ask(KNOWN), agent.called) == (PARIS, SEARCH)
    assert proxy.metric("not_gated", "too_slow") == 1


def begin(handler, api, reply):
    """Streams a reply as far as its first word or the name of its call."""
    codec = CODECS[api.name]
    handler.start_stream()
    for event in codec.events(codec.write_reply(reply)):
        handler.event(event)
        if (reply.text or reply.calls[0].name) in json.dumps(event):
            return


@each_api
@pytest.mark.parametrize(
    "reply", [Reply("Sure"), Reply(calls=(Call("send_email", "{}", "1"),), finish="calls")]
)
def test_the_agents_text_and_own_calls_stream_at_once(proxy, upstream, api, reply):
    release = threading.Event()
    upstream.intercept = lambda handler, seen: begin(handler, api, reply) or release.wait(60)
    said = [{"role": "user", "content": KNOWN}]
    request = api(proxy, MIXED).fields | {"input" if api is Responses else "messages": said, "stream": True}
    with proxy.http.stream("POST", api.path, json=request, timeout=20) as events:
        assert any((reply.text or "send_email") in line for line in events.iter_lines())
    release.set()


@each_api
@pytest.mark.parametrize("is_held", [False, True])
def test_a_dropped_stream_is_an_error_for_the_client(proxy, upstream, api, is_held):
    def drop(handler, seen):
        begin(handler, api, Reply(calls=(Call("web_search", "{}", "1"),)) if is_held else Reply("The"))
        handler.close_connection = True
        return True

    upstream.intercept = drop
    broken = (httpx2.TransportError, api.sdk.APIConnectionError)
    with pytest.raises(api.sdk.InternalServerError if is_held else broken):
        api(proxy, MIXED, stream=True).ask(KNOWN)
    assert not upstream.deciding


@each_api
@both_ways
def test_an_upstreams_error_arrives_as_it_is(proxy, upstream, api, stream):
    error = {"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down"}}
    upstream.intercept = lambda handler, seen: handler.reply(429, error, [("Retry-After", "7")])
    with pytest.raises(api.sdk.RateLimitError) as raised:
        api(proxy, stream=stream).ask(KNOWN)
    assert (raised.value.response.json(), raised.value.response.headers["retry-after"]) == (error, "7")


@each_api
def test_an_error_in_a_held_stream_arrives_as_it_would_without_the_proxy(proxy, upstream, api):
    def fail(handler, seen):
        begin(handler, api, Reply(calls=(Call("web_search", "{}", "1"),)))
        handler.event({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
        return not handler.chunk(b"")

    upstream.intercept = fail
    with pytest.raises(api.sdk.APIError, match="Overloaded"):
        api(proxy, MIXED, stream=True).ask(KNOWN)
    assert not upstream.deciding


@each_api
@pytest.mark.parametrize("broken", [{"messages": 3, "input": 3}, {"tools": [None]}, {"model": ["m"]}])
def test_a_malformed_request_gets_the_upstreams_own_refusal(proxy, upstream, api, broken):
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": "Not valid"}}
    upstream.intercept = lambda handler, seen: handler.reply(400, error)
    with pytest.raises(api.sdk.BadRequestError, match="Not valid"):
        api(proxy, extra_body=broken).ask(KNOWN)
    assert len(upstream.seen) == proxy.metric("not_gated", "malformed") == 1


@each_api
def test_the_proxys_own_errors_have_the_apis_shape(start, upstream, api):
    proxy = start(key="secret", upstream_key="sk-operator")
    with pytest.raises(api.sdk.AuthenticationError) as raised:
        api(proxy).ask(KNOWN)
    assert raised.value.type == ("authentication_error" if api is Messages else "tooltriage_error")
    upstream.intercept = lambda handler, seen: handler.wfile.write(b"rubbish\r\n\r\n")
    with pytest.raises(api.sdk.InternalServerError, match="No valid reply"):
        api(proxy, key="secret").ask(KNOWN)
    shown = [upstream.seen[0].headers[name] for name in ("X-Api-Key", "Authorization")]
    assert shown == (["sk-operator", None] if api is Messages else [None, "Bearer sk-operator"])
