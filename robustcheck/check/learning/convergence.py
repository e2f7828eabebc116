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
from robustcheck.check.learning.obstacles import is_lazy, require_sampling_exponent
from robustcheck.check.learning.standings import Standing
from robustcheck.errors import Undecided
from robustcheck.formulas.expression import ONE, ZERO
from robustcheck.formulas.intervals import INF, NEG_INF
from robustcheck.formulas.printing import exact_text
from robustcheck.formulas.reals import bounds, rounded
from robustcheck.formulas.syntax import literal
from robustcheck.models.documents import Document, rational, table
from robustcheck.models.games.polyhedra import inner
from robustcheck.models.learning.dynamics import Dynamics


def short(value: Any, up: bool) -> Any:
    """A bound with few enough digits to store."""
    return value if isinstance(value, fmpq) and value.height_bits() <= 40 else rounded(value, up, 12)


class Basin:
    """A robust point under one learning setup."""

    def __init__(self, dynamics: Dynamics, players: Sequence[Standing]) -> None:
        require_sampling_exponent(dynamics.setup)
        self.dynamics, self.setup, self.rho = dynamics, dynamics.setup, tails.growth(dynamics.setup)
        self.kernel = Kernel(self.setup.regularizer)
        self.corners = [Corner(player, self.kernel) for player in players]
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
        chosen = self._read(witness)
        step, shares = chosen["step_size"], chosen["shares"]
        pushes = self.pushes(shares, chosen["radius"], chosen["settled"])
        entries, exits, noisy, clock = [], ZERO, 0, ZERO
        for k, (stay, push) in enumerate(zip(self.thresholds(shares), pushes, strict=True)):
            (i, corner, ray), lead, within = self.rays[k], chosen["leads"][k], chosen["within"][k]
            stay, drift = short(stay, up=True), short(push.drift, up=False)
            finite = push.variance is not INF and push.setback is not INF
            require(drift > 0 and finite, "the drift is not proved positive on the region")
            require(stay <= lead, "the start is outside the region")
            if self.eager[k]:
                kept = stay <= corner.lead_within(ray, ZERO).low
                require(push.sure and kept, "noise can push mirror descent off the point")
            if within is not None:
                reached = within >= 0 and corner.lead_within(ray, within).low >= lead
                require(reached, "a start within the stated distance may lack the stated lead")
            risk = ZERO if stay is NEG_INF or push.sure else self._exit_risk(push, (lead - stay) / step)
            speed, lag = drift, ZERO
            if push.variance:
                speed = short(chosen["pace"] * drift, up=False)
                depth = tails.depth_for(chosen["strength"], drift - speed, push.variance, self.rho)
                lag = short((depth + push.setback) * step, up=True)
                require(lag is not INF, "the envelope is too wide to hold")
            goal = corner.threshold(ray, corner.radius_for(tolerance))
            exits, noisy = exits + risk, noisy + bool(push.variance)
            clock = max(clock, (goal + (lag - lead)) / (step * speed))
            names = self.dynamics.game.variable_names[i]
            numbers = {"stay": stay, "start": lead, "within": within, "drift": drift, "risk": risk}
            numbers |= {"speed": speed, "lag": lag}
            entries.append(
                {
                    "player": self.dynamics.game.player_names[i],
                    "direction": {names[j]: exact_text(entry) for j, entry in sorted(ray.direction.items())},
                    **{key: None if x is None or x is NEG_INF else str(x) for key, x in numbers.items()},
                }
            )
        steps = rates.first_time(clock, self.setup.step_exponent)
        failures = noisy * tails.risk(chosen["strength"], self.rho)
        return {
            **{key: str(chosen[key]) for key in ("step_size", "radius") if chosen[key]},
            "probability": str(short(max(ZERO, 1 - exits), up=False)),
            "rate": rates.rate(self.corners, self.kernel, step),
            "envelope": {
                "probability": str(short(max(ZERO, 1 - exits - failures), up=False)),
                "tolerance": str(tolerance),
                "steps": None if steps is None else str(steps),
            },
            "rays": entries,
        }

    def _read(self, witness: Any) -> Document:
        """The witness's numbers, with those that the question fixes. The witness cannot override them."""
        setup, count = self.setup, len(self.rays)
        fixed: Document = {
            "step_size": setup.step_size,
            "radius": setup.radius,
            "settled": None,
            "leads": self.own_leads,
        }
        fixed |= {} if setup.feedback == "payoff" else {"radius": ZERO, "settled": ZERO}
        keys = ["shares", "within", "pace", "strength", *(key for key in fixed if fixed[key] is None)]
        lengths = {"shares": len(self.corners), "within": count, "leads": count}
        for key, source in table(witness, "witness.region", keys).items():
            if key in lengths:
                require(
                    isinstance(source, list) and len(source) == lengths[key], f"{key} has the wrong length"
                )
                fixed[key] = [None if x is None and key == "within" else _number(x) for x in source]
            else:
                fixed[key] = _number(source)
        require(fixed["step_size"] > 0 and fixed["strength"] > 0, "the step and strength must be positive")
        require(0 < fixed["pace"] < 1, "the pace is not in (0, 1)")
        require(all(0 < share <= 1 for share in fixed["shares"]), "a share is not in (0, 1]")
        fits = setup.feedback != "payoff" or 0 < fixed["settled"] <= fixed["radius"] < self.dynamics.reach
        require(fits, "the sampling radius does not fit around the pivot")
        return fixed

    def _exit_risk(self, push: Push, depth: fmpq) -> fmpq:
        """`depth` is how far inside the region the start is, in steps."""
        if depth <= push.setback or not push.variance:
            return ONE
        return tails.risk(tails.strength(push.drift, depth - push.setback, push.variance, self.rho), self.rho)


def _number(source: Any) -> fmpq:
    value = literal(source) if isinstance(source, str) else None
    value = rational(source, "witness") if value is None else value
    require(value.height_bits() <= 4000, "a number of the witness is too long")
    return value
