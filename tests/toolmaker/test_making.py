"""Making tools: both ways, verification, and questions without answers."""

import re
import statistics

import pytest
from families import LOADS, SALES, eager, load_program, load_question, loads, maker, sales, sales_program
from scripts import prompts_used, write_lines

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


def answers_by_wording(box, question, **more):
    return Router(maker(), toolbox=box).decide(question, **more).route == "toolbox"


def proposing(function):
    return maker("print(0)", propose=function)


def test_one_correct_program_becomes_a_typed_documented_function(box):
    report = box.make(loads(), maker())
    (name,) = report.made
    source = (box.path / f"{name}.py").read_text()
    assert f"def {name}(crates: float, kg: float) -> float:" in source
    assert "{crates} crates of {kg} kg" in source
    assert (report.usage.model_calls, report.not_made) == (6, ())
    assert (report.usage.seconds > 0, (box.path / ".gitignore").read_text()) == (
        True,
        ".lock\nusage/\nwaiting/\n",
    )
    assert answer(box, load_question(11, 2.5, "Mei")) == "27.5"


def test_a_list_may_have_any_length_even_if_the_model_miscopied_it(box):
    lists = ["oak elm yew ash fir", "ink tan red sky jet", "kiwi fig lime date plum pear"]
    given = examples((f"Turn this round: {each}", " ".join(each.split()[::-1])) for each in lists)
    box.make(given, maker(lambda asked: f"items = {asked.split(': ')[1].split()[:-1]}\nprint(items[::-1])"))
    assert answer(box, "Turn this round: x y") == "y x"
    assert not answers_by_wording(box, "Turn this round: x y and then sort them")


def test_a_whole_expression_goes_to_the_calculator(box):
    given = examples([("Evaluate 2 + 3 * 4", 14), ("Evaluate (8 - 2) / 3", 2), ("Evaluate 7 * 7", 49)])
    box.make(given, maker(lambda asked: f"print({asked.removeprefix('Evaluate ')})"))
    assert answer(box, "Evaluate ((1 + 2) * -3 - -4) ^ 2") == "25"


def test_a_bare_word_can_be_a_parameter(box):
    given = examples(
        (f"Count the letters of the word {word} now", len(word)) for word in ("tern", "skuas", "auk")
    )
    box.make(given, maker(lambda asked: f"print(len({asked.split()[-2]!r}))"))
    assert box.call(box.names[0], "puffin") == 6
    assert not answers_by_wording(box, "Count the letters of the word above now")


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


def test_examples_that_never_tell_two_values_apart_serve_no_question_that_does(box):
    given = examples(
        (f"A frame is {a} wide and {a} high. How long is its edge?", 4 * a) for a in (3, 5, 6, 7)
    )
    box.make(given, maker(lambda asked: f"print(2 * ({asked.split()[3]} + {asked.split()[6]}))"))
    assert not answers_by_wording(box, "A frame is 1 wide and 9 high. How long is its edge?")


def test_one_word_parts_families_whose_programs_differ(box):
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
    assert [(family.tool, family.size) for family in report.families] == [(*report.made, 12)]
    assert answer(box, "Price 2 tickets at 4 apiece") == "8"


def test_making_again_costs_nothing(box):
    box.make(loads(), maker())
    again = box.make(loads(), maker())
    assert (again.made, again.usage.model_calls, again.families[0].tool) == ((), 0, box.names[0])


def test_a_stronger_maker_proposes_and_repairs_without_seeing_the_rest(box):
    broken = "def weight(crates, kg):\n    return crates * kilos"
    mended = broken.replace("kilos", "kg")
    strong, user = (
        maker("print(0)", propose=lambda asked: mended if "NameError" in asked else broken),
        maker(),
    )
    given = [
        each
        for each in loads()
        if " 3 " in each["question"] or " 7 " in each["question"] or " 5 " in each["question"]
    ]
    given += examples((load_question(a, b, "Kirsty"), a * b) for a, b in [(101, 11), (102, 12), (103, 13)])
    assert box.make(given, user, maker=strong).made == ("weight",)
    assert (prompts_used(strong)[-2:], user.requests) == (["propose", "propose"], [])
    assert "101" not in str(strong.requests[-2:])
    assert answer(box, load_question(2, 4, "Omar")) == "8"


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


def test_a_family_is_what_its_programs_do_whatever_the_wording(box):
    given = examples(
        [
            ("What is the change from 18 to 25?", 7),
            ("We sold 90, after 64 the year before. How much more is that?", 26),
            ("Wie viel mehr sind 51 als 8?", 43),
            ("How many lie strictly between 10 and 14, with one end?", 4),
        ]
    )
    programs = {"from 18": "print(25 - 18)", "sold 90": "print(90 - 64)", "sind 51": "print(51 - 8)"}
    report = box.make(given, maker(programs | {"": "print(14 % 10)"}))
    assert [(bool(each.tool), each.size) for each in report.families] == [(True, 3), (False, 1)]
    assert answer(box, "We sold 5, after 3 the year before. How much more is that?") == "2"
    assert answer(box, "What is the change from 3 to 5?") == "2"


