"""Formulas taken apart into a shape and its numbers, so that formulas of one shape can share their code."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from robustcheck.formulas.expression import Expr, Node, fold
from robustcheck.formulas.reals import to_float

Operation = str | float  # "var", "number", a node's op, or a power's exponent where it is whole or half


class Shape(NamedTuple):
    """Steps, each an operation on the results of earlier ones; and the steps that give the formulas.

    "var" and "number" take the next symbol and the next number. A sum takes its constant, and then each term
    and its weight. "pow" takes a base and an exponent.
    """

    steps: tuple[tuple[Operation, tuple[int, ...]], ...]
    results: tuple[int, ...]


def varies(item: Expr) -> bool:
    """Whether it is more than a number. A constant kink may be at a tie, where it has no exact value."""
    return isinstance(item, Node) and (not item.constant or item.kinked)


def varying_parts(node: Node) -> list[Node]:
    return [child for child in node.children if varies(child)]


def operation_of(node: Node) -> Operation:
    return float(node.data) if node.op == "pow" and node.data.q <= 2 else node.op


def taken_apart(expressions: Sequence[Expr]) -> tuple[Shape, list[Node], list[float]]:
    """The shape, and its symbols and numbers in the order in which it takes them."""
    steps: list[tuple[Operation, tuple[int, ...]]] = []
    symbols, numbers, places = list[Node](), list[float](), dict[Node, int]()

    def place(item: Any) -> int:
        if varies(item):
            return places[item] if item in places else fold(item, rule, places, varying_parts)
        numbers.append(to_float(item))
        steps.append(("number", ()))
        return len(steps) - 1

    def rule(node: Node) -> int:
        operation, args = operation_of(node), node.args
        if operation == "var":
            symbols.append(node)
        elif operation == "add":
            args = (node.data[0], *(part for pair in zip(args, node.data[1], strict=True) for part in pair))
        elif operation == "pow":
            args = (*args, node.data)
        steps.append((operation, tuple(map(place, args))))
        return len(steps) - 1

    results = tuple(map(place, expressions))
    return Shape(tuple(steps), results), symbols, numbers
