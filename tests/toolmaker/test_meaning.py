"""The user's own functions, and the questions that they must and must not answer."""

import json
import math
import shutil
from pathlib import Path

import pytest
from families import eager, load_program, load_question, loads, maker, refusals
from scripts import prompts_used, write_lines

from tooltriage import InputError, Policy, Router, Tool, Toolbox
from tooltriage.models import Completion, Token
from tooltriage.readers.tables import read_table

FUNCTIONS = '''
import datetime
import statistics
from typing import Literal

KM = 1.609344


def payment(principal: float, rate: float, years: float) -> float:
    """The monthly payment on a loan.

    Args:
        principal: The loan, in dollars.
        rate: Yearly interest, in percent, from 0.1 to 40.
        years: The term, in years.

    Returns:
        The payment, in dollars.
    """
    return round(principal * _monthly(rate) / (1 - (1 + _monthly(rate)) ** (-12 * years)), 2)


def _monthly(rate):
    return rate / 1200


def kilometres(miles: float) -> float:
    """Miles in kilometres."""
    return miles * KM


def dollars(euros: float) -> float:
    """Euros in dollars."""
    return euros * 1.25


def clearance(age: int, kg: float, sex: Literal["man"]) -> float:
    """The clearance of a man."""
    return (140 - age) * kg / 80


def median(numbers: list[float]) -> float:
    return statistics.median(numbers)


def share(percent: float, amount: float) -> float:
    """A percentage of an amount."""
    return percent * amount / 100


def days(start: datetime.date, end: datetime.date) -> int:
    """Days between two dates."""
    return (end - start).days
'''
LOAN = "What is the monthly payment on ${} at {}% over {} years?"
LOANS = {(20000, 2.85, 5): 358.04, (1000, 12, 1): 88.85, (9000, 6, 10): 99.92}
EXAMPLES = [
    {"question": question, "answer": answer}
    for question, answer in [
        *((LOAN.format(*given), gold) for given, gold in LOANS.items()),
        *((f"Convert {n} miles to kilometres", round(n * 1.609344, 3)) for n in (5, 12, 30)),
        *((f"Convert {n} euros to dollars", n * 1.25) for n in (4, 10, 90)),
        *(
            (f"Clearance of a man of {a} who weighs {b} kg?", (140 - a) * b / 80)
            for a, b in [(60, 70), (20, 90)]
        ),
        *((f"The median of {text}?", gold) for text, gold in [("3, 9, 4", 4), ("10, 40, 20, 5", 15)]),
        *((f"What is {a}% of €{b}?", a * b / 100) for a, b in [(15, 240), (40, 85.5), (8, 1250)]),
        *((f"Days from 2024-01-{a} to 2024-02-10?", 41 - a) for a in (15, 20, 31)),
    ]
]


@pytest.fixture(scope="module")
def verified(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "own.py").write_text(FUNCTIONS)
    report = Toolbox(folder / "box").add(folder / "own.py", EXAMPLES)
    assert (len(report.made), report.not_made, report.usage.model_calls) == (7, (), 0)
    return folder / "box"


@pytest.fixture
def box(verified, tmp_path):
    return Toolbox(shutil.copytree(verified, tmp_path / "box"))


def loan(principal="20000 dollars", rate="2.85 percent", years="5 years"):
    return {"principal": principal, "rate": rate, "years": years}


def test_a_verified_wording_takes_no_model_and_shows_its_call(box):
    result = Router(maker(), toolbox=box).ask(LOAN.format(20000, 2.85, 5).lower())
    assert (result.answer, result.usage.model_calls) == ("358.04", 0)
    (source,) = result.sources
    assert source.title == "payment(principal=20000 $, rate=2.85 percent, years=5 year)"
    assert source.text.startswith("358.04 $\nprincipal: '$20000' at character 32")
    assert "def kilometres" not in (box.path / "payment.py").read_text()


