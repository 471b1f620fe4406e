import subprocess
import sys

import pytest
from scripts import LOST, MIDDLING, SURE, prompts_used, scripted

from tooltriage import Limits, Policy, Retriever, Router
from tooltriage.models import Completion
from tooltriage.sandbox import Sandbox
from tooltriage.toolmaker import ProgramRoute

QUESTION = "What is 1234 * 5678?"
GUESS = ("Answer: 7000000", LOST)


@pytest.fixture(scope="module")
def box():
    with Sandbox(timeout=2) as box:
        yield box


@pytest.fixture
def ask(box):
    def ask(model, question=QUESTION, *, samples=1, repairs=1, limits=None, **extras):
        programs = ProgramRoute(samples=samples, repairs=repairs, sandbox=box)
        return Router(model, programs=programs, limits=limits).ask(question, **extras)

    return ask


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("print(1234 * 5678)", "7006652"),
        ("Here it is:\n```python\nprint(6 / 2)\n```\nThat prints 3.", "3"),
        ("```\nanswer = 0.1 + 0.2\n```", "0.3"),
        ("def solve():\n    return Fraction(2, 6)", "1/3"),
        ("statistics.median([1, 2, 9])", "2"),
        ("from datetime import datetime\nprint(datetime(2020, 1, 2).day)", "2"),
        ("math = 3\nprint(math)", "3"),
        ("sorted(['b', 'a'])", "a, b"),
        ("print(2 > 1)", "yes"),
        ("print(1 / 3)", "0.3333333333333333"),
        ("print(0)", "0"),
        ("price = $12\nprint(price)", "12"),
        ("print('$12')", "$12"),
        ("print(8)\n```\nThis prints the answer.", "8"),
        ("```python\r\nprint(8)\r\n```", "8"),
        ("import sys\nsys.stdout.write('1234')", "1234"),
        ("[print(x) for x in [8]]", "8"),
        ("First:\n```python\na = 3\n```\n\nThen:\n```python\nprint(a + 5)\n```", "8"),
        ("```python\nprint(8)\n```\nOutput:\n```\n8\n```\nOr:\n```python\nprint(4 + 4)\n```", "8"),
        (
            "```python\ndef f():\n    print(8)\n```\nCall it:\n```python\nf()\n```\nIt gives:\n```\n9\n```",
            "8",
        ),
        (
            "from __future__ import annotations\nfrom collections import deque, Counter\nlen(Counter('a'))",
            "1",
        ),
    ],
)
def test_programs_are_read_as_models_write_them(ask, reply, answer):
    result = ask(scripted(work=GUESS, program=reply))
    assert (result.answer, result.route, result.usage.tool_calls_by_kind) == (
        answer,
        "program",
        {"program": 1},
    )


@pytest.mark.parametrize(
    ("probability", "route"), [(SURE, "reason"), (MIDDLING, "program"), (LOST, "program")]
)
def test_only_a_doubtful_calculation_gets_a_program(probability, route):
    router = Router(scripted(work=("Answer: 7", probability)), retriever=Retriever(list, public=True))
    assert router.decide(QUESTION).route == route


def test_programs_can_be_turned_off():
    result = Router(scripted(work=GUESS), programs=False).ask(QUESTION)
    assert (result.route, result.unsure, result.usage.tool_calls) == ("reason", True, 0)
    with_documents = Router(scripted(work=GUESS), retriever=lambda query: [], programs=False)
    assert with_documents.decide(QUESTION).route == "retrieve"


def test_a_traceback_leads_to_a_repair(ask):
    model = scripted(work=GUESS, program={"NameError: name 'b'": "print(7006652)", "": "print(1234 * b)"})
    result = ask(model)
    assert (result.answer, result.usage.tool_calls) == ("7006652", 2)


def test_repairs_are_bounded_and_end_in_the_unsure_draft(ask):
    attempts = iter(range(99))
    model = scripted(work=GUESS, program=lambda _: f"print({next(attempts)} / 0)")
    result = ask(model, repairs=2)
    assert (result.answer, result.route, result.unsure, result.usage.tool_calls) == (
        "7000000",
        "reason",
        True,
        3,
    )
    assert "ZeroDivisionError" in result.notes[0]


