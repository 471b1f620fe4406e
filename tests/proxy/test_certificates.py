"""From shadow mode to a certificate to audits, with an upstream whose judge reads the cities."""

import json
import warnings
from itertools import product

import pytest
from proxy_world import KNOWN, PARIS, Running, Upstream, body, run_agent, until

from tooltriage import Policy
from tooltriage.calibration import calibrate

PLACES = ["Land" + "".join(each) for each in product("abcdefgh", repeat=2)]
REWORDED, WRONG = "Its government sits in Lutz.", "The capital of {} is Lyon."
MAY, JUNE = "m-2025-05-01", "m-2025-06-01"


def shadowed(upstream, log, places=PLACES, **options):
    proxy = Running(upstream.url, shadow=True, shadow_log=log, **options)
    for place in places:
        run_agent(proxy.client, f"What is the capital of {place}?")
    proxy.stop()
    return [json.loads(line) for line in log.read_text().splitlines()]


@pytest.fixture(scope="module")
def certified(tmp_path_factory):
    """An upstream whose drafts are right in other words, and the policy that they earn."""
    folder = tmp_path_factory.mktemp("certified")
    with Upstream() as upstream:
        upstream.says, upstream.snapshot = lambda text: REWORDED, MAY
        shadowed(upstream, folder / "log", side_effect_free=True)
        calibrate(folder / "log", max_loss=0.1).save(folder / "policy.json")
        yield upstream, folder / "policy.json"


@pytest.fixture
def live(certified, start, monkeypatch):
    upstream, policy = certified
    for name in ("says", "snapshot"):
        monkeypatch.setattr(upstream, name, getattr(upstream, name))
    return lambda url=upstream.url, **options: start(url, policy=[policy], side_effect_free=True, **options)


def test_fluent_wrong_drafts_get_no_certificate(upstream, tmp_path):
    upstream.says = lambda text: WRONG.format(text.split()[-1][:-1])
    lines = shadowed(upstream, tmp_path / "log")
    assert {line["routes"]["reason"]["score"] for line in lines} == {0}
    policy = calibrate(tmp_path / "log", max_loss=0.1)
    assert (policy.certified, policy.always) == (False, "agent")


def test_reworded_right_drafts_get_one_that_names_what_it_rests_on(certified, live):
    upstream, path = certified
    policy = Policy.load(path)
    setup = policy.setup
    assert policy.certified and "sk-client" not in path.read_text()
    assert (setup["judge"]["model"], setup["server"], setup["answered_by"]) == ("openai:m", upstream.url, MAY)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        proxy = live()
    assert [proxy.route(model=name) for name in ("m", MAY, JUNE)] == ["reason", "reason", "agent"]
    assert proxy.metric("certified") == 1


@pytest.mark.filterwarnings("ignore:The policy has drifted")
def test_an_audit_stops_a_policy_that_has_gone_bad(certified, live, caplog):
    upstream, proxy = certified[0], live(audit=1)
    upstream.says = lambda text: WRONG.format("France")
    audits = 0
    assert proxy.metric("certified") == 1
    while not proxy.metric("drifted"):
        run_agent(proxy.client, KNOWN)
        audits += 1
        until(lambda audits=audits: proxy.metric('result="disagreed"') == audits)
        assert audits < 10
    drafts, reply = len(upstream.deciding), proxy.post(body())
    assert reply.headers["x-tooltriage-why"].startswith("skipping has stopped")
    assert run_agent(proxy.client, KNOWN)[:2] == (PARIS, 1) and len(upstream.deciding) == drafts
    assert "Skipping has stopped" in caplog.text and proxy.metric("certified") == 0


@pytest.mark.filterwarnings("ignore:The server now answers")
def test_a_new_snapshot_ends_the_certificate(certified, live):
    proxy = live()
    certified[0].snapshot = JUNE
    proxy.route()
    assert proxy.metric("certified") == 0


def test_another_server_or_judge_ends_it_too(live, upstream):
    with pytest.warns(UserWarning, match="another server"):
        assert live(upstream.url).metric("certified") == 0
    with pytest.warns(UserWarning, match="judge.model was"):
        assert live(judge="openai:big").metric("certified") == 0


def test_a_log_holds_one_snapshot_under_any_of_its_names(upstream, start, tmp_path, caplog):
    proxy = start(shadow=True, shadow_log=tmp_path / "log", max_deciding=1)
    run_agent(proxy.client, KNOWN, extra_body={"guided_regex": "[A-Z]+"})
    for done, (asked, snapshot) in enumerate([("m", MAY), (MAY, MAY), ("m", JUNE)], start=2):
        upstream.snapshot = snapshot
        run_agent(proxy.client, KNOWN, model=asked)
        until(lambda done=done: proxy.metric("shadow_turns") == done)
    assert proxy.metric('result="logged"') == 3 and f"is now '{JUNE}'" in caplog.text
    assert calibrate(tmp_path / "log").setup["answered_by"] == MAY


@pytest.mark.parametrize(("judge", "model"), [(None, "m"), ("openai:big", "big")])
def test_the_judge_is_a_request_of_its_own_with_the_clients_key(upstream, tmp_path, judge, model):
    upstream.says = lambda text: REWORDED
    (line,) = shadowed(upstream, tmp_path / "log", PLACES[:1], judge=judge)
    (seen,) = upstream.judgements
    assert (seen.body["model"], seen.headers["Authorization"]) == (model, "Bearer sk-client")
    assert "tools" not in seen.body and line["setup"]["judge"]["model"] == f"openai:{model}"
    assert line["spent"]["tokens"] - 110 >= line["spent"]["judging_tokens"] == 110
    assert line["routes"]["reason"]["judged"] == 1


def test_a_turn_is_left_out_while_the_judge_is_down(upstream, tmp_path):
    upstream.says, upstream.judge_status = lambda text: REWORDED, 503
    assert shadowed(upstream, tmp_path / "log", PLACES[:1]) == [] and upstream.judgements
