from datetime import UTC, datetime

import pytest

from tooltriage.tools.builtin import load
from tooltriage.tools.record import ToolError


@pytest.fixture
def tools(monkeypatch):
    moment = datetime(2024, 2, 28, 23, 30, tzinfo=UTC)
    monkeypatch.setattr("tooltriage.tools.builtin.date_time.now", moment.astimezone)
    return load("date_time=Europe/Oslo")


@pytest.mark.parametrize(
    ("zone", "result"),
    [
        ("", "Thursday 2024-02-29 00:30 CET (UTC+0100)"),
        ("new york", "Wednesday 2024-02-28 18:30 EST (UTC-0500)"),
        ("UTC", "Wednesday 2024-02-28 23:30 UTC (UTC+0000)"),
        ("GMT+5:30", "Thursday 2024-02-29 05:00 UTC+05:30 (UTC+0530)"),
    ],
)
def test_current_time(tools, zone, result):
    assert tools[0](zone) == result


def test_counting_days(tools):
    assert tools[1]("today", add_days=1) == "Friday 2024-03-01"
    assert tools[1]("July 4, 1776") == "Thursday 1776-07-04"
    assert tools[1]("2024-01-01", until="tomorrow") == "60 days"


def test_errors(tools):
    with pytest.raises(ToolError, match="Unknown time zone"):
        tools[0]("Atlantis")
    with pytest.raises(ToolError, match="Write YYYY-MM-DD"):
        tools[1]("03/04/2024")
    with pytest.raises(ToolError, match="outside the years"):
        tools[1]("today", add_days=10**12)
