"""Matches a tree of nodes that is written as a Python expression, such as "Log(Add(Exp(x), 1))"."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator, Sequence

from onnx_opt._core import Value

Bindings = dict[str, Value]


def number_in(tree: ast.expr) -> float | None:
    literal = tree.operand if isinstance(tree, ast.UnaryOp) and isinstance(tree.op, ast.USub) else tree
    if isinstance(literal, ast.Constant) and isinstance(literal.value, int | float):
        return float(ast.literal_eval(tree))
    return None


def check(tree: ast.expr, text: str) -> None:
    if isinstance(tree, ast.Call) and not tree.keywords and isinstance(tree.func, ast.Name | ast.Attribute):
        for operand in tree.args:
            check(operand, text)
    elif isinstance(tree, ast.NamedExpr):
        check(tree.value, text)
    elif not isinstance(tree, ast.Name) and number_in(tree) is None:
        raise ValueError(f"{ast.unparse(tree)!r} in {text!r} is no operator with operands, name or number")


@functools.lru_cache(maxsize=1024)
def parse(text: str) -> ast.expr:
    tree = ast.parse(f"({text}\n)", mode="eval").body
    check(tree, text)
    return tree


def bind(name: str, value: Value, bound: Bindings) -> Iterator[Bindings]:
    if name == "_":
        yield bound
    elif bound.get(name, value) == value:
        yield bound | {name: value}


def all_matches(values: Sequence[Value | None], trees: Sequence[ast.expr], bound: Bindings) -> Iterator[Bindings]:
    if not trees:
        yield bound
        return
    for partial in matches(values[0] if values else None, trees[0], bound):
        yield from all_matches(values[1:], trees[1:], partial)


def matches(value: Value | None, tree: ast.expr, bound: Bindings) -> Iterator[Bindings]:
    """Each way in which the value matches."""
    if value is None:
        if isinstance(tree, ast.Name) and tree.id == "_":
            yield bound
    elif isinstance(tree, ast.Name):
        yield from bind(tree.id, value, bound)
    elif isinstance(tree, ast.NamedExpr):
        for named in bind(tree.target.id, value, bound):
            yield from matches(value, tree.value, named)
    elif isinstance(tree, ast.Call):
        if node := value._producer_with(ast.unparse(tree.func), len(tree.args)):
            yield from all_matches(node.operands, tree.args, bound)
            if node.commutes:
                yield from all_matches(node.operands[::-1], tree.args, bound)
    elif (number := number_in(tree)) is not None and value._is_number(number):
        yield bound


class Match(Bindings):
    def __bool__(self) -> bool:
        """A match is true even if it binds no name."""
        return True


def match(value: Value | None, text: str) -> Match | None:
    return next(map(Match, matches(value, parse(text), {})), None)
