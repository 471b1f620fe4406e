import random

import pytest
from proxy_world import KNOWN, UNKNOWN, body, run_agent

from tooltriage.integrations.proxy.economics import Bill, Ledger, Round, Tariff
from tooltriage.wire.vocabulary import Tokens

PRICES = {"prompt_price": 2.5, "cached_price": 1.25, "completion_price": 10}
LONG = [{"role": "system", "content": "Be kind. " * 4500}]


@pytest.fixture
def upstream(upstream):
    upstream.usage = {"prompt_tokens": 10_000, "completion_tokens": 10, "total_tokens": 10_010}
    return upstream


def test_it_steps_aside_when_drafts_are_wasted_on_a_long_prompt(start, upstream):
    proxy = start(**PRICES)
    for _ in range(12):
        run_agent(proxy.client, UNKNOWN, history=LONG)
    assert 1 <= len(upstream.deciding) <= 7
    assert proxy.metric("turns", "too_costly") == 12 - len(upstream.deciding)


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
    # It takes one sample to show that `n` is ignored.
    assert sum("seed" in seen.body for seen in upstream.deciding) == 1


def share_drafted(ledger, draw, *, easy, eager):
    """Of the later turns, where the draft must come first. An eager agent calls a tool on easy turns too."""
    drafted = []
    for _ in range(600):
        is_easy = draw.random() < easy
        ledger.arrive(ledger.tariff, 10_000)
        drafted.append(ledger.may_draft(first=True) and not ledger.wants_comparison)
        if drafted[-1]:
            ledger.record([Bill(Tokens(10_000, 50), 10_000)], kept=is_easy, first=True)
        else:
            ledger.note_agent(eager or not is_easy)
    return sum(drafted[300:]) / 300


@pytest.fixture
def ledger():
    return Ledger(Tariff(None, 0, 0), Round(1, 300))


@pytest.mark.parametrize(
    ("easy", "eager", "pays"), [(0.8, True, True), (0.2, True, False), (0.7, False, False)]
)
def test_the_ledger_finds_out_whether_skips_save_anything(ledger, easy, eager, pays):
    share = share_drafted(ledger, random.Random(0), easy=easy, eager=eager)
    assert share > 0.9 if pays else share < 0.1


def test_the_ledger_comes_back_when_the_traffic_changes(ledger):
    draw = random.Random(0)
    assert share_drafted(ledger, draw, easy=0, eager=True) < 0.1
    share_drafted(ledger, draw, easy=0.95, eager=True)
    assert share_drafted(ledger, draw, easy=0.95, eager=True) > 0.9
