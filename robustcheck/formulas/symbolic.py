"""The bridge to sympy: users' expressions in, and closed forms out."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import sympy
from flint import fmpq

from robustcheck.errors import InputError, shorten
from robustcheck.formulas.expression import Expr, Node, fold
from robustcheck.formulas.syntax import NAME

_FUNCTIONS = {name: getattr(sympy, name) for name in ("exp", "log", "sin", "cos", "tanh", "atan")}
_FUNCTIONS |= {"abs": sympy.Abs, "max": sympy.Max, "min": sympy.Min}
_NAMES = {function: name for name, function in _FUNCTIONS.items()}
_PLAIN_NAME = re.compile(rf"{NAME}(\[[0-9]+\])*")
_RELATIONS = ("<=", ">=", "==", "<", ">")


def _rational(value: fmpq) -> Any:
    return sympy.Rational(int(value.p), int(value.q))


def to_sympy(expression: Expr, known: Mapping[Node, Any] | None = None) -> Any:
    """The sympy form, with real symbols. `known` gives the form of chosen nodes, such as definitions."""
    memo = dict(known or {})

    def rule(node: Node) -> Any:
        args = [memo[arg] if isinstance(arg, Node) else _rational(arg) for arg in node.args]
        match node.op:
            case "var":
                return sympy.Symbol(node.data, real=True)
            case "add":
                terms = (_rational(weight) * arg for weight, arg in zip(node.data[1], args, strict=True))
                return sympy.Add(_rational(node.data[0]), *terms)
            case "mul":
                return sympy.Mul(*args)
            case "pow":
                return args[0] ** _rational(node.data)
            case "step":
                return sympy.Heaviside(args[0])
        return _FUNCTIONS[node.op](*args)

    return fold(expression, rule, memo) if isinstance(expression, Node) else _rational(expression)


def from_sympy(expression: Any, special: Callable[[Any], str | None] | None = None) -> str:
    """Formula text for a sympy expression or comparison. Anything else is refused by name.

    `special` may give the text of a subexpression that the caller knows how to read.
    """

    def text(item: Any) -> str:
        if special and (own := special(item)) is not None:
            return f"({own})"
        if isinstance(item, sympy.Symbol):
            if not _PLAIN_NAME.fullmatch(item.name):
                raise InputError(f"the symbol '{shorten(item.name)}' needs a plain name, such as x_1 or q[1]")
            return str(item.name)
        if isinstance(item, sympy.Indexed):
            return text(item.base.label) + "".join(f"[{text(index)}]" for index in item.indices)
        if item.is_Rational or item.is_Float:
            number = repr(float(item)) if item.is_Float and item._prec <= 53 else str(item)
            return number if number.isdigit() else f"({number})"
        if item in (sympy.pi, sympy.E):
            return "(4*atan(1))" if item is sympy.pi else "exp(1)"
        if isinstance(item, sympy.Sum | sympy.Product):
            loops = [f"for {text(j)} in range({text(a)}, {text(b)} + 1)" for j, a, b in reversed(item.limits)]
            return (
                f"{'sum' if isinstance(item, sympy.Sum) else 'prod'}({text(item.function)} {' '.join(loops)})"
            )
        if item.is_Add or item.is_Mul or item.is_Pow:
            return (
                "(" + (" + " if item.is_Add else "*" if item.is_Mul else "^").join(map(text, item.args)) + ")"
            )
        if item.func in _NAMES:
            return f"{_NAMES[item.func]}({', '.join(map(text, item.args))})"
        if item.is_Relational and item.rel_op in _RELATIONS:
            return f"{text(item.lhs)} {item.rel_op} {text(item.rhs)}"
        if isinstance(item, sympy.And):
            return " and ".join(map(text, item.args))
        if item in (sympy.true, sympy.false):
            raise InputError(
                f"sympy reduced a comparison to {item}; create symbols without assumptions such as positive=True"
            )
        raise InputError(f"sympy's {type(item).__name__} is not supported, in {shorten(item)}")

    return text(expression)
