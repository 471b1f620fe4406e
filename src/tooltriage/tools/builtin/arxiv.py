"""arXiv's search."""

import contextlib
import re
from xml.etree import ElementTree

from tooltriage.core.errors import ToolOutageError, one_line
from tooltriage.tools.builtin.service import Page, Service, entry, search_words
from tooltriage.tools.record import Tool, ToolError, tool

_PER_PAGE = 3
_ATOM = {"": "http://www.w3.org/2005/Atom", "search": "http://a9.com/-/spec/opensearch/1.1/"}
_PAPER_ID = re.compile(r"(?i)(?:arxiv: ?)?(\d{4}\.\d{4,5}(?:v\d+)?|[a-z.-]+/\d{7}(?:v\d+)?)")
_FIELD = re.compile(r"\b(?:ti|au|abs|co|jr|cat|rn|all|submittedDate):\S")
_FILLER = {
    "a",
    "about",
    "an",
    "and",
    "by",
    "for",
    "in",
    "is",
    "of",
    "on",
    "or",
    "papers",
    "the",
    "to",
    "with",
}


def arxiv(*, base_url: str = "https://export.arxiv.org", interval: float = 3) -> Tool:
    """arXiv's terms allow one connection, and one request in three seconds."""
    service = Service("arXiv", base_url, concurrency=1, interval=interval)

    @tool(kind="perceives", cache_seconds=3600, cache_scope=base_url)
    async def arxiv(query: str, newest_first: bool = False, page: Page = 1) -> str:
        """Find research papers on arXiv, by keywords or by id."""
        start = (page - 1) * _PER_PAGE
        order = "submittedDate" if newest_first else "relevance"
        search = {**_search(query), "start": start, "max_results": _PER_PAGE, "sortBy": order}
        for _ in range(2):  # A page is sometimes empty by mistake.
            response = await service.send("GET", "/api/query", search | {"sortOrder": "descending"})
            if reason := _error(response.text):
                raise service.failure(response, reason)
            total, papers = service.read(response, _papers, as_json=False)
            if papers:
                return "\n".join(papers)
            if total <= start:
                raise ToolError(f"arXiv has no results for {query!r}.")
        raise ToolOutageError("arXiv counted results but sent none.")

    return arxiv


def _search(query: str) -> dict[str, str | int]:
    query = search_words(query)
    if paper := _PAPER_ID.fullmatch(query):
        return {"id_list": paper[1]}
    if _FIELD.search(query):
        return {"search_query": query}
    words = re.findall(r'"[^"]+"|\w+(?:[-.]\w+)*', query)
    if not (terms := [word for word in words if word.lower() not in _FILLER] or words):
        raise ToolError("The query has no words.")
    return {"search_query": " AND ".join(f"all:{term}" for term in terms)}


def _error(text: str) -> str | None:
    """An error comes as a feed with one entry, which looks like a paper."""
    with contextlib.suppress(ElementTree.ParseError):
        for item in ElementTree.fromstring(text).iterfind("entry", _ATOM):
            if "/api/errors" in item.findtext("id", "", _ATOM):
                return one_line(item.findtext("summary", "", _ATOM).strip() or "no details")
    return None


def _papers(text: str) -> tuple[int, list[str]]:
    feed = ElementTree.fromstring(text)
    total = int(feed.findtext("search:totalResults", "", _ATOM))
    return total, [_paper(item) for item in feed.iterfind("entry", _ATOM)]


def _paper(item: ElementTree.Element) -> str:
    title, summary, published, url = (
        item.findtext(name, "", _ATOM).strip() for name in ("title", "summary", "published", "id")
    )
    names = [name.text or "" for name in item.iterfind("author/name", _ATOM)]
    authors = ", ".join(names[:3]) + (" et al." if len(names) > 3 else "")
    return entry(f"{title}, by {authors}, {published[:10]}", summary, url)
