"""What the answer says when calls go wrong part of the way."""

import pydantic
import pytest
from scripts import calls, scripted

from tooltriage import Limits, Router, ToolError, tool
from tooltriage.tools import Tool, ToolOutageError, ToolRoute
from tooltriage.tools.builtin.date_time import parse_moment
from tooltriage.tools.schemas import argument_problems

FRESH = "What is the weather in Oslo right now?"
ACTION = "Send an email to Ana and Bo."
TO_ANA, TO_BO = ("send", {"to": "Ana"}), ("send", {"to": "Bo"})


def mail(call, *, error=None, approve=lambda call: True, others=()):
    sent = []

    @tool(kind="acts")
    def send(to: str, body: str = ""):
        """Send an email."""
        sent.append(f"{to}{body}")
        if error:
            raise error
        return "Sent"

    model = scripted(call=call, plan=call, respond="Sent", draft="Done, I have sent it.")
    tools = ToolRoute([send, *others], approve=approve, rounds=1 if "<result" in call else 3)
    return Router(model, tools=tools).ask(ACTION), sent


def lookup(name: str = "") -> int:
    """Look a number up."""
    return -3


def test_no_action_follows_one_that_failed():
    result, sent = mail(calls(TO_ANA, TO_BO), error=ToolError("The disk is full."))
    assert sent == ["Ana"]
    assert "an earlier action was not done" in result.answer and "may have acted" not in result.answer


def test_no_action_follows_one_that_was_refused():
    assert mail(calls(TO_ANA, TO_BO), approve=lambda call: call.arguments["to"] == "Bo")[1] == []


def test_spelling_out_a_default_does_not_repeat_an_action():
    assert mail(calls(TO_ANA, ("send", {"to": "Ana", "body": ""})))[1] == ["Ana"]


def test_an_action_that_came_too_late_is_named():
    result, sent = mail({"tool_results": calls(TO_BO), "": calls(TO_ANA)}, others=[lookup])
    assert (sent, result.unsure) == (["Ana"], True)
    assert 'send(to="Bo") was not run' in result.answer


def test_an_action_that_broke_off_may_have_acted():
    assert "may have acted" in mail(calls(TO_ANA), error=RuntimeError("Read timed out."))[0].answer


def test_a_validation_error_inside_an_action_may_come_after_it():
    error = pydantic.ValidationError.from_exception_data("Receipt", [])
    assert "may have acted" in mail(calls(TO_ANA), error=error)[0].answer


def test_nobody_is_asked_to_approve_an_action_beyond_the_limit():
    asked = []
    send = Tool("send", "Send an email.", function=lambda: "Sent", kind="acts")
    model = scripted(call=calls(("send", {})))
    result = Router(model, tools=[send], approve=asked.append, limits=Limits(tool_calls=0)).ask(ACTION)
    assert not asked and "did not run" in result.answer


def test_a_composed_schema_takes_its_arguments():
    schema = {"type": "object", "allOf": [{"properties": {"self": {"type": "string"}}}]}
    echo = Tool("weather", "The weather.", schema, function=lambda **given: given["self"])
    assert not argument_problems(echo, {"self": "Oslo"}) and echo(self="Oslo") == "Oslo"


def test_an_approver_that_raises_hides_no_action():
    result, sent = mail(calls(TO_ANA, TO_BO), approve=lambda call: {"Ana": True}[call.arguments["to"]])
    assert sent == ["Ana"]
    assert result.answer.startswith("Sent") and "asking for it failed: KeyError" in result.answer


@pytest.mark.parametrize("written", ["[]", calls(("send", {}))])
def test_no_draft_claims_an_action_that_never_ran(written):
    assert mail(written)[0].answer.startswith("I could not do that.")


def test_a_number_can_be_passed_on_as_text():
    plan = calls(("lookup", {}), ("send", {"to": "Ana", "body": "<result 1>"}))
    assert mail(plan, others=[lookup])[1] == ["Ana-3"]


def test_a_negative_result_keeps_its_sign_in_a_formula():
    seen = []

    @tool(kind="computes")
    def sums(formula: str):
        """Work out a formula."""
        seen.append(formula)

    model = scripted(plan=calls(("lookup", {}), ("sums", {"formula": "<result 1>^2"})), respond="9")
    Router(model, tools=ToolRoute([lookup, sums], rounds=1)).ask(FRESH)
    assert seen == ["(-3)^2"]


def test_another_tools_result_does_not_stand_in_unread():
    def weather():
        """The weather."""
        raise ToolOutageError("503")

    script = {"ERROR": calls(("lookup", {})), "": calls(("weather", {}))}
    model = scripted(call=script, respond={"ERROR weather": "The service is down."})
    tools = ToolRoute([tool(weather, kind="perceives"), lookup], retries=0)
    assert Router(model, tools=tools).ask(FRESH).answer == "The service is down."


def test_a_result_on_the_way_is_not_a_sure_answer():
    script = {"tool_results": calls(("other", {})), "corrected": calls(("other", {}))}
    result = Router(scripted(call={**script, "": calls(("lookup", {}))}), tools=[lookup]).ask(FRESH)
    assert result.unsure and "a further call could not be made" in result.answer


def test_generators_are_run_to_their_end():
    def broken():
        """Fails late."""
        yield "rain"
        raise ValueError("Lost the rest.")

    async def whole():
        """Streams."""
        yield "rain"

    model = scripted(call=calls(("broken", {}), ("whole", {})), respond="Rain")
    result = Router(model, tools=[broken, whole]).ask(FRESH)
    assert [source.text for source in result.sources] == ['["rain"]']
    assert "Lost the rest" in result.answer


@pytest.mark.parametrize("kind", ["tools", "retriever"])
def test_a_key_in_a_quoted_url_is_struck_out(kind):
    def lookup(query: str = ""):
        """Look it up."""
        raise RuntimeError("403 for https://a.test/?api-version=1&key=hunter2hunter2")

    help_ = {kind: [lookup] if kind == "tools" else lookup}
    result = Router(scripted(call=calls(("lookup", {})), draft="Rain"), **help_).ask(FRESH)
    assert "403" in repr(result.notes) and "hunter2" not in repr(result)


def test_a_range_of_times_is_not_read_as_an_offset():
    assert parse_moment("2026-05-01 9:00", None).hour == 9
    assert parse_moment("2026-05-01T09:00-10:00", None).utcoffset().total_seconds() == -36000
    with pytest.raises(ToolError, match="looks like a range"):
        parse_moment("2026-05-01 09:00-10:00", None)
