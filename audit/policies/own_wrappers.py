"""Telling, from its source, whether a user's wrapper leaves observations and actions alone.

Most such wrappers shape a reward or keep a log. One that does more would be missing from the exam,
and the network would fail for no fault of its own. Trying it out could change the training.
"""

import ast
import inspect
from collections.abc import Sequence
from textwrap import dedent

_LIBRARIES = ("audit", "gymnasium", "stable_baselines3")
_METHODS = ("reset", "step", "step_async", "step_wait")


def passes_through(wrapper: type) -> bool:
    """False unless each of its own methods plainly does."""
    return all(
        _passes_through(name, vars(kind)[name])
        for kind in wrapper.__mro__
        if kind.__module__.partition(".")[0] not in _LIBRARIES
        for name in _METHODS
        if name in vars(kind)
    )


def _passes_through(name: str, method: object) -> bool:
    try:
        (function,) = ast.parse(dedent(inspect.getsource(method))).body  # type: ignore[arg-type]
    except (OSError, SyntaxError, TypeError, ValueError):
        return False
    nodes = list(ast.walk(function))
    calls = [node for node in nodes if _calls(node, _METHODS[1:]) or _calls(node, [name])]
    loops = [node for node in nodes if isinstance(node, ast.For | ast.While | ast.comprehension)]
    if not isinstance(function, ast.FunctionDef) or len(calls) != 1:
        return False
    (call,) = calls
    assert isinstance(call, ast.Call)
    if not _calls(call, [name]) or any(call in ast.walk(loop) for loop in loops):
        return False
    if name in ("step", "step_async"):
        actions = [parameter.arg for parameter in function.args.args[1:2]]
        if list(map(ast.unparse, call.args)) != actions or _stores(nodes, *actions):
            return False
    given = [ast.unparse(call)]
    for node in nodes:
        if isinstance(node, ast.Assign) and node.value is call:
            given += [each for each in map(_first, node.targets) if _stores(nodes, each) == 1]
    returned = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    return all(_first(each) in given for each in returned)


def _calls(node: ast.AST, methods: Sequence[str]) -> bool:
    """Whether it calls one of these methods of the environment inside."""
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
        return False
    inside = ast.unparse(node.func.value).startswith(("self.env", "self.venv", "super("))
    return inside and node.func.attr in methods


def _first(node: ast.expr) -> str:
    """The observation among a step's results, or all of them."""
    return ast.unparse(node.elts[0] if isinstance(node, ast.Tuple) else node)


def _stores(nodes: list[ast.AST], name: str = "") -> int:
    """How often a variable, or a part of it, is assigned."""
    stored = [ast.unparse(each) for each in nodes if type(getattr(each, "ctx", 0)) is ast.Store]
    return sum(each == name or each.startswith(f"{name}[") for each in stored)