@pytest.mark.parametrize(
    ("question", "filled", "answer"),
    [
        ("What is the monthly payment on $20000 at 2.85% over 60 months?", loan(years="60 months"), "358.04"),
        ("What is the monthly payment on $20000 at 2.85% over 60 months?", loan(years="60 years"), "358.04"),
        ("What is the monthly payment on $20000 at 2.85% over 60 months?", loan(years="5 years"), "358.04"),
        ("Payment: 20 000 $ sur 60 mois, à 2,85 %", loan(years="60 months"), "358.04"),
        ("payment for 20k dollars, five years, 2.850%", loan(), "358.04"),
        (f"{'We met 3 times in 2021. ' * 20}{LOAN.format(20000, 2.85, 5)}", loan(), "358.04"),
        (f"The monthly payment?\n{'We met 3 days ago. ' * 20}$20000, 2.85%, 5 years.", loan(), "358.04"),
        ("What are four hundred and fifty euros in dollars?", {"euros": "450 euros"}, "562.5"),
        ("€2.5 million in dollars?", {"euros": "2.5 million euros"}, "3125000"),
        ("Days 从2024年5月3日到2024年6月1日", {"start": "2024-05-03", "end": "2024-06-01"}, "29"),
        ("Median: 1,200; 7; 90", {"numbers": [1200, 7, 90]}, "90"),
        (
            "Days entre el 3 de mayo de 2024 y June 1, 2024",
            {"start": "2024-05-03", "end": "2024-06-01"},
            "29",
        ),
    ],
)
def test_a_rewording_is_filled_traced_and_converted(box, question, filled, answer):
    result = Router(eager(filled), toolbox=box).ask(question)
    assert (result.route, result.answer) == ("toolbox", answer)


@pytest.mark.parametrize(
    ("question", "filled", "why"),
    [
        ("Convert 5 miles to feet", {"miles": "5 miles"}, "not in foot"),
        ("Convert 10,560 miles into kilometres", {"miles": "10.56 miles"}, "two ways"),
        ("Convert 5 kilometres to miles", {"miles": "5 km"}, "not in mile"),
        ("Convert 10 pounds to yen", {"euros": "10 pounds"}, "cannot be converted"),
        ("Convert 10 euros to yen", {"euros": "10 euros"}, "not in ¥"),
        (
            "Clearance of a woman of 60 who weighs 70 kg?",
            {"age": 60, "kg": "70 kg", "sex": "woman"},
            "one of",
        ),
        ("The median of 100,200,300,400?", {"numbers": [100200300400]}, "two ways"),
        ("The median of 100,200,300,400?", {"numbers": [100, 200, 300, 400]}, "not in the question"),
        ("The median of 3, 9, 4, 8 is?", {"numbers": [3, 9, 4]}, "miscopied"),
        ("The median of 3 kg, 900 g, 4 kg?", {"numbers": [3, 900, 4]}, "different units"),
        ("What is 40% of €200.000?", {"percent": "40 %", "amount": "200 euros"}, "two ways"),
        ("Amount: 40% of €2m?", {"percent": "40 %", "amount": "2 euros"}, "two ways"),
        ("Amount: 40% of €200, plus 7?", {"percent": "40 %", "amount": "200 euros"}, "no use for the 7"),
        ("What is 40% of €-200?", {"percent": "40 %", "amount": "-200 euros"}, "negative"),
        (LOAN.format(20000, 90, 5), loan(rate="90 %"), "from 0.1 to 40"),
        ("Payment on $20000 at 2.85% for 6 years", loan(), "5 years is not in the question"),
        ("Payment on $20000 at 2.85%, 60 meses", loan(years="60 meses"), "cannot be converted"),
        ("Payment on $20000 at 2.85% for 6 years", loan(years=None), "gives no years"),
        ("Payment on $20000 at 2.85% for 6 years", "none", "did not fill"),
        ("Days: 2024-03-01 minus 2024-02-10", {"start": "2024-03-01", "end": "2024-02-10"}, "no negative"),
        ("Days from 01/02/2024 to 2024-02-10?", {"start": "2024-01-02", "end": "2024-02-10"}, "plainly"),
    ],
)
def test_what_an_eager_model_takes_is_refused_with_a_reason(box, question, filled, why):
    assert why in refusals(Router(eager(filled), toolbox=box).ask(question))


@pytest.mark.parametrize("check", ["toolbox_fit", "toolbox_confirm"])
@pytest.mark.parametrize("reply", ["no", "perhaps"])
def test_either_check_alone_refuses_a_look_alike(box, check, reply):
    model = eager({"age": 60, "kg": "70 kg", "sex": "man"} | loan(), **{check: reply})
    assert refusals(
        Router(model, toolbox=box).ask("What is the first payment on $20000 at 2.85% over 5 years?")
    )


@pytest.mark.parametrize(
    "background",
    [
        {"instructions": "Quote every sum in cents."},
        {"history": [{"role": "user", "content": "All my loans are interest-only"}]},
    ],
)
def test_the_model_checks_what_came_before_a_verified_wording(box, background):
    question = LOAN.format(500, 3, 2)
    model = maker(toolbox_background="yes")
    assert "may change the answer" in refusals(Router(model, toolbox=box).ask(question, **background))
    assert any(word in model.requests[0].messages[-1].content for word in ("cents", "interest-only"))
    assert Router(maker(), toolbox=box).ask(question, **background).route == "toolbox"


