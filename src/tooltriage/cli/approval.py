"""Asking the user before a tool acts."""

import sys
import threading

from tooltriage.cli.output import plain, stderr
from tooltriage.tools import Call

_ONE_PROMPT_AT_A_TIME = threading.Lock()


def ask_user(call: Call) -> bool:
    """Without a terminal nobody can be asked, and piped input must not pass for a yes."""
    if not sys.stdin.isatty():
        stderr.print(plain(f"Not running {call.tool.name}: it acts. Pass --approve to allow it.", "yellow"))
        return False
    with _ONE_PROMPT_AT_A_TIME:
        stderr.print(plain(f"Run {call}? [y/N] ", "bold yellow"), end="", soft_wrap=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")
