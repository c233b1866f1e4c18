"""Reads the calls in a Starlark file, with Python's parser. Nothing is evaluated."""

import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import ast

COMPUTED = ...
"""Stands for a value that only evaluation would tell."""

Call = tuple[int, str, list[Any], dict[str, Any]]
"""The line, the function, and its arguments by position and by name."""

_BUILT_IN = """
    abs all any bool bytes chr dict dir enumerate fail float getattr hasattr hash int len list max min ord range repr
    reversed sorted str tuple type zip"""
_PYTHON_ONLY = """
    Assert AsyncFunctionDef ClassDef Delete GeneratorExp Global Import ImportFrom Is IsNot Match NamedExpr Pow Raise Set
    SetComp Try While With Yield"""
_TOKEN = r'''(?xs)
    (?P<blank> ^[ \t]*(?=\#|$) | \#[^\n]* )
  | (?P<text> """(?:\\.|[^\\])*?""" | \'\'\'(?:\\.|[^\\])*?\'\'\' | "(?:\\.|[^\\"\n])*" | '(?:\\.|[^\\'\n])*' )
  | (?P<tab> \t ) | (?P<open> [(\[{] ) | (?P<close> [)\]}] ) | \S | \n'''


class NotStarlark(Exception):
    def __init__(self, line: int | None, problem: str) -> None:
        self.line = line
        self.problem = problem


def calls_in(text: str, functions: Collection[str]) -> list[Call]:
    """Those calls of `functions` that are sure to run. It raises RecursionError for nesting that it cannot follow."""
    import ast

    if text.startswith("\ufeff"):
        raise NotStarlark(1, "starts with a byte order mark, which Starlark does not allow")
    # Starlark keeps an unknown escape as it is, and allows a NUL.
    source = re.sub(r"""(\\[\\'"abfnrtvxuU0-3\r\n])|\\""", lambda found: found[1] or r"\\", text).replace("\0", " ")
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        if "too many" in error.msg:
            raise RecursionError from None
        raise NotStarlark(error.lineno, "does not parse as Starlark") from None
    except (MemoryError, ValueError):
        raise RecursionError from None
    _check_tokens(source)
    own = _check_names(tree, functions)
    return list(_calls(tree, set(functions) - own))


def _check_tokens(source: str) -> None:
    """What Python allows between the same words, and Starlark does not."""
    line, depth, follows_text = 1, 0, False
    for token in re.finditer(_TOKEN, source.replace("\r\n", "\n"), re.MULTILINE):
        kind = token.lastgroup
        if kind == "tab":
            raise NotStarlark(line, "has a tab, where Starlark allows only spaces")
        if kind == "text" and follows_text:
            raise NotStarlark(line, "lacks a comma between two quoted texts")
        depth += (kind == "open") - (kind == "close")
        if kind != "blank" and not (token[0] == "\n" and depth):
            follows_text = kind == "text"
        line += token[0].count("\n")


def _check_names(tree: "ast.Module", functions: Collection[str]) -> set[str]:
    """Returns the names that the file binds itself."""
    import ast

    python_only, own, used = set(_PYTHON_ONLY.split()), set(), []
    for parent in ast.walk(tree):
        match parent:
            case ast.Name(ctx=ast.Load()):
                used.append(parent)
            case ast.Name(id=name) | ast.FunctionDef(name=name) | ast.arg(arg=name):
                own.add(name)
            case ast.Call(keywords=keywords) if len({one.arg for one in keywords}) < len(keywords):
                raise NotStarlark(parent.lineno, "gives one argument twice")
            case ast.Expr(value=ast.Tuple(elts=[ast.Call() as only])) if only.col_offset == parent.col_offset:
                raise NotStarlark(parent.end_lineno, "has a comma after a call")
        for child in ast.iter_child_nodes(parent):
            if type(child).__name__ in python_only:
                line = getattr(child, "lineno", None) or getattr(parent, "lineno", None)
                raise NotStarlark(line, "is Python that Starlark does not have")
    known = {*_BUILT_IN.split(), *functions, *own}
    if lines := [one.lineno for one in used if one.id not in known]:
        raise NotStarlark(min(lines), "names a function or variable that does not exist; text needs quotes")
    return own


def _calls(tree: "ast.Module", functions: Collection[str]) -> Iterator[Call]:
    import ast

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=str() | int() | float() | None):
                return node.value
            case ast.List(elts=items):
                return [value(item) for item in items]
            case ast.Tuple():
                return ()
            case ast.Dict():
                return {}
        return COMPUTED

    for statement in tree.body:
        match statement:
            case ast.Expr(value=ast.Call(func=ast.Name(id=name), args=args, keywords=keywords)) if name in functions:
                named = {one.arg: value(one.value) for one in keywords if one.arg}
                if len(named) == len(keywords) and not any(isinstance(one, ast.Starred) for one in args):
                    yield statement.lineno, name, [value(one) for one in args], named
