"""Atomic unsplittable routing: a document with a [congestion] table, as a game over route simplices.

Each player sends its whole weight along one route, and pays the sum of that route's link costs at their
loads. The game is the mixed extension, written as formulas of polynomial size: no payoff tensor is built.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from flint import fmpq

from robustcheck.errors import InputError, located, shorten, unknown
from robustcheck.formulas.compiler import integer
from robustcheck.formulas.expression import ZERO, Expr, Node, total, variables
from robustcheck.formulas.reals import rounded
from robustcheck.formulas.scope import Scope
from robustcheck.models.documents import Document, assignments, mapping, plain, table, text
from robustcheck.models.games.game import Game, Player, Profile
from robustcheck.models.networks.costs import FLOW, cost_at
from robustcheck.models.networks.expectation import MAX_TERMS, User, expected_costs, terms
from robustcheck.models.networks.graph import Graph, Route
from robustcheck.models.networks.replies import settled_profiles
from robustcheck.models.networks.roads import OPTIONAL, Roads, rows
from robustcheck.models.networks.simplices import SHARE, declare_shares, link_users, route_player

SECTIONS = ("title", "parameters", "definitions", "point", "perturbation")
MAX_PLAYERS = 2000
MAX_ROUTES = 500  # of one player
MAX_SHARES = 50_000  # of all players


class Traveller(NamedTuple):
    name: str
    weight: fmpq
    routes: Sequence[Route]


@dataclass(frozen=True, eq=False, repr=False)
class CongestionGame(Game):
    """share[i][k] is the probability that player i takes its route k."""

    graph: Graph
    costs: Sequence[Expr]
    travellers: Sequence[Traveller]

    def label(self, player: int, action: int) -> str:
        return self.graph.route_name(self.travellers[player].routes[action])

    def read_point(self, point: Any = None) -> Profile:
        """As for any game; also, a player's name may be given a route, by its number or its nodes."""
        if point is not None:
            with located("point"):
                given = assignments(point, "--at") if isinstance(point, str) else plain(point)
                point = _as_shares(given, self.graph, self.travellers)
        return super().read_point(point)

    def starts(self, tries: int = 8) -> Iterator[Profile]:
        """Pure profiles at which best-response dynamics stop: candidates for `find` to certify."""
        _, weights, routes = zip(*self.travellers, strict=True)
        for chosen in settled_profiles(self.costs, weights, routes, tries):
            yield [
                [fmpq(int(k == j)) for k in range(len(own))] for own, j in zip(routes, chosen, strict=True)
            ]

    def __repr__(self) -> str:
        return f"<congestion game: {len(self.travellers):,} players, {len(self.costs):,} links>"


def from_document(document: Document) -> CongestionGame:
    top = table(document, "the model", ["congestion"], SECTIONS)
    section = table(top["congestion"], "congestion", ["links", "players"], (*OPTIONAL, "routes"))
    roads = Roads(top, section, "congestion")
    travellers = _travellers(roads, section)
    with located(f"{SHARE} names the players' variables"):
        shares = declare_shares(roads.scope, [traveller.routes for traveller in travellers])
    changes = _perturbations(top, roads.scope, [traveller.name for traveller in travellers])
    players = list(_players(roads, travellers, shares, changes))
    with located("point"):
        point = _as_shares(top["point"], roads.graph, travellers) if "point" in top else None
    title = text(top.get("title", ""), "title")
    return CongestionGame(title, players, point, roads.scope, top, roads.graph, roads.costs, travellers)


def _travellers(roads: Roads, section: Document) -> list[Traveller]:
    groups: list[tuple[int, int, fmpq, list[str]]] = []
    size = 0
    for place, entry in enumerate(rows(section["players"], "congestion.players")):
        where = f"congestion.players[{place}]"
        entry = table(entry, where, ["from", "to"], ["name", "weight", "count"])
        origin, destination = roads.node(entry["from"], where), roads.node(entry["to"], where)
        weight = roads.amount(entry.get("weight", 1), f"{where}.weight")
        if origin == destination or not weight:
            raise InputError(f"{where}: a player needs two different ends, and a positive weight")
        name = text(entry.get("name", f"p{place}"), f"{where}.name")
        count = _count(roads, entry.get("count", 1), f"{where}.count", MAX_PLAYERS - size)
        size += count
        names = [f"{name}[{k}]" for k in range(count)] if "count" in entry else [name]
        groups.append((origin, destination, weight, names))
    if not size:
        raise InputError("congestion.players: the game has no players")
    roads.require_admissible(sum((weight * len(names) for _, _, weight, names in groups), ZERO))
    roads.require_routes(groups, "congestion.players")
    most = _count(roads, section["routes"], "congestion.routes", MAX_ROUTES) if "routes" in section else None
    found: dict[str, Traveller] = {}
    known: dict[tuple[int, int, fmpq], list[Route]] = {}
    size = 0
    for origin, destination, weight, names in groups:
        if (key := (origin, destination, weight)) not in known:
            known[key] = _routes(roads, *key, most)
        if (size := size + len(names) * len(known[key])) > MAX_SHARES:
            raise InputError(
                f"congestion: the players have over {MAX_SHARES:,} routes; set a smaller 'routes'"
            )
        for name in names:
            if name in found:
                raise InputError(f"congestion.players: two players are called '{shorten(name)}'")
            found[name] = Traveller(name, weight, known[key])
    return list(found.values())


