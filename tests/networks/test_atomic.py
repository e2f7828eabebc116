"""Atomic routing against the payoff tensor, which the product never builds."""

import itertools
import math
import random
from fractions import Fraction

import networkx as nx
import pytest
from flint import fmpq
from helpers import assert_rejected, forged, stored

import robustcheck
from robustcheck import InputError
from robustcheck.check.networks.profiles import walk_profiles

COSTS = {
    "{a}": lambda x, a: a,
    "{a} + x": lambda x, a: a + x,
    "x^3/{a} + x": lambda x, a: x**3 / a + x,
    "max({a}, 2*x)": lambda x, a: max(a, 2 * x),
    "{a}*x/(1 + x)": lambda x, a: a * x / (1 + x),
}
ENDS = [(0, 1), (0, 2), (1, 2), (2, 1), (1, 3), (2, 3), (1, 3)]


def random_game(seed):
    """A game, and a function that gives a player's cost at a pure profile from first principles."""
    draw = random.Random(seed)
    drawn = [(draw.choice(list(COSTS)), draw.randint(1, 9)) for _ in ENDS]
    links = [
        {"from": a, "to": b, "cost": text.format(a=k)} for (a, b), (text, k) in zip(ENDS, drawn, strict=True)
    ]
    weights = [Fraction(draw.randint(1, 4), 2) for _ in range(3)]
    players = [{"from": k, "to": 3, "weight": weight} for k, weight in enumerate(weights)]
    game = robustcheck.load({"congestion": {"links": links, "players": players}})

    def paid(player, profile):
        routes = [traveller.routes[k] for traveller, k in zip(game.travellers, profile, strict=True)]
        loads = {
            e: sum(w for w, route in zip(weights, routes, strict=True) if e in route) for e in routes[player]
        }
        return sum(COSTS[drawn[e][0]](load, drawn[e][1]) for e, load in loads.items())

    return game, paid


def profiles(game):
    return list(itertools.product(*(range(len(traveller.routes)) for traveller in game.travellers)))


def least_loss(game, paid, profile):
    changes = [
        (i, k) for i, own in enumerate(game.travellers) for k in range(len(own.routes)) if k != profile[i]
    ]
    return min(paid(i, (*profile[:i], k, *profile[i + 1 :])) - paid(i, profile) for i, k in changes)


@pytest.mark.parametrize("seed", range(6))
def test_gradients_at_mixed_profiles_are_expected_costs(cities, seed):
    game, paid = random_game(seed)
    for origin, traveller in enumerate(game.travellers):
        assert sorted(traveller.routes) == sorted(cities.routes(game.document()["congestion"], origin, 3))
    draw = random.Random(seed)
    counts = [[draw.randint(1, 5) for _ in traveller.routes] for traveller in game.travellers]
    mixes = [[fmpq(k, sum(own)) for k in own] for own in counts]
    for i, view in enumerate(game.views(mixes)):
        expected = [fmpq(0)] * len(mixes[i])
        for profile in profiles(game):
            chance = math.prod(mixes[j][k] for j, k in enumerate(profile) if j != i)
            expected[profile[i]] -= chance * fmpq(str(paid(i, profile)))
        assert list(view.gradient) == expected


@pytest.mark.parametrize("seed", range(6))
def test_verdicts_margins_and_the_list_of_robust_equilibria(seed):
    game, paid = random_game(seed)
    losses = {profile: least_loss(game, paid, profile) for profile in profiles(game)}
    for profile in sorted(losses, key=losses.get)[-6:]:
        result, loss = robustcheck.certify(game, profile, norm="inf"), losses[profile]
        assert result.verdict == ("robust" if loss > 0 else "not-equilibrium" if loss else "not-robust")
        assert loss < 0 or (result.margin.lower, result.nash) == (loss, "global")
    found = robustcheck.find(game)
    listed = {
        tuple([entry["point"][name] for name in names].index("1") for names in game.variable_names)
        for entry in found["equilibria"]
        if entry["verdict"] == "robust"
    }
    assert found.complete and listed == {profile for profile, loss in losses.items() if loss > 0}


