"""Where each API's maker serves it, and what its keys look like."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Provider:
    name: str
    url: str
    path: str
    own_key: str
    """Matches the keys that it issues. People also keep other servers' keys in its variable."""
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def key_variable(self) -> str:
        return f"{self.name.upper()}_API_KEY"

    @property
    def url_variable(self) -> str:
        return f"{self.name.upper()}_BASE_URL"


OPENAI = Provider(
    "OpenAI",
    "https://api.openai.com/v1",
    "/chat/completions",
    "sk-((proj|svcacct|admin)-|.*T3BlbkFJ)",  # The last is "OpenAI" in base 64.
)
ANTHROPIC = Provider(
    "Anthropic",
    "https://api.anthropic.com",
    "/v1/messages",
    "sk-ant-",
    headers={"anthropic-version": "2026-10-21"},
)
