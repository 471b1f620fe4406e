"""Files to bytes and text, and text to JSON."""

import io
import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tooltriage.core.errors import InputError, one_line
from tooltriage.readers import limits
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
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text.removeprefix("\ufeff"), final=True)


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
        # Inside a word, what cp1252 has as ³, ¹ or ¿ is a Central European letter.
        return "cp1250" if re.search(rb"[A-Za-z]{2}[\xb3\xb9\xbe\xbf][a-z]|\d ?z\xb3", data) else "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(sample[: sample.rfind(b"\n") + 1] or sample, cp_isolation=_CANDIDATES).best()
    return best.encoding if best else None


def read_bytes(path: str | Path, limit: int = limits.FILE_BYTES) -> bytes:
    try:
        limits.check_bytes(path, size := Path(path).stat().st_size, limit)
        with Path(path).open("rb") as file:
            data = file.read(-1 if size else limit + 1)  # A pipe has no size to check beforehand.
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    limits.check_bytes(path, len(data), limit)
    return data


def read_text(path: str | Path) -> str:
    """A file's text with plain newlines."""
    return decode(read_bytes(path), path)


def read_json_lines(path: str | Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object in a JSON Lines file, with its line number."""
    return json_lines(read_text(path), path)


def json_lines(text: str, path: str | Path) -> Iterator[tuple[int, dict[str, Any]]]:
    # Not splitlines(): it also breaks at separators that JSON allows inside a string.
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        record = None if line.strip() in ("[", "{") else parse_json(line, f"{path}, line {number}:")
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {number}: expected one JSON object on each line.")
        yield number, record


def parse_json(text: str, where: str) -> Any:
    try:
        value = json.loads(text)
        if text.count("[") + text.count("{") > limits.NESTING:
            limits.check_nesting(value)
    except RecursionError as error:
        raise InputError(
            f"{where} not valid JSON (too deeply nested: the limit is {limits.NESTING})."
        ) from error
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        raise InputError(f"{where} not valid JSON ({error.msg}; {line}column {error.colno}).") from error
    except ValueError as error:
        raise InputError(f"{where} not valid JSON ({one_line(error, 70)}).") from error
    return value
