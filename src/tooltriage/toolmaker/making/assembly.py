"""Writing a function's file so that a person can read it: its name, parameters, docstring and helpers."""

import ast
import builtins
import keyword
import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence

from tooltriage.core.errors import one_line
from tooltriage.toolmaker.code import (
    TABLE_PARAMETER,
    annotation_for,
    assigned_name,
    names_read,
    parse_statement,
    table_annotation,
)
from tooltriage.toolmaker.records import Function
from tooltriage.toolmaker.wording.pattern import Source
from tooltriage.toolmaker.wording.reading import Reading
from tooltriage.toolmaker.wording.vocabulary import FILLERS

_IMPORTS = {"calculate": "from tooltriage.sandbox.calculator import calculate", "amount_in": "import re"}
_HELPERS = {
    "row_with": '''
def row_with(rows: list[dict], column: str, value: object) -> dict:
    """The one row that holds the value. None, or several, is an error."""
    found = [row for row in rows if row[column] == value]
    if len(found) != 1:
        raise LookupError(f"{len(found)} rows have {value!r} in {column!r}")
    return found[0]
''',
    "amount_in": r'''
def amount_in(text: str) -> float:
    """The first number in a text such as "$1,200 per ton"."""
    return float(re.findall(r"-?\d[\d,]*(?:\.\d+)?", text)[0].replace(",", ""))
''',
}
_RESERVED = {
    *keyword.kwlist,
    *dir(builtins),
    *sys.stdlib_module_names,
    *_IMPORTS,
    *_HELPERS,
    "columns",
    "rows",
}
_UNTELLING = FILLERS | {"how-much", "according", "table", "look", "need", "if", "than", "but"}
_PARAMETER_NAMES = {"cell": "item", "gap": "word"}


def identifier(words: Iterable[str], taken: Collection[str] = ()) -> str:
    """A name that is safe for a file, a module and a function."""
    name = "_".join(re.findall(r"[a-z0-9]+", " ".join(words).lower()))[:48].strip("_0123456789") or "answer"
    name += "_of" * (name in _RESERVED)
    names = (name if copy == 1 else f"{name}_{copy}" for copy in range(1, len(taken) + 2))
    return next(each for each in names if each not in taken)


def renamed(function: Function, name: str) -> Function:
    if name == function.name:
        return function
    return Function(name, re.sub(rf"(?<![\w.]){function.name}(?=\()", name, function.source))


def assemble(
    body: ast.Module,
    sources: Mapping[str, Source],
    reading: Reading,
    gaps: Sequence[str],
    wording: Sequence[str],
    returns: str,
) -> tuple[Function, dict[str, Source]]:
    """The function for a body that holds placeholders, and where each of its arguments stands."""
    used = [name for name in sources if name in names_read(body)]
    names = _name_parameters(body, {name: sources[name] for name in used}, reading)
    _rename(body, names | _name_lookups(body, names))
    arguments = {names[name]: sources[name] for name in used}
    listed = [f"{name}: {annotation_for(source.take(reading, gaps))}" for name, source in arguments.items()]
    if reading.question.table:
        listed.insert(0, f"{TABLE_PARAMETER}: {table_annotation(reading.question.table)}")
    needed = names_read(body)
    if "columns" in needed:
        body.body.insert(0, parse_statement("columns = list(rows[0])"))
    imports = [each for each in body.body if isinstance(each, ast.Import | ast.ImportFrom)]
    name = identifier(title(wording), {*needed, *arguments})
    function = parse_statement(f"def {name}({', '.join(listed)}) -> {returns}: ...")
    assert isinstance(function, ast.FunctionDef)
    docstring = ast.Expr(ast.Constant(_describe(reading, arguments, gaps)))
    function.body = [docstring, *(each for each in body.body if each not in imports)]
    lines = {*map(ast.unparse, imports), *(line for key, line in _IMPORTS.items() if key in needed)}
    sections = [
        "\n".join(sorted(lines)),
        ast.unparse(ast.fix_missing_locations(function)),
        *(helper.strip() for key, helper in _HELPERS.items() if key in needed),
    ]
    return Function(name, "\n\n\n".join(filter(None, sections)) + "\n"), arguments


def title(wording: Sequence[str]) -> list[str]:
    telling = [word for word in wording if word[0].isalpha() and word not in _UNTELLING]
    words = list(dict.fromkeys("count" if word == "how-many" else word for word in telling))
    return words[:4] or ["evaluate", *(word for word in wording if word not in FILLERS)]


def _name_parameters(body: ast.Module, sources: Mapping[str, Source], reading: Reading) -> dict[str, str]:
    """`crates = <placeholder>` gives the parameter its name, and the line goes."""
    stores = [
        node.id for node in ast.walk(body) if isinstance(node, ast.Name) and type(node.ctx) is ast.Store
    ]
    names: dict[str, str] = {}
    for statement in list(body.body):
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Name(id=placeholder)):
                if placeholder in sources and placeholder not in names and stores.count(name) == 1:
                    names[placeholder] = name
                    body.body.remove(statement)
    for placeholder, source in sources.items():
        kind = "gap" if source.mention is None else reading.mentions[source.mention].kind
        word = "value" if source.item else _PARAMETER_NAMES.get(kind, kind)
        names.setdefault(placeholder, identifier([word], {*stores, *names_read(body), *names.values()}))
    return names


def _name_lookups(body: ast.Module, parameters: Mapping[str, str]) -> dict[str, str]:
    """A variable named after one example's row, such as `vigo_may`, is named after the parameter instead."""
    names: dict[str, str] = {}
    for statement in body.body:
        read = names_read(statement)
        keys = [name for placeholder, name in parameters.items() if placeholder in read]
        if (variable := assigned_name(statement)) and keys and "row_with" in read:
            names[variable] = identifier([keys[0], "value"], {*names_read(body), *names.values()})
    return names


def _rename(body: ast.Module, names: Mapping[str, str]) -> None:
    for node in ast.walk(body):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)


def _describe(reading: Reading, arguments: Mapping[str, Source], gaps: Sequence[str]) -> str:
    text = reading.question.text
    for at, mention in reversed(list(enumerate(reading.mentions))):
        if names := [f"{{{name}}}" for name, source in arguments.items() if source.mention == at]:
            text = text[: mention.start] + ", ".join(names) + text[mention.end :]
    text = text[reading.tokens[0].start if reading.has_scene and reading.tokens else 0 :]
    for name, source in arguments.items():
        if source.mention is None:
            text = re.sub(rf"\b{re.escape(gaps[source.gap])}\b", f"{{{name}}}", text, count=1)
    return f"Answers: {one_line(text)}"
