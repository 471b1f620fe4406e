"""Wolfram|Alpha's Short Answers API."""

from urllib.parse import urlencode

from tooltriage.core.errors import ToolOutageError
from tooltriage.tools.builtin.service import Service, entry, read_key, search_words
from tooltriage.tools.record import Tool, ToolError, tool

_VARIABLE = "WOLFRAM_ALPHA_APPID"


def wolfram_alpha(key: str | None = None, *, base_url: str = "https://api.wolframalpha.com") -> Tool:
    appid = read_key(key, _VARIABLE, "Wolfram Alpha")
    service = Service("Wolfram Alpha", base_url, variable=_VARIABLE, secrets=[appid])

    @tool(kind="computes")  # Not cached: an answer may be the time, or a price.
    async def wolfram_alpha(query: str) -> str:
        """Answer a short question on math, science, units or statistics with Wolfram Alpha."""
        question = search_words(query)
        response = await service.send("GET", "/v1/result", {"appid": appid, "i": question})
        if response.status_code == 501:
            raise ToolError(f"Wolfram Alpha has no short answer for {query!r}.")
        answer = service.hide(service.read(response, str.strip, as_json=False))
        if not answer or answer.lower().startswith(("<html", "<!doctype")):
            raise ToolOutageError("Wolfram Alpha sent a reply that cannot be read.")
        return entry("", answer, f"https://www.wolframalpha.com/input?{urlencode({'i': question})}")

    return wolfram_alpha