@pytest.mark.parametrize(
    ("reply", "cause", "runs"),
    [
        ("while True: pass", "TimeoutError", 1),
        ("print(None)", "printed no answer", 1),
        (Completion("print(1", finish="length"), "cut off", 0),
        ("", "no program", 0),
    ],
)
def test_the_same_failing_program_is_not_run_twice(ask, reply, cause, runs):
    result = ask(scripted(work=GUESS, program=reply), repairs=5)
    assert (result.unsure, result.usage.tool_calls) == (True, runs)
    assert cause in result.notes[0]


def test_a_program_cannot_touch_a_file(ask, tmp_path):
    canary = tmp_path / "canary"
    result = ask(scripted(work=GUESS, program=f"open({str(canary)!r}, 'w').write('x')"))
    assert result.unsure
    assert not canary.exists()


def test_samples_vote_and_failures_abstain(ask):
    model = scripted(work=GUESS, program=["print(5)", "print(7.0)", "1 / 0", "1 / 0", "print(14 // 2)"])
    assert ask(model, samples=5, repairs=0).answer == "7"


@pytest.mark.parametrize(("odd", "common"), [("North East", "North"), ("b, a", "a, b"), ("3, 5", "5")])
def test_answers_that_share_words_do_not_share_votes(ask, odd, common):
    model = scripted(work=GUESS, program=[f"print({answer!r})" for answer in (odd, common, common)])
    assert ask(model, samples=3).answer == common


def test_a_program_that_retypes_the_sample_rows_is_sent_back(ask):
    model = scripted(
        table_program={
            "does not read `rows`": "rows = [row for row in rows if row['n']]\nlen(rows)",
            "": "rows = [{'n': 0}, {'n': 1}]\nlen(rows)",
        }
    )
    assert ask(model, "How many are not zero?", table=[{"n": n} for n in range(50)]).answer == "49"


def test_samples_stay_within_the_tool_call_limit(ask):
    result = ask(scripted(work=GUESS, program="print(7)"), samples=6, limits=Limits(tool_calls=2))
    assert (result.answer, result.usage.tool_calls) == ("7", 2)


def test_output_must_be_one_of_the_choices(ask):
    model = scripted(work=GUESS, program={"none of the choices": "print(2 * 3)", "": "print(5)"})
    assert ask(model, "What is 2 * 3?", choices=["$4", "$6"]).answer == "$6"


def test_a_table_of_100_000_rows_enters_the_prompt_as_a_schema(ask):
    rows = [[f"shop {number % 3}", f"${number}.50", "2024-01-02"] for number in range(100_000)]
    model = scripted(
        table_program={
            "does not read `rows`": "sum(r['Sales'] for r in rows if r['Shop'] == 'shop 1' and r['Day'].day)",
            "": "print(1.5 + 4.5)",
        }
    )
    router = Router(model, programs=ProgramRoute(sandbox=Sandbox(timeout=60)))
    result = router.ask("Total for shop 1?", table={"columns": ["Shop", "Sales", "Day"], "rows": rows})
    assert float(result.answer) == sum(number + 0.5 for number in range(1, 100_000, 3))
    prompt = model.requests[0].messages[-1].content
    assert "'Shop' (str), 'Sales' (float), 'Day' (date)" in prompt
    assert "'Shop' includes 'shop 0', 'shop 1', 'shop 2'" in prompt
    assert len(prompt) < 500
    assert prompts_used(model) == ["table_program"] * 2


def test_a_draft_from_part_of_a_table_is_unsure():
    table = [{"n": number} for number in range(5000)]
    result = Router(scripted(work="Answer: 9"), programs=False).ask("Largest n?", table=table)
    assert result.unsure
    assert "first rows" in result.notes[0]


def test_a_policy_that_never_computes_reads_a_small_table_itself():
    model = scripted(work={"n\n4\n9": "Answer: 9"})
    result = Router(model, policy=Policy(always="reason")).ask("Largest n?", table=[{"n": 4}, {"n": 9}])
    assert (result.answer, result.route, result.unsure) == ("9", "reason", False)


def test_reading_a_reply_warns_of_nothing():
    script = "from tooltriage.toolmaker.code import completed; completed('1if 1else 2')"
    assert subprocess.run([sys.executable, "-Wdefault", "-c", script], capture_output=True).stderr == b""
