import json

import pandas as pd
import pytest
from office import saved, workbook

from tooltriage import InputError
from tooltriage.readers.options import ReadOptions
from tooltriage.readers.questions import read_questions

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RECORDS = [
    {"question": "Where, roughly?", "answers": ["Spain"]},
    {"question": "Half of 7?", "answers": ["3.5"]},
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", 'Query,Gold answer\r\n"Where, roughly?",Spain\r\n\r\nHalf of 7?,3.5\r\n'),
        ("q.csv", "PROMPT;label;note\nWhere, roughly?;Spain\nHalf of 7?;3,5;x\n"),
        ("q.csv", pd.DataFrame(RECORDS).to_csv()),
        (
            "q.tsv",
            "question\tanswer\nWhere, roughly?\tSpain\nHalf of 7?\t7 / 2 = 3.5 #### 3.5\n".encode("utf-16"),
        ),
        ("q.json", json.dumps({"version": 1, "questions": RECORDS}, indent=2)),
        ("q.json", "\n".join(map(json.dumps, RECORDS))),
        ("q.jsonl", json.dumps(RECORDS)),
        ("q.parquet", saved(pd.DataFrame(RECORDS).to_parquet)),
        (
            "q.xlsx",
            workbook(
                Q=[["Question", "Answer", "n"], ["Where, roughly?", "Spain", "=1"], ["Half of 7?", 3.5]]
            ),
        ),
    ],
    ids=lambda _: "",
)
def test_every_way_of_saving_gives_the_same_questions(file, name, content):
    assert read_questions(file(name, content)) == read_questions(RECORDS)


def test_the_sheet_and_header_are_found_by_the_question_column(file):
    rows = [["Questions"], [], ["question", "answer"], ["Why?", "007"]]
    with pytest.warns(UserWarning) as told:
        [example] = read_questions(file("q.xlsx", workbook(About=[["by", "Ann"], ["on", "May"]], Quiz=rows)))
    assert example.answers == ("007",)
    assert "sheet 'Quiz'" in str(told[0].message) and "row 3 as the header" in str(told[1].message)


@pytest.mark.parametrize(
    "content",
    [
        "question,A,B,C,D,answer\nWhich?,x,y,z,,B\n",
        "question,option 1,option 2,option 3,answer\nWhich?,x,y,z,B\n",
        "question,choices,answer\nWhich?,x | y | z,B\n",
        "question,options,answer\nWhich?,['x' 'y' 'z'],B\n",
    ],
)
def test_choices_in_a_sheet(file, content):
    [example] = read_questions(file("q.csv", content))
    assert (example.question.choices, example.answers) == (("x", "y", "z"), ("B",))


@pytest.mark.parametrize(
    ("content", "flag", "options", "answer"),
    [
        ("Frage,answer\nWhy?,x\n", "'Frage'.*--question-column", {"question_column": "frage"}, "x"),
        ("query,prompt,answer\nWhy?,p,x\n", "--question-column", {"question_column": "query"}, "x"),
        ("question,gold,label\nWhy?,x,y\n", "--answer-column", {"answer_column": "label"}, "y"),
        ("question,choices,answer\nWhy?,x|y,1\n", "--first-choice", {"first_choice": 0}, "y"),
        ("question;answer\nWhy?;1.200\n", "--decimal", {"decimal": "comma"}, "1200"),
        ("Why?,x\n", "--header-row 0", {"header_row": 0}, "x"),
    ],
)
def test_a_doubt_names_the_flag_that_settles_it(file, content, flag, options, answer):
    with pytest.raises(InputError, match=flag):
        read_questions(file("q.csv", content))
    [example] = read_questions(file("q.csv", content), ReadOptions(**options))
    assert (example.question.text, example.answers) == ("Why?", (answer,))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("question,answer\nWhere, roughly?,Spain\n", "line 2 has 3 cells"),
        ('question,answer\n"a\nb",1\n,2\n', "line 4: The question is empty"),
        ('question,answer\n"Why?,1\nHow?,2\n', "starts on line 2"),
    ],
)
def test_a_bad_row_is_named_by_its_line(file, content, cause):
    with pytest.raises(InputError, match=cause):
        read_questions(file("q.csv", content))


def test_decimal_commas_without_semicolons_need_the_flag(file):
    path = file("q.tsv", "question\tanswer\nHalf of 7?\t3,5\nA dozen hundred?\t1 200\n")
    with pytest.warns(UserWarning, match="--decimal comma"):
        assert read_questions(path)[0].answers == ("3,5",)
    examples = read_questions(path, ReadOptions(decimal="comma"))
    assert [example.answers for example in examples] == [("3.5",), ("1200",)]


def test_an_answer_that_looks_like_a_list_stays_one_answer(file):
    assert read_questions(file("q.csv", 'question,answer\nRange?,"[1, 2]"\n'))[0].answers == ("[1, 2]",)


def test_a_decimal_comma_is_sought_only_in_text(file):
    rows = [["question", "answers"], ["Pi?", 3.142], ["Half of 7?", "3,5"], ["Share?", 0.12345]]
    path, comma = file("q.xlsx", workbook({"B4": "0.000%"}, Q=rows)), ReadOptions(decimal="comma")
    assert [each.answers for each in read_questions(path, comma)] == [("3.142",), ("3.5",), ("12.345%",)]
    [example] = read_questions([{"question": "Pi?", "answers": [3.142, "3.142"]}], comma)
    assert example.answers == ("3.142", "3142")


def test_a_position_may_be_written_as_a_float(file):
    path = file("q.csv", "question,choices,answer\nWhich?,red|green,1.0\n")
    assert read_questions(path, ReadOptions(first_choice=0))[0].answers == ("green",)
    with pytest.raises(InputError, match="--first-choice"):
        read_questions(path)


@pytest.mark.parametrize("choices", [["4", "5"], ["4.0", "5.0"], ["4.50", "5.00"], ["$4", "$5"]])
def test_a_float_may_be_a_choice_itself(choices):
    [example] = read_questions([{"question": "Which?", "choices": choices, "answer": 5.0}])
    assert example.question.as_choice(example.answers[0]) == choices[1]


@pytest.mark.parametrize(
    ("content", "answers"),
    [("Q,A\nWhy?,x\n", ("x",)), ("Q,A,gold\nWhy?,x,y\n", ("y",)), ("Q,A,B,C\nWhy?,x,y,z\n", ())],
)
def test_a_beside_q_is_the_answer_unless_it_is_a_choice(file, content, answers):
    assert read_questions(file("q.csv", content))[0].answers == answers
