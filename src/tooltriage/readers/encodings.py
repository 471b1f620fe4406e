"""Bytes to text."""

import json
import re
import warnings
from pathlib import Path

from tooltriage.core.errors import InputError
from tooltriage.readers.options import ReadOptions

_CANDIDATES = ["cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "gb18030", "big5", "cp949"]
_SAMPLE_BYTES = 100_000


def decode(data: bytes, path: str | Path, options: ReadOptions | None = None) -> str:
    """Text with plain newlines. Without `options` the caller has no flags, so no message offers one."""
    advice = "Save the file as UTF-8" + (", or give --encoding." if options else ".")
    given, unicode = options and options.encoding, json.detect_encoding(data)
    try:
        text = data.decode(given or unicode.removesuffix("-sig"))
    except UnicodeError as error:
        start = getattr(error, "start", 0)
        guess = None if given or unicode != "utf-8" else _guess(data, start)
        text = data.decode(guess, "replace") if guess else ""
        if not text or "\N{REPLACEMENT CHARACTER}" in text:
            line, name = data.count(b"\n", 0, start) + 1, given or unicode.removesuffix("-sig")
            raise InputError(f"{path}, line {line}: not {name.upper()} text. {advice}") from error
        sample = " ".join(text[max(start - 15, 0) : start + 15].split())
        warnings.warn(
            f"{path} is not UTF-8, and was read as {guess}: {sample!r}. Is that wrong? {advice}", stacklevel=2
        )
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _guess(data: bytes, start: int) -> str | None:
    """charset-normalizer, but for two cases that it misreads even with its candidates restricted."""
    text, sample = data.decode("utf-8", "replace"), data[start : start + _SAMPLE_BYTES]
    # It takes UTF-8 with a stray byte for Arabic, and so would spoil all the rest.
    damaged = len(text) - len(text.encode("ascii", "ignore")) >= 2 * text.count("\N{REPLACEMENT CHARACTER}")
    if damaged or re.search(rb"[\x00-\x08]", sample):
        return None
    # It takes "José" or "£5" for Cyrillic or Japanese. Western accents stand alone; other scripts form runs.
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample)]
    if 2 * sum(run for run in runs if run > 2) < sum(runs):
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(sample[: sample.rfind(b"\n") + 1] or sample, cp_isolation=_CANDIDATES).best()
    return best.encoding if best else None