def leaning(label, chance):
    other = "no" if label == "yes" else "yes"
    odds = ((label, math.log(chance)), (other, math.log(1 - chance)))
    return Completion(label, tokens=(Token(*odds[0], alternatives=odds),))


@pytest.mark.parametrize(
    ("plainly", "same", "route"),
    [
        ("How many kilometres are 7 miles?", "yes", "toolbox"),
        ("How many kilometres are 7 miles?", "no", "program"),
        ("How many kilometres are 7 miles on each of 3 days?", "yes", "program"),
    ],
)
def test_in_doubt_the_question_is_put_plainly_and_checked_again(box, plainly, same, route):
    confirm = {"How many": same, "day 3": leaning("yes", 0.6)}
    model = eager({"miles": "7 miles"}, toolbox_plain=plainly, toolbox_confirm=confirm)
    router = Router(model, toolbox=box, policy=Policy(always="program"))
    assert router.ask("day 3: 7 miles!! kilometres?").route == route


def test_two_doubts_get_no_further_check(box):
    model = eager({"miles": "7 miles"}, toolbox_fit=leaning("yes", 0.2), toolbox_confirm=leaning("yes", 0.8))
    assert refusals(Router(model, toolbox=box).ask("7 miles!! kilometres?"))
    assert "toolbox_plain" not in prompts_used(model)


@pytest.mark.parametrize(("rule", "is_reused"), [("yes", False), ("no", True)])
def test_instructions_in_doubt_must_hold_no_rule(box, rule, is_reused):
    model = maker(toolbox_background=leaning("no", 0.7), toolbox_rules=rule)
    result = Router(model, toolbox=box).ask(LOAN.format(500, 3, 2), instructions="Figures are in octal.")
    assert (result.route == "toolbox") == is_reused


def test_a_stated_factor_converts_what_pint_cannot(tmp_path):
    (tmp_path / "own.py").write_text(
        "def doubled(level: float) -> float:\n"
        '    """Twice the level.\n\n    Args:\n        level: In mg/dL (1 mg/dL is 88.4 µmol/L).\n\n'
        '    Returns:\n        The dose, in percent.\n    """\n'
        "    return 2 * level\n",
        encoding="utf-8",
    )
    box = Toolbox(tmp_path / "box")
    box.add(tmp_path / "own.py", [{"question": f"Twice {n} mg/dL?", "answer": 2 * n} for n in (3, 1.5, 7)])
    result = Router(eager({"level": "0.442 mmol/L"}), toolbox=box).ask("Twice 0.442 mmol/L?")
    assert (result.route, result.answer) == ("toolbox", "10")


def test_a_function_does_not_get_the_examples_that_it_hits_by_chance(tmp_path):
    box, examples = Toolbox(tmp_path), Path(__file__).parents[2] / "examples/toolboxes"
    assert box.add(examples / "math_tools.py", examples / "math.jsonl").not_made == ()
    router = Router(maker("print(0)"), toolbox=box)
    assert router.ask("What is the median of 6, 9, 4?").answer == "6"
    for question in ("What is 3/4 ÷ 1/2?", "What is 2024-03-10 - 2024-03-01?"):
        assert refusals(router.ask(question))


def added(folder, source, examples):
    (folder / "own.py").write_text(source)
    box = Toolbox(folder / "box")
    assert box.add(folder / "own.py", [{"question": q, "answer": a} for q, a in examples]).made
    return Router(maker("print(0)"), toolbox=box)


def test_one_right_answer_does_not_verify_a_wording(tmp_path):
    examples = [("Area of 2 by 5?", 10), ("Area of 7 by 4?", 28), ("The perimeter of a 6 by 3 plot?", 18)]
    router = added(tmp_path, "def area(a: float, b: float):\n    return a * b\n", examples)
    assert router.ask("Area of 10 by 7?").answer == "70"
    assert refusals(router.ask("The perimeter of a 10 by 7 plot?"))


def test_an_argument_that_the_answer_leaves_open_is_not_guessed(tmp_path):
    source = "def ship(total: float, member: bool):\n    return total + 5 * (total < 100 and not member)\n"
    examples = [(f"A guest orders {n}. Total?", n + 5) for n in (30, 40)]
    examples += [(f"A member orders {n}. Total?", n) for n in (150, 170)]
    router = added(tmp_path, source, examples)
    assert router.ask("A guest orders 20. Total?").answer == "25"
    assert refusals(router.ask("A member orders 20. Total?"))


