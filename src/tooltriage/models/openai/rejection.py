"""What a server's error reply means."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass

from tooltriage.core.errors import (
    ContextWindowError,
    InputError,
    ModelError,
    OutageError,
    TooltriageError,
    one_line,
    without_secrets,
)

QUOTA = r"insufficient_quota|credit balance is too low"
PROMPT_TOO_LONG = (
    r"context[ _](length|size|window|limit)|maximum model length|(prompt|input) is too long|max.model.len"
)
UNKNOWN_MODEL = (
    r"model_not_found|(invalid|unknown|no such) model\b|server is pinned to"
    r"|\bmodel\b( \S+)? (is |was )?(not found|does not exist)|not a valid model"
)
WRONG_KEY = r"(invalid|incorrect|valid)[ _]api[ _]key|api key not valid"
CAP_TOO_LARGE = r"max_(completion_)?tokens.{0,300}(too large|less than|at most|above_max|maximum allowed)"
CAP_REACHED = r"higher max_(completion_)?tokens"
OUT_OF_RANGE = r"above_max|below_min"
# How vLLM and llama.cpp say that they were started without tool calling. llama.cpp says it with a 500.
NO_TOOLS = r"enable-auto-tool-choice|requires --jinja"
# llama.cpp's 500 for a reply of its own model, such as one with half a character.
UNREADABLE_REPLY = r"failed to parse (input|tool call)"


@dataclass(frozen=True)
class Rejection:
    status: int
    message: str
    code: str = ""
    param: str = ""

    @classmethod
    def parse(cls, status: int, body: str) -> "Rejection":
        """Reads OpenAI's shape, FastAPI's, or plain text."""
        try:
            error = json.loads(body)
        except (ValueError, RecursionError):
            return cls(status, body)
        for key in ("choices", "error", "detail", None):
            if isinstance(error, list) and error:
                error = error[0]
            if isinstance(error, dict):
                error = error.get(key) or error
        if not isinstance(error, dict):
            return cls(status, str(error))
        location = error.get("loc")
        param = location[-1] if isinstance(location, list) and location else error.get("param")
        code = f"{error.get('code') or ''} {error.get('type') or ''}"
        return cls(status, str(error.get("message") or error.get("msg") or body), code, str(param or ""))

    @property
    def is_out_of_quota(self) -> bool:
        return self.status == 402 or self._says(QUOTA)

    @property
    def is_prompt_too_long(self) -> bool:
        return self.status == 413 or (self.status != 429 and self._says(PROMPT_TOO_LONG))

    @property
    def is_lasting(self) -> bool:
        """Whatever its status, the same request would fail again."""
        return self.is_out_of_quota or self.is_prompt_too_long or self._says(UNREADABLE_REPLY)

    @property
    def wants_lower_cap(self) -> bool:
        return self.is_prompt_too_long or self._says(CAP_TOO_LARGE)

    @property
    def wants_higher_cap(self) -> bool:
        return self._says(CAP_REACHED)

    def refused_field(self, sent: Collection[str]) -> str | None:
        """Which of the fields sent the server does not take, if that is its complaint."""
        if "tools" in sent and self._says(NO_TOOLS):
            return "tools"
        if self.status not in (400, 403, 422, 501) or self.wants_lower_cap or self.wants_higher_cap:
            return None
        if self._says(UNKNOWN_MODEL) or self._says(WRONG_KEY) or self.is_out_of_quota:
            return None
        # A backslash counts as part of a word, or a quoted newline would read as `n`.
        words = [self.param, *re.findall(r"[\w\\/-]+", self.message.lower())]
        named = [] if self._says(OUT_OF_RANGE) else [word for word in words if word in sent]
        # Each server has its own words and limit for `n`, and nothing is lost by trying without it.
        return named[0] if named else "n" if "n" in sent else None

    def to_error(self, model: str, url: str, secrets: Collection[str], key_advice: str) -> TooltriageError:
        details = without_secrets(self.message, secrets).strip() or "no details"
        said = f"HTTP {self.status}: {one_line(details)}"
        if self.status < 300:
            return OutageError(f"{url} did not return a chat completion ({said})")
        if self.is_out_of_quota:
            return OutageError(f"The quota or credit at {url} is used up ({said})")
        if self.status == 401 or self._says(WRONG_KEY):
            # Servers echo part of a wrong key, so their words are left out.
            return InputError(f"{url} did not accept the API key (HTTP {self.status}). {key_advice}")
        if self.is_prompt_too_long:
            return ContextWindowError(f"The prompt does not fit the context window of {model} ({said})")
        if (self.status in (408, 409, 429) or self.status >= 500) and not self.is_lasting:
            return OutageError(f"{url} is unavailable for now ({said})")
        if self._says(UNKNOWN_MODEL):
            return InputError(f"{url} has no model named {model!r} ({said})")
        if self.status == 403:
            return InputError(f"{url} denied access to {model} ({said}). {key_advice}")
        if self.status < 400 or self.status in (404, 405):
            return InputError(
                f"Nothing serves {model!r} at {url}. Check the name, and the base URL, "
                f"which usually ends in /v1 ({said})"
            )
        return ModelError(f"{url} rejected the request ({said})")

    def _says(self, pattern: str) -> bool:
        return re.search(pattern, f"{self.message} {self.code}", re.IGNORECASE) is not None
