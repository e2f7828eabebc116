"""Small awkward games from a grammar, and every claim about them held against `certify` at single values."""

import itertools
import re
from contextlib import suppress

from flint import fmpq
from parametric.games import holds, value_of

import robustcheck
from robustcheck import InputError, InvalidCertificate, Undecided
from robustcheck.check.certificate import issue
from robustcheck.models.parametric.ranges import read_end, read_range

TINY = fmpq(1, 10**12)
ROOTS = [fmpq(k, 2) for k in (-4, -2, -1, 0, 1, 2, 3, 4, 6, 8)]  # where the grammar's formulas tend to vanish
RANGES = [
    "[0, 2]",
    "(0, 2]",
    "[-1, 1]",
    "[1, 2]",
    "(1, 2)",
    "[1, 1]",
    "[0, 0]",
    "(0, inf)",
    "[1, inf)",
    "[0, 1]",
]
RANGES += ["(-inf, inf)", "[1/2, 1]", "(0, 1)"]
SETS = [  # Constraints, and the point's x and y
    (["0 <= x <= 1", "0 <= y <= 1"], "1", "0"),
    (["0 <= x <= A", "0 <= y <= 1"], "A", "0"),
    (["0 <= x <= A", "0 <= y <= B"], "A", "0"),
    (["0 <= x <= 1", "x <= A", "-B <= y <= 1"], "1", "-B"),
    (["0 <= x <= A", "0 <= y <= 1"], "A", "B/4"),
    (["x >= 0", "y >= 0", "A*x + B*y <= 2"], "2/A", "0"),
    (["x >= 0", "y >= 0", "A*x + B*y == 2"], "2/A", "0"),
    (["x >= 0", "y >= 0", "x <= 2/A", "A*x + B*y <= 2"], "2/A", "0"),
    (["0 <= x <= A", "y >= 0", "x + B*y <= A"], "A", "0"),
    (["0 <= x <= 1", "0 <= y <= 1", "A*y <= 1 - x"], "1", "0"),
    (["x^2 + y^2 <= A^2", "y >= 0"], "A", "0"),
    (["x^2 + B*y^2 <= A", "y >= 0"], "sqrt(A)", "0"),
    (["x^2 + B*x*y + y^2 <= 1", "y >= 0"], "1", "0"),
    (["sqrt(x^2 + B*y^2) <= A", "y >= 0"], "A", "0"),
    (["A*sqrt(x^2 + y^2) <= 1 + B*y", "y >= 0"], "1/A", "0"),
    (["abs(x) + abs(y) <= A", "y >= 0"], "A", "0"),
    (["A*abs(x) + y <= 1", "y >= 0", "-3 <= x <= 3"], "1/A", "0"),
    (["max(x, B*y) <= A", "x >= 0", "0 <= y <= 1"], "A", "0"),
    (["0 <= y <= 1", "0 <= x <= A*sqrt(1 - y)"], "A", "0"),
    (["0 <= y <= 1", "-1 <= x <= A*log(2 - y) + B"], "A*log(2) + B", "0"),
    (["x == A", "y == B"], "A", "B"),
]
FORMS = ["({} + {})", "({} - {})", "({} - {})", "{}*{}", "{}*{}", "{}/({})", "sqrt({})", "log({})", "abs({})"]
FORMS += ["({})^2", "({})^(3/2)", "min({}, {})", "max({}, {})", "1/({})", "({})^t", "sqrt({})", "0*{}"]
FORMS += ["[{}, {}][1]", "({} if m == 2 else {})", "sum(v for v in [{}, {}])", "len([1/({})])"]


def formula(draw, leaves, depth):
    if not depth or draw.random() < 0.2:
        return draw.choice(leaves)
    form = draw.choice(FORMS)
    return "(" + form.format(*(formula(draw, leaves, depth - 1) for _ in range(form.count("{}")))) + ")"


