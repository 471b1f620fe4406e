"""Putting an error from users' code into words that hold no key."""

import os
import re

import pydantic

from tooltriage.core.errors import TooltriageError, one_line

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_SECRET_IN_URL = re.compile(r"(?<=://)[^/\s@]+(?=@)|(?<=\?)[^\s'\"=?]+=[^\s'\"]+")


def redacted(error: BaseException) -> str:
    """Errors that nobody wrote for showing often quote a URL or a header, key and all."""
    if isinstance(error, pydantic.ValidationError):
        text = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
    elif isinstance(error, TooltriageError):
        text = str(error)
    else:
        text = _SECRET_IN_URL.sub("***", f"{type(error).__name__}: {error}".removesuffix(": "))
    for name, secret in os.environ.items():
        if _SECRET_NAME.search(name) and len(secret) >= 8:
            text = text.replace(secret, "***")
    return one_line(text).rstrip(".")
