"""A learning setup: the algorithm, its feedback and its step sizes, apart from any game."""

from dataclasses import dataclass
from typing import Any

from flint import fmpq

from robustcheck.errors import InputError
from robustcheck.formulas.expression import ONE, ZERO
from robustcheck.models.documents import Document, choice, plain, rational, table
from robustcheck.models.learning.regularizers import Regularizer, read_regularizer

ALGORITHMS = ("ftrl", "mirror-descent")
FEEDBACKS = ("gradient", "payoff")
VARIANCE = {"gaussian": ONE, "uniform": fmpq(1, 3), "sign": ONE}  # at noise 1; also the sub-Gaussian proxy
ALIASES = {"md": "mirror-descent", "spsa": "payoff", "normal": "gaussian", "bounded": "uniform"}
NUMBERS = ("noise", "step_size", "step_exponent", "radius", "radius_exponent")
PLACES = ("start", "dual_start", "pivot")
KEYS = ("algorithm", "regularizer", "two_sided", "feedback", "distribution", *NUMBERS, *PLACES)


@dataclass(frozen=True, eq=False)
class Setup:
    """For t = 1, 2, …: x_t = Q(y_t), and y_{t+1} = y_t + γ_t v̂_t with γ_t = step_size / t^step_exponent.

    Mirror descent puts ∇h(x_t) in place of y_t on the right. A draw is `noise` times a standard normal
    ("gaussian"), a uniform on [−1, 1] ("uniform") or ±1 ("sign"), and all draws are independent.
    "gradient" feedback adds one draw to each entry of v(x_t). "payoff" feedback adds one to each player's
    payoff, sampled at the distance δ_t = radius / t^radius_exponent as `sampling` describes.

    None means that the choice is left open. `start` (x_1), `dual_start` (y_1) and `pivot` are document
    data, which `Dynamics` reads against a game.
    """

    algorithm: str
    regularizer: Regularizer
    feedback: str
    distribution: str
    noise: fmpq
    step_size: fmpq | None
    step_exponent: fmpq
    radius: fmpq | None
    radius_exponent: fmpq
    start: Any = None
    dual_start: Any = None
    pivot: Any = None

    @property
    def variance(self) -> fmpq:
        """The variance σ² of one draw U, which also has E exp(λU) <= exp(λ²σ²/2)."""
        return self.noise**2 * VARIANCE[self.distribution]

    def document(self) -> Document:
        """The data from which `read_setup` builds the same setup, with every default written out."""
        found = {key: getattr(self, key) for key in KEYS if key != "two_sided"}
        found |= {"regularizer": self.regularizer.name, "two_sided": self.regularizer.two_sided}
        if self.feedback != "payoff":
            del found["radius_exponent"]
        return plain({key: value for key, value in found.items() if value is not None})

    def changed(self, **changes: Any) -> "Setup":
        """A copy with other values for some keys; None leaves a key open again."""
        return setup_of(**(self.document() | changes))


def setup_of(**options: Any) -> Setup:
    """A setup from keyword arguments, of which None means the default."""
    return read_setup(plain({key: value for key, value in options.items() if value is not None}))


def read_setup(document: Any) -> Setup:
    given = table(document, "learning", (), KEYS)

    def pick(key: str, options: Any) -> str:
        name = "-".join(str(given.get(key, next(iter(options)))).lower().replace("_", " ").split())
        return choice(ALIASES.get(name, name), key, options)

    numbers = {key: rational(given[key], key) for key in NUMBERS if key in given}
    for key, value in numbers.items():
        if value < 0 or (not value and key in ("step_size", "radius")):
            raise InputError(
                f"{key} must be {'at least 0' if 'exp' in key or key == 'noise' else 'positive'}"
            )
        if key.endswith("exponent") and value > 1:
            raise InputError(f"{key} must be at most 1")
        if value.height_bits() > 1000:
            raise InputError(f"{key} has too many digits (the limit is 300)")
    feedback = pick("feedback", (*FEEDBACKS, "exact"))
    if feedback == "exact" and numbers.get("noise"):
        raise InputError("exact feedback has no noise; use gradient feedback")
    if feedback != "payoff" and (extra := [k for k in ("radius", "radius_exponent", "pivot") if k in given]):
        raise InputError(f"{extra[0]} applies to payoff feedback only")
    if "start" in given and "dual_start" in given:
        raise InputError("give either start (an action) or dual_start (scores), not both")
    if not isinstance(two_sided := given.get("two_sided", False), bool):
        raise InputError("two_sided is true or false")
    return Setup(
        pick("algorithm", ALGORITHMS),
        read_regularizer(given.get("regularizer", "entropy"), two_sided),
        "gradient" if feedback == "exact" else feedback,
        pick("distribution", VARIANCE),
        numbers.get("noise", ONE if feedback == "gradient" else ZERO),
        numbers.get("step_size"),
        numbers.get("step_exponent", ZERO),
        numbers.get("radius"),
        numbers.get("radius_exponent", fmpq(1, 4)),
        *(given.get(key) for key in PLACES),
    )
