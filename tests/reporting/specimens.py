"""One certificate of each kind, verdict and method of proof, with a phrase that its report must contain."""

from functools import cache

import networkx as nx
import numpy as np

import robustcheck as rc
from robustcheck.api.result import Result
from robustcheck.check.certificate import issue

TEXT = r"R&D at 50% #1 _x \input{x} Müller α"
LONG, HUGE = "W" * 90, "7" * 150


def box(payoff, point=0, low=0, **options):
    return rc.game({"x": payoff}, bounds={"x": (low, 1)}, point={"x": point}, **options)


def recursion(drift, **options):
    return rc.certify(rc.recursion(drift, **options))


def reproved(result, **changes):
    """The certificate that another witness gives, for a method that the search prefers not to use."""
    return Result.of(issue(result.kind, result.model, result.question, result.witness | changes))


def by_method(drift, method, **fields):
    return reproved(recursion(drift), stability=[{"components": [0, 1], "method": method, **fields}])


def roads(*costs, demand=1, ends=("s", "t"), title=""):
    links = [{"from": ends[0], "to": ends[1], "cost": cost} for cost in costs]
    trips = [{"from": ends[0], "to": ends[1], "amount": demand}]
    return rc.certify({"title": title, "network": {"links": links, "demand": trips}})


def grid(side):
    graph = nx.DiGraph(nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side)))
    nx.set_edge_attributes(graph, {edge: f"{1 + k % 7} + x^2" for k, edge in enumerate(graph.edges)}, "cost")
    return rc.certify(rc.network(graph, {(k, side * side - 1 - k): 3 for k in range(2 * side)}))


def hostile_game():
    names = ["lambda", "q[3]", "_x", "Müller", "α", "名前", LONG]
    long_sum = " + ".join(f"{HUGE}*exp({k}*_x^{k})/(1 + α^2 + {k})" for k in range(1, 12))
    nested = "sqrt(1 + " * 12 + "Müller" + ")" * 12
    payoffs = {name: f"{name}*(10^40 + sqrt(2)*log(3))" for name in names} | {
        LONG: f"{LONG}*({long_sum} + {nested})"
    }
    players = [TEXT, "$$", "_x", "a\nb\x1b", "~^{}", "名前", LONG]
    bounds = dict.fromkeys(names, (0, 1)) | {"α": (0, HUGE)}
    point = dict.fromkeys(names, 1) | {"α": HUGE}
    return rc.game(payoffs, bounds=bounds, point=point, players=players, title=f"{TEXT} {LONG}")


def hostile_table():
    labels = [TEXT, LONG, "=1+1", "]["]
    payoffs = np.eye(4) * 1e300 + 1e-300
    return rc.game([payoffs, payoffs], players=[LONG, TEXT], strategies=[labels, labels], title=TEXT)


def hostile_family():
    parameters = {LONG: 2, "lambda": 3, "_k": HUGE, "Müller": 1}
    return box(f"x*({LONG}^3*lambda + _k - Müller/(1 + {LONG}))", 1, parameters=parameters, title=TEXT)


def chain(states):
    """A ring of states, in each of which one action stays and the other moves on at random."""
    stay, draw = np.eye(states), np.random.default_rng(0)
    move = (np.roll(stay, 1, axis=1) + stay[draw.permutation(states)]) / 2
    return rc.mdp(np.array([stay, move]), draw.integers(0, 9, (states, 2)))


def contest(r, prize):
    payoffs = {x: f"{own}*{x}^{r}/(x^{r} + y^{r}) - {x}" for x, own in (("x", 10), ("y", prize))}
    return rc.game(payoffs, ["0 <= x <= 10", "0 <= y <= 10"])


def cones(count):
    player = {"for": f"i in range({count})", "variables": ["x[i]", "y[i]", "z[i]"], "payoff": "x[i] - 3*z[i]"}
    player["constraints"] = ["sqrt(x[i]^2 + y[i]^2) <= z[i]", "z[i] <= 1"]
    return {"players": {"p": player}, "point": APEX}


TOLLED = {
    "congestion": {
        "links": [{"from": "s", "to": "t", "cost": cost} for cost in ("x", 5)],
        "players": [{"name": "car", "from": "s", "to": "t"}, {"name": "van", "from": "s", "to": "t"}],
    },
    "perturbation": {"car": "-share[0][0]^2"},
    "point": {"car": 0, "van": 0},
}
CONE = ["sqrt(x^2 + y^2) <= z", "z <= 1"]
APEX = {"x": 0, "y": 0, "z": 0}
TOUCHING = ["(x - 1)^2 + y^2 <= 1", "(x + 1)^2 + y^2 <= 1"]
FLAT = "-3/4*x^(4/3)"
SPIRAL = {"x": "x - 2*y + 1", "y": "2*x - 2*y"}
TWO_CLASSES = np.array([np.eye(2)]), [0, 1]

