"""Making tools: both ways, verification, and questions without answers."""

import re

import pytest
from families import LOADS, SALES, load_program, load_question, loads, maker, sales, sales_program
from scripts import prompts_used

from tooltriage import InputError, Router, Toolbox

GOOD = "def weight(crates, kg):\n    return crates * kg\n"


@pytest.fixture
def box(tmp_path):
    return Toolbox(tmp_path / "box")


def examples(pairs, **more):
    return [{"question": question, "answers": [answer], **more} for question, answer in pairs]


def answer(box, question, **more):
    result = Router(maker(), toolbox=box).ask(question, **more)
    assert (result.route, result.usage.model_calls) == ("toolbox", 0)
    return result.answer


def proposing(function):
    def reply(asked):
        return function + "".join(
            f"weight({a}, {b})\n" for a, b in re.findall(r"(\d+) crates of (\d+)", asked)
        )

    return maker("print(0)", propose=reply)


def test_one_correct_program_becomes_a_typed_documented_function(box):
    report = box.make(loads(), maker())
    (name,) = report.made
    source = (box.path / f"{name}.py").read_text()
    assert f"def {name}(crates: float, kg: float) -> float:" in source
    assert "{crates} crates of {kg} kg" in source
    assert (report.usage.model_calls, report.not_made) == (1, ())
    assert answer(box, load_question(11, 2.5, "Noor")) == "27.5"


def test_a_list_may_have_any_length_even_if_the_model_miscopied_it(box):
    lists = ["oak elm yew ash fir", "one tan red sky jet", "kiwi fig lime date plum"]
    lists[1] = lists[1].replace("one", "ink")
    given = examples((f"Turn this round: {each}", " ".join(each.split()[::-1])) for each in lists)
    box.make(given, maker(lambda asked: f"items = {asked.split(': ')[1].split()[:-1]}\nprint(items[::-1])"))
    assert answer(box, "Turn this round: x y") == "y x"


def test_a_whole_expression_goes_to_the_calculator(box):
    given = examples([("Evaluate 2 + 3 * 4", 14), ("Evaluate (8 - 2) / 3", 2), ("Evaluate 7 * 7", 49)])
    box.make(given, maker(lambda asked: f"print({asked.removeprefix('Evaluate ')})"))
    assert answer(box, "Evaluate ((1 + 2) * -3 - -4) ^ 2") == "25"


def test_a_bare_word_can_be_a_parameter(box):
    given = examples(
        (f"Count the letters of the word {word} now", len(word)) for word in ("tern", "skuas", "auk")
    )
    box.make(given, maker(lambda asked: f"print(len({asked.split()[-2]!r}))"))
    assert answer(box, "Count the letters of the word puffin now") == "6"


def test_copied_cells_become_lookups_and_a_column_a_parameter(box):
    def table(scale):
        return {"columns": ["Port", "May", "June"], "rows": [["Cork", 9 * scale, 4], ["Vigo", 21, 8 * scale]]}

    asked = [("Cork", "May", 1, 18), ("Vigo", "June", 2, 32), ("Vigo", "May", 3, 42)]
    given = [
        {
            "question": f"What is double the ships at {port} in {month}?",
            "answers": [gold],
            "table": table(scale),
        }
        for port, month, scale, gold in asked
    ]
    box.make(given, maker("unused = 4\nships = 9\nprint(f'It is {ships + ships}')"))
    assert answer(box, "What is double the ships at Cork in June?", table=table(5)) == "8"


def test_a_literal_with_two_origins_is_settled_by_the_other_examples(box):
    sides = [(2, 2), (5, 5), (3, 3), (7, 7)]
    given = examples(
        (f"A frame is {a} wide and {b} high. How long is its edge?", 2 * (a + b)) for a, b in sides
    )
    box.make(given, maker("print(2 * (2 + 2))"))
    assert answer(box, "A frame is 10 wide and 10 high. How long is its edge?") == "40"
    # The examples never show which side is which, so unequal sides are not the tool's to answer.
    assert (
        Router(maker(), toolbox=box).decide("A frame is 1 wide and 9 high. How long is its edge?").route
        != "toolbox"
    )


def test_a_word_that_is_no_cue_splits_a_family(box):
    pairs = [
        (f"Apply {name} to {a} and {b} now", a * b if name == "zib" else a + b)
        for name in ("zib", "zob")
        for a, b in LOADS
    ]

    def program(asked):
        return load_program(asked, "*" if "zib" in asked else "+")

    assert len(box.make(examples(pairs), maker(program)).made) == 2
    assert [answer(box, f"Apply {name} to 10 and 4 now") for name in ("zib", "zob")] == ["40", "14"]


def test_families_that_behave_alike_share_a_tool(box):
    other = examples((f"Price {a} tickets at {b} apiece", a * b) for a, b in LOADS)
    report = box.make(loads() + other, maker())
    assert [family.tool for family in report.families] == [*report.made] * 2
    assert answer(box, "Price 2 tickets at 4 apiece") == "8"


def test_making_again_costs_nothing(box):
    box.make(loads(), maker())
    again = box.make(loads(), maker())
    assert (again.made, again.usage.model_calls, again.families[0].tool) == ((), 0, box.names[0])


