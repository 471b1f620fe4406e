"""Current weather and the five-day forecast, from OpenWeatherMap."""

from collections import defaultdict
from datetime import date, datetime, timedelta, timezone
from functools import partial
from statistics import mode
from typing import Any, Literal

from tooltriage.tools.builtin.service import Service, read_key, search_words
from tooltriage.tools.record import Tool, ToolError, tool

_VARIABLE = "OPENWEATHERMAP_API_KEY"
_STEPS_A_DAY = 8
_UNITS = {"metric": ("°C", "m/s"), "imperial": ("°F", "mph")}


def weather(key: str | None = None, *, base_url: str = "https://api.openweathermap.org") -> Tool:
    appid = read_key(key, _VARIABLE, "OpenWeatherMap")
    service = Service("OpenWeatherMap", base_url, variable=_VARIABLE, secrets=[appid])

    @tool(kind="perceives", cache_seconds=600, cache_scope=base_url)
    async def weather(
        city: str, forecast: bool = False, units: Literal["metric", "imperial"] = "metric"
    ) -> str:
        """Get the weather in a city now, or its forecast for the next five days.

        Args:
            city: Such as Paris or Paris,FR
        """
        search: dict[str, str | int] = {"q": search_words(city), "limit": 1, "appid": appid}
        if not (places := service.read(await service.send("GET", "/geo/1.0/direct", search), _places)):
            raise ToolError(f"OpenWeatherMap knows no city called {city!r}.")
        name, position = places[0]
        path, describe = ("/data/2.5/forecast", _forecast) if forecast else ("/data/2.5/weather", _current)
        response = await service.send("GET", path, position | {"units": units, "appid": appid})
        return f"{name}{service.read(response, partial(describe, units=units))} (https://openweathermap.org)"

    return weather


def _places(reply: Any) -> list[tuple[str, dict[str, str | float]]]:
    return [
        (
            ", ".join(filter(None, [place["name"], place.get("state"), place.get("country")])),
            {"lat": float(place["lat"]), "lon": float(place["lon"])},
        )
        for place in reply
    ]


def _current(reply: Any, units: str) -> str:
    degrees, speed = _UNITS[units]
    main = reply["main"]
    parts = [reply["weather"][0]["description"], f"{round(main['temp'])}{degrees}"]
    if "feels_like" in main:
        parts.append(f"feels like {round(main['feels_like'])}{degrees}")
    if "humidity" in main:
        parts.append(f"humidity {main['humidity']}%")
    if "speed" in reply.get("wind", {}):
        parts.append(f"wind {reply['wind']['speed']} {speed}")
    return f" now: {', '.join(parts)}"


def _forecast(reply: Any, units: str) -> str:
    zone = timezone(timedelta(seconds=reply["city"]["timezone"]))
    days: dict[date, list[Any]] = defaultdict(list)
    for step in reply["list"]:
        days[datetime.fromtimestamp(step["dt"], zone).date()].append(step)
    if not days:
        raise ToolError("OpenWeatherMap has no forecast for this city.")
    today = datetime.now(zone).date()
    lines = [" forecast:"]
    for day, steps in sorted(days.items()):
        label = {0: "Today, ", 1: "Tomorrow, "}.get((day - today).days, "")
        temperatures = [round(step["main"]["temp"]) for step in steps]
        hours = sorted(f"{datetime.fromtimestamp(step['dt'], zone):%H:%M}" for step in steps)
        # The forecast starts now and runs for 120 hours, so its first and last days are partial.
        span = f"at {hours[0]}" if len(hours) == 1 else f"from {hours[0]} to {hours[-1]}"
        part = f", only {span} (not the whole day)" if len(steps) < _STEPS_A_DAY else ""
        lines.append(
            f"{label}{day:%A %Y-%m-%d}{part}: {mode(step['weather'][0]['description'] for step in steps)}, "
            f"{min(temperatures)} to {max(temperatures)}{_UNITS[units][0]}, "
            f"{max(step.get('pop', 0) for step in steps):.0%} chance of rain or snow"
        )
    return "\n".join(lines)
