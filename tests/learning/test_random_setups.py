"""Random games, setups and hand-made witnesses against a plain simulation that shares no code with the product."""

import contextlib
import json
from fractions import Fraction

import numpy as np
import pytest
from helpers import forged, stored
from scipy import stats

import robustcheck
from robustcheck import InputError, InvalidCertificate

SLOPES = {
    "euclidean": lambda s: s,
    "entropy": lambda s: 1 + np.log(s),
    "sqrt": lambda s: -(s**-0.5),
    "x^(3/2)": lambda s: 1.5 * s**0.5,
}
INVERSES = {
    "euclidean": lambda y: np.maximum(y, 0),
    "entropy": lambda y: np.exp(np.minimum(y, 9) - 1),
    "sqrt": lambda y: np.minimum(y, -1e-9) ** -2,
    "x^(3/2)": lambda y: (np.maximum(y, 0) / 1.5) ** 2,
}


def real(text):
    return float(Fraction(text))


class Simplices:
    """A bimatrix game with a strict equilibrium at (0, 0)."""

    def __init__(self, rng, kernel):
        n = rng.integers(2, 4)
        self.kernel, self.tables = kernel, rng.integers(-4, 5, (2, n, n))
        self.tables[0, 0, 0] = self.tables[0, 1:, 0].max() + rng.integers(1, 4)
        self.tables[1, 0, 0] = self.tables[1, 0, 1:].max() + rng.integers(1, 4)
        self.model = robustcheck.game(list(self.tables), point=[0, 0])
        self.target, self.pivot, self.reach = np.eye(n)[[0, 0]], 1 / n, 1 / n
        self.basis = np.array([[1] * j + [-j] + [0] * (n - j - 1) for j in range(1, n)], dtype=float)
        self.basis /= np.linalg.norm(self.basis, axis=1)[:, None]

    def choice(self, y):
        y = y - y.max(axis=-1, keepdims=True)
        low, high = (np.full((*y.shape[:-1], 1), SLOPES[self.kernel](s)) for s in (0.3, 1.0))
        for _ in range(0 if self.kernel == "entropy" else 24):
            middle = (low + high) / 2
            over = INVERSES[self.kernel](y + middle).sum(axis=-1, keepdims=True) > 1
            low, high = np.where(over, low, middle), np.where(over, middle, high)
        x = INVERSES[self.kernel](y + high)
        return x / x.sum(axis=-1, keepdims=True)

    def field(self, x):
        return np.stack([x[:, 1] @ self.tables[0].T, x[:, 0] @ self.tables[1]], axis=1)

    def payoffs(self, x):
        return (self.field(x) * x).sum(axis=-1)


class Boxes:
    """Two players on [0, 1], with cubic payoffs and a robust equilibrium at a random corner."""

    def __init__(self, rng, kernel):
        self.kernel, self.target = kernel, rng.integers(0, 2, (2, 1))
        self.weights = np.array([-rng.integers(1, 4, 2), *rng.integers(-3, 7, (3, 2))])
        r = [f"(1 - {x})" if top else x for x, top in zip("pq", self.target[:, 0], strict=True)]
        players = {
            x.upper(): {
                "variables": [x],
                "constraints": [f"0 <= {x} <= 1"],
                "payoff": f"{r[i]}*({a} + ({b})*{r[i]} + ({c})*{r[1 - i]} + ({d})*{r[i]}*{r[1 - i]})",
            }
            for i, (x, (a, b, c, d)) in enumerate(zip("pq", self.weights.T, strict=True))
        }
        point = dict(zip("pq", self.target[:, 0].tolist(), strict=True))
        self.model = robustcheck.load({"players": players, "point": point})
        self.pivot, self.reach, self.basis = 0.5, 0.5, np.ones((1, 1))

    def choice(self, y):
        return np.minimum(INVERSES[self.kernel](y), 1)

    def field(self, x):
        r, (a, b, c, d) = np.abs(x - self.target)[..., 0], self.weights
        return (a + 2 * b * r + (c + 2 * d * r) * r[:, ::-1])[..., None] * (1 - 2 * self.target)

    def payoffs(self, x):
        r, (a, b, c, d) = np.abs(x - self.target)[..., 0], self.weights
        return r * (a + b * r + (c + d * r) * r[:, ::-1])


def random_case(rng):
    kernel = str(rng.choice(list(SLOPES)))
    world = (Simplices, Boxes)[rng.integers(2)](rng, kernel)
    options = {
        "regularizer": kernel,
        "algorithm": str(rng.choice(["ftrl", "ftrl", "mirror-descent"])),
        "distribution": str(rng.choice(["gaussian", "uniform", "sign"])),
        "noise": float(rng.choice([0, 0.25, 1, 3])),
        "step_exponent": float(rng.choice([0, 0, 0.2, 0.6])),
        "step_size": float(rng.choice([0.02, 0.2, 1])),
        "confidence": float(rng.choice([0.5, 0.9])),
        "tolerance": float(rng.choice([0.001, 0.05])),
    }
    if rng.random() < 0.25:
        options |= {"feedback": "payoff", "radius_exponent": float(rng.choice([0.02, 0.1]))}
    return world, options


