"""Tools that come with tooltriage. Each has a module of its name, with a factory of the same name."""

from importlib import import_module

from tooltriage.core.errors import InputError
from tooltriage.tools.record import Tool

__all__ = ["NAMES", "load"]

NAMES = (
    "calculator",
    "symbolic_math",
    "date_time",
    "sql",
    "wikipedia",
    "serper",
    "arxiv",
    "wolfram_alpha",
    "weather",
    "google_calendar",
)

# What may follow the `=`. It is the factory's first argument.
_SETTINGS = ("sql", "date_time", "wikipedia", "google_calendar")


def load(spec: str) -> list[Tool]:
    """The tools for a name, such as `calculator`, or for a name and its setting, such as `sql=data.csv`."""
    name, has_setting, setting = (part.strip() for part in spec.partition("="))
    if name not in NAMES:
        raise InputError(f"There is no built-in tool {name!r}. Choose from {', '.join(NAMES)}.")
    if has_setting and name not in _SETTINGS:
        raise InputError(f"The {name} tool takes nothing after its name.")
    if name == "sql" and not setting:
        raise InputError("The sql tool needs a file, as in sql=data.csv or sql=shop.db.")
    factory = getattr(import_module(f"{__name__}.{name}"), name)
    made: Tool | list[Tool] = factory(setting) if setting else factory()
    return made if isinstance(made, list) else [made]