SPECIMENS = {
    "point-robust": (lambda: rc.certify("cournot"), "with margin $m = 9$"),
    "point-flat": (lambda: rc.certify(box("-x^2")), "stationary but not robust"),
    "point-gaining": (lambda: rc.certify(box("x")), "is not an equilibrium"),
    "point-undecided": (
        lambda: rc.certify(rc.game({("x", "y"): "y"}, TOUCHING, point={"x": 0, "y": 0})),
        "is undecided",
    ),
    "point-rounded": (lambda: rc.certify(box("2*x/3 - x^2", "0.3333")), r"not robust: $x = \tfrac{1}{3}$"),
    "point-apex": (
        lambda: rc.certify(rc.game({("x", "y", "z"): "x - 3*z"}, CONE, point=APEX)),
        "multipliers",
    ),
    "point-unqualified": (
        lambda: rc.certify(
            rc.game(
                {("x", "y"): "y", "w": "-w"},
                [*TOUCHING, "y <= 0", "0 <= w <= 1"],
                point=dict.fromkeys("xyw", 0),
            )
        ),
        "tangent plane, which can only add moves",
    ),
    "point-cones": (lambda: rc.certify(cones(5), norm=1), "treats 2 more cones"),
    "point-tolled": (lambda: rc.certify(TOLLED), "the payoff of each player is concave"),
    "point-contest": (lambda: rc.certify(contest(2, 10), "x=5,y=5"), "a quotient of polynomials"),
    "point-finite": (lambda: rc.certify([np.eye(3), np.eye(3)], [1, 1]), "the best rival loses least"),
    "comparison-survives": (lambda: rc.compare(box("-x"), box("-2*x/3")), "is an equilibrium of the second"),
    "comparison-destroyed": (lambda: rc.compare(box("-x"), box("x")), "is not an equilibrium of the second"),
    "list-finite": (lambda: rc.find([np.eye(2), np.eye(2)]), "exactly 2 strategically robust"),
    "list-cut": (lambda: rc.find([np.eye(5), np.eye(5)], limit=2), "there may be more"),
    "list-unique": (lambda: rc.find("cournot-interior"), "exactly one equilibrium"),
    "list-enclosed": (lambda: rc.find(box("sin(x) - x^2")), "Krawczyk"),
    "list-continuum": (lambda: rc.find([np.zeros((2, 2)), np.eye(2)]), "every point of it is stationary"),
    "list-smooth": (
        lambda: rc.find(box("sqrt(x) - x")),
        "no other equilibrium at which the payoffs are smooth",
    ),
    "list-contest": (lambda: rc.find(contest(1.5, 11)), "wherever it could exceed its value"),
    "list-empty": (lambda: rc.find(box("-(x - 1/2)^2"), robust_only=True), "exactly one"),
    "list-cornerless": (
        lambda: rc.find(rc.game({("x", "y"): "x^2 + y"}, ["x^2 + y^2 <= 1"])),
        "fewer constraints",
    ),
    "region-partial": (lambda: rc.region("cournot-boundary"), "exactly when $a > c + b"),
    "region-robust": (lambda: rc.region("cournot", {"a": (15, 30)}), "robust on all of the ranges"),
    "region-nowhere": (lambda: rc.region("cournot-interior"), "holds a line"),
    "breaks": (lambda: rc.breaks("cournot"), r"(11,\allowbreak \infty )"),
    "breaks-none": (lambda: rc.breaks("cournot", parameters={"a": 1}), "has no breaking points"),
    "learning-geometric": (lambda: rc.guarantee([np.eye(2), np.eye(2)], [0, 0]), r"-\log(s_t)/t \to C"),
    "learning-power": (lambda: rc.guarantee(box("-x"), regularizer="sqrt", step_exponent=0.5), "n_t^{2}"),
    "learning-payoffs": (lambda: rc.guarantee(box("-x"), feedback="payoff"), "Theorem 4"),
    "learning-gaining": (lambda: rc.guarantee(box("x")), "(Proposition 2)"),
    "learning-interior": (lambda: rc.guarantee("cournot-interior"), "(Proposition 3)"),
    "learning-eager": (
        lambda: rc.guarantee(box("x", 1), algorithm="md", regularizer="euclidean"),
        "Remark 7",
    ),
    "learning-enclosed": (lambda: rc.guarantee("kelly-auction"), "enclosed stationary point within"),
    "learning-escapes": (lambda: rc.guarantee(box(FLAT), regularizer="sqrt"), r"2\Lambda > "),
    "learning-returns": (lambda: rc.guarantee(box(FLAT)), r"2\Lambda < "),
    "learning-undecided": (lambda: rc.guarantee(box("-x^2"), feedback="exact"), "Nothing is claimed"),
    "recursion-linear": (lambda: recursion(SPIRAL), r"\lambda ^{2} + \lambda  + 2"),
    "recursion-scalar": (lambda: recursion({"x": "2*tanh(x) - x"}), "is not claimed"),
    "recursion-max": (
        lambda: recursion({"x": "max(x, y)/2 - x + 1", "y": "abs(x)/2 - y"}),
        r"\max_i |x_i|/w_i",
    ),
    "recursion-quadratic": (lambda: recursion({"x": "3*y - x + abs(y)/4", "y": "-3*x - y"}), r"x^\top Px"),
    "recursion-saddle": (lambda: recursion({"x": "y", "y": "x"}), "Assumption 1(ii) fails"),
    "recursion-enclosed-ray": (lambda: recursion({"x": "2*abs(y) - x", "y": "3*abs(x) - y"}), "Brouwer"),
    "recursion-cascade": (lambda: recursion({"x": "tanh(y) - x", "y": "1 - y - abs(y)/2"}), "into 2 blocks"),
    "recursion-volume": (lambda: recursion({"x": "abs(y)", "y": "max(x, y)"}), "Liouville"),
    "recursion-polar": (lambda: by_method(SPIRAL, "polar", cells=512), "each full turn shrinks it"),
    "recursion-ray": (lambda: by_method({"x": "2*y", "y": "2*x"}, "ray", direction=["1", "1"]), "(z) = (2,"),
    "recursion-pieces": (
        lambda: recursion({"x": "y", "y": "max(y, 0)/2 - min(y, 0) - x"}),
        "piecewise linear",
    ),
    "recursion-set": (lambda: recursion({"x": "max(-1, min(1, x)) - x"}), "the set of zeros"),
    "recursion-open": (
        lambda: reproved(recursion({"x": "2*tanh(x) - x"}), stability=[{"components": [0], "method": None}]),
        "neither a Lyapunov",
    ),
    "recursion-steep": (lambda: recursion({"x": "-x^3"}), "Assumption 1(i)"),
    "recursion-clock": (lambda: recursion(SPIRAL, updates="uniform", clock="global"), "a local clock"),
    "recursion-assumed": (lambda: recursion(SPIRAL, updates="adaptive"), "Granted Assumption 4"),
    "recursion-undecided": (
        lambda: recursion({"x": "-x"}, step="(2 + sin(n))/n", noise="exp(sin(x*n))*x^2/(1 + abs(x*cos(x)))"),
        "Nothing is claimed",
    ),
    "mdp-bounded": (lambda: rc.certify("machine-replacement"), r"g = \tfrac{260}{41}"),
    "mdp-divided": (lambda: rc.certify(rc.mdp(*TWO_CLASSES)), "rest point"),
    "mdp-large": (lambda: rc.certify(chain(60)), "and 108 more"),
    "learner-converges": (lambda: rc.learner("cournot-interior"), "only Nash equilibrium"),
    "learner-undecided": (lambda: rc.learner("coordination"), "not proved strongly monotone"),
    "learner-fails": (lambda: rc.learner("cournot", step="1/sqrt(n)"), "does not apply"),
    "network-robust": (lambda: roads("x", 3), "at least $2$ more"),
    "network-tied": (lambda: roads("x^2", 2, demand=3), "two cheapest routes"),
    "network-split": (lambda: reproved(roads("x^2", 2, demand=3), ties=[], splits=[0]), "No such sum"),
    "network-undecided": (lambda: roads("sqrt(2)*x", "sqrt(2)"), "is undecided"),
    "network-large": (lambda: grid(7), "and 162 more"),
    "hostile-point": (lambda: rc.certify(hostile_game()), r"\lambda"),
    "hostile-list": (lambda: rc.find(hostile_table(), robust_only=True), "exactly 4"),
    "hostile-region": (lambda: rc.region(hostile_family(), {LONG: (1, 3), "_k": (0, HUGE)}), r"\in"),
    "hostile-breaks": (lambda: rc.breaks(hostile_family()), r"\lambda"),
    "hostile-learning": (lambda: rc.guarantee(hostile_table(), [0, 0]), "Let $x^*$"),
    "hostile-network": (
        lambda: roads(f"{HUGE}*x^4/10^120", f"x/{HUGE}", ends=(TEXT, LONG), title=TEXT),
        "gap",
    ),
    "hostile-recursion": (
        lambda: recursion(
            {LONG: f"{HUGE} - {LONG} + tanh(_x)/3", "_x": f"sin({LONG})/{HUGE} - _x"}, title=TEXT
        ),
        "bounded",
    ),
}


@cache
def specimen(name):
    return SPECIMENS[name][0]()
