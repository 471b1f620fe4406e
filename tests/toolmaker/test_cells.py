"""Tools whose arguments are cells of a statement."""

import pytest
from families import eager, maker
from scripts import prompts_used

from tooltriage import Policy, Router, Toolbox
from tooltriage.core.table import Table
from tooltriage.toolmaker.cells import figures, labelled


def statement(new, old, item="Sales"):
    rows = [
        ["", "2019", "2018", "2017"],
        ["", "", "(in millions)", ""],
        ["Home:", "", "", ""],
        [item, f"$ {new:,}", f"({-old})" if old < 0 else str(old), "\N{EM DASH}"],
        ["Deferred sales", "611", "612", "613"],
        ["Wages", "55", "56", "57"],
    ]
    return {"columns": ["", "", "Fiscal", ""], "rows": rows}


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    asked = {
        "Change in sales, 2018 to 2019?": (1500, 700),
        "How far did sales rise from 2018 to 2019?": (90, 45),
        "Sales growth in 2019 over 2018?": (8, -5),
    }
    given = [{"question": text, "answer": a - b, "table": statement(a, b)} for text, (a, b) in asked.items()]
    programs = {text: f"new = {a}\nold = {b}\nprint(new - old)" for text, (a, b) in asked.items()}
    box = Toolbox(tmp_path_factory.mktemp("cells"))
    assert len(box.make(given, maker(programs)).made) == 1
    return box


def ask(box, question, cells, **lines):
    model = eager(dict(zip(("cell", "cell_2"), cells, strict=True)), **lines)
    return Router(model, toolbox=box).ask(question, table=statement(2400, 31, "Rent")), model


@pytest.mark.parametrize("cells", [(2400, 31), (31, 2400)])
def test_the_model_picks_from_the_named_rows_and_a_verified_question_sets_the_order(box, cells):
    result, model = ask(box, "How much did rent go up from 2018 to 2019?", cells)
    assert (result.route, result.answer) == ("toolbox", "2369")
    assert "cell: row 4 (Rent), column '2019'" in result.sources[0].text
    assert prompts_used(model) == ["toolbox_cells", "toolbox_confirm"]
    picking, confirming = (each.messages[-1].content for each in model.requests)
    assert ("Rent: 2019 = 2400; 2018 = 31" in picking, "Wages" in picking) == (True, False)
    assert "A: How far did Rent rise from 2018 to 2019?" in confirming


@pytest.mark.parametrize(
    ("question", "cells", "why"),
    [
        ("Change in wages, 2018 to 2019?", (2400, 31), "may mean row 6"),
        ("Change in wages, 2018 to 2019?", (55, 57), "may mean row 6 (Wages), column '2018'"),
        ("Change in wages?", (55, 56), "column '2017'"),
        ("Change in wages, 2018 to 2019?", (55, 58), "not in the question"),
        ("Change in wages, 2018 to 2019, less 4?", (55, 56), "no use for the 4"),
        ("Wages less rent, in 2019?", (55, 2400), "lie as these do"),
    ],
)
def test_cells_that_the_question_does_not_single_out_are_refused(box, question, cells, why):
    result, _ = ask(box, question, cells)
    assert result.route != "toolbox"
    assert any(why in event.text for event in result.trace)


@pytest.mark.parametrize("table", [None, {"columns": ["Item", "Trend"], "rows": [["Sales", "up"]]}])
def test_the_model_is_not_asked_to_pick_cells_where_there_are_none(box, table):
    model = eager({"cell": 2019, "cell_2": 2018})
    result = Router(model, toolbox=box).ask("How far did sales go up from 2018 to 2019?", table=table)
    assert any("the question has none" in event.text for event in result.trace)
    assert "toolbox_cells" not in prompts_used(model)


def test_a_program_gets_the_whole_header_and_numbers():
    model = maker("print(rows[1]['2019'] + rows[1]['2018'])")
    result = Router(model, policy=Policy(always="program")).ask("Both years?", table=statement(2400, -31))
    assert (result.route, result.answer) == ("program", "2369")


@pytest.mark.parametrize(
    ("columns", "rows", "shown"),
    [
        (
            ["", "", "Europe", "", "", "Asia", ""],
            [["", *["2021", "2020", "2019"] * 2], ["Sales", *"987654"]],
            "Sales: Europe 2021 = 9; Europe 2020 = 8; Europe 2019 = 7; Asia 2021 = 6;",
        ),
        (
            ["", "Units", ""],
            [["", "North", "South"], ["Bikes", "1950", "2010"], ["Vans", "120", "5"]],
            "Bikes: North = 1950; South = 2010",
        ),
        (
            ["", "Jahr", "Jahr"],
            [["Mio.", "2019", "2018"], ["Kosten", "(1.200)", "(950)"], ["Zins", "310,5", "7"]],
            "Kosten: 2019 = -1200; 2018 = -950",
        ),
    ],
)
def test_each_figure_gets_its_own_titles(columns, rows, shown):
    assert shown in labelled(figures(Table.of({"columns": columns, "rows": rows})))
