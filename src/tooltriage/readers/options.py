"""What a user can tell the readers, where a file leaves it open."""

import io
from dataclasses import dataclass

from tooltriage.core.errors import InputError


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """None leaves a matter to the reader. Each field is a flag of the same name."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    short_years: str | None = None
    keep_totals: bool = False
    question_column: str | None = None
    answer_column: str | None = None
    first_choice: int | None = None

    def __post_init__(self) -> None:
        allowed = {"decimal": ("point", "comma"), "date_order": ("dmy", "mdy"), "first_choice": (0, 1)}
        allowed["short_years"] = ("past", "future")
        for name, (one, other) in allowed.items():
            if (value := getattr(self, name)) not in (None, one, other):
                raise InputError(f"--{name.replace('_', '-')} must be {one} or {other}, not {value!r}.")
        if (separator := self.separator) not in (None, "tab", "none") and (
            len(separator or "") != 1 or separator in ('"', "\r", "\n")
        ):
            raise InputError(f"--separator must be one character, tab or none, not {separator!r}.")
        if self.header_row is not None and self.header_row < 0:
            raise InputError("--header-row counts from 1, and 0 means that there is no header.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise InputError(f"--encoding {self.encoding} is unknown. Try utf-8 or cp1252.") from error


AUTOMATIC = ReadOptions()
