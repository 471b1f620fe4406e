"""From a model's reply to a script. Code is parsed here, never run."""

import ast
import re
import textwrap
import warnings

_FENCED = re.compile(r"^[ \t]*(?:```|~~~)[ \t]*([\w+]*)[ \t]*\n(.*?)(?:```|~~~|\Z)", re.DOTALL | re.MULTILINE)
_OPERATORS = str.maketrans("\N{MINUS SIGN}\N{MULTIPLICATION SIGN}\N{DIVISION SIGN}", "-*/")
_IMPORTS = {
    **{name: f"import {name}" for name in ("datetime", "itertools", "math", "re", "statistics")},
    "Counter": "from collections import Counter",
    "defaultdict": "from collections import defaultdict",
    "Fraction": "from fractions import Fraction",
}


def extract_code(reply: str) -> str:
    """The Python in a reply, with or without fences and prose around it."""
    blocks = [body for language, body in _FENCED.findall(reply) if language.lower()[:2] in ("", "py")]
    code = next((block for block in blocks if block.strip()), None) or reply.split("\n```")[0]
    code = textwrap.dedent(code).strip().strip("`")
    # Small models copy `$12` and typographic signs from the question into their code.
    mended = re.sub(r"[$€£](?=\d)", "", code).translate(_OPERATORS)
    return mended if mended != code and _parse(code) is None and _parse(mended) else code


def completed(code: str) -> str:
    """The code with what models often leave out: obvious imports, and a last line that gives the result."""
    tree = _parse(code)
    if tree is None or not tree.body:
        return code
    missing = sorted((names_read(code) or set()) & _IMPORTS.keys())
    code = "\n".join([*(_IMPORTS[name] for name in missing if _IMPORTS[name] not in code), code])
    match tree.body[-1]:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AugAssign(target=ast.Name(id=name)):
            return f"{code}\n{name}"
        case ast.FunctionDef(name=name, args=ast.arguments(args=[], posonlyargs=[], kwonlyargs=[])):
            return f"{code}\n{name}()"
    return code


def names_read(code: str) -> set[str] | None:
    """The variables that the code reads, or None if it is not Python."""
    tree = _parse(code)
    if tree is None:
        return None
    return {
        node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }


def _parse(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
