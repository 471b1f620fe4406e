"""A tool with one comparison turned round: "least" is often "most" with `min` for `max`."""

import ast
from collections.abc import Iterator, Sequence

from tooltriage.core.errors import one_line
from tooltriage.toolmaker.code import names_read, parse_code
from tooltriage.toolmaker.making.assembly import identifier, title
from tooltriage.toolmaker.records import Function
from tooltriage.toolmaker.signature import definition

_EXTREMES = {"max": "min", "min": "max"}
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def opposites(function: Function, wording: Sequence[str], example: str) -> Iterator[Function]:
    """Each is named and documented for the family that has this wording and example."""
    tree = parse_code(function.source)
    if tree is None or (main := definition(tree, function.name)) is None or not ast.get_docstring(main):
        return
    main.name = identifier(title(wording), names_read(tree))
    main.body[0] = ast.Expr(ast.Constant(f"Answers questions like: {one_line(example)}"))
    for node in ast.walk(main):
        match node:
            case ast.Name(id=name) if name in _EXTREMES:
                node.id = _EXTREMES[name]
                yield Function(main.name, ast.unparse(tree) + "\n")
                node.id = name
            case ast.Compare(ops=[ordering]) if isinstance(ordering, _ORDERINGS):
                for other in (each for each in _ORDERINGS if not isinstance(ordering, each)):
                    node.ops = [other()]
                    yield Function(main.name, ast.unparse(tree) + "\n")
                node.ops = [ordering]
