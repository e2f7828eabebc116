"""Rational route flows from floating-point ones, which may be an equilibrium with no error at all."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache, partial
from itertools import pairwise

from flint import fmpq, fmpq_mat

from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import ZERO, Expr, walk
from robustcheck.models.networks.costs import FLOW, cost_at
from robustcheck.models.networks.network import Network
from robustcheck.search.networks.solver import Assignment

MAX_SWAPS = 400  # different ways to shift flow, in one exact linear system
MAX_GUESSED = 2000  # routes whose flows are guessed as simple fractions


def link_lists(assignment: Assignment) -> list[list[int]]:
    links = assignment.routes.indices.tolist()
    return [links[start:stop] for start, stop in pairwise(assignment.routes.indptr.tolist())]


def rounded_flows(network: Network, assignment: Assignment, scale: int) -> list[fmpq]:
    """Multiples of 1/scale that meet each demand exactly."""
    return _completed(network, assignment, lambda flow: fmpq(int(Fraction(flow) * scale), scale))


def _completed(network: Network, assignment: Assignment, read: Callable[[float], fmpq]) -> list[fmpq]:
    """Minor routes get `read` of their flow, and each pair's busiest route the rest."""
    _, minor, major = assignment.swaps()
    flows = [network.pairs[pair].demand for pair in assignment.pairs.tolist()]
    for small, large in zip(minor.tolist(), major.tolist(), strict=True):
        flows[small] = min(read(float(assignment.flows[small])), flows[large])
        flows[large] -= flows[small]
    return flows


def candidates(network: Network, assignment: Assignment, scale: int) -> Iterator[list[fmpq]]:
    """Route flows at which each pair's used routes cost exactly the same."""
    if len(assignment.flows) <= MAX_GUESSED:
        for most in (60, 10**3, 10**6):
            flows = _completed(network, assignment, partial(_simple, most=most))
            if _balanced(network, assignment, flows):
                yield flows
    if all(_piecewise_affine(cost) for cost in network.costs):
        for least in (1e-11, 0):
            solved = _newton_step(network, assignment, scale, least)
            if solved and min(solved) >= 0 and _balanced(network, assignment, solved):
                yield solved


def _simple(value: float, most: int) -> fmpq:
    return fmpq(*Fraction(value).limit_denominator(most).as_integer_ratio())


def _piecewise_affine(cost: Expr) -> bool:
    return all(node.op in ("var", "add", "abs", "max", "min") for node in walk([cost]))


def _link_flows(network: Network, assignment: Assignment, flows: list[fmpq]) -> list[fmpq]:
    totals = [ZERO] * len(network.costs)
    for route, flow in zip(link_lists(assignment), flows, strict=True):
        for link in route:
            totals[link] += flow
    return totals


def link_costs(network: Network, assignment: Assignment, flows: list[fmpq]) -> list[fmpq]:
    totals = _link_flows(network, assignment, flows)
    return [cost_at(cost, flow).low for cost, flow in zip(network.costs, totals, strict=True)]


def _balanced(network: Network, assignment: Assignment, flows: list[fmpq]) -> bool:
    totals, paid = _link_flows(network, assignment, flows), dict[int, fmpq]()
    cost = cache(lambda link: cost_at(network.costs[link], totals[link]))
    for route, pair, flow in zip(link_lists(assignment), assignment.pairs.tolist(), flows, strict=True):
        if flow:
            price = sum((cost(link).low for link in route), ZERO)
            if paid.setdefault(pair, price) != price:
                return False
    return all(cost(link).low == cost(link).high for link in range(len(totals)))


def _newton_step(network: Network, assignment: Assignment, scale: int, least: float) -> list[fmpq] | None:
    """Equalise the routes that carry more than the share `least`, along the costs' present affine pieces.

    The system is singular when route flows are not unique; the busiest routes then take the correction.
    """
    flows = rounded_flows(network, assignment, scale)
    swaps, minor, major = assignment.swaps()
    rows: dict[tuple[tuple[int, int], ...], tuple[int, int]] = {}
    for k in (-assignment.flows[minor]).argsort(kind="stable").tolist():
        small, large, span = int(minor[k]), int(major[k]), slice(*swaps.indptr[k : k + 2])
        if assignment.flows[small] <= least * assignment.flows[large]:
            flows[small], flows[large] = ZERO, flows[large] + flows[small]
        else:
            row = tuple(sorted(zip(swaps.indices[span].tolist(), map(int, swaps.data[span]), strict=True)))
            rows.setdefault(row, (small, large))
    if not rows or len(rows) > MAX_SWAPS:
        return None if rows else flows
    totals = _link_flows(network, assignment, flows)
    columns = {link: k for k, link in enumerate(sorted({link for row in rows for link, _ in row}))}
    prices = {link: cost_at(network.costs[link], totals[link]).low for link in columns}
    slopes = {link: cost_at(derivative(network.costs[link], FLOW), totals[link]).high for link in columns}
    signs, responses = fmpq_mat(len(rows), len(columns)), fmpq_mat(len(columns), len(rows) + 1)
    for k, row in enumerate(rows):
        for link, sign in row:
            signs[k, columns[link]], responses[columns[link], k] = sign, sign * slopes[link]
    for link, column in columns.items():
        responses[column, len(rows)] = -prices[link]
    reduced, rank = (signs * responses).rref()
    routes = list(rows.values())
    for equation in reduced.tolist()[:rank]:
        pivot = next(k for k, entry in enumerate(equation) if entry)
        if pivot == len(routes):
            return None
        flows[routes[pivot][0]] += equation[-1]
        flows[routes[pivot][1]] -= equation[-1]
    return flows
