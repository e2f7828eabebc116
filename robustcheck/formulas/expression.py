"""Expressions as graphs of shared, immutable nodes.

An `Expr` is an exact rational (`fmpq`) or a `Node`. Equal nodes are one object, so a definition used by
ten thousand payoffs is stored, evaluated and differentiated once. The constructors fold constants and
collect terms, and never enlarge a domain: x/x stays x/x, and 0*log(x) keeps its logarithm.

| op | args | data |
|---|---|---|
| var | | the name |
| add | nodes | (constant, one rational coefficient per arg) |
| mul | two or more nodes | |
| pow | the base | a rational exponent; a fractional one needs base >= 0 |
| max, min | two or more | |
| exp log abs sin cos tanh atan | one | |
| step | one | 1 above zero, 0 below, anything in [0, 1] at zero; only derivatives contain it |
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar
from weakref import ref

from flint import fmpq, fmpz

from robustcheck.errors import DomainError, InputError

T = TypeVar("T")

ZERO, ONE, MINUS_ONE, HALF = fmpq(0), fmpq(1), fmpq(-1), fmpq(1, 2)
MAX_BITS = 1 << 20  # of an exact sum, product or power, about 300,000 digits
MAX_EXPONENT = 10**6
WIDE = 16  # A node with more operands stays shared instead of being merged into its parents.
KINKS = frozenset({"abs", "max", "min", "step"})


class Node:
    """One operation. Build nodes with this module's functions or with arithmetic operators."""

    __slots__ = (
        "__weakref__",
        "args",
        "balls",
        "children",
        "constant",
        "data",
        "flat",
        "index",
        "kinked",
        "op",
        "partial",
    )
    op: str
    args: tuple[Any, ...]
    data: Any
    children: tuple[Node, ...]  # the args that are nodes
    constant: bool  # holds no variable
    flat: bool  # is written as an affine function
    partial: bool  # may be undefined somewhere
    kinked: bool  # holds abs, max, min or step
    index: dict[Node | None, list[int]] | None  # see `positions`
    balls: dict[int, Any] | None  # a constant's enclosure at each precision that was asked for

    def __add__(self, other: Expr | int) -> Expr:
        return linear(((ONE, self), (ONE, _lift(other))))

    def __sub__(self, other: Expr | int) -> Expr:
        return linear(((ONE, self), (MINUS_ONE, _lift(other))))

    def __rsub__(self, other: Expr | int) -> Expr:
        return linear(((ONE, _lift(other)), (MINUS_ONE, self)))

    def __neg__(self) -> Expr:
        return linear(((MINUS_ONE, self),))

    def __mul__(self, other: Expr | int) -> Expr:
        return product((self, _lift(other)))

    def __truediv__(self, other: Expr | int) -> Expr:
        return product((self, power(_lift(other), MINUS_ONE)))

    def __rtruediv__(self, other: Expr | int) -> Expr:
        return product((_lift(other), power(self, MINUS_ONE)))

    def __pow__(self, exponent: Expr | int) -> Expr:
        return power(self, _lift(exponent))

    __radd__, __rmul__ = __add__, __mul__

    def __reduce__(self) -> Any:
        raise TypeError("equal nodes must stay one object; copy a model's document instead")

    def __repr__(self) -> str:
        return f"<{self.data}>" if self.op == "var" else f"<{self.op} of {len(self.args)}>"


Expr: TypeAlias = fmpq | Node
_nodes: dict[tuple[Any, ...], ref[Node]] = {}  # An entry leaves with its node.
_TURN = threading.Lock()


def _lift(value: Expr | int) -> Expr:
    return fmpq(value) if isinstance(value, int) else value


def _key(number: fmpq) -> int | tuple[int, int]:
    """A quickly hashed stand-in: fmpq's own hash goes through `fractions`."""
    if number is ONE:
        return 1
    denominator = int(number.q)
    return int(number.p) if denominator == 1 else (int(number.p), denominator)