DOSES = """
from typing import Literal
Drug = Literal["alpha", "beta", "gamma"]
def convert(dose: float, given: Drug, wanted: Drug):
    equal = {"alpha": 4, "beta": 4, "gamma": 20}
    return dose * equal[wanted] / equal[given]
"""


def test_of_choices_that_give_one_answer_those_in_the_question_are_taken(tmp_path):
    examples = [(f"Dose of gamma for {n} of {drug}?", n * 5) for n, drug in [(13, "beta"), (17, "beta")]]
    assert added(tmp_path, DOSES, examples).ask("Dose of gamma for 11 of beta?").answer == "55"
    Toolbox(tmp_path / "box").export(tmp_path / "made")
    (schema,) = json.loads((tmp_path / "made/schemas.json").read_text())
    assert schema["parameters"]["properties"]["given"] == {
        "type": "string",
        "enum": ["alpha", "beta", "gamma"],
    }


def test_a_function_whose_examples_settle_no_arguments_is_reported(tmp_path):
    (tmp_path / "own.py").write_text(DOSES)
    examples = [{"question": f"Dose for {n}?", "answer": n * 5, "family": "convert"} for n in (13, 17)]
    (family,) = Toolbox(tmp_path / "box").add(tmp_path / "own.py", examples).not_made
    assert "several sets of arguments" in family.reason


def test_a_verified_wording_gives_no_negative_answer_where_no_example_had_one(tmp_path):
    examples = [("Difference between 9 and 4?", 5), ("Difference between 30 and 2?", 28)]
    router = added(tmp_path, "def gap(a: float, b: float):\n    return a - b\n", examples)
    assert "no negative" in refusals(router.ask("Difference between 20 and 75?"))


@pytest.mark.parametrize(
    ("last", "why"), [(["Total", 19], "may be a total"), ([None, 4], "has an empty cell")]
)
def test_a_table_with_a_total_or_a_label_written_once_is_refused(tmp_path, last, why):
    (tmp_path / "own.py").write_text(
        "def units(rows, region: str):\n    return sum(r['Units'] for r in rows if r['Region'] == region)\n"
    )
    table = {"columns": ["Region", "Units"], "rows": [["South", 12], ["North", 7]]}
    examples = [{"question": f"Units in {name}?", "answer": n, "table": table} for name, n in table["rows"]]
    box = Toolbox(tmp_path / "box")
    assert box.add(tmp_path / "own.py", examples).made
    longer = table | {"rows": [*table["rows"], last]}
    assert why in refusals(Router(maker("print(0)"), toolbox=box).ask("Units in North?", table=longer))


def test_a_list_of_cells_must_be_a_whole_column(box):
    table = {"columns": ["Port", "Ships"], "rows": [["Cork", 9], ["Vigo", 21], ["Oban", 9], ["Leith", 30]]}
    whole, part = (
        Router(eager({"numbers": cells}), toolbox=box).ask("The median of the ships?", table=table)
        for cells in ([9, 21, 9, 30], [9, 21, 30])
    )
    assert (whole.answer, "no whole row or column" in refusals(part)) == ("15", True)


def test_beside_a_tool_that_may_act_only_a_verified_wording_answers(box):
    model = eager({"percent": "15 %", "amount": "240 euros"})
    send = Tool("send", "Send money.", {"type": "object", "properties": {}}, lambda: None, kind="acts")
    agent = Router(model, toolbox=box).wrap(lambda question: "sent", tools=[send])
    assert (agent("Send Bob 15% of €240"), agent("What is 15% of €240?")) == ("sent", "36")
    assert "toolbox_fill" not in prompts_used(model)


def test_a_made_tool_keeps_to_the_words_and_values_that_it_was_shown(tmp_path):
    def program(asked):
        loop = "a, b = crates, kg\nwhile b:\n    a, b = b, a % b\nprint(crates * kg // a)"
        return load_program(asked) if "van" in asked else load_program(asked).rpartition("print")[0] + loop

    box = Toolbox(tmp_path / "box")
    multiples = [
        {"question": f"LCM of {a} and {b}", "answer": c} for a, b, c in [(4, 6, 12), (9, 6, 18), (5, 7, 35)]
    ]
    assert len(box.make(loads() + multiples, maker(program)).made) == 2
    router = Router(maker(), toolbox=box)
    for question in (
        load_question(6, 7, "Nobody"),
        load_question(-6, 7),
        load_question(6, 7).replace("kg", "lb"),
        "Ada loads 300 crates of 7 kg onto a van. How many crates are there?",
    ):
        assert refusals(router.ask(question))
    result = Router(eager({"crates": 1.5, "kg": 0.2}), toolbox=box).ask("LCM of 1.5 and 0.2")
    assert "must be whole" in refusals(result)


