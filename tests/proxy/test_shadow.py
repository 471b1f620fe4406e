import json
import re
import shlex
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import openai
import pytest
from proxy_world import KNOWN, PARIS, UNKNOWN, body, run_agent, until

from tooltriage import Policy
from tooltriage.core.errors import InputError
from tooltriage.integrations.proxy import loops

MANUAL = Path(__file__).parents[2] / "docs" / "proxy.md"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "shadow.jsonl"


@pytest.fixture
def shadow(start, log):
    return lambda **options: start(shadow=True, shadow_log=log, **options)


def logged(proxy, log):
    proxy.stop()
    return [json.loads(line) for line in log.read_text().splitlines()]


@pytest.mark.parametrize("stream", [False, True])
def test_a_whole_tool_loop_is_one_outcome(shadow, upstream, log, stream):
    upstream.rounds, proxy = 2, shadow(prompt_price=1, completion_price=10, need="proxy_world:mail")
    for text in (KNOWN, UNKNOWN, "Send an email to Ana."):
        assert run_agent(proxy.client, text, stream=stream)[1:] == (2, 330)
    lines = {line["question"]: line for line in logged(proxy, log)}
    known, unknown, action = lines.pop(KNOWN), lines.pop(UNKNOWN), lines.popitem()[1]
    agent = known["routes"]["agent"]
    assert [agent[name] for name in ("answer", "tool_calls", "model_calls", "tokens")] == [PARIS, 2, 3, 330]
    assert (known["routes"]["reason"]["score"], unknown["routes"]["reason"]["score"]) == (1, 0)
    assert (known["would"]["route"], action["forced_route"]) == ("reason", "agent")
    assert known["spent"] == pytest.approx(
        {"tokens": 110, "cost": 0.0002, "judging_tokens": 0, "agent_cost": 0.0006}
    )
    assert action["deciding"]["tokens"] == 110 and len(upstream.deciding) == 3


def test_shadow_changes_no_byte_and_drafts_as_live_does(shadow, start, upstream, log):
    proxy, request = shadow(), body(stream=True, stream_options={"include_usage": True})
    upstream.rounds = 0
    through = proxy.post(request)
    assert through.content == proxy.http.post(f"{upstream.url}/chat/completions", json=request).content
    assert not any("tooltriage" in name for name in through.headers)
    (line,) = logged(proxy, log)
    assert line["routes"]["agent"]["tool_calls"] == 0
    live = start().post(request)
    assert upstream.deciding[0].raw == upstream.deciding[1].raw
    assert live.headers["x-tooltriage-confidence"] == f"{line['signals']['confidence']:.4f}"


def test_the_same_question_asked_at_once_gives_one_outcome_each(shadow, upstream, log):
    proxy, together = shadow(), threading.Barrier(4, timeout=60)
    upstream.intercept = lambda handler, seen: not seen.is_deciding and together.wait() < 0
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: run_agent(proxy.client, KNOWN), range(4)))
    assert [line["routes"]["agent"]["model_calls"] for line in logged(proxy, log)] == [2] * 4


def test_a_step_that_is_retried_still_ends_its_loop(shadow, upstream, log):
    proxy = shadow()
    busy = [("retry-after-ms", "1")]
    upstream.intercept = lambda handler, seen: len(upstream.seen) == 2 and handler.reply(503, {}, busy)
    run_agent(proxy.client.with_options(max_retries=1), KNOWN)
    assert [line["routes"]["agent"]["tokens"] for line in logged(proxy, log)] == [220]


def test_abandoned_loops_cost_nothing_and_are_forgotten(shadow, upstream, log, monkeypatch):
    monkeypatch.setattr(loops, "ROOM", 30_000)
    proxy = shadow()
    for number in range(10):
        proxy.post(body(f"Who was pope number {number}?"))
    assert proxy.metric("open_loops") == 3
    assert not logged(proxy, log) and not upstream.deciding


def test_the_spending_cap_holds_across_restarts(shadow, upstream, log):
    for _ in range(2):
        proxy = shadow(shadow_max_tokens=200, max_deciding=1, need="scripts:no_need")
        assert [run_agent(proxy.client, KNOWN)[0] for _ in range(4)] == [PARIS] * 4
        assert len(logged(proxy, log)) == len(upstream.deciding) == 2


def test_a_cap_on_cost_stops_the_log_if_the_price_is_unknown(shadow, log, caplog):
    proxy = shadow(shadow_max_cost=1)
    run_agent(proxy.client, KNOWN)
    until(lambda: proxy.metric("shadow_turns"))
    run_agent(proxy.client, KNOWN)
    assert len(logged(proxy, log)) == 1 and "give it prices" in caplog.text