def _intern(op: str, args: tuple[Any, ...], key: Any, data: Any = None, partial: bool = False) -> Node:
    children = args if op in ("add", "mul") else tuple([arg for arg in args if type(arg) is Node])
    identity = (
        args if len(children) == len(args) else tuple([a if type(a) is Node else _key(a) for a in args])
    )
    entry = _nodes.get(name := (op, identity, key))
    if entry is not None and (node := entry()) is not None:
        return node
    constant, kinked = op != "var", op in KINKS
    flat = op in ("var", "add") or (op == "mul" and sum([not child.constant for child in children]) == 1)
    for child in children:
        constant &= child.constant
        partial |= child.partial
        kinked |= child.kinked
        flat &= child.flat or child.constant
    partial &= op != "step"  # Its function answers for the domain, so 0*step(log x) may vanish.
    node = Node()
    node.op, node.args, node.data, node.children, node.index = op, args, data, children, None
    node.constant, node.partial, node.kinked, node.flat, node.balls = constant, partial, kinked, flat, None
    with _TURN:  # Another thread may have made it meanwhile. It is listed only now that it is whole.
        if (entry := _nodes.get(name)) is not None and (twin := entry()) is not None:
            return twin
        _nodes[name] = ref(node, functools.partial(_nodes.pop, name))
    return node


def variable(name: str, cancels: bool = True) -> Node:
    """One that never `cancels` counts as partial, so that x - x stays 0*x."""
    return _intern("var", (), (name, cancels), name, partial=not cancels)


def _held(number: fmpq) -> fmpq:
    if number.height_bits() > MAX_BITS:
        raise InputError("a sum or product is too large to hold exactly (the limit is 300,000 digits)")
    return number


def linear(terms: Iterable[tuple[fmpq, Expr]], constant: fmpq = ZERO) -> Expr:
    """constant + Σ coefficient * term."""
    found: dict[Node, fmpq] = {}
    for weight, term in terms:
        if not isinstance(term, Node):
            constant = _held(constant + weight * term)
        elif term.op == "add" and len(term.args) <= WIDE:
            if term.data[0]:
                constant = _held(constant + weight * term.data[0])
            for inner, node in zip(term.data[1], term.args, strict=True):
                found[node] = _held(found[node] + weight * inner) if node in found else weight * inner
        else:
            found[term] = _held(found[term] + weight) if term in found else weight
    if not all(found.values()):
        found = {node: weight for node, weight in found.items() if weight or node.partial}
    if not found:
        return constant
    nodes, weights = tuple(found), tuple(found.values())
    if len(nodes) == 1 and not constant and weights[0] == ONE:
        return nodes[0]
    return _intern("add", nodes, (_key(constant), *map(_key, weights)), (constant, weights))


def total(terms: Iterable[Expr]) -> Expr:
    return linear((ONE, term) for term in terms)


def product(factors: Iterable[Expr]) -> Expr:
    scale = ONE
    nodes: list[Node] = []
    for factor in factors:
        if not isinstance(factor, Node):
            scale = _held(scale * factor)
            continue
        node = factor
        if node.op == "add" and len(node.args) == 1 and not node.data[0]:
            scale, node = _held(scale * node.data[1][0]), node.args[0]
        nodes.extend(node.args if node.op == "mul" and len(node.args) <= WIDE else (node,))
    if not nodes:
        return scale
    if len(nodes) > 1 and (merged := _merge_powers(nodes)):
        return product((scale, *merged))
    node = nodes[0] if len(nodes) == 1 else _intern("mul", tuple(nodes), None)
    return node if scale == ONE else linear(((scale, node),))


def _merge_powers(nodes: list[Node]) -> list[Expr] | None:
    """Join powers of one base where that leaves the domain as it is; None when nothing joins."""
    exponents: dict[Any, list[fmpq]] = {}
    for node in nodes:
        base, exponent = as_power(node)
        exponents.setdefault(base, []).append(exponent)
    if len(exponents) == len(nodes):
        return None
    merged: list[Expr] = []
    for base, parts in exponents.items():
        joined = sum(parts, ZERO)
        same_domain = (joined < 0) == any(part < 0 for part in parts) and (joined.q == 1) == all(
            part.q == 1 for part in parts
        )
        merged += [power(base, e) for e in ([joined] if same_domain or isinstance(base, fmpq) else parts)]
    return merged if len(merged) < len(nodes) else None


