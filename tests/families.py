"""Families of questions for the toolmaker's tests, and a scripted model that solves them one at a time."""

import json
import re

from scripts import scripted

LOADS = [(14, 25), (3, 8), (7, 12), (9, 40), (21, 6), (5, 33)]
NAMES = ["Ada", "Omar", "Ines", "Kofi", "Mei", "Lars"]


def load_question(crates, kg, name="Ada"):
    return f"{name} loads {crates} crates of {kg} kg onto a van. What is the weight of the load?"


def loads(*, answers=True):
    return [
        {"question": load_question(crates, kg, name), **({"answers": [crates * kg]} if answers else {})}
        for (crates, kg), name in zip(LOADS, NAMES, strict=True)
    ]


def load_program(asked, operator="*"):
    crates, kg = re.findall(r"\d+", asked)[:2]
    return f"crates = {crates}\nkg = {kg}\nprint(crates {operator} kg)"


SALES = {
    "columns": ["Region", "Status", "Units", "Revenue"],
    "rows": [
        ["North", "paid", 3, 120],
        ["South", "paid", 5, 210],
        ["North", "void", 1, 999],
        ["East", "paid", 2, 75],
        ["North", "paid", 4, 60],
        ["West", "paid", 6, 340],
    ],
}
PAID = {"North": 180, "South": 210, "East": 75, "West": 340}


def sales_question(region):
    return f"What did we earn in {region}?"


def sales():
    return [
        {"question": sales_question(key), "answers": [total], "table": SALES} for key, total in PAID.items()
    ]


def sales_program(asked):
    region = re.search(r"earn in (\w+)", asked)[1]
    return f"print(sum(r['Revenue'] for r in rows if r['Region'] == {region!r} and r['Status'] == 'paid'))"


def maker(program=load_program, **lines):
    """Every prompt that asks for a plain program gets `program`."""
    prompts = ("program", "general_program", "small_table_program", "general_table_program")
    prompts += ("cells_program", "create")
    defaults = (
        {"propose": "none", "toolbox_fit": "no", "toolbox_background": "no"}
        | {"read": "NOT FOUND"}
        | {"draft": "7", "work": "Answer: 7"}
    )
    return scripted(**dict.fromkeys(prompts, program) | defaults | lines)


def eager(filled, **lines):
    """Like a small model at its worst, it finds that every tool fits. Only the code can refuse."""
    checks = dict.fromkeys(("toolbox_fit", "toolbox_confirm"), "yes")
    fills = dict.fromkeys(("toolbox_fill", "toolbox_cells"), json.dumps(filled))
    return maker(**{"program": "print(0)", "toolbox_plain": lambda asked: asked} | fills | checks | lines)


def refusals(result):
    assert result.route != "toolbox"
    return " ".join(event.text for event in result.trace if event.kind in ("toolbox", "note"))