def test_each_model_has_a_log_which_holds_one_setup(shadow, upstream, log):
    proxy = shadow()
    for model in ("m", "other"):
        run_agent(proxy.client, KNOWN, model=model)
    assert [line["setup"]["model"] for line in logged(proxy, log)] == ["openai:m"]
    assert json.loads(log.with_stem("shadow@other").read_text())["setup"]["model"] == "openai:other"
    with pytest.raises(InputError, match="Choose another file"):
        shadow(confidence="agreement")


def test_a_turn_that_cannot_be_decided_is_logged_as_the_agents(shadow, upstream, log):
    proxy = shadow()
    run_agent(proxy.client, KNOWN, extra_body={"guided_regex": "[A-Z]+"})
    run_agent(proxy.client, KNOWN, history=[{"role": "user", "content": "Email Ana."}])
    run_agent(proxy.client, KNOWN, tools=[])
    lines = logged(proxy, log)
    assert [(line["forced_route"], line["routes"]["agent"]["tool_calls"]) for line in lines] == [
        ("agent", 1)
    ] * 2
    assert not upstream.deciding


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_policy_for_another_drafting_model_is_refused_at_the_start(start, tmp_path):
    policy = tmp_path / "policy.json"
    Policy(setup={"model": "openai:small", "collected": {"proxy": "m"}}).save(policy)
    for model in ("", "openai:other"):
        with pytest.raises(InputError, match="--model openai:small"):
            start(policy=[policy], model=model)
    assert start(policy=[policy], model="openai:small").route() == "reason"


def test_shadow_then_calibrate_then_live(shadow, start, cli, log, tmp_path):
    places = ["".join(each) for each in product(("Land", "Zubrowka"), "abcdefgh", "abcdef")]
    proxy, policy = shadow(), tmp_path / "policy.json"
    for place in places:
        run_agent(proxy.client, f"What is the capital of {place}?")
    proxy.stop()
    assert cli("calibrate", log, "-o", policy, "--max-loss", "0.1", "--json").json["certified"]
    systems = cli("report", log, "--policy", policy, "--json").json["systems"]
    assert (systems["agent"]["tool_calls"], systems["policy"]["tool_calls"]) == (1, 0.5)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        live = start(policy=[policy])
    assert [live.route(KNOWN), live.route(UNKNOWN), live.route(model="other")] == ["reason", "agent", "agent"]


def test_an_audit_makes_no_client_run_a_tool(start, upstream):
    proxy = start(audit=1)
    assert run_agent(proxy.client, KNOWN, stream=True) == (PARIS, 0, 110)
    until(lambda: proxy.metric('result="needs_tools"') == 1)
    upstream.rounds = 0
    assert run_agent(proxy.client, KNOWN) == (PARIS, 0, 110)
    until(lambda: proxy.metric('result="agreed"') == 1)


@pytest.mark.filterwarnings("ignore:The policy has drifted")
def test_with_leave_to_run_tools_an_audit_follows_the_loop_and_sees_drift(start, upstream, caplog):
    upstream.says = lambda text: "The capital of France is Lyon."
    proxy = start(audit=1, side_effect_free=True)
    assert [run_agent(proxy.client, KNOWN) for _ in range(4)] == [(PARIS, 1, 330)] * 4
    until(lambda: proxy.metric('result="disagreed"') == 4)
    assert proxy.metric("drifted") == 1 and "drifted" in caplog.text


def test_the_manuals_example_runs_and_a_signal_flushes_the_log(upstream, tmp_path):
    text = MANUAL.read_text()
    command = shlex.split(re.search(r"^tooltriage (serve .*--shadow)", text, re.MULTILINE)[1])
    command[command.index("--upstream") + 1] = upstream.url
    upstream.rounds, release = 0, threading.Event()
    upstream.intercept = lambda handler, seen: seen.is_deciding and not release.wait(60)
    arguments = [sys.executable, "-m", "tooltriage", *command, "--port", "0", "--json"]
    with subprocess.Popen(arguments, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = json.loads("".join(process.stdout.readline() for _ in range(4)))["url"]
            example = re.search(r"```python\n(.*?)```", text, re.DOTALL)[1]
            names = {}
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("OPENAI_API_KEY", "sk-client")
                exec(example.replace("http://127.0.0.1:8787/v1", url), names)
            assert names["reply"].parse().choices[0].message.content == PARIS
            until(lambda: upstream.deciding)
            process.send_signal(signal.SIGTERM)
            until(lambda: not _answers(names["client"]))
            release.set()
            assert process.wait(60) == 0
        finally:
            release.set()
            process.kill()
    assert json.loads((tmp_path / "shadow.jsonl").read_text())["question"] == KNOWN


def _answers(client):
    try:
        client.with_options(max_retries=0).get(str(client.base_url.join("/health")), cast_to=object)
    except openai.APIConnectionError:
        return False
    return True
