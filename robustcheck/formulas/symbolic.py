"""The bridge to sympy: users' expressions in, closed forms out, and the test for a hidden zero."""

import re
from collections.abc import Callable, Mapping
from math import comb, prod
from typing import Any

import sympy
from flint import fmpq

from robustcheck.errors import InputError, shorten
from robustcheck.formulas.expression import Expr, Node, fold, walk
from robustcheck.formulas.syntax import NAME

MAX_ZERO_TEST = 200  # nodes, counted without sharing
MAX_EXPANSION = 5_000  # terms, once multiplied out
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


def is_zero(number: Node) -> bool:
    """True only when identities reduce a small, well-defined constant to zero."""
    if not number.constant or not _is_small(number):
        return False
    value = to_sympy(number)
    value = value.xreplace({term: sympy.log(sympy.together(term.args[0])) for term in value.atoms(sympy.log)})
    value = sympy.expand(sympy.expand_log(value, factor=True))
    primes = {
        term: sum(count * sympy.log(prime) for prime, count in sympy.factorrat(term.args[0]).items())
        for term in value.atoms(sympy.log)
        if term.args[0].is_Rational and max(term.args[0].p, term.args[0].q) < 2**64
    }
    value = value.xreplace(primes).rewrite([sympy.sin, sympy.cos, sympy.tanh], sympy.exp)
    return bool(sympy.expand(sympy.together(value).as_numer_denom()[0]) == 0)


def _is_small(number: Node) -> bool:
    """Whether sympy, which multiplies out, factors radicands and turns exp(k log a) into a^k, stays quick."""
    sizes: dict[Node, int] = {}
    terms: dict[Node, int] = {}
    weights: dict[Node, int] = {}  # bits of the factor that a logarithm may have; absent without a logarithm
    nodes = walk([number])
    factored = any(node.op == "log" or (node.op == "pow" and node.data.q != 1) for node in nodes)
    for node in nodes:
        sizes[node] = 1 + sum(sizes[child] for child in node.children)
        counts = [terms[child] for child in node.children] or [1]
        numbers = [node.data[0], *node.data[1]] if node.op == "add" else node.args
        height = max((x.height_bits() for x in numbers if isinstance(x, fmpq)), default=0)
        if node.op == "log":
            weights[node] = 0
        elif logs := [weights[child] for child in node.children if child in weights]:
            weights[node] = height + max(logs)
        if node.op == "pow":
            if abs(node.data) > 24 or node.data.q > 1000:
                return False
            terms[node] = comb(counts[0] - 1 + int(abs(node.data).ceil()), counts[0] - 1)
        elif node.op in ("add", "mul"):
            terms[node] = prod(counts) if node.op == "mul" else sum(counts) + bool(node.data[0])
        else:
            terms[node] = 1 if node.op in ("exp", "atan") else 2
        if sizes[node] > MAX_ZERO_TEST or terms[node] > MAX_EXPANSION or node.op == "step":
            return False
        if height > (256 if factored else 4096) or (node.op == "exp" and weights.get(node, 0) > 20):
            return False
    return True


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
