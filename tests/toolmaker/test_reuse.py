"""The `toolbox` route: when a tool answers, and when none must."""

import json
import re

import pytest
from families import (
    LOADS,
    SALES,
    eager,
    load_program,
    load_question,
    loads,
    maker,
    refusals,
    sales,
    sales_program,
    sales_question,
)
from scripts import LOST, MIDDLING, write_lines

from tooltriage import InputError, Policy, Router, Toolbox
from tooltriage.evaluation import collect


@pytest.fixture
def box(tmp_path):
    box = Toolbox(tmp_path / "box")
    box.make(loads(), maker())
    return box


@pytest.fixture
def sales_box(tmp_path):
    box = Toolbox(tmp_path / "sales")
    box.make(sales(), maker(sales_program))
    return box


def test_reuse_is_one_tool_call_and_no_tokens_and_deciding_runs_nothing(box):
    router = Router(maker(), toolbox=box)
    assert (router.decide(load_question(2, 4)).route, box.report().reuse) == ("toolbox", 0)
    usage = router.ask(load_question(2, 4)).usage
    assert (usage.tokens, usage.tool_calls_by_kind, box.report().reuse) == (0, {"toolbox": 1}, 1)


def test_a_sub_question_can_use_the_toolbox(box):
    parts = f"1. {load_question(6, 7)}\n2. Who is the driver of the van?"
    model = maker(draft=("Bo", MIDDLING), split=parts, combine="Bo drives 42 kg")
    router = Router(model, toolbox=box, programs=False, policy=Policy(always="decompose"))
    result = router.ask(
        "Ada loads 6 crates of 7 kg onto a van. Who is the driver, and what is the weight of the load?"
    )
    assert result.usage.tool_calls_by_kind == {"toolbox": 1}


def test_a_missing_argument_is_bad_input(box):
    with pytest.raises(InputError, match="takes"):
        box.call(box.names[0], 2)


def changed(old, new):
    return json.loads(json.dumps(SALES).replace(old, new))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (changed("Revenue", "Turnover"), "no column 'Revenue'"),
        (changed("340", '"n/a"'), "'Revenue' to be number"),
        (changed("paid", "settled"), "'Status' has no 'paid'"),
        (changed("340", "null"), "an empty cell"),
        (changed("void", "paid in full"), "the new value 'paid in full'"),
        (changed("void", "Paid"), "both 'paid' and 'Paid'"),
    ],
)
def test_a_table_tool_stops_when_the_file_differs(sales_box, table, cause):
    result = Router(maker("print(1)"), toolbox=sales_box).ask(sales_question("North"), table=table)
    assert result.route == "program"
    assert cause in result.notes[0]


def test_new_rows_and_another_column_order_are_no_difference(sales_box):
    rows = [row[::-1] for row in [*SALES["rows"], ["Isles", "paid", 1, 15]]]
    table = {"columns": SALES["columns"][::-1], "rows": rows}
    assert Router(maker(), toolbox=sales_box).ask(sales_question("Isles"), table=table).answer == "15"


def test_results_are_cached_by_source_and_contents(sales_box, monkeypatch):
    name, runs = sales_box.names[0], []
    sandbox = sales_box._shelf.runner.sandboxes.for_table(None)
    run = sandbox.call
    monkeypatch.setattr(sandbox, "call", lambda *a, **k: runs.append(a) or run(*a, **k))
    tables = [SALES, changed("", ""), changed("120", "121")]
    assert [sales_box.call(name, "North", table=table) for table in tables] == [180, 180, 181]
    assert len(runs) == 2


def test_odd_questions_do_not_quarantine_a_good_tool(tmp_path):
    box = Toolbox(tmp_path / "box")
    given = [
        {"question": f"Share {a * b} figs among {b} crews", "answers": [a]}
        for a, b in [(3, 4), (5, 2), (9, 7)]
    ]
    (name,) = box.make(given, maker(lambda asked: load_program(asked, "/ (kg != 13) /"))).made
    router = Router(maker(), toolbox=box)
    results = [router.ask(f"Share {figs} figs among 13 crews") for figs in (1, 2, 3)]
    assert all(each.route == "reason" and "ZeroDivisionError" in each.notes[0] for each in results)
    (tool,) = box.report().tools
    assert (box.names, tool.status, tool.failure_rate) == ([name], "active", 1)


def test_the_report_says_when_making_has_paid(box):
    report = box.report()
    assert (report.size, report.break_even) == (1, 6)  # A reuse saves one of the programs written.
    assert report.tokens_to_make == report.tools[0].tokens_to_make > 0


def learner(path, program=load_program, **options):
    box = Toolbox(path, learn=True)
    return box, Router(maker(program, work=("Answer: 7", LOST)), toolbox=box, **options)


def test_a_family_appears_while_answering(tmp_path):
    box, router = learner(tmp_path / "new")
    results = [router.ask(load_question(*each)) for each in LOADS]
    assert [each.route for each in results] == ["program"] * 3 + ["toolbox"] * 3
    assert [each.answer for each in results] == [str(each["answers"][0]) for each in loads()]
    assert [tool.verified_by for tool in box.report().tools] == ["agreement"]


def test_a_tie_goes_to_the_simplest_program_and_teaches_nothing(tmp_path):
    box = Toolbox(tmp_path / "new", learn=True)
    model = maker(["print(1 + 1 + 1)", "print(5)"], create="def f():\n    return 4\nprint(f())")
    router = Router(model, toolbox=box, policy=Policy(always="program"))
    assert {router.ask(each["question"]).answer for each in loads()} == {"5"}
    assert box.names == []


