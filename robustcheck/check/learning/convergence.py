"""Theorems 2 and 4 with constants: a region of scores that FTRL is unlikely to leave, and converges in."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from flint import fmpq

from robustcheck.check.certificate import require
from robustcheck.check.learning import rates, tails
from robustcheck.check.learning.corners import Corner, Ray
from robustcheck.check.learning.drift import Drift, Push
from robustcheck.check.learning.kernels import Kernel
from robustcheck.check.learning.obstacles import is_lazy, require_sampling_exponent, views
from robustcheck.errors import Undecided
from robustcheck.formulas.expression import ONE, ZERO
from robustcheck.formulas.intervals import INF, NEG_INF
from robustcheck.formulas.printing import exact_text
from robustcheck.formulas.reals import bounds, rounded
from robustcheck.models.documents import Document, rational, table
from robustcheck.models.games.game import Profile
from robustcheck.models.games.polyhedra import inner
from robustcheck.models.learning.dynamics import Dynamics


def short(value: Any, up: bool) -> Any:
    """A bound with few enough digits to store."""
    return value if isinstance(value, fmpq) and value.height_bits() <= 40 else rounded(value, up, 12)


class Basin:
    """A robust point under one learning setup. `players` are the point's claims in the 2-norm."""

    def __init__(self, dynamics: Dynamics, profile: Profile, players: Sequence[Document]) -> None:
        require_sampling_exponent(dynamics.setup)
        self.dynamics, self.setup, self.rho = dynamics, dynamics.setup, tails.growth(dynamics.setup)
        self.kernel = Kernel(self.setup.regularizer)
        margins = (INF if (low := p["margin"]["lower"]) == "inf" else fmpq(low) for p in players)
        parts = zip(dynamics.sets, profile, views(dynamics, profile), margins, strict=True)
        self.corners = [Corner(a, action, view, self.kernel, margin) for a, action, view, margin in parts]
        self.rays = [(i, corner, ray) for i, corner in enumerate(self.corners) for ray in corner.rays]
        self.pushes = Drift(dynamics, self.corners)
        self.eager = [self._is_eager(corner, ray) for _, corner, ray in self.rays]

    def _is_eager(self, corner: Corner, ray: Ray) -> bool:
        """Whether mirror descent forgets any lead beyond the one that reaches x*."""
        if is_lazy(self.setup, self.kernel, corner.actions):
            return False
        if corner.actions.shape != "box":
            raise Undecided("with a regularizer that is not steep, mirror descent is not FTRL; use FTRL")
        return not (ray.steepness and self.kernel.steep)

    @cached_property
    def own_leads(self) -> list[fmpq] | None:
        """The leads of the user's start, rounded down."""
        if (scores := self.dynamics.scores) is None:
            return None
        return [short(bounds(-inner(ray.direction, scores[i])).low, up=False) for i, _, ray in self.rays]

    def thresholds(self, shares: Sequence[fmpq]) -> list[Any]:
        return [corner.threshold(ray, shares[i] * ray.span) for i, corner, ray in self.rays]

    def claims(self, witness: Any, tolerance: fmpq) -> Document:
        """The guarantee that a witness gives. The witness only chooses: every bound is derived here."""
        setup = self.setup
        choices = {
            "step_size": setup.step_size is None,
            "radius": setup.feedback == "payoff" and setup.radius is None,
            "leads": self.own_leads is None,
        }
        keys = ["shares", "within", "pace", "strength", *(key for key, is_open in choices.items() if is_open)]
        witness = table(witness, "witness.region", keys)
        step = setup.step_size or _number(witness["step_size"])
        found: Document = {"step_size": str(step)}
        radius = ZERO
        if setup.feedback == "payoff":
            radius = _number(witness["radius"]) if choices["radius"] else self.dynamics.radius
            require(0 < radius < self.dynamics.reach, "the sampling radius does not fit around the pivot")
            found["radius"] = str(radius)
        shares = _numbers(witness["shares"], len(self.corners))
        leads = _numbers(witness["leads"], len(self.rays)) if self.own_leads is None else self.own_leads
        pace, strength = _number(witness["pace"]), _number(witness["strength"])
        require(step > 0 and strength > 0 and 0 < pace < 1, "the step, strength or pace is out of range")
        require(all(0 < share <= 1 for share in shares), "a share is not in (0, 1]")
        require(len(witness["within"]) == len(self.rays), "expected one start distance per ray")
        entries, exits, lags, clock = [], ZERO, ZERO, ZERO
        parts = zip(
            self.thresholds(shares), self.pushes(shares, radius), leads, witness["within"], strict=True
        )
        for (i, corner, ray), eager, (stay, push, lead, within) in zip(
            self.rays, self.eager, parts, strict=True
        ):
            stay, drift = short(stay, up=True), short(push.drift, up=False)
            require(drift > 0 and push.variance is not INF, "the drift is not proved positive on the region")
            require(stay <= lead, "the start is outside the region")
            if eager:
                kept = stay <= corner.lead_within(ray, ZERO).low
                require(push.sure and kept, "noise can push mirror descent off the point")
            if within is not None:
                within = _number(within)
                reached = within >= 0 and corner.lead_within(ray, within).low >= lead
                require(reached, "a start within the stated distance may lack the stated lead")
            leaves = self._exit_risk(push, (lead - stay) / step) if stay is not NEG_INF else ZERO
            speed, lag = drift, ZERO
            if push.variance:
                speed = short(pace * drift, up=False)
                lag = short(step * tails.depth_for(strength, drift - speed, push.variance, self.rho), up=True)
                require(lag is not INF, "the envelope is too wide to hold")
                lags += tails.risk(strength, self.rho)
            goal = corner.threshold(ray, corner.radius_for(tolerance))
            exits, clock = exits + leaves, max(clock, (goal + (lag - lead)) / (step * speed))
            names = self.dynamics.game.variable_names[i]
            entries.append(
                {
                    "player": self.dynamics.game.player_names[i],
                    "direction": {names[k]: exact_text(entry) for k, entry in sorted(ray.direction.items())},
                    "stay": None if stay is NEG_INF else str(stay),
                    "start": str(lead),
                    "within": None if within is None else str(within),
                    **{"drift": str(drift), "risk": str(leaves), "speed": str(speed), "lag": str(lag)},
                }
            )
        steps = rates.first_time(clock, setup.step_exponent)
        return found | {
            "probability": str(short(max(ZERO, 1 - exits), up=False)),
            "rate": rates.rate(self.corners, self.kernel, step),
            "envelope": {
                "probability": str(short(max(ZERO, 1 - exits - lags), up=False)),
                "tolerance": str(tolerance),
                "steps": None if steps is None else str(steps),
            },
            "rays": entries,
        }

    def _exit_risk(self, push: Push, depth: fmpq) -> fmpq:
        if push.sure or not push.variance:
            return ZERO
        return (
            tails.risk(tails.strength(push.drift, depth, push.variance, self.rho), self.rho) if depth else ONE
        )


def _number(source: Any) -> fmpq:
    value = rational(source, "witness")
    require(value.height_bits() <= 2000, "a number of the witness is too long")
    return value


def _numbers(source: Any, count: int) -> list[fmpq]:
    require(isinstance(source, list) and len(source) == count, f"expected a list of {count} numbers")
    return list(map(_number, source))
