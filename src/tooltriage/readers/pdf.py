"""The text of PDF files."""

import io
import logging
import re
import unicodedata
from pathlib import Path

from tooltriage.core.errors import InputError
from tooltriage.readers import limits
from tooltriage.readers.libraries import parsing

# Otherwise every flaw that pypdf works around is printed, without the file's name.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def pdf_pages(data: bytes, path: Path) -> list[str]:
    with parsing("pypdf", path, "a PDF file"):
        from pypdf import PdfReader

        reader = PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise InputError(f"{path} needs a password.")
        if len(reader.pages) > limits.PAGES:
            raise InputError(f"{path} is over the limit of {limits.PAGES:,} pages. Split it.")
        pages, size = [], 0
        for page in reader.pages:
            contents = page.get_contents()
            size += 0 if contents is None else len(contents.get_data())
            limits.check_bytes(path, size, limits.DOCUMENT_BYTES, "unpacks to")
            pages.append(_running_text(page.extract_text()))
    if not any(pages):
        raise InputError(f"{path} holds no text. If it is a scan, run OCR on it first.")
    return pages


def _running_text(printed: str) -> str:
    """Without ligatures, and the line breaks that only the page's width made."""
    text = re.sub("[\ufb00-\ufb06]", lambda found: unicodedata.normalize("NFKC", found[0]), printed)
    return re.sub(r"(?<=[\w,]) ?\n(?=[^\W\dA-Z])", " ", text).strip()