def test_puzzles_that_made_up_values_leave_unsolved_form_a_family(box):
    def program(asked):
        total, product = re.findall(r"\d+", asked)
        return f"print(max(n for n in range({total}) if n * ({total} - n) == {product}))"

    pairs = {"Ada": (59, 31), "Omar": (83, 22), "Ines": (97, 45), "Kofi": (71, 38)}
    asked = "{} has a pair with the sum {} and the product {}. Which is the larger?"
    report = box.make(
        examples((asked.format(k, a + b, a * b), a) for k, (a, b) in pairs.items()), maker(program)
    )
    assert [(each.size, bool(each.tool)) for each in report.families] == [(4, True)]


def test_a_family_that_the_examples_name_needs_no_program_for_each(box, tmp_path):
    given = [each | {"family": "load"} for each in loads()] + examples([("Who is Ada?", "a driver")])
    report = box.make(write_lines(tmp_path / "q.jsonl", given), maker(program_or_none))
    assert (report.families[0].size, report.usage.model_calls) == (6, 4)


def program_or_none(asked):
    return load_program(asked) if "crates" in asked else "print(0)"


@pytest.mark.parametrize("name", ["Ada", "Noor"])
def test_one_wrong_label_among_many_stops_the_tool_and_is_shown(box, name):
    given = loads() + examples((load_question(n, n + 1), n * (n + 1)) for n in range(30, 48))
    report = box.make(given + examples([(load_question(50, 3, name), 151)]), maker())
    assert box.names == []
    assert re.search("gave 150, not 151, for .*50 crates.*check that label", report.not_made[0].reason)


def test_a_wrong_label_for_a_tool_that_exists_quarantines_it(box):
    box.make(loads(), maker())
    report = box.make(examples([(load_question(50, 3), 151)]), maker())
    assert (box.names, "gave 150, not 151" in report.not_made[0].reason) == ([], True)


def test_a_program_that_is_right_only_for_odd_lengths_is_found_out(box):
    def program(asked):
        numbers = re.findall(r"\d+", asked)
        result = "sorted(xs)[len(xs) // 2]" if numbers == ["4", "9", "6"] else "statistics.median(xs)"
        return f"xs = [{', '.join(numbers)}]\nprint({result})"

    lists = {"4, 9, 6": 6, "12, 7, 30": 12, "15, 8, 11, 40, 3": 11}
    box.make(examples((f"Give the median of {text}", gold) for text, gold in lists.items()), maker(program))
    assert answer(box, "Give the median of 1, 2, 3, 10") == "2.5"


@pytest.mark.parametrize("in_table", [False, True])
def test_programs_that_all_share_a_blind_spot_make_no_tool(box, in_table):
    def program(asked):
        xs = "[row['x'] for row in rows]" if in_table else re.findall(r"of (.*)", asked)[0].join("[]")
        return f"xs = {xs}\nprint(sorted(xs)[len(xs) // 2])"

    given = [
        {"answer": statistics.median(xs)}
        | (
            {"question": "The median?", "table": [{"x": x} for x in xs]}
            if in_table
            else {"question": f"Median of {str(xs)[1:-1]}"}
        )
        for xs in ([4, 9, 6], [12, 7, 30], [15, 8, 11, 40, 3])
    ]
    report = box.make(given, maker(program))
    assert (box.names, "only at the lengths" in report.not_made[0].reason) == ([], True)


def test_a_near_miss_that_the_model_takes_confines_a_tool_to_its_wordings(box):
    near = examples([("Ada loads 4 crates of 9 kg onto a van. How many crates are there?", 4)])
    model = eager({"crates": 4, "kg": "9 kg"}, program=load_program)
    box.make(loads() + near, model)
    assert Router(model, toolbox=box).ask("Weigh 4 crates of 9 kg").route != "toolbox"
    assert answer(box, load_question(2, 4)) == "8"


def test_rounded_labels_round_the_answer(box):
    given = examples(
        (f"Share {a} figs among {b} crews", round(a / b, 2)) for a, b in [(10, 3), (9, 4), (20, 7)]
    )
    box.make(given, maker(lambda asked: load_program(asked, "/")))
    assert answer(box, "Share 5 figs among 3 crews") == "1.67"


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


def test_look_ups_in_other_words_form_a_family_though_no_probe_changes_their_answer(box):
    def program(asked):
        load = re.findall("the ([a-z]+)[?]", asked)[-1]
        return f"print(sum(row['kg'] for row in rows if row['load'] == {load!r}))"

    table = [{"load": load, "kg": kg} for load, kg in [("rope", 12), ("tarp", 31), ("oars", 47), ("nets", 9)]]
    asked = {"How heavy is the rope?": 12, "Weight of the tarp?": 31, "What weigh the oars?": 47}
    box.make(examples(asked.items(), table=table), maker(program))
    assert answer(box, "Weight of the nets?", table=table) == "9"


def test_a_count_of_nothing_does_not_join_another_counts_family(box):
    def program(asked):
        relation, number = re.findall(r"(over|exactly) (\d+)", asked)[-1]
        return f"print(sum(row['kg'] {'>' if relation == 'over' else '=='} {number} for row in rows))"

    table = [{"kg": kg} for kg in (2, 3, 5, 5, 8, 9)]
    counts = {"over 2": 5, "over 4": 4, "over 7": 2, "exactly 400": 0}
    given = examples(((f"How many weigh {text} kg?", gold) for text, gold in counts.items()), table=table)
    box.make(given, maker(program))
    assert answer(box, "How many weigh over 8 kg?", table=table) == "1"
    assert not answers_by_wording(box, "How many weigh exactly 5 kg?", table=table)
