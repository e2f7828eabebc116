"""Recognises a constant that the identities of exp, log, sin, cos and tanh cancel to zero, with sympy."""

from functools import cache, lru_cache, reduce
from math import comb, prod
from typing import Any

import sympy
from flint import fmpq

from robustcheck.errors import Undecided
from robustcheck.formulas.expression import Node, walk
from robustcheck.formulas.symbolic import to_sympy
from robustcheck.formulas.work import Work

MAX_ZERO_TEST = 200  # nodes, counted without sharing
MAX_REWRITTEN = 300  # nodes, if writing sin, cos and tanh with exp copies their arguments four times
MAX_EXPANSION = 5_000  # terms, once multiplied out
MAX_PRODUCTS = 50_000  # of two terms, in multiplying out the numerator


@lru_cache(maxsize=256)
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
    value = value.xreplace(primes)
    if _rewritten_size(number) <= MAX_REWRITTEN:
        value = value.rewrite([sympy.sin, sympy.cos, sympy.tanh], sympy.exp)
    try:
        return bool(_multiplied_out(sympy.together(value).as_numer_denom()[0]) == 0)
    except Undecided:
        return False


def _multiplied_out(whole: Any) -> Any:
    """`sympy.expand`, one product at a time, so that the work can be counted."""
    work = Work("multiplying out", MAX_PRODUCTS)

    def times(left: Any, right: Any) -> Any:
        first, second = sympy.Add.make_args(left), sympy.Add.make_args(right)
        work.spend(len(first) * len(second))
        return sympy.Add(*[a * b for a in first for b in second])

    @cache
    def out(part: Any) -> Any:
        if part.is_Add:
            return sympy.Add(*map(out, part.args))
        if part.is_Mul:
            return reduce(times, sorted(map(out, part.args), key=lambda x: len(sympy.Add.make_args(x))))
        if part.is_Pow and part.base.is_Add and part.exp.is_Integer and part.exp > 0:
            return reduce(times, [out(part.base)] * int(part.exp))
        return sympy.expand(part)

    return sympy.expand(out(whole))


def _rewritten_size(number: Node) -> int:
    counts: dict[Node, int] = {}
    for node in walk([number]):
        counts[node] = 1 + (4 if node.op in ("sin", "cos", "tanh") else 1) * sum(
            counts[x] for x in node.children
        )
    return counts[number]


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
