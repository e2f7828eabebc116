"""Nonatomic routing as a game: each pair is a player on its simplex of route shares, with v = −route cost.

The payoff that has this gradient is minus the Beckmann potential, divided by the pair's demand.
"""

from collections.abc import Mapping, Sequence
from itertools import chain, islice
from math import lcm
from typing import Any

from flint import fmpq

from robustcheck.errors import InputError
from robustcheck.formulas.expression import (
    HALF,
    ZERO,
    Expr,
    Node,
    apply,
    linear,
    substitute,
    total,
    variable,
)
from robustcheck.formulas.polynomial import affine, expand
from robustcheck.formulas.printing import describe, to_text
from robustcheck.formulas.reals import sign
from robustcheck.formulas.scope import Scope
from robustcheck.models.games import reader
from robustcheck.models.games.game import Game
from robustcheck.models.networks.costs import FLOW, MAX_DEGREE, cost_at
from robustcheck.models.networks.graph import Route
from robustcheck.models.networks.network import Network
from robustcheck.models.networks.simplices import SHARE, declare_shares, link_users, route_player

ALL_ROUTES = 200  # A network with no more routes than this keeps them all.
FEW_ROUTES = 3  # per pair, when the equilibrium is not known
MOST_ROUTES = 24  # per pair, when it is

Choices = Mapping[int, Sequence[Route]]  # routes, cheapest first, by the pair's place


def route_choices(network: Network, claims: Any = None, places: Sequence[int] | None = None) -> Choices:
    """Every route of a small network. In a large one, the routes of each pair that may be cheapest by a
    certificate's `claims` and the next best; or without claims, the three cheapest on empty roads.
    """
    places = range(len(network.pairs)) if places is None else places
    exact = (
        [fmpq(k["cost"][0]) for k in claims["links"]]
        if claims
        else [cost_at(c, ZERO).low for c in network.costs]
    )
    scale = lcm(*{int(cost.q) for cost in exact})
    costs = [int(cost * scale) for cost in exact]  # Whole numbers add faster.
    ranked = {place: network.graph.routes(*network.pairs[place][:2], costs) for place in places}
    found: dict[int, list[Route]] = {place: [] for place in places}
    room = ALL_ROUTES + 1 if len(places) <= ALL_ROUTES and len(costs) <= ALL_ROUTES else 0
    for place in places:
        found[place] += islice(ranked[place], room)
        room -= len(found[place])
    if room:
        return found
    for place in places:
        routes, found[place] = chain(found[place], ranked[place]), []
        for route in islice(routes, MOST_ROUTES if claims else FEW_ROUTES):
            found[place].append(route)
            if claims and sum(exact[link] for link in route) > fmpq(claims["pairs"][place]["cost"][1]):
                break
    return found


def _name(network: Network, place: int) -> str:
    return " → ".join(str(network.graph.nodes[node]) for node in network.pairs[place][:2])


def _flows(
    network: Network, choices: Choices, shares: Sequence[Sequence[Node]], others: Sequence[fmpq] | None
) -> dict[int, Expr]:
    demands = [network.pairs[place].demand for place in choices]
    return {
        link: linear(
            ((demands[player], share) for player, share in users.items()), others[link] if others else ZERO
        )
        for link, users in link_users(list(choices.values()), shares).items()
    }


def gradient_game(network: Network, choices: Choices, others: Sequence[fmpq] | None = None) -> Game:
    """The game's gradients alone, for any costs. It has no true payoffs and no document, so it only serves to
    simulate gradient feedback. `others` is the flow on each link of the pairs that are left out.
    """
    shares = declare_shares(scope := Scope(), list(choices.values()))
    flows = _flows(network, choices, shares, others)
    costs = {link: substitute([network.costs[link]], {FLOW: flow})[0] for link, flow in flows.items()}
    players = [
        route_player(_name(network, place), own, [-total(map(costs.__getitem__, r)) for r in routes])
        for (place, routes), own in zip(choices.items(), shares, strict=True)
    ]
    return Game(network.title, players, None, scope, {})


def formula_game(network: Network, choices: Choices, others: Sequence[fmpq] | None = None) -> Game:
    """An ordinary formula game, which can be certified, stored and verified."""
    flows = _flows(network, choices, declare_shares(Scope(), list(choices.values())), others)
    definitions = {f"flow{link}": to_text(flow) for link, flow in flows.items()}
    for link in flows:
        potential = substitute([_integral(network.costs[link])], {FLOW: variable(f"flow{link}")})[0]
        definitions[f"potential{link}"] = to_text(potential)
    players = []
    for i, (place, routes) in enumerate(choices.items()):
        potentials = " + ".join(f"potential{link}" for link in sorted(set().union(*routes)))
        each = f"for k in range({len(routes)})"
        players.append(
            {
                "name": _name(network, place),
                "variables": [f"{SHARE}[{i}][k] {each}"],
                "constraints": [f"{SHARE}[{i}][k] >= 0 {each}", f"sum({SHARE}[{i}]) == 1"],
                "cost": f"({potentials})/({network.pairs[place].demand})",
            }
        )
    return reader.from_document({"title": network.title, "definitions": definitions, "players": players})


def _integral(cost: Expr) -> Expr:
    """An antiderivative in x, for sums of polynomials and of simple functions of an affine argument."""
    if (terms := expand(cost, MAX_DEGREE)) is not None:
        return total(value * FLOW ** (len(key) + 1) / fmpq(len(key) + 1) for key, value in terms.items())
    if isinstance(cost, Node) and cost.op == "add":
        return linear(zip(cost.data[1], map(_integral, cost.args), strict=True)) + cost.data[0] * FLOW
    if isinstance(cost, Node) and cost.op in ("max", "min") and len(cost.args) == 2:
        first, second = cost.args
        spread = apply("abs", first - second) * (HALF if cost.op == "max" else -HALF)
        return _integral((first + second) * HALF) + _integral(spread)
    if isinstance(cost, Node) and len(cost.args) == 1 and (parts := affine(u := cost.args[0])) and parts[0]:
        slope = parts[0][FLOW]
        match cost.op:
            case "pow" if cost.data == -1:
                return apply("log", u * sign(parts[1])) / slope
            case "pow":
                return u ** (cost.data + 1) / (slope * (cost.data + 1))
            case "exp":
                return cost / slope
            case "log":
                return (u * cost - u) / slope
            case "abs":
                return u * cost / (2 * slope)
    raise InputError(
        f"a formula game needs the integral of each cost, and none is known for {describe(cost)}"
    )
