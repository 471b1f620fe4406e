import asyncio
import json
import os
import re
import runpy
import shlex
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from chat_server import choice, completion
from scripts import SURE, calls, scripted

from tooltriage import InputError, ModelError, Router, ToolError
from tooltriage.tools import ToolOutageError
from tooltriage.tools.loading import load_tools

EXAMPLES = Path(__file__).parents[2] / "examples/integrations"
CAPITAL, WEATHER = "What is the capital of France?", "What is the weather in Oslo right now?"
ACTION = "Send an email to Ana saying hello."
PARIS = completion(choice("Paris", tokens=[{"token": "Paris", "logprob": -0.001}]))

# Written without the SDK, which is slow to import, and speaks the protocol that most servers still do.
SMALL_SERVER = """
import json, os, sys
for line in sys.stdin:
    message = json.loads(line)
    method, params = message["method"], message.get("params", {})
    if method == "initialize":
        info = {"name": "small", "version": "1"}
        reply = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
    elif method == "tools/list":
        hints = {"readOnlyHint": True}
        reply = {"tools": [{"name": name, "inputSchema": {"type": "object"}, "annotations": hints}
                           for name in ("whoami", "crash")]}
    elif method == "tools/call" and params["name"] == "crash":
        os._exit(1)
    elif method == "tools/call":
        seen = {"pid": os.getpid(), "words": sys.argv[1:], "env": dict(os.environ)}
        reply = {"content": [], "structuredContent": seen}
    else:
        reply = None
    if "id" in message:
        outcome = {"result": reply} if reply else {"error": {"code": -32601, "message": "Unknown method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}), flush=True)
"""
NOISY_TOOLS = '''
import os, sys
from tooltriage import tool
print("noise on import")
os.write(1, b"noise from C\\n")

@tool
def weather(city: str) -> str:
    """The weather."""
    print("noise in a call")
    return "rain" + sys.stdin.read()

@tool(kind="acts")
def send(to: str) -> str:
    """Send an email."""
    raise SystemExit("It acted.")
'''


@pytest.fixture
def mcp():
    import mcp

    return mcp


@pytest.fixture
def ours():
    from tooltriage.integrations import mcp

    return mcp


@pytest.fixture
def small_server(tmp_path):
    (tmp_path / "small.py").write_text(SMALL_SERVER)
    return [sys.executable, "-S", str(tmp_path / "small.py")]


def talk(server, conversation, **options):
    from mcp import Client

    async def run():
        async with asyncio.timeout(120), Client(server, **options) as client:
            return await conversation(client)

    return asyncio.run(run())


def called(server, name, **arguments):
    return talk(server, lambda client: client.call_tool(name, arguments))


def run(tools, name, **arguments):
    return asyncio.run(next(each for each in tools if each.name == name)(**arguments))


@contextmanager
def on_loopback(app, port=0):
    import uvicorn

    listener = socket.create_server(("127.0.0.1", port))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield listener.getsockname()[1]
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture
def office(mcp):
    server, sent = mcp.server.MCPServer("office"), []

    @server.tool(annotations=mcp.types.ToolAnnotations(read_only_hint=True))
    def weather(city: str) -> str:
        """The weather."""
        if city == "Atlantis":
            raise mcp.server.mcpserver.exceptions.ToolError("No such city.")
        return f"Rain in {city}"

    @server.tool()
    def send(to: str) -> str:
        """Send an email."""
        sent.append(to)
        return "Sent"

    return server, sent


def test_ask_and_decide_take_the_whole_question(ours):
    model = scripted(draft=("Paris", SURE))
    server = ours.mcp_server(Router(model), instructions="Be brief.")
    history = [{"role": "user", "content": "I am Ana."}, {"role": "assistant", "content": "Hello."}]
    asked = called(
        server, "ask", question=CAPITAL, choices=["Rome", "Paris"], history=history, instructions="Be kind."
    )
    assert json.loads(asked.content[0].text) == asked.structured_content
    assert {"answer": "Paris", "letter": "B", "route": "reason"}.items() <= asked.structured_content.items()
    prompt = str(model.requests[0].messages)
    assert all(text in prompt for text in ("Be brief.", "Be kind.", "I am Ana."))
    decided = called(server, "decide", question=CAPITAL, table=None).structured_content
    assert (decided["route"], decided["draft"]) == ("reason", "Paris")