def random_model(draw):
    """A model, and ranges for one or two of its parameters."""
    names = draw.sample(["t", "K", "t", "K", "c[1]"], draw.choice([1, 1, 1, 2]))
    fixed = [*names, *names, f"(2 - {names[0]})", "t", "K", "w", "1"]
    bound = {key: formula(draw, fixed, draw.choice([0, 0, 0, 1, 1, 2])) for key in "AB"}
    parameters = {
        "m": 2,
        "n": draw.choice([1, 2, 3]),
        "t": draw.choice([1, 2, "1/2"]),
        "K": draw.choice([1, 2]),
    }
    parameters |= {"c": [1, "1/2"], "w": formula(draw, ["t", "K", "1"], 1)}
    ranges = {name: draw.choice(RANGES) for name in names}
    sides, x, y = draw.choice(SETS)
    alike = draw.random() < 0.4
    own = ["x", "x", "y", "(A - x)", "(1 - x)", "(1 - y)", "z"]
    leaves = [*fixed, *own, *(["d[i]", "S"] if alike else [])]
    terms = [formula(draw, leaves, depth) for depth in (2, 1)]
    if alike:
        inner = formula(draw, [*own, "X[j]", "X[j]", "Y[j]", "d[j]", "(A - X[j])", "n", "t"], 2)
        terms[0] = f"sum({inner} for j in range(n){draw.choice(['', ' if j != i'])})"
        ranges |= {"n": draw.choice(["1..3", "2..4", "1..inf"])} if draw.random() < 0.8 else {}
    payoff = f"{draw.choice(['9*x - 30*y', '2*x - 5*y', 't*x - K*y'])} + {terms[0]} - {terms[1]}"

    def spelt(text, index="i"):
        for key, value in bound.items():
            text = re.sub(rf"\b{key}\b", f"({value})", text)
        text = re.sub(r"\b[xy]\b", rf"\g<0>[{index}]", text) if alike else text
        return text.replace("X[", "x[").replace("Y[", "y[")

    player = {"variables": [spelt("x"), spelt("y")], "constraints": list(map(spelt, sides))}
    player |= {"payoff": spelt(payoff)} | ({"for": "i in range(n)"} if alike else {})
    watched = formula(draw, [*fixed, "z", "S", "S"] if alike else [*fixed, *own], 2)
    other = {"variables": ["z"], "constraints": ["0 <= z <= 1"], "payoff": spelt(f"9*z + z*{watched}")}
    model = {"parameters": parameters, "players": {"p": player, "o": other}}
    if alike:
        pair = formula(draw, ["x", "X[k]", "X[k]", "Y[k]", "K", "1"], 1)
        model["definitions"] = {
            "d[i]": spelt(f"sum({pair} for k in range(n){draw.choice(['', ' if k != i'])})"),
            "S": "sum(x)",
        }
    return model | {"point": {"x": spelt(x), "y": spelt(y), "z": 1}}, ranges


def pointwise(model, values, norm=2):
    """The result of `certify`, its InputError, or None if it is undecided."""
    try:
        result = robustcheck.certify(model, parameters=values, norm=norm)
    except InputError as error:
        return None if "as far as can be proved" in str(error) else error
    except Undecided:
        return None
    return None if result.verdict == "undecided" else result


def covers(inequalities, values):
    with suppress(InputError):
        return holds(inequalities, values)
    return False


def samples(draw, ranges, most):
    axes = []
    for name, source in ranges.items():
        span = read_range(source, name)
        near = [x + step for x in ROOTS for step in (0, TINY, -TINY)] + [fmpq(40)]
        near = [fmpq(k) for k in (1, 2, 3, 4)] if name == "n" else near
        axes.append([x for x in near if span.includes(x)])
    points = list(itertools.product(*axes))
    draw.shuffle(points)
    points.sort(key=lambda point: sum(x.q > 2 for x in point) * draw.random())
    return [dict(zip(ranges, point, strict=True)) for point in points[:most]]


