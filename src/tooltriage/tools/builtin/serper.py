"""Google search through Serper."""

from typing import Any

from tooltriage.tools.builtin.service import Page, Service, entry, read_key, search_words
from tooltriage.tools.record import Tool, ToolError, tool

_VARIABLE = "SERPER_API_KEY"
_PER_PAGE = 5


def serper(key: str | None = None, *, base_url: str = "https://google.serper.dev") -> Tool:
    key = read_key(key, _VARIABLE, "Serper")
    service = Service("Serper", base_url, variable=_VARIABLE, secrets=[key])
    headers = {"X-API-KEY": key}

    @tool(kind="perceives", public=True, cache_seconds=600, cache_scope=base_url)
    async def web_search(query: str, page: Page = 1) -> str:
        """Search the web for news, prices and other current information."""
        search = {"q": search_words(query), "num": _PER_PAGE, "page": page}
        response = await service.send("POST", "/search", headers=headers, json=search)
        if not (results := service.read(response, _results)):
            raise ToolError(f"The web search has no results for {query!r}.")
        return "\n".join(results)

    return web_search


def _results(reply: Any) -> list[str]:
    results = []
    box = reply.get("answerBox") or {}
    if answer := box.get("answer") or box.get("snippet") or " ".join(box.get("snippetHighlighted") or ()):
        results.append(entry("Answer", str(answer), box.get("link", "")))
    if graph := reply.get("knowledgeGraph"):
        facts = [f"{name}: {value}." for name, value in (graph.get("attributes") or {}).items()]
        text = " ".join([graph.get("description", ""), *facts])
        results.append(entry(graph.get("title", ""), text, graph.get("descriptionLink", "")))
    for hit in (reply.get("organic") or [])[:_PER_PAGE]:
        title = ", ".join(filter(None, [hit["title"], hit.get("date")]))
        results.append(entry(title, hit.get("snippet", ""), hit["link"]))
    return [result for result in results if result]
