"""From a model's reply to a script. Code is parsed here, never run."""

import ast
import re
import textwrap
import threading
import warnings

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
# In Python 3.11, two threads that parse at once can raise SystemError.
_PARSING = threading.Lock()

# Not catch_warnings: it would also silence other threads, such as one that reports a weak sandbox.
warnings.filterwarnings("ignore", module=_FILENAME)


def extract_code(reply: str) -> str:
    """The Python in a reply, with or without fences and prose around it."""
    reply = reply.replace("\r\n", "\n")
    blocks = [body for language, body in _FENCED.findall(reply) if language.lower()[:2] in ("", "py")]
    opening = _tidy(reply.split("\n```")[0])
    code = next((_tidy(block) for block in blocks if block.strip()), opening)
    # Where a model writes only the closing fence, what looks like a block is the prose after it.
    closes_only = reply.count("```") == 1 and opening and parse_code(opening) and parse_code(code) is None
    return opening if closes_only else code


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