def power(base: Expr, exponent: Expr) -> Expr:
    if isinstance(exponent, Node):
        if not isinstance(base, Node) and base <= 0:
            raise DomainError("a power with a variable or irrational exponent needs a positive base")
        return apply("exp", product((exponent, apply("log", base))))
    if abs(exponent) > MAX_EXPONENT:
        raise InputError(f"an exponent is too large (the limit is {MAX_EXPONENT:,})")
    if not isinstance(base, Node):
        return _rational_power(base, exponent)
    if not exponent:
        return linear(((ZERO, base),), ONE)
    if exponent == ONE:
        return base
    if base.constant and base.op == "pow" and isinstance(base.args[0], fmpq):
        return power(base.args[0], base.data * exponent)
    if (
        base.op == "add"
        and len(base.args) == 1
        and not base.data[0]
        and base.constant
        and base.data[1][0] > 0
    ):
        return product((power(base.data[1][0], exponent), power(base.args[0], exponent)))
    return _intern("pow", (base,), _key(exponent), exponent, partial=exponent < 0 or exponent.q != 1)


def _rational_power(base: fmpq, exponent: fmpq) -> Expr:
    if not base and exponent < 0:
        raise DomainError("division by zero")
    if abs(exponent) * (base.height_bits() - 1) > MAX_BITS:
        raise InputError("a power is too large to hold exactly (the limit is 300,000 digits)")
    if exponent.q == 1:
        return base ** int(exponent.p)
    if base < 0:
        raise DomainError("a root or fractional power of a negative number")
    if not base or base == ONE:
        return base
    if exponent.q <= base.height_bits():
        root = fmpq(base.p.root(int(exponent.q)), base.q.root(int(exponent.q)))
        if root ** int(exponent.q) == base:
            return root ** int(exponent.p)
    whole = int(exponent.floor())
    scale, rest = base**whole, exponent - whole
    if rest == HALF:  # Write the root of p/q as k*sqrt(integer), so that equal roots become one node.
        scale, radicand = scale / base.q, base.p * base.q
        if radicand.bit_length() <= 256:
            factors, radicand = radicand.factor_smooth(12), fmpz(1)
            for prime, count in factors:
                scale, radicand = scale * prime ** (count // 2), radicand * prime ** (count % 2)
        base = fmpq(radicand)
    return linear(((scale, _intern("pow", (base,), _key(rest), rest)),))


def apply(op: str, arg: Expr) -> Expr:
    """A function of one argument: exp, log, sqrt, abs, sin, cos, tanh, atan or step."""
    if op == "sqrt":
        return power(arg, HALF)
    if isinstance(arg, Node):
        return _intern(op, (arg,), None, partial=op == "log")
    if op == "abs":
        return abs(arg)
    if op == "log":
        if arg <= 0:
            raise DomainError("the logarithm of a number that is not positive")
        return ZERO if arg == ONE else _intern(op, (arg,), None)
    if op == "step":
        return fmpq(int(arg > 0)) if arg else _intern(op, (arg,), None)
    return _intern(op, (arg,), None) if arg else fmpq(int(op in ("exp", "cos")))


def extremum(op: str, args: Iterable[Expr]) -> Expr:
    """The max or min of at least one expression."""
    args = list(args)
    kept: list[Expr] = list(dict.fromkeys(arg for arg in args if isinstance(arg, Node)))
    if numbers := [arg for arg in args if not isinstance(arg, Node)]:
        kept.append(max(numbers) if op == "max" else min(numbers))
    return kept[0] if len(kept) == 1 else _intern(op, tuple(kept), None)


def rebuild(node: Node, args: Sequence[Expr]) -> Expr:
    """The operation of `node` on other operands."""
    match node.op:
        case "var":
            return node
        case "add":
            return linear(zip(node.data[1], args, strict=True), node.data[0])
        case "mul":
            return product(args)
        case "pow":
            return power(args[0], node.data)
        case "max" | "min":
            return extremum(node.op, args)
        case "step" if isinstance(args[0], Node) or not args[0]:
            # Each step is its own unknown at a tie. Were step(x) and step(-x) one node at 0, they could cancel.
            return node if args[0] is node.args[0] else _intern("step", (args[0],), node)
    return apply(node.op, args[0])


def fold(
    root: Node,
    rule: Callable[[Node], T],
    memo: dict[Node, T],
    below: Callable[[Node], Iterable[Node]] | None = None,
) -> T:
    """Fill `memo[node] = rule(node)` from the leaves up to `root`, at any depth.

    Nodes already in `memo` are not entered. `below` narrows the operands that a node needs.
    """
    if root not in memo:
        stack = [(root, iter(below(root) if below else root.children))]
        while stack:
            for child in stack[-1][1]:
                if child not in memo:
                    stack.append((child, iter(below(child) if below else child.children)))
                    break
            else:
                node = stack.pop()[0]
                if node not in memo:
                    memo[node] = rule(node)
    return memo[root]


def operands(node: Node, memo: Mapping[Node, Any]) -> list[Any]:
    """The args of `node`, with each node replaced by its entry in `memo` and rationals as they are."""
    return [memo[arg] if type(arg) is Node else arg for arg in node.args]


def walk(roots: Iterable[Expr]) -> list[Node]:
    """Every node under `roots` once, operands before the nodes that use them."""
    seen: dict[Node, None] = {}
    for root in roots:
        if isinstance(root, Node):
            fold(root, lambda _: None, seen)
    return list(seen)


def variables(*roots: Expr) -> list[Node]:
    return [node for node in walk(roots) if node.op == "var"]


def positions(node: Node, symbols: Iterable[Node]) -> Sequence[int]:
    """The places in `node.args` that may depend on `symbols`. A wide node answers from an index."""
    if len(node.args) <= WIDE:
        return range(len(node.args))
    if node.index is None:
        # A few wide operands, which have indexes of their own, are listed under None and always visited.
        wide = [place for place, arg in enumerate(node.args) if type(arg) is Node and len(arg.args) > WIDE]
        always = wide if len(wide) <= WIDE else []
        index: dict[Node | None, list[int]] = {None: always}
        for place, arg in enumerate(node.args):
            if place not in always:
                for symbol in (arg,) if type(arg) is Node and arg.op == "var" else variables(arg):
                    index.setdefault(symbol, []).append(place)
        node.index = index
    return sorted({place for symbol in (None, *symbols) for place in node.index.get(symbol, ())})


def relevant(symbols: Sequence[Node]) -> Callable[[Node], Iterable[Node]]:
    """For `fold`: skips the operands of wide nodes that cannot depend on `symbols`."""

    def below(node: Node) -> Iterable[Node]:
        if len(node.args) <= WIDE:
            return node.children
        return [node.args[place] for place in positions(node, symbols) if type(node.args[place]) is Node]

    return below


def substitute(expressions: Iterable[Expr], values: Mapping[Node, Expr]) -> list[Expr]:
    """Replace nodes, usually variables, by expressions. Shared parts are rebuilt once."""
    memo = dict(values)

    def rule(node: Node) -> Expr:
        return rebuild(node, operands(node, memo))

    return [fold(item, rule, memo) if isinstance(item, Node) else item for item in expressions]


def as_power(node: Node) -> tuple[Any, fmpq]:
    """A base and its exponent, which is 1 unless the node is a power."""
    return (node.args[0], node.data) if node.op == "pow" else (node, ONE)


def is_constant(expression: Expr) -> bool:
    return not isinstance(expression, Node) or expression.constant


def is_affine(expression: Expr) -> bool:
    """Whether the expression is written as a constant plus multiples of variables."""
    return not isinstance(expression, Node) or expression.flat or expression.constant
