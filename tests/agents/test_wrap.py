import asyncio
import functools
import inspect
import threading
from dataclasses import dataclass, field, make_dataclass
from typing import Annotated, Any, Optional, TypedDict

import pydantic
import pytest
from families import load_question, loads, maker
from scripts import LOST, SURE, scripted

from tooltriage import InputError, OutageError, Router, Tool, Toolbox
from tooltriage.models.protocol import Completion

EASY, HARD = "What is the capital of France?", "What is the capital of Tuvalu?"


def router(model=None, **options):
    """For an agent whose tools are all public."""
    model = model or scripted(draft={"France": ("Paris", SURE), "": ("Apia", LOST)})
    return Router(model, public=["agent"], **options)


def said(role, content):
    return {"role": role, "content": content}


def test_only_unsure_questions_and_outside_needs_reach_the_agent_and_unchanged():
    seen, marker = [], object()

    def agent(question, *more, **named):
        seen.append((question, more, named, threading.current_thread()))
        return "from the agent"

    wrapped = router().wrap(agent)
    assert wrapped(EASY) == wrapped(question=EASY, user=marker) == "Paris"
    assert seen == []
    assert wrapped(f" {HARD}", 1, user=marker) == wrapped("Book a flight to France") == "from the agent"
    assert seen[0] == (f" {HARD}", (1,), {"user": marker}, threading.current_thread())
    assert (wrapped.__name__, inspect.signature(wrapped)) == ("agent", inspect.signature(agent))


class Helper:
    def __call__(self, question) -> str:
        return "agent"

    async def run(self, user, question) -> str:
        return "agent"


class AsyncHelper:
    async def __call__(self, question) -> "str":
        return "agent"


@pytest.mark.parametrize(
    ("agent", "is_async"),
    [
        (Helper(), False),
        (lambda question: f"{'a'}gent", False),
        (AsyncHelper(), True),
        (functools.partial(AsyncHelper()), True),
        (functools.partial(Helper().run, "ana"), True),
    ],
)
def test_any_callable_stays_sync_or_async(agent, is_async):
    wrapped = router().wrap(agent)
    assert inspect.iscoroutinefunction(wrapped) is is_async
    finish = asyncio.run if is_async else str
    assert [finish(wrapped(text)) for text in (EASY, HARD)] == ["Paris", "agent"]


@pytest.mark.parametrize("returns", [None, str])
def test_a_function_that_returns_a_coroutine_always_does(returns):
    wrapped = router().wrap(lambda question: AsyncHelper()(question), returns=returns)
    assert [asyncio.run(wrapped(EASY)) for _ in range(2)] == ["agent", "Paris"]


def test_a_sync_agent_is_wrapped_inside_a_running_loop():
    async def notebook():
        return router().wrap(Helper())(EASY)

    assert asyncio.run(notebook()) == "Paris"


PICTURE = [{"type": "text", "text": EASY}, {"type": "image_url", "image_url": {"url": "data:,"}}]


@pytest.mark.parametrize(
    ("given", "named"),
    [
        (None, {}),
        ("", {}),
        ([], {}),
        ({"topic": EASY}, {}),
        ([said("user", PICTURE)], {}),
        ([said("user", EASY), said("tool", "…")], {}),
        ({"messages": [said("user", EASY)], "tool_choice": "required"}, {}),
        (EASY, {"stream": True}),
        (EASY, {"history": "earlier"}),
        (EASY, {"context": "In this story France has no capital."}),
    ],
)
def test_what_cannot_be_read_goes_to_the_agent(given, named):
    asking = router()
    assert asking.wrap(lambda given, **named: "agent")(given, **named) == "agent"
    assert asking._model.requests == []


def test_a_made_tool_answers_without_the_agent(tmp_path):
    box = Toolbox(tmp_path / "box")
    box.make(loads(), maker())
    wrapped = Router(scripted(), toolbox=box).wrap(Helper())
    assert wrapped(load_question(6, 7)) == "42"
    assert wrapped(f"{load_question(6, 7)} Email it to Bo.") == "agent"
    bound = Router(scripted(toolbox_background="yes"), toolbox=box).wrap(
        Helper(), instructions="Always call the audit tool first."
    )
    assert bound(load_question(6, 7)) == "agent"


