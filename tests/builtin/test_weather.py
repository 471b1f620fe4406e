from asyncio import run
from datetime import UTC, datetime

import pytest
from chat_server import Response

from tooltriage.tools.builtin.weather import weather
from tooltriage.tools.record import ToolError

TOKYO = Response(200, [{"name": "Tokyo", "country": "JP", "lat": 35.7, "lon": 139.8}])


def step(hour, temperature, sky, pop):
    moment = datetime(2024, 1, 1, tzinfo=UTC).timestamp() + 3600 * hour
    return {"dt": moment, "main": {"temp": temperature}, "weather": [{"description": sky}], "pop": pop}


def test_current_weather_asks_for_units(api):
    main = {"temp": 3.6, "feels_like": -0.2, "humidity": 40}
    now = {"cod": 200, "weather": [{"description": "clear sky"}], "main": main, "wind": {"speed": 2.5}}
    api.script(TOKYO, Response(429, {"cod": 429, "message": "Limit"}), Response(200, now))
    assert run(weather("key", base_url=api.url)("tokyo")) == (
        "Tokyo, JP now: clear sky, 4°C, feels like 0°C, humidity 40%, wind 2.5 m/s (https://openweathermap.org)"
    )
    place, _, report = api.requests
    assert (place.path, place.query["q"], report.path) == ("/geo/1.0/direct", "tokyo", "/data/2.5/weather")
    assert report.query == {"lat": "35.7", "lon": "139.8", "units": "metric", "appid": "key"}


def test_the_forecast_is_grouped_by_the_citys_own_days(api):
    steps = [step(9, 41, "mist", 0), step(12, 38, "mist", 0.2)]
    steps += [step(15 + 3 * at, 30 + at, "snow", 0.9) for at in range(9)]
    api.script(TOKYO, Response(200, {"cod": "200", "city": {"timezone": 9 * 3600}, "list": steps}))
    assert run(weather("key", base_url=api.url)("Tokyo", True, "imperial")).splitlines() == [
        "Tokyo, JP forecast:",
        "Monday 2024-01-01, only from 18:00 to 21:00 (not the whole day): "
        "mist, 38 to 41°F, 20% chance of rain or snow",
        "Tuesday 2024-01-02: snow, 30 to 37°F, 90% chance of rain or snow",
        "Wednesday 2024-01-03, only at 00:00 (not the whole day): "
        "snow, 38 to 38°F, 90% chance of rain or snow (https://openweathermap.org)",
    ]
    assert (api.requests[1].path, api.requests[1].query["units"]) == ("/data/2.5/forecast", "imperial")


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ([Response(200, [])], "knows no city called 'Tokyo'"),
        ([Response(401, {"cod": 401, "message": "Invalid API key."})], "check OPENWEATHERMAP_API_KEY"),
        ([TOKYO, Response(404, {"cod": "404", "message": "city not found"})], "city not found"),
        ([TOKYO, Response(200, {"city": {"timezone": 0}, "list": []})], "no forecast"),
    ],
)
def test_errors(api, replies, message):
    api.script(*replies)
    with pytest.raises(ToolError, match=message):
        run(weather("key", base_url=api.url)("Tokyo", forecast=True))
