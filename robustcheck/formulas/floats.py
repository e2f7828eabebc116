"""Floating-point values of expressions, for searches and plots. They prove nothing."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from robustcheck.formulas.expression import Expr, Node, fold
from robustcheck.formulas.reals import to_float

_FUNCTIONS: dict[str, Any] = {name: getattr(np, name) for name in ("exp", "log", "abs", "sin", "cos", "tanh")}
_FUNCTIONS |= {"atan": np.arctan, "step": lambda x: np.heaviside(x, 0.5)}
_JOINS: dict[str, Any] = {"mul": np.multiply, "max": np.maximum, "min": np.minimum}


def operate(op: str, args: Sequence[Any]) -> Any:
    """A product, a max or min, or a function of one argument, on floats or arrays."""
    return reduce(_JOINS[op], args) if op in _JOINS else _FUNCTIONS[op](args[0])


def evaluate(expressions: Iterable[Expr], values: Mapping[Node, Any]) -> list[Any]:
    """Values at floats or NumPy arrays, one per variable. An undefined value is NaN or infinite."""
    memo = dict(values)

    def rule(node: Node) -> Any:
        args = [memo[arg] if isinstance(arg, Node) else to_float(arg) for arg in node.args]
        if node.op == "add":
            terms = (to_float(weight) * arg for weight, arg in zip(node.data[1], args, strict=True))
            return sum(terms, to_float(node.data[0]))
        if node.op == "pow":
            return np.power(args[0], float(node.data))
        return operate(node.op, args)

    with np.errstate(all="ignore"):
        return [fold(item, rule, memo) if isinstance(item, Node) else to_float(item) for item in expressions]