def test_sixty_players_need_no_tensor():
    draw, graph = random.Random(1), nx.grid_2d_graph(3, 3)
    nx.set_edge_attributes(graph, {edge: draw.randint(1000, 2000) for edge in graph.edges}, "time")
    game = robustcheck.congestion(
        graph, [draw.sample(list(graph), 2) for _ in range(60)], "time*(7 + x)", routes=4
    )
    result = robustcheck.certify(game, [action.index(1) for action in next(game.starts())])
    assert (result.verdict, result.nash) == ("robust", "global")
    assert robustcheck.verify(stored(result)).claims == result.claims


def test_a_forged_profile_or_network_is_rejected():
    result = robustcheck.certify("atomic-congestion")
    assert_rejected(forged(result, "model.parameters.c", 3))
    assert_rejected(forged(result, "question.point", {"car": "s > a > t"}))


def test_ways_to_name_a_route():
    points = ["car=0", "car=s>a>b>t", "car=[0, 0, s -> a -> b -> t, 0]", {"car": "s → a → b → t"}, [0] * 4]
    points.append({"share": [[1, 0, 0]] * 4})
    results = [robustcheck.certify("atomic-congestion", point, parameters={"c": 5}) for point in points]
    assert all(result.verdict == "robust" and result.point == results[0].point for result in results)
    for point, message in [
        ("car=s>t", "no route 's>t'"),
        ("cra=0", "did you mean 'car'"),
        ([0], "expected 4"),
    ]:
        with pytest.raises(InputError, match=message):
            robustcheck.certify("atomic-congestion", point)


def test_the_margin_is_the_size_of_the_smallest_fatal_perturbation():
    result = robustcheck.certify("atomic-congestion", norm="inf")
    verdicts = [robustcheck.certify(robustcheck.perturb(result, size)).verdict for size in ("0.49", "0.51")]
    assert verdicts == ["robust", "not-equilibrium"]


def test_limits_and_faults_are_explained():
    line = nx.path_graph(2)
    for graph, players, cost, message in [
        (nx.complete_graph(8), [(0, 1)], 1, "set routes"),
        (line, [(0, 0)], 1, "two different ends"),
        (line, [(0, 1, 0)], 1, "positive weight"),
        (line, [], 1, "no players"),
        (line, [0], 1, "a player is"),
        (line, [{"from": 0, "to": 1, "count": 10**9}], 1, "limit"),
        (line, [(0, 1, 2**k) for k in range(12)], "sqrt(x)", "different loads"),
        (line, [(0, 1)] * 3, "1/(3 - x)", "defined and finite"),
    ]:
        with pytest.raises(InputError, match=message):
            robustcheck.congestion(graph, players, cost)


@pytest.mark.parametrize("seed", range(30))
def test_pruning_by_loads_reaches_every_strict_equilibrium(seed, monkeypatch):
    game, paid = random_game(seed)
    monkeypatch.setattr(type(game), "starts", lambda _: [])
    steps = list(walk_profiles(game))
    strict = {profile for profile in profiles(game) if least_loss(game, paid, profile) > 0}
    assert {tuple(profile) for _, reached in steps for profile in reached} == strict
    assert steps[-1][0] == pytest.approx(1)


def test_a_game_too_large_to_write_down_is_refused_before_the_work(monkeypatch):
    monkeypatch.setattr("robustcheck.models.networks.atomic.expected_costs", None)
    with pytest.raises(robustcheck.InputError, match="2,000,000 terms"):
        robustcheck.congestion(nx.path_graph(2), [(0, 1)] * 1500, "sqrt(x)")
    monkeypatch.setattr("robustcheck.models.networks.graph.Graph.routes", lambda *_: None)
    with pytest.raises(robustcheck.InputError, match="more than 500 routes"):
        robustcheck.congestion(nx.grid_2d_graph(40, 40), [((0, 0), (39, 39))], "1 + x")


@pytest.mark.parametrize("seed", range(20))
def test_the_quick_route_count_is_a_lower_bound(cities, seed):
    model = robustcheck.load(document := cities.document(seed))
    for pair, row in zip(model.pairs, document["network"]["demand"], strict=True):
        count = model.graph.least_route_count(pair.origin, pair.destination, [1] * len(model.costs))
        assert 1 <= count <= len(cities.routes(document["network"], *row[:2]))
