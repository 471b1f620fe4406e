"""Names of models. A provider's alias stands for one dated snapshot at a time."""

import re

ANSWERED_BY = "answered_by"
"""In a setup: the model that the server says it used. It is absent until a reply has named one."""

_VERSIONED = re.compile(r"(.+?)(?:[-@](\d{4}-\d\d-\d\d|\d{8}|\d{4})|[-:]latest)?", re.DOTALL)


def same_model(first: object, second: object) -> bool:
    """Whether two names may be one model: an alias and its snapshot are, two snapshots are not."""
    (name, day), (other, other_day) = _parts(first), _parts(second)
    return name == other and (day == other_day or not (day and other_day))


def are_two_snapshots(first: object, second: object) -> bool:
    return _parts(first)[0] == _parts(second)[0] and not same_model(first, second)


def _parts(name: object) -> tuple[str, str | None]:
    found = _VERSIONED.fullmatch(str(name))
    return (found[1], found[2]) if found else ("", None)
