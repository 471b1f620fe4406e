"""What the local models share. Importing it does not import transformers."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec


def has_local_extra() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


@contextmanager
def no_progress_bars() -> Iterator[None]:
    from transformers.utils import logging

    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if had_bars:
            logging.enable_progress_bar()
