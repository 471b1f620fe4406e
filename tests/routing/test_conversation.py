import io

import pytest
from chat_server import choice, completion
from scripts import LOST, SURE, calls, scripted

from tooltriage import InputError, Router
from tooltriage.core.question import Question
from tooltriage.decide.prompts import PROMPTS


def exchange(asked, answered):
    return [{"role": "user", "content": asked}, {"role": "assistant", "content": answered}]


HISTORY = exchange("Who wrote Hunger?", "Knut Hamsun")


def test_without_a_conversation_the_prompt_is_unchanged():
    model = scripted(draft=("Oslo", SURE))
    Router(model).ask("Capital of Norway?", history=[], instructions="")
    assert model.requests[0].messages == PROMPTS["draft"].messages(question="Capital of Norway?")


def test_every_prompt_gets_the_conversation_but_only_answers_obey_the_instructions():
    model = scripted(draft=("Lom", LOST), p_true="False", read="Lom")
    router = Router(model, retriever=lambda query: ["Lom."], confidence="p_true")
    router.ask("Where was he born?", history=HISTORY, instructions="Answer in French.")
    draft, signal, read = (request.messages for request in model.requests)
    assert [each.content for each in draft[1:]] == ["Who wrote Hunger?", "Knut Hamsun", "Where was he born?"]
    assert ["French" in each[0].content for each in (draft, signal, read)] == [True, False, True]
    assert all("Assistant: Knut Hamsun" in each[-1].content for each in (signal, read))
    assert "Background: Answer in French." in signal[-1].content


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Where was he born?", "Who wrote Hunger? Knut Hamsun Where was he born?"),
        ("Which river is there a bridge over in Lom?", "Which river is there a bridge over in Lom?"),
    ],
)
def test_only_a_follow_up_is_searched_with_earlier_turns(text, query):
    assert Question.of(text, history=exchange("What is an older topic?", "Yes") + HISTORY).query == query


@pytest.mark.parametrize(
    ("earlier", "route"),
    [("What is the weather in Oslo right now?", "tool"), ("Send an email to Ana saying hello.", "reason")],
)
def test_a_follow_up_inherits_a_need_for_data_but_not_an_action(earlier, route):
    router = Router(scripted(draft=("Fine", SURE)), tools=[exchange_rate], public=["exchange_rate"])
    history = exchange(earlier, "Done") + exchange("And in Rome?", "Done")
    assert router.decide("And in Cork?", history=history).route == route


def exchange_rate():
    """A tool."""


@pytest.mark.parametrize("history", ["hello", [{"role": "system", "content": "x"}], [{"role": "user"}], [3]])
def test_a_malformed_history_is_named(history):
    with pytest.raises(InputError, match="history"):
        Router(scripted()).ask("Why?", history=history)


def test_chat_keeps_the_conversation_until_it_is_cleared(cli, server, monkeypatch):
    server.script(completion(choice("Hamsun", tokens=[{"token": "Hamsun", "logprob": 0}])))
    monkeypatch.setattr(
        "sys.stdin", io.StringIO("Who wrote Hunger?\n\nWho is he?\n/clear\nWho else?\n/exit\nNo?")
    )
    assert len(cli("chat", "--model", "openai:tiny", "--json").json["turns"]) == 3
    assert ["Hunger" in str(messages) for messages in server.sent("messages")] == [True, True, False]


@pytest.mark.parametrize(
    ("flags", "terminal", "typed", "acts"),
    [
        ([], False, "y\n", False),
        (["--approve"], False, "", True),
        ([], True, "y\n", True),
        ([], True, "\n", False),
    ],
)
def test_the_command_line_asks_before_acting(
    cli, server, monkeypatch, tmp_path, flags, terminal, typed, acts
):
    (tmp_path / "mail.py").write_text(
        "from pathlib import Path\nfrom tooltriage import tool\n"
        '@tool(kind="acts")\ndef send():\n    "Send mail."\n'
        '    Path(__file__).with_name("sent").touch()\n    return "Sent"\n'
    )
    stdin = io.StringIO(typed)
    stdin.isatty = lambda: terminal
    monkeypatch.setattr("sys.stdin", stdin)
    server.script(completion(choice(calls(("send", {})))))
    asked = "Send an email to Ana saying hello."
    result = cli(
        "ask", asked, "--model", "openai:tiny", "--tools", tmp_path / "mail.py", *flags, "--json"
    ).json
    assert ((tmp_path / "sent").exists(), result["unsure"]) == (acts, not acts)


def test_the_retriever_gets_what_a_follow_up_refers_to():
    queries = []
    router = Router(
        scripted(draft=("?", LOST), read="Lom"), retriever=lambda q: queries.append(q) or ["Lom."]
    )
    router.ask("Where was he born?", history=HISTORY)
    assert queries == ["Who wrote Hunger? Knut Hamsun Where was he born?"]


def test_choices_that_the_question_lists_are_not_shown_again():
    listed = "Which?\n(A) oak\n(B) elm"
    assert [Question.of(each, ["oak", "elm"]).with_choices for each in (listed, "Which?")] == [listed] * 2