def test_learning_ends_a_certificate_with_one_warning(tmp_path):
    _, plain = learner(tmp_path / "new")
    policy = Policy.model_validate({"always": "program", "certified": True, "setup": plain._setup})
    _, router = learner(tmp_path / "new", policy=policy)
    with pytest.warns(UserWarning, match="no longer certified") as warned:
        certified = [router.ask(load_question(*each)).certified for each in LOADS]
    ours = [each for each in warned if each.category is not ResourceWarning]
    assert (certified, len(ours)) == ([True] * 2 + [False] * 4, 1)


def test_collect_records_hits_as_forced_and_learns_nothing(box, tmp_path):
    others = [{"question": f"Price {n} tickets at 9 apiece", "answers": [9 * n]} for n in range(2, 8)]
    questions = write_lines(tmp_path / "q.jsonl", loads()[:1] + others)
    learning, router = learner(box.path)
    collect(router, questions, tmp_path / "out.jsonl", routes="program", concurrency=1)
    hit, *rest = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert (hit["forced_route"], hit["routes"]["toolbox"]["score"]) == ("toolbox", 1)
    assert not any("forced_route" in each for each in rest)
    assert len(learning.names) == 1


def table_of(*rows):
    return {"columns": ["Name", "Figure"], "rows": [list(row) for row in rows]}


def reused(box, question, table=None, **filled):
    """The tool's answer, or else the reasons against it."""
    result = Router(eager(filled), toolbox=box).ask(question, table=table)
    return result.answer if result.route == "toolbox" else refusals(result)


def test_a_tool_shown_only_neighbouring_years_takes_no_others(tmp_path):
    def program(asked):
        start, end = re.search(r"from (\d+) to (\d+)", asked).groups()
        at = "next(r['Figure'] for r in rows if r['Name'] == {})".format
        return f"old = {at(start)}\nnew = {at(end)}\nprint(new - old)"

    asked, box = "What was the yearly rise from {} to {}?".format, Toolbox(tmp_path)
    table = table_of((2001, 20), (2002, 57), (2003, 148), (2004, 161), (2005, 400))
    rises = {2001: 37, 2002: 91, 2003: 13}
    given = [{"question": asked(year, year + 1), "answer": n, "table": table} for year, n in rises.items()]
    box.make(given, maker(program))
    assert reused(box, asked(2004, 2005), table) == "239"
    assert "never +4 apart" in reused(box, asked(2001, 2005), table, number=2001, number_2=2005)


def test_a_tool_shown_only_different_items_takes_no_item_twice(tmp_path):
    def program(asked):
        one, other = re.search(r"a (\w+) and a (\w+) cost", asked).groups()
        return f"print(sum(r['Figure'] for r in rows if r['Name'] == {one!r} or r['Name'] == {other!r}))"

    asked, box = "What do a {} and a {} cost?".format, Toolbox(tmp_path)
    table = table_of(("saw", 31), ("drill", 120), ("file", 17), ("vice", 64))
    sums = {("saw", "drill"): 151, ("file", "vice"): 81, ("drill", "file"): 137}
    box.make([{"question": asked(*k), "answer": n, "table": table} for k, n in sums.items()], maker(program))
    assert reused(box, asked("vice", "saw"), table) == "95"
    assert "never equal" in reused(box, asked("saw", "saw"), table, item="saw", item_2="saw")


def test_a_price_in_another_unit_is_not_multiplied(tmp_path):
    def program(asked):
        amount, item = re.search(r"(\d+) kg of (\w+)", asked).groups()
        price = f"next(r['Figure'] for r in rows if r['Name'] == {item!r})"
        return f"amount = {amount}\nprint(amount * float({price}[1:].split()[0]))"

    asked, box = "What do {} kg of {} cost?".format, Toolbox(tmp_path)
    table = table_of(
        ("rice", "$3 per kg"), ("tea", "$41 per kg"), ("oats", "$7 per kg"), ("mace", "$2 per ounce")
    )
    costs = {(12, "rice"): 36, (5, "tea"): 205, (9, "oats"): 63}
    box.make([{"question": asked(*k), "answer": n, "table": table} for k, n in costs.items()], maker(program))
    assert reused(box, asked(4, "tea"), table) == "164"
    assert "in another unit" in reused(box, asked(4, "mace"), table, number=4, item="mace")


def test_a_tool_shown_only_lower_case_takes_no_capitals(tmp_path):
    def program(asked):
        return f"items = {asked.partition(': ')[2].split()}\nprint(' '.join(sorted(items)))"

    box = Toolbox(tmp_path)
    lists = ["fig date kiwi", "plum lime yam pear", "oak elm fir", "rye corn oat wheat"]
    given = [{"question": f"Sort: {each}", "answer": " ".join(sorted(each.split()))} for each in lists]
    box.make(given, maker(program))
    assert reused(box, "Sort: pear zebra apple") == "apple pear zebra"
    assert "never in capitals" in reused(box, "Sort: pear Zebra apple")


def test_a_median_that_is_also_the_mode_does_not_join_the_modes(tmp_path):
    def program(asked):
        return f"print(statistics.{'median' if 'median' in asked else 'mode'}([r['Figure'] for r in rows]))"

    def example(word, answer, *figures):
        table = table_of(*zip("ABCDEFG", figures, strict=False))
        return {"question": f"What is the {word}?", "answer": answer, "table": table}

    given = [example("mode", n, n + 8, n, 3, n, n + 30, n + 9, n + 11) for n in (14, 25, 61, 38)]
    box = Toolbox(tmp_path)
    assert (
        len(box.make([*given, example("median", 17, 19, 20, 17, 17, 17, 12, 14)], maker(program)).made) == 1
    )
    median = example("median", 6, 2, 2, 4, 6, 8, 9, 10)
    result = Router(maker(program), toolbox=box).ask(median["question"], table=median["table"])
    assert result.answer == "6"
