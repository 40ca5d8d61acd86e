"""Finds the folders that a module adds to `sys.path`, without running the module."""

import ast
import contextlib
import os
import pathlib
from collections.abc import Iterator
from typing import Any, NamedTuple

_CALLS = {"sys.path.insert": True, "sys.path.append": False, "site.addsitedir": False}
_NAMES = {"os": os, "pathlib": pathlib, "Path": pathlib.Path, "path": os.path, "str": str}
_NAMES |= {name: getattr(os.path, name) for name in ("abspath", "dirname", "join", "realpath")}


class Addition(NamedTuple):
    is_first: bool
    folder: str


def additions(tree: ast.Module, file: str) -> Iterator[Addition]:
    """Those that are made of `__file__`, constants and the functions of paths."""
    for node in ast.walk(tree):
        if not (isinstance(node, ast.Call) and node.args and isinstance(node.func, ast.Attribute)):
            continue
        if node.func.attr in ("insert", "append", "addsitedir"):
            is_first = _CALLS.get(ast.unparse(node.func))
            if is_first is not None:
                with contextlib.suppress(Exception):
                    folder = os.path.abspath(_evaluate(node.args[-1], tree, file))
                    yield Addition(is_first, folder)


def _evaluate(expression: ast.expr, tree: ast.Module, file: str) -> Any:
    names: dict[str, Any] = {"__builtins__": {}, "__file__": file, **_NAMES}
    used = {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}
    for statement in reversed(tree.body):
        if isinstance(statement, ast.Assign) and statement.lineno < expression.lineno:
            name = getattr(statement.targets[0], "id", "")
            if name in used:
                used.remove(name)
                names[name] = _evaluate(statement.value, tree, file)
    return eval(compile(ast.Expression(expression), file, "eval"), names)
