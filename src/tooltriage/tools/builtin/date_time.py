"""The clock, and counting days."""

import contextlib
import re
from datetime import date, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from tooltriage.core.errors import InputError
from tooltriage.tools.record import Tool, ToolError, tool

_DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}
_OFFSET = re.compile(r"(?:utc|gmt)?([-+])([01]?\d)(?::?([0-5]\d))?")
_ONE_DIGIT_HOUR = re.compile(r"(?<=[ T])\d:")
_TIME_RANGE = re.compile(r" \d\d:\d\d ?- ?\d\d?:\d\d$")
_WRITTEN_DATES = ("%B %d %Y", "%d %B %Y", "%b %d %Y", "%d %b %Y")


def date_time(timezone: str = "") -> list[Tool]:
    """`timezone` is the user's own, by default this machine's."""
    home = home_zone(timezone)

    @tool
    def current_time(timezone: str = "") -> str:
        """Get today's date and the time now.

        Args:
            timezone: Such as Asia/Tokyo. Leave out for local time.
        """
        moment = now(find_zone(timezone) or home)
        return f"{moment:%A %Y-%m-%d %H:%M %Z} (UTC{moment:%z})"

    @tool(kind="computes")
    def date_calculator(date: str, add_days: int = 0, until: str = "") -> str:
        """Find a date's weekday, add days to it, or count the days until another date.

        Args:
            date: YYYY-MM-DD or today
        """
        try:
            day = _day(date, home) + timedelta(add_days)
        except OverflowError:
            raise ToolError("The date falls outside the years 1 to 9999.") from None
        return f"{(_day(until, home) - day).days} days" if until.strip() else f"{day:%A} {day}"

    return [current_time, date_calculator]


def now(zone: tzinfo | None) -> datetime:
    return datetime.now().astimezone(zone)


def home_zone(name: str) -> tzinfo | None:
    try:
        return find_zone(name)
    except ToolError as error:
        raise InputError(str(error)) from None


def find_zone(name: str) -> tzinfo | None:
    """By IANA name, its city, or an offset from UTC. None stands for local time."""
    wanted = name.strip().lower()
    if wanted in ("", "local"):
        return None
    if offset := _OFFSET.fullmatch(wanted.replace(" ", "")):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(size if offset[1] == "+" else -size)
    if known := _zone_names().get(wanted.replace(" ", "_")):
        return ZoneInfo(known)
    raise ToolError(f"Unknown time zone {name!r}. Use a name such as Asia/Tokyo.")


@cache
def _zone_names() -> dict[str, str]:
    names = sorted(available_timezones())
    cities = {name.rpartition("/")[2].lower(): name for name in names}
    return cities | {name.lower(): name for name in names}


def parse_moment(text: str, zone: tzinfo | None) -> date:
    """A date, or a datetime with its offset if the text has a time. A time without an offset is in `zone`."""
    written = text.strip()
    word, _, rest = written.lower().partition(" ")
    if word == "now" and not rest:
        return now(zone).replace(microsecond=0)
    if word in _DAYS_FROM_TODAY:
        written = f"{now(zone).date() + timedelta(_DAYS_FROM_TODAY[word])} {rest}".strip()
    written = _ONE_DIGIT_HOUR.sub(r"0\g<0>", written)
    if _TIME_RANGE.search(written):
        raise ToolError(f"{text!r} looks like a range. Give one time, or write an offset as T09:00-05:00.")
    with contextlib.suppress(ValueError):
        return date.fromisoformat(written)
    with contextlib.suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(written)
        return moment if moment.tzinfo else in_zone(moment, zone)
    for pattern in _WRITTEN_DATES:
        with contextlib.suppress(ValueError):
            return datetime.strptime(written.replace(",", " "), pattern).date()
    raise ToolError(f"Cannot read the date {text!r}. Write YYYY-MM-DD or YYYY-MM-DD HH:MM.")


def in_zone(wall_clock: datetime, zone: tzinfo | None) -> datetime:
    return wall_clock.replace(tzinfo=zone) if zone else wall_clock.astimezone()


def _day(text: str, zone: tzinfo | None) -> date:
    moment = parse_moment(text, zone)
    return moment.date() if isinstance(moment, datetime) else moment