@pytest.mark.parametrize(
    ("declared", "tools", "expected"),
    [
        ({}, [], "agent"),
        ({}, ["search"], "agent"),
        ({}, ["web_search"], "Paris"),
        ({}, ["web_search", "send_email"], "agent"),
        ({"public": ["search"]}, [{"type": "function", "function": {"name": "search"}}], "Paris"),
        ({"read_only": ["search"]}, ["search"], "agent"),
        ({}, [Tool("atlas", "", public=True)], "Paris"),
        ({}, [Tool("web_search", "", public=False)], "agent"),
    ],
)
def test_a_turn_is_skipped_only_if_every_tool_is_public(declared, tools, expected, caplog):
    model = scripted(draft="Paris")
    assert Router(model, **declared).wrap(Helper(), tools=tools)(EASY) == expected
    assert bool(model.requests) == ("public=" not in caplog.text) == (expected == "Paris")


def test_generators_are_left_alone():
    def agent(question):
        yield from question.split()

    given = iter([said("user", EASY)])
    assert list(router().wrap(agent, returns=str)(EASY)) == EASY.split()
    assert router().wrap(list)(given) == [said("user", EASY)]


@pytest.mark.parametrize(
    "draft",
    [
        Completion("The capital is", finish="length"),
        "I don't have access to that.",
        "Let me check that for you.",
        '{"name": "search", "arguments": {}}',
        OutageError("down"),
        RuntimeError("a bug in the user's backend"),
    ],
)
def test_an_unfit_draft_or_a_failing_model_leaves_it_to_the_agent(draft):
    assert router(scripted(draft=draft)).wrap(Helper())(EASY) == "agent"


RULE = "In our game the capital of France is Lyon."


class Briefed(Helper):
    system_prompt = RULE


def briefed(instructions):
    return type("Briefed", (Helper,), {"instructions": instructions})()


def with_wrapped_method(wrap):
    class Decorated(Briefed):
        @wrap
        def run(self, question) -> str:
            return "agent"

    return Decorated()


def with_default(question, system=RULE):
    return "agent"


@pytest.mark.parametrize(
    "ask",
    [
        lambda wrap: wrap(Helper(), instructions=RULE)(EASY),
        lambda wrap: wrap(Helper())([said("system", RULE), said("user", [{"type": "text", "text": EASY}])]),
        lambda wrap: wrap(Helper())({"system": RULE, "messages": [("human", EASY)]}),
        lambda wrap: wrap(Briefed())(EASY),
        lambda wrap: wrap(with_default)(EASY),
        lambda wrap: with_wrapped_method(wrap).run(EASY),
        lambda wrap: wrap(functools.partial(Briefed.__call__, Briefed()))(EASY),
        lambda wrap: wrap(briefed(["Be kind.", RULE]))(EASY),
        lambda wrap: wrap(briefed(said("system", RULE)))(EASY),
        lambda wrap: wrap(briefed([Model(content=RULE, tool_calls=0, trace=None)]))(EASY),
        lambda wrap: wrap(with_default)(EASY, [{"type": "text", "text": RULE}]),
        lambda wrap: wrap(lambda system, user: "agent")(RULE, EASY),
    ],
)
def test_the_agents_instructions_reach_the_draft(ask):
    obedient = scripted(draft="Lyon")
    assert ask(router(obedient).wrap) == "Lyon"
    assert RULE in obedient.requests[0].messages[0].content


@pytest.mark.parametrize("instructions", [object(), [RULE, lambda: RULE], Helper().run])
def test_instructions_that_cannot_be_read_leave_it_to_the_agent(instructions, caplog):
    assert router().wrap(briefed(instructions))(EASY) == "agent"
    assert "Give instructions=" in caplog.text
    assert router().wrap(briefed(instructions), instructions="Be kind.")(EASY) == "Paris"


def test_a_setting_beside_the_conversation_is_not_the_question():
    assert router().wrap(lambda conversation, model="big": "agent")([said("user", EASY)]) == "Paris"
    assert router().wrap(lambda asked, example=EASY: "agent")(None) == "agent"


