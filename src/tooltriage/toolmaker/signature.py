"""What a function's annotations and docstring declare: each parameter's type, unit and domain."""

import ast
import datetime
import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Literal

import docstring_parser

from tooltriage.core.errors import one_line
from tooltriage.toolmaker.code import TABLE_PARAMETER, assigned_name, definition, parse_code
from tooltriage.toolmaker.records import Function
from tooltriage.toolmaker.units import convert, unit_at
from tooltriage.toolmaker.values import is_number, plain

Type = Literal["int", "float", "str", "bool", "date"]
_TYPES: dict[str, Type] = {"int": "int", "float": "float", "str": "str", "bool": "bool", "date": "date"}
_BOUND = r"(\d{4}-\d\d-\d\d|-?\d+(?:,\d{3})*(?:\.\d+)?)"
_RANGE = re.compile(rf",? ?(?:each )?(?:from|between) {_BOUND} (?:to|and) {_BOUND}")
_EQUAL = re.compile(r" ?\(1 \S+ is (\d+(?:\.\d+)?) ([^)]+)\)")
_COUNT = re.compile(r",? ?(\d{1,9}) to (\d{1,9}) of them")


@dataclass(frozen=True, kw_only=True)
class Parameter:
    name: str
    type: Type | None = None
    """Of each item, for a list. None for an annotation that no question can fill."""
    is_list: bool = False
    is_required: bool = True
    description: str = ""
    choices: tuple[Any, ...] = ()

    @cached_property
    def unit(self) -> str | None:
        return stated_unit(self.description)

    def converted(self, number: float, unit: str | None, wanted: str | None) -> float | None:
        """Where the factor depends on what is measured, it is stated: "in mg/dL (1 mg/dL is 88.4 µmol/L)"."""
        if not unit or not wanted:
            return number
        results = [convert(number, unit, wanted)]
        for factor, other in _EQUAL.findall(self.description):
            amount = convert(number, unit, named) if (named := unit_at(other)[0]) else None
            results.append(None if amount is None or not float(factor) else plain(amount / float(factor)))
        return next((each for each in results if each is not None), None)

    @property
    def is_number(self) -> bool:
        return self.type in ("int", "float")

    @property
    def brief(self) -> str:
        """Without the domain, which would tempt a model to bend a value into it."""
        return _COUNT.sub("", _RANGE.sub("", _EQUAL.sub("", self.description)))

    @cached_property
    def bounds(self) -> tuple[Any, Any] | None:
        if not (found := _RANGE.search(self.description)):
            return None
        dates = [bound.count("-") == 2 for bound in found.groups()]
        if self.is_number and not any(dates):
            return float(found[1].replace(",", "")), float(found[2].replace(",", ""))
        return (found[1], found[2]) if all(dates) and not self.is_number else None

    def annotated(self, annotation: str) -> "Parameter":
        tree = parse_code(annotation)
        node = tree.body[0] if tree and tree.body else None
        fields = _annotated(node.value) if isinstance(node, ast.Expr) else {}
        fields["description"] = self.description or fields.get("description", "")
        return replace(self, **fields)

    def problem(self, value: Any) -> str | None:
        """How a value lies outside the declared domain."""
        if self.type is None:
            return None
        if self.is_list != isinstance(value, list | tuple):
            return f"{self.name} must be {'a list' if self.is_list else 'one value'}"
        if (count := self.is_list and _COUNT.search(self.description)) and not (
            int(count[1]) <= len(value) <= int(count[2])
        ):
            return f"{self.name} must have {count[1]} to {count[2]} items"
        wanted = next(filter(None, map(self._wanted, value if self.is_list else [value])), None)
        return wanted and f"{self.name} must be {wanted}, and is {one_line(repr(value), 60)}"

    def _wanted(self, item: Any) -> str | None:
        if self.choices:
            return None if item in self.choices else f"one of {', '.join(map(repr, self.choices))}"
        if self.is_number and not is_number(item):
            return "a number"
        if self.type == "str" and not isinstance(item, str):
            return "text"
        if self.type == "int" and item % 1:
            return "whole"
        if self.type == "date" and not is_date(str(item)):
            return "a date"
        if self.bounds and not self.bounds[0] <= (item if self.is_number else str(item)) <= self.bounds[1]:
            return "from {} to {}".format(*(str(each).removesuffix(".0") for each in self.bounds))
        return None


@dataclass(frozen=True)
class Signature:
    summary: str
    returns: str
    parameters: dict[str, Parameter]

    @cached_property
    def unit(self) -> str | None:
        return stated_unit(self.returns) if self.returns else stated_unit(self.summary)

    def problem(self, arguments: dict[str, Any]) -> str | None:
        known = [
            (self.parameters[name], value) for name, value in arguments.items() if name in self.parameters
        ]
        return next(filter(None, (parameter.problem(value) for parameter, value in known)), None)


@lru_cache(maxsize=4096)
def signature(function: Function) -> Signature:
    tree = parse_code(function.source)
    if tree is None or (node := definition(tree, function.name)) is None:
        return Signature(function.name.replace("_", " "), "", {})
    written = docstring_parser.parse(ast.get_docstring(node) or "")
    described = {each.arg_name: " ".join((each.description or "").split()) for each in written.params}
    aliases = {
        assigned_name(each): ast.unparse(each.value) for each in tree.body if isinstance(each, ast.Assign)
    }
    given = node.args
    required = given.args[: len(given.args) - len(given.defaults)]
    required += [
        each for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if not default
    ]
    found = {}
    for each in (each for each in (*given.args, *given.kwonlyargs) if each.arg != TABLE_PARAMETER):
        annotation = each.annotation or ast.Name("object")
        for name in (part for part in ast.walk(annotation) if isinstance(part, ast.Name)):
            name.id = aliases.get(name.id, name.id)
        bare = Parameter(name=each.arg, is_required=each in required, description=described.get(each.arg, ""))
        found[each.arg] = bare.annotated(ast.unparse(annotation))
    summary = " ".join(f"{written.short_description or ''} {written.long_description or ''}".split())
    returns = " ".join(((written.returns and written.returns.description) or "").split())
    return Signature(summary or function.name.replace("_", " "), returns, found)


def stated_unit(description: str) -> str | None:
    """As in "The term, in years"."""
    starts = (found.end() for found in re.finditer(r"\b[Ii]n ", description))
    return next(filter(None, (unit_at(description, at)[0] for at in starts)), None)


def is_date(value: object) -> bool:
    try:
        return isinstance(value, str) and datetime.date.fromisoformat(value).isoformat() == value
    except ValueError:
        return False


def _annotated(node: ast.expr) -> dict[str, Any]:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return {"type": _TYPES.get(name)}
        case ast.BinOp(left=left, right=right):
            return _annotated(right if ast.unparse(right) == "float" else left)
        case ast.Subscript(value=ast.Name(id=outer) | ast.Attribute(attr=outer), slice=inner):
            items = inner.elts if isinstance(inner, ast.Tuple) and inner.elts else [inner]
            constants = [each.value for each in items if isinstance(each, ast.Constant)]
            if outer == "Literal" and constants:
                return {"type": _TYPES.get(type(constants[0]).__name__), "choices": tuple(constants)}
            if outer == "Annotated":
                return _annotated(items[0]) | {"description": " ".join(map(str, constants))}
            if outer == "Optional":
                return _annotated(items[0])
            if outer.lower() in ("list", "sequence") and not (item := _annotated(items[0])).get("is_list"):
                return item | {"is_list": True}
    return {}
