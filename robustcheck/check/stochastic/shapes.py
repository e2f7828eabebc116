"""The shapes that have rules of their own: norms, sums of exponentials, functions of one quantity."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from flint import fmpq

from robustcheck.check.jobs import spend
from robustcheck.check.stochastic.costs import extent
from robustcheck.check.stochastic.germs import T
from robustcheck.formulas import expression as ex
from robustcheck.formulas.expression import ONE, ZERO, Expr, Node
from robustcheck.formulas.intervals import Ranges
from robustcheck.formulas.reals import sign

MAX_GATES = 12
MAX_SUMMANDS = 100_000


class Directions:
    """Writes a sum as scale × representative + constant. Multiples share the first representative met."""

    def __init__(self) -> None:
        self._known: dict[Any, tuple[fmpq, Any]] = {}

    def __call__(self, node: Node) -> tuple[fmpq, Node, fmpq]:
        if node.op != "add" or not all(node.data[1]):
            return ONE, node, ZERO
        constant, weights = node.data
        if len(weights) == 1:
            return weights[0], node.args[0], constant
        spend(2 * len(weights))
        pairs = list(zip(weights, node.args, strict=True))
        lead = min(pairs, key=lambda pair: id(pair[1]))[0]  # Any choice gives the same ratio below.
        key = frozenset((arg, str(weight / lead)) for weight, arg in pairs)
        if key not in self._known:
            self._known[key] = lead, ex.linear(pairs)
        first, representative = self._known[key]
        return lead / first, representative, constant


def same(first: Expr, second: Expr) -> bool:
    """Whether two formulas that are defined cancel term by term. A root cancels to 0 × itself."""
    gap = first - second
    return not gap or (isinstance(gap, Node) and gap.op == "add" and not any((gap.data[0], *gap.data[1])))


def summands(node: Node) -> list[tuple[Expr, Expr]] | None:
    """Pairs (weight, term) that sum to `node`, with every weight a positive number; else None."""
    found: list[tuple[Expr, Expr]] = []
    stack: list[tuple[Expr, Expr]] = [(ONE, node)]
    for _ in range(MAX_SUMMANDS):
        if not stack:
            return found[::-1] if all(sign(weight) > 0 for weight, _ in found) else None
        spend(3)
        weight, term = stack.pop()
        if not isinstance(term, Node) or term.constant:
            found += [(weight * term, ONE)] if term else []
        elif term.op == "add":
            stack += [(weight * w, arg) for w, arg in zip(term.data[1], term.args, strict=True)]
            stack.append((weight, term.data[0]))
        elif term.op == "mul" and (numbers := [arg for arg in term.args if arg.constant]):
            stack.append((ex.product([weight, *numbers]), ex.product(a for a in term.args if not a.constant)))
        else:
            found.append((weight, term))
    return None


def log_sum_exp(node: Node) -> list[Expr] | None:
    """The u of log(Σ w exp(u)), where each w > 0."""
    terms = _exponentials(node.args[0]) if node.op == "log" and not node.constant else None
    return None if terms is None else [u for _, u in terms]


def _exponentials(node: Node) -> list[tuple[Expr, Expr]] | None:
    """The (w, u) of Σ w exp(u), where each w > 0."""
    found: list[tuple[Expr, Expr]] = []
    for weight, term in summands(node) or ():
        parts = [] if not isinstance(term, Node) else term.args if term.op == "mul" else [term]
        powers = [(part.data, part.args[0]) if part.op == "pow" else (ONE, part) for part in parts]
        if any(not isinstance(base, Node) or base.op != "exp" for _, base in powers):
            return None
        found.append((weight, ex.linear((exponent, base.args[0]) for exponent, base in powers)))
    return found or None


def _over_exponentials(node: Node) -> tuple[Node, list[tuple[Expr, Expr]]] | None:
    """N and the (w, u) of N / Σ w exp(u)."""
    for above, below in (node.args, node.args[::-1]) if node.op == "mul" and len(node.args) == 2 else ():
        if (
            below.op == "pow"
            and below.data == -1
            and not below.constant
            and (terms := _exponentials(below.args[0]))
        ):
            return above, terms
    return None


def softmax(node: Node) -> tuple[Expr, list[Expr]] | None:
    """w and the gaps u - v of exp(u) / (w exp(u) + Σ w′ exp(v))."""
    if (found := _over_exponentials(node)) and found[0].op == "exp":
        own, terms = found[0].args[0], found[1]
        spend(20 * len(terms))
        if weight := ex.total(w for w, u in terms if u is own):
            return weight, [own - u for _, u in terms if u is not own]
    return None


def boltzmann(node: Node) -> tuple[str, list[Expr]] | None:
    """ "max" or "min", as β is positive or negative, and the v of Σ v exp(βv) / Σ exp(βv)."""
    if not (found := _over_exponentials(node)) or found[0].op != "add" or found[0].data[0]:
        return None
    values: dict[Expr, Expr] = {}
    for weight, term in zip(found[0].data[1], found[0].args, strict=True):
        factor = next((arg for arg in term.args if arg.op == "exp"), None) if term.op == "mul" else None
        if factor is None or term.args.count(factor) > 1 or factor.args[0] in values:
            return None
        values[factor.args[0]] = weight * ex.product(arg for arg in term.args if arg is not factor)
    if len(values) != len(found[1]) or {u for w, u in found[1] if w == ONE} != set(values):
        return None
    directions = Directions()
    u, v = next(iter(values.items()))
    if not (isinstance(u, Node) and isinstance(v, Node)):
        return None
    beta = directions(u)[0] / directions(v)[0]
    if not all(same(u, beta * v) for u, v in values.items()):
        return None
    return "max" if beta > 0 else "min", list(values.values())


def norm(node: Node, ranges: Ranges) -> list[tuple[Expr, Expr]] | None:
    """The (w, u) of (Σ w |u|^p)^(1/p), where each w > 0 and p > 1."""
    if node.op != "pow" or node.constant or not 0 < node.data < 1 or not (terms := summands(node.args[0])):
        return None
    found: list[tuple[Expr, Expr]] = []
    for weight, term in terms:
        if ranges(term).low < 0:
            return None
        if isinstance(term, Node) and term.op == "pow" and term.data * node.data == ONE:
            found.append((weight, term.args[0]))
        elif term is node.args[0]:
            return None
        else:
            found.append((weight, ex.power(term, node.data)))
    return found


def gates(node: Node) -> Iterator[tuple[Node, Expr]]:
    """Pairs (u, f) with node = f(u), where f is a formula in T; outer quantities u come first."""
    directions, inner = Directions(), [part for part in ex.walk([node])[:-1] if not part.constant]
    split = {part: directions(part) for part in [*inner, node]}
    candidates = dict.fromkeys(split[part][1] for part in reversed(inner))
    symbols = [part for part in inner if part.op == "var"]
    steps = 2 * extent(node)
    for u in [*islice(candidates, MAX_GATES), *(symbols if len(symbols) == 1 else ())]:
        spend(steps)
        values = {part: scale * T + shift for part, (scale, base, shift) in split.items() if base is u}
        function = ex.substitute([node], values | {u: T})[0]
        if u is not node and ex.variables(function) == [T]:
            yield u, function