def hold(world, options, claims, rng, runs=200, most_steps=120):
    """Start on the edge of the region. Returns how much of each allowance the runs used."""
    names, rays = [x for own in world.model.variable_names for x in own], claims["rays"]
    z = np.array([[real(ray["direction"].get(x, 0)) for x in names] for ray in rays])
    start, speed, lag = (np.array([real(ray[key]) for ray in rays]) for key in ("start", "speed", "lag"))
    stay = np.array([real(ray["stay"]) if ray["stay"] else -np.inf for ray in rays])
    y = np.tile(np.linalg.lstsq(z, -start, rcond=None)[0].reshape(world.target.shape), (runs, 1, 1))
    draw = {
        "gaussian": rng.standard_normal,
        "uniform": lambda size: rng.uniform(-1, 1, size),
        "sign": lambda size: rng.choice([-1.0, 1.0], size),
    }[options["distribution"]]
    envelope, lazy = claims["envelope"], options["algorithm"] == "ftrl"
    (left, strayed), clock = np.zeros((2, runs), dtype=bool), 0.0
    for t in range(1, most_steps):
        x, leads = world.choice(y), -y.reshape(runs, -1) @ z.T
        left |= (leads < stay - 1e-7).any(axis=1)
        strayed |= lazy & (leads < start - lag + speed * clock - 1e-7).any(axis=1)
        if t >= int(envelope["steps"] or most_steps):
            strayed |= np.abs(x - world.target).max(axis=(1, 2)) > real(envelope["tolerance"]) + 1e-6
        if "radius" in claims:
            radius, count = real(claims["radius"]) / t ** options["radius_exponent"], len(world.basis)
            w = world.basis[rng.integers(count, size=(runs, 2))] * rng.choice([-1, 1], (runs, 2, 1))
            seen = world.payoffs(x + radius / world.reach * (world.pivot - x) + radius * w)
            signal = count / radius * (seen + options["noise"] * draw(seen.shape))[..., None] * w
        else:
            signal = world.field(x) + options["noise"] * draw(y.shape)
        step = real(claims["step_size"]) / t ** options["step_exponent"]
        if not lazy and isinstance(world, Boxes):  # On a simplex it is covered only where it is FTRL.
            with np.errstate(divide="ignore"):
                y = y.clip(*SLOPES[world.kernel](np.array([0.0, 1.0])))
        y, clock = y + step * signal, clock + step
    for failed, chance in ((left, claims["probability"]), (left | strayed, envelope["probability"])):
        assert stats.binom.sf(failed.sum() - 1, runs, 1 - real(chance)) > 1e-7, (options, claims)
    return left.mean(), 1 - real(claims["probability"])


def handmade(result, rng):
    """The claims that the checker derives from a witness with other choices, if it accepts them."""
    from robustcheck.check.certificate import issue

    witness = json.loads(json.dumps(result.witness))
    region = witness["region"]
    region["shares"] = [str(Fraction(x) * int(rng.integers(5, 15)) / 10) for x in region["shares"]]
    region["leads"] = [str(Fraction(x) + Fraction(int(rng.integers(-2, 5)), 10)) for x in region["leads"]]
    region |= {"within": [None] * len(region["leads"]), "pace": "19/20", "strength": "3/2"}
    with contextlib.suppress(InvalidCertificate):
        return issue("learning", result.model, result.question, witness).claims
    return {}


def test_no_bound_is_beaten():
    rng, used = np.random.default_rng(0), []
    for _ in range(20):
        world, options = random_case(rng)
        if "rays" in (result := robustcheck.guarantee(world.model, **options)).claims:
            for claims in filter(None, (result.claims, handmade(result, rng))):
                used.append(hold(world, options, claims, rng, most_steps=60))
    assert len(used) > 15 and max(seen for seen, _ in used) > 0.01


def test_a_false_bound_would_be_noticed():
    rng = np.random.default_rng(1)
    world = Simplices(rng, "entropy")
    options = {"algorithm": "ftrl", "distribution": "gaussian", "noise": 1, "step_exponent": 0}
    claims = robustcheck.guarantee(world.model, **options).claims
    with pytest.raises(AssertionError):
        hold(world, options | {"noise": 30}, claims, rng)


def leaves(node, path=()):
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from leaves(child, (*path, str(key)))
    if path:
        yield ".".join(path), node


def mutate(result, values):
    """Every change to a claim is rejected, and no change ends in another kind of error. Yields those accepted."""
    for path, old in leaves(stored(result)):
        for value in values:
            with contextlib.suppress(InvalidCertificate, InputError):
                robustcheck.verify(forged(result, path, value))
                if value != old and "#note" not in path:
                    assert path.split(".")[0] in ("model", "question", "witness"), (path, value)
                    yield path, value


def test_only_idle_fields_can_be_changed(game):
    result = robustcheck.guarantee(game("coordination"), noise=2, start="[0.9,0.1],[0.8,0.2]")
    accepted = {path for path, _ in mutate(result, ["7/3", "1/7", None, []])}
    idle = {"model.title", "model.finite.point", "model.finite.players", "question.confidence"}
    idle.add("question.point")  # None stands for the model's own.
    assert {".".join(path.split(".")[:3]) for path in accepted} <= idle