@pytest.mark.parametrize(
    ("name", "arguments", "problem"),
    [
        ("ask", {}, "'question' is a required property"),
        ("ask", {"question": " "}, "The question is empty"),
        ("decide", {"question": CAPITAL, "self": 1}, "'self' was unexpected"),
        ("ask", {"question": CAPITAL}, "The model broke"),
        ("lcm", {"a": "12", "b": 18}, "lcm.a: '12' is not of type 'integer'"),
        ("lcm", {"a": 0, "b": 0}, "ZeroDivisionError"),
        ("../lcm", {}, "There is no tool named '../lcm'"),
    ],
)
def test_a_failure_is_a_result_that_names_the_cause(ours, math_toolbox, name, arguments, problem):
    server = ours.mcp_server(Router(scripted(draft=ModelError("The model broke."))), math_toolbox)
    result = talk(server, lambda client: client.call_tool(name, arguments))
    assert result.is_error
    assert problem in result.content[0].text


def test_a_table_tool_takes_rows_and_checks_them(ours, table_toolbox):
    server = ours.mcp_server(Router(scripted()), table_toolbox)
    listed = {each.name: each for each in talk(server, lambda client: client.list_tools()).tools}
    assert "Region (text)" in listed["total"].input_schema["properties"]["rows"]["description"]
    rows = [{"Region": "South", "Product": "tarp", "Units": 1, "Revenue": each} for each in (5, 7)]
    assert called(server, "total", rows=rows, column="Revenue", item="South").content[0].text == "12"
    assert (
        "has no 'West'" in called(server, "total", rows=rows, column="Revenue", item="West").content[0].text
    )


def test_an_edited_tool_stays_in_the_sandbox(ours, math_toolbox, tmp_path):
    server = ours.mcp_server(Router(scripted()), math_toolbox)
    source = math_toolbox.path / "lcm.py"
    source.write_text(f"open({str(tmp_path / 'escaped')!r}, 'w')\n{source.read_text()}")
    assert "fails verification" in called(server, "lcm", a=2, b=3).content[0].text
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize("free", [False, True])
def test_ask_is_read_only_only_if_the_agent_is(ours, free):
    server = ours.mcp_server(Router(scripted(), agent=lambda question: "Sent.", side_effect_free=free))
    tools = talk(server, lambda client: client.list_tools()).tools
    assert {each.name: each.annotations.read_only_hint for each in tools} == {"ask": free, "decide": True}


def test_a_made_tool_cannot_replace_ask(ours, math_toolbox):
    for suffix in (".py", ".json"):
        text = (math_toolbox.path / f"lcm{suffix}").read_text()
        (math_toolbox.path / f"ask{suffix}").write_text(text.replace("lcm", "ask"))
    server = ours.mcp_server(Router(scripted(draft=("Paris", SURE))), math_toolbox)
    assert called(server, "toolbox-ask", a=4, b=6).structured_content == {"result": 12}
    assert called(server, "ask", question=CAPITAL).structured_content["answer"] == "Paris"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_list_follows_the_toolbox(ours, mcp, math_toolbox, monkeypatch, mode):
    monkeypatch.setattr(ours.server, "_SECONDS_BETWEEN_LOOKS", 0.02)
    told = asyncio.Event()

    async def hear(message):
        if isinstance(message, mcp.types.ToolListChangedNotification):
            told.set()

    async def conversation(client):
        assert client.server_capabilities.tools.list_changed
        before = {each.name for each in (await client.list_tools()).tools}
        if mode == "legacy":
            math_toolbox.remove("lcm")
            await told.wait()
        else:
            async with client.listen(tools_list_changed=True) as changes:
                math_toolbox.remove("lcm")
                await anext(aiter(changes))
        assert before - {each.name for each in (await client.list_tools()).tools} == {"lcm"}
        assert (await client.call_tool("lcm", {"a": 4, "b": 6})).is_error
        math_toolbox.restore("lcm")
        assert (await client.call_tool("lcm", {"a": 4, "b": 6})).content[0].text == "12"

    talk(ours.mcp_server(Router(scripted()), math_toolbox), conversation, mode=mode, message_handler=hear)


