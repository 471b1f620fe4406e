import pytest
from office import workbook

from tooltriage import Router
from tooltriage.evaluation import collect
from tooltriage.models import ScriptedModel
from tooltriage.readers.outcomes import read_outcomes

MODEL = ("--model", "openai:test")


def test_question_flags_and_a_grader_reach_eval(cli, server, tmp_path):
    path = tmp_path / "q.csv"
    path.write_text("Frage;Antwort\nWhere is Vigo?;Nowhere at all\n")
    assert "--question-column" in cli("eval", path, *MODEL).error()
    flags = ("--question-column", "Frage", "--answer-column", "Antwort")
    assert cli("eval", path, *MODEL, *flags, "--json").json["accuracy"] == 0
    assert cli("eval", path, *MODEL, *flags, "--metric", "operator:ne", "--json").json["accuracy"] == 1


@pytest.mark.parametrize("command", ["ask", "decide"])
def test_table_flags_reach_the_reader(cli, tmp_path, command):
    path = tmp_path / "t.xlsx"
    path.write_bytes(workbook(May=[["a", "b"], [1, 2]]))
    assert "no sheet 'June'" in cli(command, "Sum of a?", "--table", path, "--sheet", "June").error()


def test_collect_takes_a_function_as_its_grader(tmp_path):
    def half(answer, gold):
        return 0.5

    router, output = Router(ScriptedModel(lambda request, sample: "Spain")), tmp_path / "o.jsonl"
    questions = [{"question": "Where is Vigo?", "answer": "Spain"}]
    collect(router, questions, output, routes=["reason"], metric=half)
    assert read_outcomes(output)[0].routes["reason"].score == 0.5
    assert collect(router, questions, output, routes=["reason"], metric=half).earlier == 1