def test_a_stronger_maker_proposes_and_repairs_without_seeing_the_rest(box):
    broken = "def weight(crates, kg):\n    return crates * kilos\nweight(3, 8)\nweight(7, 12)\nweight(5, 33)"
    mended = broken.replace("kilos", "kg")
    strong, user = maker(propose=lambda asked: mended if "NameError" in asked else broken), maker()
    given = [
        each
        for each in loads()
        if " 3 " in each["question"] or " 7 " in each["question"] or " 5 " in each["question"]
    ]
    given += examples((load_question(a, b, "Kirsty"), a * b) for a, b in [(101, 11), (102, 12), (103, 13)])
    assert box.make(given, user, maker=strong).made == ("weight",)
    assert (prompts_used(strong), user.requests) == (["propose", "propose"], [])
    assert "101" not in str(strong.requests)
    assert answer(box, load_question(2, 4)) == "8"


@pytest.mark.parametrize(
    "body",
    [
        "return 24",
        "return {3: 24, 7: 84, 9: 360, 5: 165, 21: 126, 14: 350}[crates]",
        "try:\n        return crates * kg\n    except Exception:\n        return 0",
        "import random\n    return crates * kg + (random.random() > 2)",
        "print(crates * kg)",
    ],
)
def test_a_function_that_cheats_makes_no_tool(box, body):
    report = box.make(loads(), proposing(f"def weight(crates, kg):\n    {body}\n"))
    assert (box.names, len(report.not_made)) == ([], 1)
    assert box.make(loads(), proposing(GOOD)).made == ("weight",)


@pytest.mark.parametrize(
    ("given", "program", "reason"),
    [
        (loads()[:2], load_program, "at least 3"),
        (loads()[:1], load_program, "like no other"),
        (loads(), "print(24)", "did not see"),
        (examples((load_question(a, 0), 0) for a, _ in LOADS), load_program, "constant"),
        (
            examples([(f"Is {n} big?", "yes" if n > 5 else "no") for n in (1, 7, 9)], choices=["yes", "no"]),
            lambda asked: f"print({asked.split()[1]} > 5)",
            "luck",
        ),
        (
            examples([(f"Is {n} big?", "yes" if n > 5 else "no") for n in (1, 7, 9)]),
            lambda asked: f"print('yes' if {asked.split()[1]} > 5 else 'no')",
            "luck",
        ),
        (
            examples([(f"Expand {n} times x, less y.", f"{n}*x - y") for n in (3, 7, 9, 12)]),
            lambda asked: f"print(str({asked.split()[1]}) + '*x + y')",
            "",
        ),
    ],
)
def test_a_family_without_a_tool_is_reported_with_the_reason(box, given, program, reason):
    (family,) = box.make(given, maker(program)).not_made
    assert (reason in family.reason, family.size) == (True, len(given))


def test_an_irregular_family_is_verified_and_used_through_calls_that_the_model_writes(box):
    wordings = [
        "Freight weight for {} crates, {} kg apiece",
        "With {} crates at {} kg, freight weight is what",
        "{} crates hold {} kg. Tell me their freight weight",
        "I want to get the weight of the freight in my {} crates of {} kg",
    ]
    given = examples((text.format(a, b), a * b) for text, (a, b) in zip(wordings, LOADS, strict=False))

    def write_call(asked):
        name, numbers = asked.partition("(")[0], re.findall(r"\d+", asked.rpartition("Question:")[2])
        return f"{name}({', '.join(numbers)})"

    model = maker(toolbox_call=write_call)
    assert len(box.make(given, model).made) == 1
    result = Router(model, toolbox=box).ask("Weight of freight: there are 4 crates of 11 kg?")
    assert (result.route, result.answer, result.usage.model_calls) == ("toolbox", "44", 1)


def test_without_answers_programs_vote_and_the_results_are_shown(box):
    report = box.make(loads(answers=False), maker())
    assert [result.answer for result in report.results] == [str(a * b) for a, b in LOADS[:5]]
    assert box.report().tools[0].verified_by == "agreement"


def test_confirming_protects_a_tool_from_trimming(box):
    box.make(
        loads(answers=False) + sales(),
        maker(lambda asked: (sales_program if "earn" in asked else load_program)(asked)),
        review=lambda result: result.answer,
    )
    assert len(box.trim(min_uses=1)) == 1
    assert [tool.verified_by for tool in box.report().tools] == ["user"]


def test_corrections_override_what_the_programs_agreed_on(box):
    def review(result):
        crates, kg = map(int, re.findall(r"\d+", result.question))
        return str(crates * kg)

    model = proposing(GOOD)
    wrong = maker(lambda asked: load_program(asked, "+"))
    (agreed,) = box.make(loads(answers=False), wrong).made
    assert box.make(loads(answers=False), model, review=review).made == ("weight",)
    assert box.names == ["weight"]
    assert "it gave 27, not 126" in box.verify()[agreed]


def test_a_table_tool_records_what_it_expects(box):
    (name,) = box.make(sales(), maker(sales_program)).made
    assert box.call(name, "North", table=SALES) == 180
    with pytest.raises(InputError, match="'Region' has no 'Atlantis'"):
        box.call(name, "Atlantis", table=SALES)


def test_a_correction_outlasts_the_next_vote(box):
    box.make(loads(answers=False), maker(), review=lambda result: "999" if "14" in result.question else None)
    box.make(loads(answers=False), maker())
    assert box.names == []


def test_the_opposite_of_a_tool_needs_no_model(box):
    lists = [[4, 9, 6], [12, 7, 30], [15, 8, 11]]
    highest, lowest = (
        examples((f"Pick the {word} of {each}", pick(each)) for each in lists)
        for word, pick in (("highest", max), ("lowest", min))
    )
    box.make(highest, maker(lambda asked: f"print(max({asked.partition(' of ')[2]}))"))
    assert box.make(lowest, maker()).usage.model_calls == 0
    assert answer(box, "Pick the lowest of 40,20,30,100,200") == "20"