def test_an_embedder_shortlists_across_languages(box):
    class Embedder:
        name = "by hand"

        def embed(self, texts):
            return [[1.0, 0.0] if "mil" in text.lower() else [0.0, 1.0] for text in texts]

    model = eager({"miles": "2 miles"})
    router = Router(model, toolbox=Toolbox(box.path, embedder=Embedder()))
    assert router.ask("Quantos quilômetros são 2 milhas?").answer == "3.218688"
    assert prompts_used(model) == ["toolbox_fit", "toolbox_fill", "toolbox_confirm"]


def test_the_command_adds_replaces_and_rejects(cli, tmp_path):
    source, box = tmp_path / "own.py", Toolbox(tmp_path / "box")
    examples = write_lines(tmp_path / "q.jsonl", loads())

    def add(body, parameters="crates: int, kg: float"):
        source.write_text(f"def weight({parameters}):\n    {body}\n")
        return cli("toolbox", "add", source, examples, "--toolbox", box.path, "--json")

    assert "annotate the parameter kg" in add("return 1", "crates: int, kg").error()
    assert "not valid Python" in add("return (").error()
    rejected = add("return crates * kg + (crates == 21)")
    assert (rejected.code, "gave 127, not 126" in rejected.err, box.names) == (1, True, [])
    assert add(f"open({str(tmp_path / 'marker')!r}, 'w')").code == 1
    assert not (tmp_path / "marker").exists()
    assert [add(f"return {each}").json["made"] for each in ("crates * kg", "kg * crates")] == [["weight"]] * 2
    assert [(each.name, each.status) for each in box.report(archived=True).tools] == [
        ("weight", "active"),
        ("weight_2", "archived"),
    ]
    with pytest.raises(InputError, match="must be whole"):
        box.call("weight", 1.5, 2)


def test_a_new_bare_word_needs_the_model_but_a_quoted_one_does_not(tmp_path):
    (tmp_path / "own.py").write_text("def vowels(word: str):\n    return sum(map(word.count, 'aeiou'))\n")
    examples = [
        {"question": f"How many vowels are in {mark}{word}{mark}?", "answer": count, "family": "vowels"}
        for word, count in [("banana", 3), ("education", 5)]
        for mark in ("", '"')
    ]
    (box := Toolbox(tmp_path / "box")).add(tmp_path / "own.py", examples)
    router = Router(maker(), toolbox=box)
    assert "may stand for something else" in refusals(router.ask("How many vowels are in English?"))
    for question, answer in [
        ('How many vowels are in "plum"?', "1"),
        ("How many vowels are in banana?", "3"),
    ]:
        result = router.ask(question)
        assert (result.answer, result.usage.model_calls) == (answer, 0)


def test_a_word_that_gives_the_answer_by_chance_is_no_argument(tmp_path):
    (tmp_path / "own.py").write_text("def length(name: str):\n    return len(name)\n")
    box = Toolbox(tmp_path / "box")

    def add(*names):
        examples = [{"question": f"How many letters are in {each}?", "answer": len(each)} for each in names]
        return box.add(tmp_path / "own.py", examples).made

    assert add("Begonia", "Rose") == ()
    assert add("Begonia", "Rose", "Chrysanthemum") == ("length",)
    cases = json.loads((box.path / "length.json").read_text())["cases"]
    assert {each["arguments"]["name"] for each in cases} == {"Begonia", "Rose", "Chrysanthemum"}


def test_examples_can_share_a_table_file(cli, tmp_path):
    source, table, examples = (tmp_path / name for name in ("own.py", "buys.csv", "examples.csv"))
    source.write_text(
        "def spend(rows, seller: str):\n    return sum(r['Cost'] for r in rows if r['Seller'] == seller)\n"
    )
    table.write_text("Seller,Cost\nAcme,10\nBirch,7\nAcme,22\nCole,40\nBirch,1\nCole,3\n")
    examples.write_text("question,answer\nWhat went to Acme?,32\nWhat went to Birch?,8\n")
    add = "toolbox", "add", source, examples, "--toolbox", tmp_path / "box", "--json"
    assert "spend takes rows, but the examples have no table" in cli(*add).error()
    assert cli(*add, "--table", table).json["made"] == ["spend"]
    router = Router(maker(), toolbox=Toolbox(tmp_path / "box"))
    assert router.ask("What went to Cole?", table=read_table(table)).answer == "43"