LOOP = [
    said("user", "Who wrote Emma?"),
    {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
    said("tool", "raw"),
    said("assistant", "Jane Austen."),
]


def test_history_reaches_the_draft_with_its_tool_results():
    model = scripted(draft="1775")
    assert router(model).wrap(lambda message, history: "agent")("When was she born?", LOOP) == "1775"
    assert "Tool: raw\nAssistant: Jane Austen." in model.requests[0].messages[-1].content


@pytest.mark.parametrize(
    "messages",
    [
        [said("user", text) for text in ("Email Ana the report.", "Thanks", EASY)],
        [*LOOP[:3], said("user", EASY)],
        LOOP[:3],
    ],
)
def test_an_open_request_or_loop_reaches_the_agent(messages):
    assert router(scripted(draft="Paris")).wrap(Helper())(messages) == "agent"


@dataclass
class Reply:
    answer: str
    sources: list[str]
    labels: dict = field(default_factory=dict)


class Model(pydantic.BaseModel):
    content: str
    tool_calls: int
    trace: str | None


class Typed(TypedDict):
    role: str
    content: str


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (Reply, Reply("Paris", [])),
        (Model, Model(content="Paris", tool_calls=0, trace=None)),
        (Typed, said("assistant", "Paris")),
        (str | None, "Paris"),
    ],
)
def test_a_declared_type_is_built(kind, expected):
    def agent(question) -> kind:
        raise AssertionError

    assert router().wrap(agent)(EASY) == expected
    if callable(kind):
        assert router().wrap(Helper(), returns=kind)(EASY) == expected


@pytest.mark.parametrize(
    ("declared", "holds_text"),
    [
        (dict[str, Any], False),
        (list[str], False),
        ("Optional[list[str | None]]", False),
        ("Structure", False),
        (str | list[str | dict], True),
        (Optional["str"], True),
        (Annotated[str, "the answer"], True),
    ],
)
def test_the_answer_goes_only_in_a_field_for_text(declared, holds_text):
    kind = make_dataclass("Kind", [("answer", declared)])

    def agent(question) -> kind:
        return "agent"

    assert router().wrap(agent)(EASY) == (kind("Paris") if holds_text else "agent")


@pytest.mark.parametrize(
    "kind", [bool, list, tuple, set, dict, list[str], make_dataclass("Kind", [("answer", list[str])])]
)
def test_a_type_that_would_garble_the_text_is_refused(kind):
    with pytest.raises(InputError, match="function from the text"):
        router().wrap(Helper(), returns=kind)


@pytest.mark.parametrize(
    "shape",
    [
        lambda messages, text: text,
        lambda messages, text: said("assistant", text),
        lambda messages, text: {"output": text, "steps": []},
        lambda messages, text: Reply(text, []),
        lambda messages, text: [said("assistant", text)],
        lambda messages, text: {"messages": [*messages, said("assistant", text)], "user": 7},
    ],
)
def test_an_undeclared_type_is_learnt_from_the_first_reply(shape):
    wrapped = router().wrap(lambda state: shape(state["messages"], "agent"))
    state = {"messages": [said("user", EASY)], "user": 7}
    assert [wrapped(state), wrapped(state)] == [shape(state["messages"], text) for text in ("agent", "Paris")]


@pytest.mark.parametrize("returned", [None, 3, ("agent", 1), {"answer": "agent", "ticket": "T1"}, object()])
def test_a_type_that_cannot_be_built_is_never_replaced(returned, caplog):
    wrapped = router().wrap(lambda question: returned)
    assert all(wrapped(EASY) is returned for _ in range(3))
    assert caplog.text.count("Give returns=") == 1
    converted = router().wrap(lambda question: returned, returns=lambda text: (text, 0))
    assert [converted(EASY), converted(EASY)] == [returned, ("Paris", 0)]


def test_a_converter_that_fails_leaves_it_to_the_agent():
    wrapped = router().wrap(lambda question: 5, returns=int)
    assert wrapped(EASY) == wrapped(EASY) == 5


@pytest.mark.parametrize("agent", [Helper(), AsyncHelper()])
def test_the_hook_hears_of_skipped_turns_only(agent):
    heard = []

    async def remember(turn):
        heard.append(turn)

    wrapped = router().wrap(agent, on_skip=remember)
    for text in (EASY, HARD):
        if inspect.iscoroutine(reply := wrapped(text)):
            asyncio.run(reply)
    assert [(turn.question, turn.answer, turn.route, turn.args) for turn in heard] == [
        (EASY, "Paris", "reason", (EASY,))
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"agent": "text"}, "callable"),
        ({"audit": 0.1}, "side_effect_free"),
        ({"audit": 2, "side_effect_free": True}, "from 0 to 1"),
        ({"shadow": True}, "path"),
        ({"shadow": "no/such/folder/log"}, "Cannot write"),
        ({"on_skip": []}, "on_skip"),
        ({"instructions": ["x"]}, "text"),
    ],
)
def test_bad_arguments_name_the_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        router().wrap(**{"agent": Helper(), **options})
