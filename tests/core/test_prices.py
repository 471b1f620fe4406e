from datetime import UTC, datetime

import pytest

from tooltriage.core.errors import InputError
from tooltriage.core.prices import Prices

LAPTOP = "http://localhost:11434/v1"


@pytest.mark.parametrize("name", ["gpt-4o", "openai:gpt-4o", "openai/gpt-4o", "gpt-4o-2024-08-06"])
@pytest.mark.parametrize("server", [None, "http://gateway.test/v1"])
def test_a_listed_model(name, server):
    rates = Prices().rates(name, server)
    assert (rates.prompt, rates.cached, rates.cache_write, rates.completion) == (2.5, 1.25, 2.5, 10)


@pytest.mark.parametrize(
    ("name", "server"),
    [
        ("nonesuch", None),
        ("", None),
        ("hf:HuggingFaceTB/SmolLM3-3B", None),
        ("deepseek-r1:7b", None),
        ("deepseek-chat", LAPTOP),
        ("gpt-oss-120b", LAPTOP),
        ("gpt-4o", "https://api.anthropic.com"),
    ],
)
def test_an_unknown_price_is_unknown(name, server):
    assert Prices().cost(name, server, prompt_tokens=10, completion_tokens=1) is None


@pytest.mark.parametrize("name", ["claude-sonnet-4-5", "gpt-5.6", "gemini-2.5-pro", "deepseek-chat"])
@pytest.mark.parametrize("prompt_tokens", [5000, 300_000])
@pytest.mark.parametrize("at", [datetime(2026, 1, 5, 3), datetime(2026, 12, 1, 20)])
def test_cache_use_long_prompts_and_dates_cost_what_the_library_says(name, prompt_tokens, at):
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=prompt_tokens,
        output_tokens=70,
        cache_read_tokens=2000,
        cache_write_tokens=900,
        cache_write_1h_tokens=400,
    )
    expected = calc_price(usage, name, genai_request_timestamp=at.replace(tzinfo=UTC)).total_price
    assert Prices().cost(
        name,
        prompt_tokens=prompt_tokens,
        completion_tokens=70,
        cached_tokens=2000,
        cache_write_tokens=900,
        hour_cache_write_tokens=400,
        at=at,
    ) == pytest.approx(float(expected))


def test_open_weights_cost_what_their_host_asks():
    assert Prices().rates("openai/gpt-oss-120b", "https://api.groq.com/openai/v1").prompt > 0


def test_given_prices_win_and_the_cache_keeps_its_share():
    rates = Prices(prompt=1, completion=2).rates("claude-sonnet-4-5")
    assert (rates.prompt, rates.completion) == (1, 2)
    assert (rates.cached, rates.cache_write) == pytest.approx((0.1, 1.25))
    assert Prices(cached=0).rates("gpt-4o").cached == 0
    assert Prices(prompt=1, completion=2).rates("nonesuch").cached == 1


@pytest.mark.parametrize("given", [{"prompt": 1}, {"cached": -1}, {"prompt": float("nan"), "completion": 1}])
def test_bad_prices(given):
    with pytest.raises(InputError):
        Prices(**given)