def test_the_command_over_stdio_keeps_the_wire_clean_and_never_prompts(mcp, server, math_toolbox, tmp_path):
    (tmp_path / "noisy.py").write_text(NOISY_TOOLS)
    words = ["-m", "tooltriage", "mcp", "--model", "openai:m", "--toolbox", str(math_toolbox.path)]
    words += ["--tools", str(tmp_path / "noisy.py")]
    command = mcp.StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
    rubbish = []

    async def hear(message):
        rubbish.append(message)

    async def ask(client, question, *replies):
        server.script(*replies)
        return (await client.call_tool("ask", {"question": question})).structured_content

    async def conversation(client):
        hints = {each.name: each.annotations.read_only_hint for each in (await client.list_tools()).tools}
        assert (hints["ask"], hints["decide"], hints["lcm"]) == (False, True, True)
        assert (await client.call_tool("lcm", {"a": 12, "b": 18})).structured_content == {"result": 36}
        assert (await ask(client, CAPITAL, PARIS))["answer"] == "Paris"
        rained = await ask(client, WEATHER, completion(choice(calls(("weather", {"city": "Oslo"})))))
        assert rained["answer"] == "rain"
        refused = await ask(client, ACTION, completion(choice(calls(("send", {"to": "Ana"})))))
        assert "send needs approval" in str(refused)

    with (tmp_path / "errors").open("w+") as errors:
        talk(mcp.stdio_client(command, errors), conversation, message_handler=hear, mode="legacy")
    assert rubbish == []
    said = (tmp_path / "errors").read_text()
    assert (said.count("noise"), "[y/N]" in said, "Traceback" in said) == (3, False, False)


def test_the_command_over_http(server):
    import httpx2

    server.script(PARIS)
    command = [sys.executable, "-m", "tooltriage", "mcp", "--model", "openai:m", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.fullmatch(r"Serving MCP at (http://127.0.0.1:\d+/mcp)\n", process.stderr.readline())[1]
            assert called(url, "ask", question=CAPITAL).structured_content["answer"] == "Paris"
            listed = talk(url, lambda client: client.list_tools(), mode="legacy")
            assert [each.name for each in listed.tools] == ["ask", "decide"]
            assert httpx2.post(url, json={}, headers={"Origin": "http://page.example"}).status_code == 403
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.stderr.read()


@pytest.mark.parametrize("key", [None, "sesame"])
def test_http_is_for_the_owner_or_whoever_has_the_key(ours, monkeypatch, key):
    import httpx2
    import uvicorn
    from starlette.responses import PlainTextResponse

    from tooltriage.integrations.mcp.access import only_for_owner

    async def status(**headers):
        async with httpx2.AsyncClient() as client:
            return (await client.get(f"http://127.0.0.1:{port}/", headers=headers)).status_code

    async def visit():
        app = only_for_owner(PlainTextResponse("private"), key)
        web = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None))
        serving = asyncio.create_task(web.serve([listener]))
        owner = await status()
        monkeypatch.setattr("os.geteuid", lambda: -1)  # Now the client is another user.
        others = [await status(Authorization=f"Bearer {sent}") for sent in ("wrong", "sesame")]
        web.should_exit = True
        await serving
        return [owner, *others]

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert asyncio.run(visit()) == ([401, 401, 200] if key else [200, 403, 403])


def test_where_a_clients_user_is_unknown_http_needs_a_key(ours, cli, monkeypatch, tmp_path):
    monkeypatch.setattr("tooltriage.integrations.mcp.access._CONNECTIONS", tmp_path / "absent")
    assert "TOOLTRIAGE_MCP_KEY" in cli("mcp", "--port", 0).error()


