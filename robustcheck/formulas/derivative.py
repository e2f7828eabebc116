"""Partial derivatives by the chain rule over shared nodes.

A kink contributes `step` nodes, whose value at a tie is any number in [0, 1]. Where the result does not
depend on those choices, the function is strictly differentiable. A derivative may be defined at more
points than its function (log x has 1/x), so callers check the function's own domain.
"""

from collections.abc import Sequence

from flint import fmpq

from robustcheck.errors import DomainError
from robustcheck.formulas.expression import (
    MINUS_ONE,
    ONE,
    WIDE,
    ZERO,
    Expr,
    Node,
    apply,
    as_power,
    extremum,
    fold,
    is_affine,
    linear,
    positions,
    power,
    product,
    relevant,
    total,
)


def derivative(expression: Expr, symbol: Node) -> Expr:
    """∂expression/∂symbol. Raises DomainError for the second derivative of a kink."""
    if not isinstance(expression, Node):
        return ZERO
    memo: dict[Node, Expr] = {symbol: ONE}
    own = (symbol,)

    def rule(node: Node) -> Expr:
        if node.constant or node.op == "var":
            return ZERO
        args = node.args
        moving = {
            k: slope for k in positions(node, own) if type(args[k]) is Node and (slope := memo[args[k]])
        }
        if not moving:
            return ZERO
        if node.op == "add":
            weights = node.data[1]
            return linear([(weights[k], slope) for k, slope in moving.items() if weights[k]])
        if node.op == "mul":
            return _product_rule(args, moving)
        if node.op in ("max", "min"):
            return _choose(node.op, args, [moving.get(k, ZERO) for k in range(len(args))])
        return _times((slope_of(node), moving[0]))

    return fold(expression, rule, memo, relevant(own))


def gradient(expression: Expr, symbols: Sequence[Node]) -> list[Expr]:
    return [derivative(expression, symbol) for symbol in symbols]


def slope_of(node: Node) -> Expr:
    """The derivative of a one-argument node with respect to that argument."""
    arg = node.args[0]
    match node.op:
        case "pow":
            return product((node.data, ONE if node.data == ONE else power(arg, node.data - 1)))
        case "exp":
            return node
        case "log":
            return power(arg, MINUS_ONE)
        case "abs":
            return linear(((fmpq(2), apply("step", arg)),), MINUS_ONE)
        case "sin":
            return apply("cos", arg)
        case "cos":
            return -apply("sin", arg)
        case "tanh":
            return 1 - node**2
        case "atan":
            return power(1 + arg**2, MINUS_ONE)
    raise DomainError("abs, min and max have no second derivative")


def powers(factors: Sequence[Expr]) -> tuple[dict[Node, fmpq], list[Expr]]:
    """A product as the total exponent of each affine base, and its other factors."""
    exponents: dict[Node, fmpq] = {}
    others: list[Expr] = []
    pending = list(reversed(factors))
    while pending:
        factor = pending.pop()
        if not isinstance(factor, Node) or factor.constant:
            others.append(factor)
        elif factor.op == "mul":
            pending += reversed(factor.args)
        elif factor.op == "add" and len(factor.args) == 1 and not factor.data[0]:
            pending += (factor.args[0], factor.data[1][0])
        else:
            base, exponent = as_power(factor)
            if is_affine(base):
                exponents[base] = exponents.get(base, ZERO) + exponent
            else:
                others.append(factor)
    return exponents, others


def _product_rule(args: Sequence[Expr], slopes: dict[int, Expr]) -> Expr:
    """The slope of a product from those of some factors; by halves if they are many, to cost n log n."""
    if len(slopes) <= WIDE:
        return total([_times((*args[:k], slope, *args[k + 1 :])) for k, slope in slopes.items()])
    half = len(args) // 2
    first = _product_rule(args[:half], {k: slope for k, slope in slopes.items() if k < half})
    second = _product_rule(args[half:], {k - half: slope for k, slope in slopes.items() if k >= half})
    return first * product(args[half:]) + product(args[:half]) * second


def _times(factors: Sequence[Expr]) -> Expr:
    """A product in which powers of one affine base cancel, as x/x does in the slope of x log x."""
    if not any(isinstance(factor, Node) and factor.partial for factor in factors):
        return product(factors)
    exponents, others = powers(factors)
    return product([*others, *(power(base, exponent) for base, exponent in exponents.items() if exponent)])


def _choose(op: str, args: Sequence[Expr], slopes: Sequence[Expr]) -> Expr:
    """The slope of the operand that wins, by halves, so that the weights always sum to one."""
    if all(slope == slopes[0] for slope in slopes):
        return slopes[0]
    half = len(args) // 2
    lead = extremum(op, args[:half]) - extremum(op, args[half:])
    first, second = _choose(op, args[:half], slopes[:half]), _choose(op, args[half:], slopes[half:])
    return second + apply("step", lead if op == "max" else -lead) * (first - second)
