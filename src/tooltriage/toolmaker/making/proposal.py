"""The maker writes a general function and its calls, and repairs them from errors (LATM, CREATOR)."""

import ast
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any

from tooltriage.core.concurrency import call
from tooltriage.core.errors import one_line
from tooltriage.models.context import Context
from tooltriage.models.protocol import Message
from tooltriage.toolmaker.calls import read_call
from tooltriage.toolmaker.code import (
    TABLE_PARAMETER,
    annotation_for,
    completed,
    definition,
    extract_code,
    names_read,
    parse_code,
    parse_expression,
    table_annotation,
)
from tooltriage.toolmaker.making.assembly import identifier, renamed
from tooltriage.toolmaker.making.candidates import Candidate, Member, Workbench
from tooltriage.toolmaker.records import Function
from tooltriage.toolmaker.schema import describe
from tooltriage.toolmaker.verification import Check, flaw
from tooltriage.toolmaker.wording.pattern import Source

_SHOWN = 3
_KEPT_BACK = 2


class _ProposalError(Exception):
    """Worded for the model."""


async def proposals(bench: Workbench, maker: Context, repairs: int) -> AsyncIterator[list[Candidate]]:
    """One list for each model call. Errors on the examples that the model saw go back to it."""
    shown = bench.clearest[: max(1, min(_SHOWN, len(bench.members) // 2, len(bench.members) - _KEPT_BACK))]
    fields = {"examples": "\n\n".join(_describe(bench.members[at]) for at in shown)}
    turns: list[Message] = []
    for _ in range(1 + repairs):
        (reply,) = await maker.generate("propose", fields, later_turns=turns)
        if Message("assistant", reply.text) in turns:
            return
        try:
            candidate = await call(_candidate, bench, shown, extract_code(reply.text))
        except _ProposalError as error:
            complaint = maker.prompts["repair_proposal"].messages(error=str(error))[-1]
            turns += [Message("assistant", reply.text), complaint]
            yield []
        else:
            yield [candidate]
            return


def _describe(member: Member) -> str:
    question = member.question
    table = f"{describe(question.table, question.text)}\n" if question.table else ""
    return f"{table}Question: {question.with_choices}\nAnswer: {member.answers[0]}"


def _candidate(bench: Workbench, shown: Sequence[int], code: str) -> Candidate:
    tree = parse_code(completed(code))
    if tree is None:
        raise _ProposalError("The code is not valid Python.")
    module, name, calls = _take_apart(tree)
    read = [read_call(node, [Function(name, ast.unparse(module))]) for node in calls]
    arguments = [each.arguments for each in read if each and len(list(each.walk())) == 1]
    if len(arguments) < len(shown):
        raise _ProposalError(
            f"Call the function {len(shown)} time(s), once for each question, with literals."
        )
    seen = dict(zip(shown, arguments, strict=False))
    function = _documented(module, name, arguments[0], bench.members[shown[0]])
    checks = [
        Check(bench.members[at].question, given, bench.members[at].answers) for at, given in seen.items()
    ]
    if problem := flaw(function, checks, bench.runner):
        raise _ProposalError(f"{problem[0].upper()}{problem[1:]}.")
    return Candidate(function, "proposed", _sources(bench, seen), seen)


def _take_apart(tree: ast.Module) -> tuple[ast.Module, str, list[ast.Call]]:
    """The definitions, the function that is called, and those calls. Assertions count for nothing."""
    kept = [each for each in tree.body if isinstance(each, ast.FunctionDef | ast.Import | ast.ImportFrom)]
    functions = {each.name for each in kept if isinstance(each, ast.FunctionDef)}
    needed = names_read(ast.Module([*kept], [])) - {TABLE_PARAMETER}
    constants = [
        each for each in tree.body if isinstance(each, ast.Assign) and ast.unparse(each.targets[0]) in needed
    ]
    calls = [
        node
        for statement in tree.body
        if statement not in kept
        for node in ast.walk(statement)
        if isinstance(node, ast.Call) and ast.unparse(node.func) in functions
    ]
    if not calls:
        raise _ProposalError("Define a function, and then call it for each question.")
    body = [
        each for each in tree.body if each in kept or (each in constants and not names_read(each) & functions)
    ]
    return ast.Module([*body], []), ast.unparse(calls[0].func), calls


def _documented(module: ast.Module, name: str, arguments: Mapping[str, Any], member: Member) -> Function:
    """With whatever types and docstring the model left out."""
    node = definition(module, name)
    assert node is not None
    for parameter in node.args.args:
        is_table = parameter.arg == TABLE_PARAMETER
        kind = (
            table_annotation(member.question.table)
            if is_table
            else annotation_for(arguments.get(parameter.arg))
        )
        parameter.annotation = parameter.annotation or parse_expression(kind)
    node.returns = node.returns or ast.Name("object")
    if not ast.get_docstring(node):
        node.body.insert(
            0, ast.Expr(ast.Constant(f"Answers questions like: {one_line(member.question.text)}"))
        )
    return renamed(Function(name, ast.unparse(module) + "\n"), identifier([name]))


def _sources(bench: Workbench, seen: Mapping[int, Mapping[str, Any]]) -> dict[str, Source] | None:
    """For each parameter, a place in the wording that gives its argument in all the model's calls."""
    if bench.pattern is None:
        return None
    first = next(iter(seen))
    sources: dict[str, Source] = {}
    for name in seen[first]:
        fitting = [
            source
            for source in _places(bench, bench.members[first])
            if all(_gives(source, bench, bench.members[at], given.get(name)) for at, given in seen.items())
        ]
        if not fitting:
            return None
        sources[name] = next((each for each in fitting if each not in sources.values()), fitting[0])
    return sources


def _places(bench: Workbench, member: Member) -> Iterator[Source]:
    for at, mention in enumerate(member.reading.mentions):
        yield from (Source(mention=at), Source(mention=at, as_text=True))
        items = mention.value if isinstance(mention.value, list) else ()
        yield from (Source(mention=at, item=(index, len(items))) for index in range(len(items)))
    yield from (Source(gap=at) for at in range(len(bench.gaps(member))))


def _gives(source: Source, bench: Workbench, member: Member, value: object) -> bool:
    try:
        return bool(source.take(member.reading, bench.gaps(member)) == value)
    except IndexError:
        return False
