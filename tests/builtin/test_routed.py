"""Built-in tools as the router calls them."""

import json

from chat_server import Response
from scripts import calls
from service_server import ServiceServer

from tooltriage import Router
from tooltriage.models import ScriptedModel
from tooltriage.tools.builtin.serper import serper

KEY = "s3cr3t-serper-key"


def test_a_key_reaches_neither_the_model_nor_the_trace_nor_the_cache(api, tmp_path):
    def reply(request, index):
        if "<tool_results>" in request.messages[-1].content:
            return "It rose."
        return json.dumps([{"name": "web_search", "arguments": {"query": "gold"}}])

    hit = {"title": "Gold", "link": "https://a.test", "snippet": "The price of gold rose this morning, " * 2}
    api.script(Response(403, {"message": f"Bad key {KEY}"}), Response(200, {"organic": [hit]}))
    model = ScriptedModel(reply)
    router = Router(model, tools=[serper(KEY, base_url=api.url)])
    refused, found, cached = (router.ask("What is the latest news on gold prices today?") for _ in range(3))
    assert "SERPER_API_KEY" in refused.answer
    assert (found.answer, cached.answer, len(api.requests)) == ("It rose.", "It rose.", 2)
    assert "https://a.test" in cached.sources[0].text
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"a.test" in stored
    assert KEY not in repr([refused, found, cached, model.requests, stored])


def searching(api):
    model = ScriptedModel(lambda request, index: calls(("web_search", {"query": "gold"})))
    return Router(model, tools=[serper(KEY, base_url=api.url)]).ask("What is the price of gold today?")


def test_a_service_that_is_down_is_not_retried_twice_over(api):
    api.script(*[Response(503, {})] * 6)
    assert "Serper is busy or down" in searching(api).answer
    assert len(api.requests) == 3


def test_two_servers_do_not_share_cached_results(api):
    with ServiceServer() as other:
        for server, title in ((api, "First"), (other, "Second")):
            server.script(Response(200, {"organic": [{"title": title, "link": ""}]}))
        assert [searching(server).answer for server in (api, other)] == ["First", "Second"]
