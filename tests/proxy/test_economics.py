import random

import pytest
from proxy_world import KNOWN, UNKNOWN, body, run_agent

from tooltriage.integrations.proxy.economics import Attempt, Ledger, Loop, Prices

PRICES = {"prompt_price": 2.5, "cached_price": 1.25, "completion_price": 10}
LONG = [{"role": "system", "content": "Be kind. " * 4500}]


def test_it_steps_aside_when_drafts_are_wasted_on_a_long_prompt(start, upstream):
    proxy = start(**PRICES)
    for _ in range(12):
        run_agent(proxy.client, UNKNOWN, history=LONG)
    assert 1 <= len(upstream.deciding) <= 7
    assert proxy.metric('cause="too_costly"') == 12 - len(upstream.deciding)


@pytest.mark.parametrize("options", [{"tool_price": 1}, {"always_decide": True}])
def test_it_goes_on_for_a_dear_tool_or_when_told_to(start, upstream, options):
    proxy = start(**PRICES, **options)
    for _ in range(9):
        run_agent(proxy.client, UNKNOWN, history=LONG)
    assert len(upstream.deciding) == 9


def test_it_draws_no_samples_that_cost_more_than_the_tool_loop(start, upstream):
    upstream.ignores = {"logprobs", "n"}
    proxy = start(**PRICES)
    replies = [proxy.post(body(messages=[*LONG, {"role": "user", "content": KNOWN}])) for _ in range(4)]
    assert all("cost more" in reply.headers["x-tooltriage-why"] for reply in replies)
    # The draft shows that there are no log-probabilities, and the next request that `n` is ignored.
    assert len(upstream.deciding) == 2


def share_decided(ledger, draw, *, easy, eager):
    """An eager agent calls a tool on easy turns too."""
    decided = []
    for _ in range(600):
        is_easy = draw.random() < easy
        loop = Loop(1, 1, 300) if eager or not is_easy else Loop()
        decided.append(ledger.pays(10_000) and not ledger.wants_comparison(10_000))
        if not decided[-1]:
            ledger.undecided.append(loop)
            continue
        ledger.record(Attempt(is_easy, 50), 10_000)
        if not is_easy:
            ledger.deferred.append(loop)
    return sum(decided[300:]) / 300


@pytest.mark.parametrize(
    ("easy", "eager", "pays"), [(0.8, True, True), (0.2, True, False), (0.7, False, False)]
)
def test_the_ledger_finds_out_whether_skips_save_anything(easy, eager, pays):
    share = share_decided(Ledger(Prices(tool_call=0)), random.Random(0), easy=easy, eager=eager)
    assert share > 0.9 if pays else share < 0.1


def test_the_ledger_comes_back_when_the_traffic_changes():
    ledger, draw = Ledger(Prices(tool_call=0)), random.Random(0)
    assert share_decided(ledger, draw, easy=0, eager=True) < 0.1
    share_decided(ledger, draw, easy=0.95, eager=True)
    assert share_decided(ledger, draw, easy=0.95, eager=True) > 0.9
