"""Layer one's check of the syntax tree.

RestrictedPython decides which syntax is known and allowed. Its rewriting is never used: it changes what some
programs mean, and slows all of them. The code that runs is compiled from the tree before this check.
"""

import ast
import operator
from typing import Any

from RestrictedPython.transformer import INSPECT_ATTRIBUTES, RestrictingNodeTransformer

_OPERATOR_METHODS = {name for name in vars(operator) if name.strip("_") in operator.__all__}
_HARMLESS_WORDS = """
    and annotations bool cause ceil class complex context divmod doc enter exit float floor format hash init
    init_subclass int iter len members missing name new next not or post_init qualname radd repr reversed rmul
    round rsub rtruediv setattr slots str trunc version
"""
_ALLOWED_SPECIAL_ATTRIBUTES = _OPERATOR_METHODS | {f"__{word}__" for word in _HARMLESS_WORDS.split()}
_INTERPRETER_NAMES = {"__builtins__", "__import__", "__loader__", "__spec__"}


class PolicyError(Exception):
    """The code does something that layer one refuses."""

    def __init__(self, message: str, lineno: int | None = None) -> None:
        super().__init__(message)
        self.lineno = lineno


def check(tree: ast.AST) -> None:
    """Raise PolicyError at the first refusal. The tree is unfit for use afterwards."""
    policy = _Policy()
    for node in list(ast.walk(tree)):
        policy.visit(node)


def check_attribute(name: str, lineno: int | None = None) -> None:
    is_special = name.startswith("__") and name.endswith("__")
    if name in INSPECT_ATTRIBUTES or (is_special and name not in _ALLOWED_SPECIAL_ATTRIBUTES):
        advice = "use vars(x)" if name == "__dict__" else "use ordinary attributes and methods"
        raise PolicyError(f"the attribute {name} is not allowed; {advice}", lineno)


class _Policy(RestrictingNodeTransformer):
    def node_contents_visit(self, node: Any) -> Any:
        return node  # `check` walks the tree without recursion, so long expressions pass.

    def error(self, node: ast.AST, info: str) -> None:
        raise PolicyError(info, getattr(node, "lineno", None))

    def not_allowed(self, node: ast.AST) -> None:
        self.error(node, f"{type(node).__name__} syntax is not allowed; use plain functions and loops")

    def check_name(self, node: Any, name: str | None, allow_magic_methods: bool = False) -> None:
        if name in _INTERPRETER_NAMES:
            self.error(node, f"the name {name} is not allowed; use an import statement")

    def visit_Attribute(self, node: ast.Attribute) -> None:
        check_attribute(node.attr, node.lineno)

    def visit_MatchClass(self, node: ast.MatchClass) -> None:
        for name in node.kwd_attrs:
            check_attribute(name, node.lineno)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        for alias in node.names:
            check_attribute(alias.name, node.lineno)

    def _accept(self, node: Any) -> None:
        """Ordinary Python that the stock policy refuses or rewrites. Imports and calls are guarded later."""

    visit_AnnAssign = visit_Assign = visit_AugAssign = visit_Call = visit_ClassDef = visit_Import = _accept
    visit_For = visit_comprehension = visit_Nonlocal = visit_Subscript = visit_TryStar = visit_With = _accept
    visit_Match = visit_match_case = visit_MatchAs = visit_MatchMapping = visit_MatchOr = _accept
    visit_MatchSequence = visit_MatchSingleton = visit_MatchStar = visit_MatchValue = _accept
    visit_ParamSpec = visit_TypeAlias = visit_TypeVar = visit_TypeVarTuple = _accept