def _count(roads: Roads, source: Any, place: str, most: int) -> int:
    amount = roads.amount(source, place)
    with located(place):
        if not 0 < (count := integer(amount)) <= most:
            raise InputError(f"expected a number from 1 to the limit of {most:,}")
    return count


def _routes(roads: Roads, origin: int, destination: int, weight: fmpq, most: int | None) -> list[Route]:
    """All routes, or the first `most`, in order of what they cost a player who is alone on them."""
    # Ends are rounded, so that the order does not depend on how tightly an irrational cost is enclosed.
    roads.work.spend(roads.effort * (1 + weight.height_bits() // 512) + len(roads.costs))
    alone = [
        low if low == high else rounded(high, True, 12)
        for low, high in (cost_at(c, weight) for c in roads.costs)
    ]
    too_many = not most and roads.graph.least_route_count(origin, destination, alone) > MAX_ROUTES
    ranked = roads.graph.routes(origin, destination, alone, roads.work)
    if too_many or len(routes := list(islice(ranked, most or MAX_ROUTES + 1))) > MAX_ROUTES:
        ends = " to ".join(shorten(roads.graph.nodes[node]) for node in (origin, destination))
        raise InputError(
            f"congestion: there are more than {MAX_ROUTES} routes from {ends}; "
            "set routes = 5, say, to let each player choose among its five cheapest"
        )
    return sorted(routes, key=lambda route: (sum(alone[link] for link in route), route))


def _perturbations(top: Document, scope: Scope, names: Sequence[str]) -> dict[str, Expr]:
    found = {}
    for name, change in mapping(top.get("perturbation", {}), "perturbation").items():
        with located(f"perturbation.{shorten(name)}"):
            if name not in names:
                raise unknown("player", name, names)
            found[name] = scope.expression(change)
            if FLOW in variables(found[name]):
                raise InputError(f"x belongs to link costs; a perturbation is a formula in {SHARE}[i][k]")
    return found


def _players(
    roads: Roads, travellers: Sequence[Traveller], shares: Sequence[Sequence[Node]], changes: dict[str, Expr]
) -> Iterator[Player]:
    expected: dict[tuple[int, int], Expr] = {}
    chances = link_users([traveller.routes for traveller in travellers], shares)
    users = {link: [User(travellers[k].weight, p) for k, p in own.items()] for link, own in chances.items()}
    size = 0
    for link, present in users.items():
        with located(f"congestion.links[{link}]"):
            if (size := size + terms(roads.costs[link], present)) > MAX_TERMS:
                raise InputError(
                    f"the players' expected costs need over {MAX_TERMS:,} terms; use fewer players or routes,"
                    " polynomial costs of a lower degree, or a nonatomic [network]"
                )
    for link, present in users.items():
        with located(f"congestion.links[{link}]"):
            costs = expected_costs(roads.costs[link], present, roads.work)
        expected.update(((player, link), cost) for player, cost in zip(chances[link], costs, strict=True))
    for player, (traveller, own) in enumerate(zip(travellers, shares, strict=True)):
        values = [-total(expected[player, link] for link in route) for route in traveller.routes]
        yield route_player(traveller.name, own, values, changes.get(traveller.name, ZERO))


def _as_shares(point: Any, graph: Graph, travellers: Sequence[Traveller]) -> Document:
    """Replace each player's or family's name and route by that player's shares. A list has one per player."""
    if isinstance(point, list):
        if len(point) != len(travellers):
            raise InputError(f"expected {len(travellers)} routes, one per player, not {len(point)}")
        point = {traveller.name: route for traveller, route in zip(travellers, point, strict=True)}
    members: dict[str, list[int]] = {}
    for player, traveller in enumerate(travellers):
        for name in {traveller.name, re.sub(r"\[[0-9]+\]$", "", traveller.name)}:
            members.setdefault(name, []).append(player)
    found = {}
    for key in sorted(mapping(point, "a point gives each player's route"), key=lambda key: key.count("[")):
        if key not in members and key.partition("[")[0] != SHARE:
            raise unknown("player", key, members)
        value, players = point[key], members.get(key, [])
        if not players:
            found[key] = value
        if isinstance(value, str) and value.startswith("[") and players:
            value = [piece.strip() for piece in value.strip("[]").split(",")]
        if isinstance(value, list) and players and len(value) != len(players):
            raise InputError(f"{shorten(key)}: expected {len(players)} route(s), as in 0 or 's > a > t'")
        for place, player in enumerate(players):
            with located(f"player {travellers[player].name}"):
                routes = travellers[player].routes
                chosen = _chosen(value[place] if isinstance(value, list) else value, graph, routes)
            found[f"{SHARE}[{player}]"] = [int(k == chosen) for k in range(len(routes))]
    return found


def _chosen(route: Any, graph: Graph, routes: Sequence[Route]) -> int:
    names = [graph.route_name(option) for option in routes]
    spelled = [str(k) for k in range(len(routes))] + names
    wanted = _compact(str(route))
    for place, name in enumerate(spelled):
        if _compact(name) == wanted:
            return place % len(routes)
    options = shorten("; ".join(f"{k}: {name}" for k, name in enumerate(names)), 300)
    raise InputError(f"there is no route '{shorten(route)}'; give its number or its nodes ({options})")


def _compact(name: str) -> str:
    return re.sub(r"\s*(?:→|-?>)(\[[0-9]+\])?\s*", r">\1", name.strip())
