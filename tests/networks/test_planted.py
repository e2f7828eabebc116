"""Networks built around a known equilibrium, with ties, near-ties and badly scaled numbers.

The equilibrium's link costs are drawn first, demand is spread over the routes that they make cheapest, and
each cost function is then bent to pass through that point. So the truth is exact and owes nothing to a solver.
"""

import random
from contextlib import suppress
from fractions import Fraction
from itertools import combinations

import pytest
from flint import fmpq

import robustcheck
from robustcheck.check.certificate import issue
from robustcheck.check.networks.cycles import Cycles
from robustcheck.check.networks.flows import Enclosure, Flow
from robustcheck.check.networks.splits import splitting_pairs
from robustcheck.check.networks.ties import require_tied, varying_links
from robustcheck.search.networks import witness
from robustcheck.search.networks.costs import LinkCosts


def through(draw, flow, cost, unit, price):
    """A nondecreasing cost that takes the value `cost` at `flow`."""
    x, f, c = f"(x/({unit}))", f"({flow / unit})", f"({cost})"
    shapes = [c, f"{c} + ({price})*max(0, {x} - {f})"]
    if cost:
        shapes += [f"{c}*exp(({x} - {f})/{draw.choice([3, 10**9])})", f"{c}*(1 + {x}^2)/(1 + {f}^2)"]
        shapes += [f"{c}*((1 + {x})/(1 + {f}))^{draw.choice(['1', '4', '0.5', '6.87'])}"] * 2
    if flow / unit > 0.01:
        shapes += [f"{c}*({x}/{f})^{draw.choice(['1', '0.5', '4'])}", f"{c}*min(1, {x}/{f})"]
    return draw.choice(shapes)


class Planted:
    def __init__(self, seed, cities):
        self.draw = draw = random.Random(seed)
        self.document = cities.document(seed)
        section = self.document["network"]
        unit, price = (Fraction(10) ** draw.choice([0, 0, 0, -9, 12, -30, 30]) for _ in range(2))
        tiny = Fraction(1, 10 ** draw.choice([2, 8, 12, 16, 25, 40]))
        self.costs = [
            price * (draw.choice([0, 1, 1, 1, 2, 2]) + tiny * (draw.random() < 0.15))
            for _ in section["links"]
        ]
        self.flows, self.routes, self.prices, self.routing = [0] * len(self.costs), [], [], []
        for row in section["demand"]:
            demand = Fraction(row[2]) * unit * (tiny if draw.random() < 0.05 else 1)
            routes = cities.routes(section, *row[:2])
            prices = [sum(self.costs[k] for k in route) for route in routes]
            weights = [
                draw.choice([0, tiny, *draw.sample(range(1, 10**9), 6)]) * (p == min(prices)) for p in prices
            ]
            weights[prices.index(min(prices))] += 1
            self.routing.append([demand * weight / sum(weights) for weight in weights])
            for route, amount in zip(routes, self.routing[-1], strict=True):
                for link in route:
                    self.flows[link] += amount
            row[2] = str(demand)
            self.routes.append(routes)
            self.prices.append([*sorted(prices), float("inf")])
        for link, flow, cost in zip(section["links"], self.flows, self.costs, strict=True):
            link["cost"] = through(draw, Fraction(flow), cost, unit, price)
        self.number, self.price = cities.number, price

    def hold(self, claims):
        """Every claim is true."""
        for link, flow, cost in zip(claims["links"], self.flows, self.costs, strict=True):
            for (low, high), value in ((link["flow_bounds"], flow), (link["cost"], cost)):
                assert Fraction(low) <= value <= Fraction(high)
        tied = [first == second for first, second, *_ in self.prices]
        for pair, (first, second, *_) in zip(claims["pairs"], self.prices, strict=True):
            assert Fraction(pair["cost"][0]) <= first <= Fraction(pair["cost"][1])
            assert self.number(pair["gap"]) <= second - first <= self.number(pair["gap_upper"])
            assert pair["verdict"] in ("undecided", "not-robust" if first == second else "robust")
        assert claims["verdict"] in ("undecided", "not-robust" if any(tied) else "robust")
        assert all(any(tied[k] for k in split["pairs"]) for split in claims["splits"])

    def boldest_witness(self):
        """A flow that strays on to any route, with every tie and split that the checker will take."""
        model, draw = robustcheck.load(self.document), self.draw
        error, routing = Fraction(1, 10 ** draw.choice([1, 3, 6, 12, 20])), {}
        scale = 10**110 * 6
        for place, (routes, amounts) in enumerate(zip(self.routes, self.routing, strict=True)):
            whole = [int(scale * (a + sum(amounts) * error * (draw.random() < 0.4))) for a in amounts]
            demand = int(sum(amounts) * scale)
            whole = [amount * demand // sum(whole) for amount in whole]
            whole[whole.index(max(whole))] += demand - sum(whole)
            routing |= {(place, route): fmpq(a, scale) for route, a in zip(routes, whole, strict=True) if a}
        loadings = witness.loadings(model, routing, scale)
        flow = Flow(model, loadings, scale, int(10**60 / self.price))
        enclosure = Enclosure(
            flow, flow.gap, bounds := witness.link_bounds(flow, flow.gap, LinkCosts(model.costs))
        )
        cycles, origins, ties = Cycles(enclosure), list(model.origins), {}
        offered = [
            (origin, cycle)
            for origin, own in cycles.closing.items()
            for cycle in cycles.closed_by(origin, own)
        ]
        for (place, first), (other, second) in combinations(routing, 2):
            if place == other:
                cycle = frozenset(first) - set(second), frozenset(second) - set(first)
                offered.append((model.pairs[place].origin, cycle))
        for link in {min(group.links) for group in cycles.group.values()}:
            varying = varying_links(model, group := cycles.group[link])
            inside = [swap for swap in offered if swap[1][0] | swap[1][1] <= group.links]
            for _ in range(25):
                size = draw.randint(0, min(3, len(inside), len(varying)))
                swaps, pivots = draw.sample(inside, size), draw.sample(varying, size)
                with suppress(robustcheck.InvalidCertificate):
                    require_tied(cycles, group, swaps, pivots)
                    ties[link] = [link, pivots, [[origins.index(o), *map(list, cycle)] for o, cycle in swaps]]
                    break
        stated = {"flow_scale": str(scale), "cost_scale": str(flow.cost_scale), "gap": str(flow.gap)}
        stated |= {"flows": loadings, "bounds": [list(map(str, link)) for link in bounds]}
        splits = [link for link in range(len(bounds)) if splitting_pairs(enclosure, link)]
        return issue("network", model, {}, stated | {"ties": list(ties.values()), "splits": splits[:16]})


@pytest.mark.parametrize("start", range(0, 60, 30))
def test_the_solvers_claims_are_true(cities, start):
    decided = 0
    for seed in range(start, start + 30):
        planted = Planted(seed, cities)
        result = robustcheck.certify(planted.document)
        planted.hold(result.claims)
        decided += result.verdict != "undecided"
    assert decided >= 15


def test_no_accepted_witness_makes_a_false_claim(cities):
    ties = splits = 0
    for seed in range(100):
        planted = Planted(seed, cities)
        certificate = planted.boldest_witness()
        planted.hold(certificate.claims)
        ties, splits = ties + len(certificate.witness["ties"]), splits + len(certificate.witness["splits"])
    assert ties >= 5 and splits >= 5