def named(model, values):
    """Parameters for reading a formula of the claims."""
    return {"c": [1, values.get("c[1]", "1/2")]} | {k: x for k, x in values.items() if "[" not in k}


def hold_region(model, ranges, claims, draw, norm=2, most=12):
    """Returns the number of values at which something was claimed."""
    compared = 0
    for values in samples(draw, ranges, most):
        at = named(model, values)
        covered, boxed = covers(claims["assumptions"], at), claims["verdict"] == "robust"
        if not (covered or boxed) or (there := pointwise(model, values, norm)) is None:
            continue
        assert not isinstance(there, InputError), (values, there)
        compared, robust = compared + 1, there.verdict == "robust"
        if boxed:
            assert robust, values
            floor, upper = (
                read_end(x, "") for x in (claims["margin"]["lower"], there.claims["margin"]["upper"])
            )
            assert floor <= upper, values
        if covered:
            assert robust == holds(claims["region"], at), values
            if "stationary" in claims:
                assert (there.verdict == "not-robust") == holds(claims["stationary"], at), values
            if robust and claims["formula"] != "inf":
                margin = value_of(claims["formula"], at)
                assert abs(margin - fmpq(there.claims["margin"]["lower"])) <= TINY * margin, values
    if "least_at" in claims:
        values = {name: fmpq(x) for name, x in claims["least_at"].items()}
        inside = all(read_range(ranges[name], "").includes(x) for name, x in values.items())
        if inside and values.get("n", 1) < 10 and covers(claims["assumptions"], named(model, values)):
            there = pointwise(model, values, norm)
            assert not there or fmpq(there.claims["margin"]["lower"]) <= fmpq(claims["margin"]["upper"]), (
                values
            )
    if found := claims.get("counterexample"):
        there = pointwise(model, found["at"], norm)
        if found["verdict"] == "infeasible":
            assert there is None or isinstance(there, InputError), found
        else:
            assert not isinstance(there, InputError), (found, there)
            assert there is None or there.verdict == found["verdict"], found
    return compared


def hold_breaks(model, claims):
    compared = 0
    if claims["verdict"] != "robust":
        assert getattr(pointwise(model, {}), "verdict", None) != "robust"
    for name, limits in claims.get("breaking_points", {}).items():
        low, high = (read_end(limits[side]["until"], "") for side in ("down", "up"))
        ends = [end + step for end, step in ((low, TINY), (high, -TINY)) if isinstance(end, fmpq)]
        for value in (x for x in (*ROOTS, *ends) if low < x < high):
            there = pointwise(model, {name: value})
            assert there is None or getattr(there, "verdict", None) == "robust", (name, value, there)
            compared += 1
        for limit in (limits["down"], limits["up"]):
            if limit["cause"] == "margin":
                there = pointwise(model, {name: limit["broken"]})
                assert there is None or getattr(there, "verdict", "robust") != "robust", (name, limit, there)
    return compared


def forgeries(result, ranges, draw):
    """The claims of other witnesses that the checker accepts: of other references, and with less listed."""
    witness, changes = result.witness, []
    for values in samples(draw, ranges, 2):
        written = {name: str(x) for name, x in values.items()}
        changes += [{"reference": written}, {"counterexample": written}]
        changes.append({"counterexample": ..., "least": {"floor": draw.choice("019"), "at": written}})
    for key in ("assumptions", "region", "terms", "stationary"):
        listed = witness.get(key) or []
        changes += [{key: listed[:k] + listed[k + 1 :]} for k in range(len(listed))]
        if key != "terms":
            changes += [
                {key: None},
                {key: []},
                {key: [x.replace("> ", ">= ").replace("< ", "<= ") for x in listed]},
            ]
    for change in changes:
        other = {key: x for key, x in (witness | change).items() if x is not ...}
        with suppress(InvalidCertificate, InputError, Undecided):
            if (claims := issue("parametric", result.model, result.question, other).claims) != result.claims:
                yield claims
