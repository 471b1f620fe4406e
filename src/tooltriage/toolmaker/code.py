"""From a model's reply to a script. Code is parsed here, never run."""

import ast
import re
import textwrap
import warnings

_FENCED = re.compile(r"^[ \t]*(?:```|~~~)[ \t]*([\w+]*)[ \t]*\n(.*?)(?:```|~~~|\Z)", re.DOTALL | re.MULTILINE)


def extract_code(reply: str) -> str:
    """The Python in a reply, with or without fences and prose around it."""
    blocks = [body for language, body in _FENCED.findall(reply) if language.lower()[:2] in ("", "py")]
    code = next((block for block in blocks if block.strip()), None) or reply.split("\n```")[0]
    return textwrap.dedent(code).strip().strip("`")


def with_result(code: str) -> str:
    """Code that computes its answer but never shows it, with a last line that does."""
    tree = _parse(code)
    if tree is None or not tree.body:
        return code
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
