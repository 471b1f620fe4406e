"""Dates as people write them, with the day or the month first.

dateutil takes version 1.2.10 for a date, and reads 2024-02-01 day first as 2 January. It also reads
02/13/2024 in either order, so that such a cell could not settle its column.
"""

import datetime
import re
from collections.abc import Iterable

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: at for at, name in enumerate(_NAMES.split(), start=1) for size in (3, 4, 9)}
_TIME = (
    r"(?:[ T]00:00:00(?:Z|[-+]\d\d:\d\d)|"
    r",?[ T](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?: ?(?P<half>[AP]M))?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        # A short year needs the full form, or version 1.2.10 would be a date.
        rf"(?=.*\.\d{{4}}|\d\d\.\d\d\.)(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        rf"(?=.*/|.*-\d{{4}})(?P<one>\d\d?)([-/])(?P<other>\d\d?)\2{_YEAR}",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th)?[- ](?P<month>[a-z]{{3,9}})[.,]?[- ]{_YEAR}",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]
_IN_A_SENTENCE = re.compile(r"\b(?=((?:\w{1,9}[-/., ]{1,2}){2}\d{1,4})\b)")


def parse_dates(texts: Iterable[str], order: str) -> dict[str, datetime.datetime] | None:
    """None unless every text is a date. `order` matters only for a form such as 01/02/2024."""
    moments = {}
    for text in texts:
        found = len(text) < 50 and next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
        if not found:
            return None
        try:
            moments[text] = _moment(found.groupdict(""), order)
        except ValueError:
            return None
    return moments


def certain_date(text: str) -> datetime.datetime | None:
    """The date in a text that is nothing else, unless it could have either the day or the month first."""
    readings = {found[text] for order in ("dmy", "mdy") if (found := parse_dates([text], order))}
    return readings.pop() if len(readings) == 1 else None


def stated_date(text: str) -> datetime.datetime | None:
    """The date in a sentence that gives exactly one."""
    dates = {certain_date(candidate) for candidate in _IN_A_SENTENCE.findall(text)} - {None}
    return dates.pop() if len(dates) == 1 else None


def _moment(parts: dict[str, str], order: str) -> datetime.datetime:
    if "one" in parts:
        day, month = (parts["one"], parts["other"]) if order == "dmy" else (parts["other"], parts["one"])
    else:
        day, month = parts["day"], parts["month"]
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
    return datetime.datetime(year, _MONTHS.get(month.lower()) or int(month), int(day), hour, minute, second)
