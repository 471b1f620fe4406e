"""Reading model-written code: it is parsed here, and never run."""

import ast
import re
import textwrap
import threading
import warnings
from collections.abc import Iterator

from tooltriage.core.table import Data, Tables

_FENCED = re.compile(
    r"^[ \t]*(?:```|~~~)[ \t]*+([\w+]*)[ \t]*\n(.*?)(?:```|~~~|\Z)", re.DOTALL | re.MULTILINE
)
_OPERATORS = str.maketrans("\N{MINUS SIGN}\N{MULTIPLICATION SIGN}\N{DIVISION SIGN}", "-*/")
_IMPORTS = {
    **{name: f"import {name}" for name in ("datetime", "itertools", "math", "re", "statistics")},
    "Counter": "from collections import Counter",
    "defaultdict": "from collections import defaultdict",
    "Fraction": "from fractions import Fraction",
}
_FILENAME = "<program>"
_MOST_DEPTH = 100
_MOST_BLOCKS = 20
# In Python 3.11, two threads that parse at once can raise SystemError.
_PARSING = threading.Lock()

# Not catch_warnings: it would also silence other threads, such as one that reports a weak sandbox.
warnings.filterwarnings("ignore", module=_FILENAME)
TABLE_PARAMETER = "rows"


def extract_code(reply: str) -> str:
    """The Python in a reply, with or without fences and prose around it. Several blocks are one program."""
    reply = reply.replace("\r\n", "\n")
    blocks = [block for block in map(_tidy, fenced(reply, "py")) if block]
    opening = _tidy(reply.split("\n```")[0])
    # Where a model writes only the closing fence, what looks like a block is the prose after it.
    if not blocks or (
        reply.count("```") == 1 and opening and parse_code(opening) and not parse_code(blocks[0])
    ):
        return opening
    return "\n".join([blocks[0], *_continuations(blocks[0], blocks[1:])])


def fenced(reply: str, *languages: str) -> list[str]:
    return [body for tag, body in _FENCED.findall(reply) if not tag or tag.lower().startswith(languages)]


def _continuations(code: str, blocks: list[str]) -> Iterator[str]:
    """Not a block that only shows output, nor one that starts afresh after the answer is printed."""
    for block in blocks[:_MOST_BLOCKS]:
        tree, more = parse_code(code), parse_code(block)
        if tree is None or (
            _prints(tree) and not (more and names_read(more) & _names_set(tree) - _names_set(more))
        ):
            return
        if more and any(not isinstance(each, ast.Expr) or names_read(each) for each in more.body):
            code = f"{code}\n{block}"
            yield block


def _prints(tree: ast.Module) -> bool:
    return any("print" in names_read(each) for each in tree.body if not isinstance(each, ast.FunctionDef))


def _names_set(tree: ast.Module) -> set[str]:
    functions = {each.name for each in tree.body if isinstance(each, ast.FunctionDef)}
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return functions | {node.id for node in names if isinstance(node.ctx, ast.Store)}


def _tidy(text: str) -> str:
    code = textwrap.dedent(text).strip().strip("`")
    # Small models copy `$12` and typographic signs from the question into their code.
    mended = re.sub(r"[$€£](?=\d)", "", code).translate(_OPERATORS)
    return mended if mended != code and parse_code(code) is None and parse_code(mended) else code


def completed(code: str) -> str:
    """The code with what models often leave out: obvious imports, and a last line that gives the result."""
    tree = parse_code(code)
    if tree is None or not tree.body:
        return code
    missing = sorted(names_read(tree) & _IMPORTS.keys())
    if "__future__" not in code:  # Nothing may come before such an import.
        lines = (_IMPORTS[name] for name in missing)
        code = "\n".join([*(line for line in lines if not re.search(rf"{line}\b", code)), code])
    match tree.body[-1]:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AugAssign(target=ast.Name(id=name)):
            return f"{code}\n{name}"
        case ast.FunctionDef(name=name, args=ast.arguments(args=[], posonlyargs=[], kwonlyargs=[])):
            return f"{code}\n{name}()"
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr="write"))):
            return f"{code}\nNone"  # The count that sys.stdout.write returns is not the answer.
    return code


def keeping_printed(code: str) -> str:
    """A last `print(x)` also gives x as the value, if that could be a table."""
    tree = parse_code(code)
    match tree.body[-1] if tree and tree.body else None:
        case ast.Expr(ast.Call(ast.Name("print"), [shown], []), lineno=line, col_offset=0) if not isinstance(
            shown, ast.Starred
        ):
            kept = "printed if isinstance(printed, (list, dict)) or hasattr(printed, 'to_dict') else None"
            last = [f"printed = {ast.unparse(shown)}", "print(printed)", kept]
            return "\n".join([*code.split("\n")[: line - 1], *last])
    return code


def ignores(code: str, variable: str) -> bool:
    """Whether the code is Python that never reads the variable, or replaces it before it does."""
    tree = parse_code(code)
    if tree is None:
        return False
    for statement in tree.body:
        if variable in names_read(statement):
            return False
        if assigned_name(statement) == variable:
            return True
    return True


def assigned_name(statement: ast.AST) -> str | None:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return None


def names_read(tree: ast.AST) -> set[str]:
    return {
        node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }


def parse_code(code: str) -> ast.Module | None:
    """None unless it is Python that `ast` can also walk and write out again."""
    try:
        with _PARSING:
            tree = ast.parse(code, _FILENAME)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    level: list[ast.AST] = [tree]
    for _ in range(_MOST_DEPTH):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return tree
        if any(map(_is_too_long_to_print, level)):
            break
    return None


def _is_too_long_to_print(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, int) and node.value.bit_length() > 14_000


def parse_statement(code: str) -> ast.stmt:
    """For code that we put together. Raises SyntaxError."""
    with _PARSING:
        return ast.parse(code, _FILENAME).body[0]


def parse_expression(code: str) -> ast.expr:
    with _PARSING:
        return ast.parse(code, _FILENAME, mode="eval").body


def definition(tree: ast.Module | None, name: str) -> ast.FunctionDef | None:
    found = [node for node in tree.body if isinstance(node, ast.FunctionDef)] if tree else []
    return next((node for node in reversed(found) if node.name == name), None)


def table_annotation(table: Data | None) -> str:
    return "dict[str, list[dict]]" if isinstance(table, Tables) else "list[dict]"


def annotation_for(value: object) -> str:
    """Whole numbers count as floats, since the next question may hold a fraction."""
    if isinstance(value, list):
        return f"list[{annotation_for(value[0])}]" if value else "list"
    if isinstance(value, bool | str | dict):
        return type(value).__name__
    return "float" if isinstance(value, int | float) else "object"
