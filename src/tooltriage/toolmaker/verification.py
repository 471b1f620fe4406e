"""Whether a function deserves trust. It runs in the sandbox, and the host compares its results."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

from tooltriage.core.answers import chosen_option, words
from tooltriage.core.errors import one_line
from tooltriage.core.numbers import parse_number
from tooltriage.core.question import Question
from tooltriage.sandbox import SandboxResult
from tooltriage.toolmaker.code import parse_code
from tooltriage.toolmaker.output import agree, read_output
from tooltriage.toolmaker.records import Function
from tooltriage.toolmaker.running import Runner

_LUCK_ALLOWED = 1 / 64
_LUCK_ON_AN_OPEN_ANSWER = 0.1
_CHANCE_MODULES = {"random", "time"}
_CLOCK_CALLS = {"now", "today", "utcnow", "random", "default_rng"}
_YES_OR_NO = (["yes"], ["no"], ["true"], ["false"])
# A hyphen between two words is not a minus.
_OPERATORS = re.compile(r"[+*/^<>=]|(?<![^\W\d]{2})-|-(?![^\W\d]{2})")
_SYMBOLS = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Check:
    question: Question
    arguments: Mapping[str, Any]
    answers: Sequence[str]


def tool_answer(result: SandboxResult, question: Question, decimals: int | None = None) -> str | None:
    """What a tool returned, as text. What it printed does not count."""
    value = result.value
    if decimals is not None and isinstance(value, float) and round(value, decimals):
        value = round(value, decimals)
    return read_output(SandboxResult(ok=True, value=value), question) if result.ok else None


def is_right(answer: str, golds: Sequence[str], choices: Sequence[str]) -> bool:
    """Stricter than grading: an answer that merely contains the right one is wrong."""
    if choices and (option := chosen_option(answer, choices)) is not None:
        return any(chosen_option(gold, choices) == option for gold in golds)
    return any(agree(answer, gold) or _same_terms(answer, gold) or rounded_to(answer, gold) for gold in golds)


def rounded_to(answer: str, gold: str) -> int | None:
    """The label's decimals, if it is the answer rounded."""
    places = re.search(r"\.(\d*[1-9]\d*|00+)%?$", gold)
    ours, theirs = parse_number(answer), parse_number(gold)
    if not places or ours is None or theirs is None or agree(answer, gold):
        return None
    return len(places[1]) if abs(ours - theirs) * 10 ** len(places[1]) <= 0.5 + 1e-6 else None


def _same_terms(answer: str, gold: str) -> bool:
    if _SYMBOLS.fullmatch(gold):
        return "".join(answer.split()) == "".join(gold.split())
    same_words = words(answer, keep_articles=True) == words(gold, keep_articles=True)
    return same_words and _OPERATORS.findall(answer) == _OPERATORS.findall(gold)


def mistake(function: Function, check: Check, runner: Runner) -> str | None:
    """What the function got wrong on one case, in words."""
    result = runner.call(function, check.arguments, check.question.table)
    answer = tool_answer(result, check.question)
    if answer is None:
        return one_line(result.error or "it returned nothing", 400)
    if not is_right(answer, check.answers, check.question.choices):
        return f"it gave {one_line(answer, 60)}, not {one_line(check.answers[0], 60)}"
    return None


def flaw(function: Function, checks: Sequence[Check], runner: Runner) -> str | None:
    """Why the function cannot be trusted on these cases, if it cannot."""
    if (tree := parse_code(function.source)) is None:
        return "it is not valid Python"
    if problem := _flaw_in_source(tree, checks):
        return problem
    # Some cases run twice, to catch chance that the source does not show.
    for check in [*checks, *checks[:3]]:
        if problem := mistake(function, check, runner):
            return f"{problem}, for {one_line(check.question.text, 80)!r}"
    return None


def rules_out_luck(unseen: Sequence[Check]) -> bool:
    """Two open answers do; answers of yes or no take six."""
    return prod(map(_luck, unseen)) <= _LUCK_ALLOWED


def is_easily_hit(answer: str) -> bool:
    """Unrelated functions share such an answer: any two filters that match nothing both count 0."""
    return parse_number(answer) == 0 or words(answer) in _YES_OR_NO


def _luck(check: Check) -> float:
    if check.question.choices:
        return 1 / len(check.question.choices)
    return 1 / 2 if words(check.answers[0]) in _YES_OR_NO else _LUCK_ON_AN_OPEN_ANSWER


def literals(tree: ast.AST) -> set[object]:
    return {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}


def _flaw_in_source(tree: ast.Module, checks: Sequence[Check]) -> str | None:
    for node in ast.walk(tree):
        if _swallows_errors(node):
            return "it swallows exceptions"
        if _depends_on_chance(node):
            return "it depends on chance or the clock"
    if _is_lookup_table(tree, checks):
        return "it looks its cases up instead of working them out"
    return None


def _swallows_errors(node: ast.AST) -> bool:
    match node:
        case ast.ExceptHandler():
            return not isinstance(node.body[-1], ast.Raise)
        case ast.Try(finalbody=last):
            return any(isinstance(each, ast.Return) for statement in last for each in ast.walk(statement))
        case ast.Attribute(attr="suppress") | ast.alias(name="suppress"):
            return True
    return False


def _depends_on_chance(node: ast.AST) -> bool:
    match node:
        case ast.Import(names=names):
            return any(alias.name in _CHANCE_MODULES for alias in names)
        case ast.ImportFrom(module=module):
            return (module or "").rpartition(".")[2] in _CHANCE_MODULES
        case ast.Attribute(attr=name):
            return name in _CLOCK_CALLS
    return False


def _is_lookup_table(tree: ast.Module, checks: Sequence[Check]) -> bool:
    """Whether the source spells out both an argument and the answer of most cases."""
    spelt = {str(value) for value in literals(tree)} - {"0", "1", "2"}
    known = {
        check.answers[0]
        for check in checks
        if check.answers[0] in spelt and any(str(value) in spelt for value in check.arguments.values())
    }
    return len(known) >= max(3, len(checks) / 2)