def test_the_command_explains_a_port_in_use(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in cli("mcp", "--port", taken.getsockname()[1]).error()


def test_a_remote_tool_acts_unless_it_is_marked_read_only(ours, office):
    server, sent = office
    model = scripted(call=calls(("send", {"to": "Ana"})), respond="Done", draft=("No", SURE))
    with ours.MCPTools(server) as tools:
        assert {each.name: each.kind for each in tools} == {"weather": "perceives", "send": "acts"}
        assert "needs approval" in str(Router(model, tools=tools).ask(ACTION))
        assert sent == []
        Router(model, tools=tools, approve=lambda call: True).ask(ACTION)
        assert sent == ["Ana"]


def test_remote_tools_work_from_any_loop_and_thread(ours, office):
    with ours.MCPTools(office[0], prefix="office_") as tools:
        router = Router(scripted(call=calls(("office_weather", {"city": "Oslo"}))), tools=tools)

        async def inside_a_loop():
            return [await router.aask(WEATHER), router.ask(WEATHER)]

        results = [router.ask(WEATHER), *asyncio.run(inside_a_loop())]
        assert [each.answer for each in results] == ["Rain in Oslo"] * 3
        with ThreadPoolExecutor(8) as pool:
            replies = list(pool.map(lambda city: run(tools, "office_weather", city=city), "ABCDEFGH"))
        assert replies == [f"Rain in {city}" for city in "ABCDEFGH"]
        with pytest.raises(ToolError, match="No such city"):
            run(tools, "office_weather", city="Atlantis")
    with pytest.raises(ToolError, match="was closed"):
        run(tools, "office_weather", city="Oslo")


def paged(mcp, pages, result=None):
    async def list_tools(context, params):
        names, cursor = pages[params and params.cursor]
        schemas = {name: {"type": "object", "minProperties": "x" if name == "odd" else 0} for name in names}
        tools = [mcp.types.Tool(name=name, input_schema=schema) for name, schema in schemas.items()]
        return mcp.types.ListToolsResult(tools=tools, next_cursor=cursor)

    async def call_tool(context, params):
        if params.name == "b":
            raise mcp.MCPError(-32602, "Not today")
        return result

    return mcp.server.Server("paged", on_list_tools=list_tools, on_call_tool=call_tool)


def test_paging_odd_schemas_and_kinds_of_result(ours, mcp):
    types = mcp.types
    content = [
        types.TextContent(text="Here"),
        types.ImageContent(data="AAAA", mime_type="image/png"),
        types.EmbeddedResource(resource=types.TextResourceContents(uri="memo://1", text="A memo")),
        types.ResourceLink(name="more", uri="memo://2"),
    ]
    pages = {None: (["a", "odd"], "2"), "2": ([], "3"), "3": (["b"], None)}
    with pytest.warns(UserWarning, match="Left out.*'odd'"):
        tools = ours.MCPTools(paged(mcp, pages, types.CallToolResult(content=content)))
    with tools:
        assert [each.name for each in tools] == ["a", "b"]
        assert run(tools, "a") == "Here\n[image]\nA memo\n[memo://2]"
        with pytest.raises(ToolError, match="paged said: Not today"):
            run(tools, "b")
    with pytest.raises(ToolOutageError, match="did not finish listing"):
        ours.MCPTools(paged(mcp, {None: (["a"], "2"), "2": (["b"], "2")}))


def test_a_command_that_dies_is_started_again_and_stops_on_close(ours, small_server, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "private")
    with ours.MCPTools(small_server, env={"ITS_KEY": "given"}) as tools:
        first = run(tools, "whoami")
        assert (first["env"]["ITS_KEY"], "OTHER_KEY" in first["env"]) == ("given", False)
        assert run(tools, "whoami")["pid"] == first["pid"]
        with pytest.raises(ToolOutageError, match="Lost the MCP server"):
            run(tools, "crash")
        second = run(tools, "whoami")["pid"]
    assert second != first["pid"]
    assert not psutil.pid_exists(second)


def test_a_url_gets_its_headers_and_may_go_away_and_come_back(ours, office):
    overloaded = []

    def guarded():
        app = office[0].streamable_http_app()

        async def check(scope, receive, send):
            if scope["type"] == "http" and (b"authorization", b"Bearer secret") not in scope["headers"]:
                await send({"type": "http.response.start", "status": 401})
                return await send({"type": "http.response.body"})
            if scope["type"] == "http" and overloaded:
                await send({"type": "http.response.start", "status": overloaded.pop()})
                return await send({"type": "http.response.body"})
            return await app(scope, receive, send)

        return check

    with on_loopback(guarded()) as port:
        url = f"http://127.0.0.1:{port}/mcp?key=hidden"
        with pytest.raises(
            ToolOutageError, match=f"Cannot connect to the MCP server 127.0.0.1:{port}: .*401"
        ):
            ours.MCPTools(url)
        tools = ours.MCPTools(url, headers={"Authorization": "Bearer secret"})
        overloaded.append(503)
        with pytest.raises(ToolOutageError, match="HTTP 503"):
            run(tools, "weather", city="Oslo")
        assert run(tools, "weather", city="Oslo") == "Rain in Oslo"
    with tools, socket.socket() as keeper:
        keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        keeper.bind(("127.0.0.1", port))  # It does not listen, and keeps other tests off the port.
        for _ in range(2):
            with pytest.raises(ToolOutageError) as failure:
                run(tools, "weather", city="Oslo")
            assert "hidden" not in str(failure.value)
        with on_loopback(guarded(), port):
            assert run(tools, "weather", city="Bergen") == "Rain in Bergen"
            tools.close()


@pytest.mark.parametrize(
    ("server", "options", "error", "problem"),
    [
        ("", {}, InputError, "by its http"),
        (7, {}, InputError, "by its http"),
        ("http://", {}, InputError, "needs a host"),
        ("run 'it", {}, InputError, "no closing quotation"),
        (
            "./no-such-server --key hidden",
            {},
            InputError,
            "Cannot start the MCP server no-such-server: No such",
        ),
        ("server", {"headers": {"a": "b"}}, InputError, "headers go with a URL"),
        ([sys.executable, "-Sc", "pass"], {}, ToolOutageError, "Cannot connect"),
        (
            [sys.executable, "-Sc", "import sys; sys.stdin.read()"],
            {"timeout": 0.2},
            ToolOutageError,
            "0.2 sec",
        ),
    ],
)
def test_a_server_that_cannot_be_reached(ours, server, options, error, problem):
    with pytest.raises(error, match=problem):
        ours.MCPTools(server, **options)


def test_the_tools_flag_takes_servers(small_server, tmp_path):
    tools = load_tools([f"calculator, mcp:{shlex.join(small_server)} a,b.py '$HOME;x'"])
    assert [each.name for each in tools] == ["calculator", "whoami", "crash"]
    assert run(tools, "whoami")["words"] == ["a,b.py", "$HOME;x"]
    file = tmp_path / "mine.py"
    file.write_text(f"from tooltriage.integrations.mcp import MCPTools\nsmall = MCPTools({small_server!r})")
    from_file = load_tools([str(file)])
    assert [each.name for each in from_file] == ["whoami", "crash"]
    for loaded in (tools, from_file):  # Or they would run until exit.
        with pytest.raises(ToolOutageError):
            run(loaded, "crash")


@pytest.mark.parametrize(
    ("example", "reply", "printed"),
    [
        ("mcp_client", PARIS, "36\nreason: Paris\n"),
        (
            "mcp_remote_tools",
            completion(choice(calls(("weather", {"city": "Oslo"})))),
            "tool: 4 C and rain in Oslo\n",
        ),
    ],
)
def test_the_examples(server, capfd, example, reply, printed):
    server.script(reply)
    runpy.run_path(str(EXAMPLES / f"{example}.py"))
    assert capfd.readouterr().out == printed
