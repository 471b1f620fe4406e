"""Wikipedia's search, with the opening of each article."""

import os
import re
from typing import Any

from tooltriage.core.errors import InputError, ToolOutageError, one_line
from tooltriage.tools.builtin.service import USER_AGENT, Page, Service, entry, search_words
from tooltriage.tools.record import Tool, ToolError, tool

_PER_PAGE = 3
_SEARCH: dict[str, str | int] = {
    "action": "query",
    "format": "json",
    "formatversion": 2,
    "generator": "search",
    "gsrnamespace": 0,
    "gsrlimit": _PER_PAGE,
    "prop": "extracts|info",
    "inprop": "url",
    "exintro": 1,
    "explaintext": 1,
    "exchars": 600,
}


def wikipedia(language: str = "en", *, contact: str | None = None, base_url: str | None = None) -> Tool:
    """`contact` is your email address or URL, which Wikimedia asks every client to send."""
    if not re.fullmatch(r"[a-z]{2,12}(-[a-z]{1,12}){0,2}", language):
        raise InputError(f"{language!r} is not a Wikipedia language code, such as en or de.")
    contact = (os.environ.get("WIKIPEDIA_CONTACT", "") if contact is None else contact).strip()
    if not (contact.isascii() and contact.isprintable()):
        raise InputError("WIKIPEDIA_CONTACT holds a line break or a character that is not ASCII.")
    headers = {"User-Agent": USER_AGENT.replace(" ", f" ({contact}) ", 1) if contact else USER_AGENT}
    base_url = base_url or f"https://{language}.wikipedia.org"
    service = Service("Wikipedia", base_url, variable="WIKIPEDIA_CONTACT")

    @tool(
        description=f"Look up facts about people, places, events and things in Wikipedia ({language}).",
        kind="perceives",
        public=True,
        cache_seconds=24 * 3600,
        cache_scope=base_url,
    )
    async def wikipedia(query: str, page: Page = 1) -> str:
        search = dict(_SEARCH)
        search.update(gsrsearch=search_words(query), gsroffset=(page - 1) * _PER_PAGE)
        response = await service.send("GET", "/w/api.php", search, headers)
        if not (articles := service.read(response, _articles)):
            raise ToolError(f"Wikipedia has no results for {query!r}.")
        return "\n".join(articles)

    return wikipedia


def _articles(reply: Any) -> list[str]:
    if error := reply.get("error"):  # These come with status 200.
        is_busy = re.search("ratelimited|maxlag|busy|backend-error|internal_api_error", error["code"])
        kind = ToolOutageError if is_busy else ToolError
        raise kind(f"Wikipedia could not search: {one_line(error.get('info') or error['code'])}")
    pages = sorted(reply.get("query", {}).get("pages", []), key=lambda page: page.get("index", 0))
    return [
        entry(page["title"], page.get("extract", ""), page.get("fullurl", ""))
        for page in pages
        if "missing" not in page
    ]
