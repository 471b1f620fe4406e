import asyncio
from asyncio import run
from types import SimpleNamespace

import pytest
from chat_server import Response

from tooltriage.core.errors import ToolOutageError
from tooltriage.tools.builtin.arxiv import arxiv
from tooltriage.tools.builtin.serper import serper
from tooltriage.tools.builtin.wikipedia import wikipedia
from tooltriage.tools.builtin.wolfram_alpha import wolfram_alpha
from tooltriage.tools.record import ToolError

LIMITED = Response(429, "", {"Retry-After": 0})


def test_wikipedia_orders_and_pages(api):
    def respond(request):
        start, count = int(request.query["gsroffset"]), int(request.query["gsrlimit"])
        pages = [
            {"index": n, "title": f"T{n}", "extract": "One.\nTwo.", "fullurl": f"https://w.test/{n}"}
            for n in range(5)[start : start + count]
        ]
        return Response(200, {"query": {"pages": pages[::-1]}} if pages else {"batchcomplete": True})

    api.respond = respond
    tool = wikipedia(contact="me@example.org", base_url=api.url)
    assert run(tool("a&b=é", page=2)) == "T3: One. Two. (https://w.test/3)\nT4: One. Two. (https://w.test/4)"
    [request] = api.requests
    assert (request.path, request.query["gsrsearch"]) == ("/w/api.php", "a&b=é")
    assert " (me@example.org) httpx2/" in request.headers["User-Agent"]
    with pytest.raises(ToolError, match="no results"):
        run(tool("a", page=3))


@pytest.mark.parametrize(("code", "kind"), [("ratelimited", ToolOutageError), ("badvalue", ToolError)])
def test_wikipedia_errors_come_with_status_200(api, code, kind):
    api.script(Response(200, {"error": {"code": code, "info": "The reason."}}))
    with pytest.raises(kind, match="The reason"):
        run(wikipedia(base_url=api.url)("Oslo"))


def test_serper_puts_the_direct_answer_first(api):
    reply = {
        "answerBox": {"snippetHighlighted": ["Oslo"]},
        "knowledgeGraph": {"title": "Norway", "description": "A country.", "attributes": {"Code": "NO"}},
        "organic": [
            {"title": "A", "link": "https://a.test", "snippet": "Text.", "date": "2 days ago"},
            {"title": "B", "link": "https://b.test"},
        ],
    }
    api.script(LIMITED, Response(200, reply))
    assert run(serper("key", base_url=api.url)("capital", page=2)).splitlines() == [
        "Answer: Oslo",
        "Norway: A country. Code: NO.",
        "A, 2 days ago: Text. (https://a.test)",
        "B (https://b.test)",
    ]
    request = api.requests[-1]
    assert (request.method, request.path, request.headers["X-API-KEY"]) == ("POST", "/search", "key")
    assert request.json == {"q": "capital", "num": 5, "page": 2}


@pytest.mark.parametrize(
    ("factory", "reply", "message"),
    [
        (serper, Response(200, {"organic": []}), "no results"),
        (serper, Response(200, {}), "no results"),
        (serper, Response(403, {"message": "Unauthorized.", "statusCode": 403}), "check SERPER_API_KEY"),
        (serper, Response(400, {"message": "Not enough credits", "statusCode": 400}), "Not enough credits"),
        (wolfram_alpha, Response(501, "No short answer available"), "no short answer"),
        (wolfram_alpha, Response(403, "Error 1: Invalid appid"), "check WOLFRAM_ALPHA_APPID"),
    ],
)
def test_refusals_and_empty_replies_are_not_retried(api, factory, reply, message):
    api.script(reply)
    with pytest.raises(ToolError, match=message):
        run(factory("key", base_url=api.url)("anything"))
    assert len(api.requests) == 1


def test_wolfram_alpha(api):
    api.script(LIMITED, Response(200, "4"))
    assert (
        run(wolfram_alpha("key", base_url=api.url)("2+2")) == "4 (https://www.wolframalpha.com/input?i=2%2B2)"
    )
    assert (api.requests[-1].path, api.requests[-1].query) == ("/v1/result", {"appid": "key", "i": "2+2"})


def feed(total, *entries, status=200):
    spaces = 'xmlns="http://www.w3.org/2005/Atom" xmlns:o="http://a9.com/-/spec/opensearch/1.1/"'
    body = f"<feed {spaces}><o:totalResults>{total}</o:totalResults>{''.join(entries)}</feed>"
    return Response(status, f'<?xml version="1.0" encoding="UTF-8"?>\n{body}')


PAPER = f"""<entry><id>http://arxiv.org/abs/0000.00001v1</id><title>On\n  tools</title>
<summary> We study tools. </summary><published>2024-05-06T00:00:00Z</published>
{"".join(f"<author><name>{name}</name></author>" for name in "ABCD")}</entry>"""


@pytest.mark.parametrize(
    ("query", "field", "sent"),
    [
        ('papers on "tool use" (GPT-4)', "search_query", 'all:"tool use" AND all:GPT-4'),
        ("ti:tools AND cat:cs.CL", "search_query", "ti:tools AND cat:cs.CL"),
        ("arXiv:0000.00001v1", "id_list", "0000.00001v1"),
    ],
)
def test_arxiv_queries(api, query, field, sent):
    api.script(feed(1, PAPER))
    result = run(arxiv(base_url=api.url, interval=0)(query))
    assert (
        result
        == "On tools, by A, B, C et al., 2024-05-06: We study tools. (http://arxiv.org/abs/0000.00001v1)"
    )
    assert (api.requests[0].path, api.requests[0].query[field]) == ("/api/query", sent)


def test_arxiv_asks_again_for_a_page_that_is_empty_by_mistake(api):
    tool = arxiv(base_url=api.url, interval=0)
    api.script(feed(4), feed(4, PAPER), feed(4))
    assert run(tool("tools", newest_first=True, page=2)).startswith("On tools")
    assert [(r.query["start"], r.query["sortBy"]) for r in api.requests] == [("3", "submittedDate")] * 2
    with pytest.raises(ToolOutageError, match="sent none"):
        run(tool("tools", page=2))
    with pytest.raises(ToolError, match="no results"):
        run(tool("tools", page=3))


@pytest.mark.parametrize("status", [200, 400])
def test_an_arxiv_error_is_not_a_paper(api, status):
    error = (
        "<entry><id>http://arxiv.org/api/errors#x</id><title>Error</title><summary>Bad id</summary></entry>"
    )
    api.script(feed(1, error, status=status))
    with pytest.raises(ToolError, match="Bad id"):
        run(arxiv(base_url=api.url, interval=0)("tools"))


def test_arxiv_gets_one_request_in_three_seconds_retries_included(api, monkeypatch):
    clock, arrivals, sleep = SimpleNamespace(now=0.0), [], asyncio.sleep

    async def skip(seconds):
        clock.now += seconds
        await sleep(0)

    def respond(request):
        arrivals.append(clock.now)
        return LIMITED if len(arrivals) == 1 else feed(1, PAPER)

    async def both(tool):
        await asyncio.gather(tool("tools"), tool("agents"))

    monkeypatch.setattr("tooltriage.core.http.time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(asyncio, "sleep", skip)
    api.respond = respond
    run(both(arxiv(base_url=api.url)))
    assert (arrivals, len(api.connections)) == ([0, 3, 6], 1)
