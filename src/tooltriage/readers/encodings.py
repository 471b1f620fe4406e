"""Bytes to text."""

import codecs
import re
import warnings
from pathlib import Path

from tooltriage.core.errors import InputError
from tooltriage.readers.options import ReadOptions

_MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
    (codecs.BOM_UTF8,): "utf-8",
}
_OTHER_SCRIPTS = [
    "cp1251",
    "koi8_r",
    "cp1253",
    "cp1255",
    "cp1256",
    "cp874",
    "cp932",
    "gb18030",
    "big5",
    "cp949",
]
_SAMPLE_BYTES = 100_000


def decode(data: bytes, path: str | Path, options: ReadOptions | None = None) -> str:
    """Text with plain newlines. Without `options` the caller has no flags, so no message offers one."""
    advice = "Save the file as UTF-8" + (", or give --encoding." if options else ".")
    stated = (options and options.encoding) or _evident(data)
    try:
        text = data.decode(stated or "utf-8")
    except UnicodeError as error:
        start = getattr(error, "start", 0)
        guess = None if stated or _mostly_utf8(data) else _guess(data[start : start + _SAMPLE_BYTES])
        text = data.decode(guess, "replace") if guess else ""
        if not text or "\N{REPLACEMENT CHARACTER}" in text:
            line = data.count(b"\n", 0, start) + 1
            raise InputError(
                f"{path}, line {line}: not {(stated or 'utf-8').upper()} text. {advice}"
            ) from error
        sample = " ".join(text[max(start - 15, 0) : start + 15].split())
        warnings.warn(
            f"{path} is not UTF-8, and was read as {guess}: {sample!r}. Is that wrong? {advice}", stacklevel=2
        )
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _evident(data: bytes) -> str | None:
    if marked := [name for marks, name in _MARKS.items() if data.startswith(marks)]:
        return marked[0]
    even, odd = data[0:2000:2].count(0), data[1:2000:2].count(0)
    if max(even, odd) > max(min(len(data), 2000) // 5, 10 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _mostly_utf8(data: bytes) -> bool:
    """Then a stray byte is damage, and another encoding would spoil all the rest."""
    text = data.decode("utf-8", "replace")
    return len(text) - len(text.encode("ascii", "ignore")) >= 2 * text.count("\N{REPLACEMENT CHARACTER}")


def _guess(sample: bytes) -> str | None:
    if re.search(rb"[\x00-\x08]", sample):
        return None
    # Detectors often mistake a short Western file. There accents stand alone; other scripts come in runs.
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample)]
    if 2 * sum(run for run in runs if run > 2) < sum(runs):
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(sample[: sample.rfind(b"\n") + 1] or sample, cp_isolation=_OTHER_SCRIPTS).best()
    return best.encoding if best else None
