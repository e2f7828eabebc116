"""Theorems 2 and 4 with constants: a region of scores that FTRL is unlikely to leave, and converges in."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from flint import fmpq

from robustcheck.check.certificate import require
from robustcheck.check.learning import rates, tails
from robustcheck.check.learning.corners import Corner, Ray
from robustcheck.check.learning.drift import Drift, Push
from robustcheck.check.learning.kernels import Kernel
from robustcheck.check.learning.obstacles import is_lazy, require_sampling_exponent
from robustcheck.check.learning.standings import Standing
from robustcheck.check.spelling import fields
from robustcheck.errors import Undecided
from robustcheck.formulas.expression import ONE, ZERO
from robustcheck.formulas.intervals import INF, NEG_INF
from robustcheck.formulas.printing import exact_text
from robustcheck.formulas.reals import bounds, rounded
from robustcheck.models.documents import Document, rational
from robustcheck.models.games.polyhedra import inner
from robustcheck.models.learning.dynamics import Dynamics

MAX_BITS = 4000  # of a number of the witness


class Choices(NamedTuple):
    """The witness's `region`, completed from the question; docs/certificates/learning.md names the fields."""

    shares: list[fmpq]
    within: list[fmpq | None]
    pace: fmpq
    strength: fmpq
    step_size: fmpq
    radius: fmpq  # zero, like `settled`, under gradient feedback
    settled: fmpq
    leads: list[fmpq]


class Lead(NamedTuple):
    """What is claimed of one ray's lead."""

    stay: Any  # may be −∞
    start: fmpq
    within: fmpq | None
    drift: fmpq
    risk: fmpq
    speed: fmpq
    lag: fmpq


def short(value: Any, up: bool) -> Any:
    """A bound with few enough digits to store: `rounded`, except that a plain fraction stays exact."""
    return value if isinstance(value, fmpq) and value.height_bits() <= 40 else rounded(value, up, 12)


class Basin:
    """A robust point under one learning setup."""

    def __init__(self, dynamics: Dynamics, players: Sequence[Standing], running: bool) -> None:
        require_sampling_exponent(dynamics.setup)
        self.dynamics, self.setup, self.rho = dynamics, dynamics.setup, tails.growth(dynamics.setup)
        self.kernel = Kernel(self.setup.regularizer)
        self.corners = [Corner(player, self.kernel) for player in players]
        self.rays = [(i, corner, ray) for i, corner in enumerate(self.corners) for ray in corner.rays]
        self.pushes = Drift(dynamics, self.corners, running)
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
        """The guarantee that a witness gives. The witness only chooses: every bound is derived here.

        Let every drift be positive while each lead is at least its `stay`, and let the start have such leads.
        Then all leads stay there and x_t → x*, except with the sum of the rays' risks. Except with a further
        risk for each noisy ray, every lead also stays above its start − lag + speed · Γ_t.
        """
        chosen = self._read(witness)
        step, pushes = chosen.step_size, self.pushes(chosen.shares, chosen.radius, chosen.settled)
        stays = self.thresholds(chosen.shares)
        leads = [self._lead(k, stays[k], push, chosen) for k, push in enumerate(pushes)]
        entries, clock = [], ZERO
        for (i, corner, ray), lead in zip(self.rays, leads, strict=True):
            goal = corner.threshold(ray, corner.radius_for(tolerance))
            clock = max(clock, (goal + (lead.lag - lead.start)) / (step * lead.speed))
            names = self.dynamics.game.variable_names[i]
            entries.append(
                {
                    "player": self.dynamics.game.player_names[i],
                    "direction": {names[j]: exact_text(entry) for j, entry in sorted(ray.direction.items())},
                    **{
                        key: None if x is None or x is NEG_INF else str(x)
                        for key, x in lead._asdict().items()
                    },
                }
            )
        steps = rates.first_time(clock, self.setup.step_exponent)
        exits = sum((lead.risk for lead in leads), ZERO)
        failures = sum(bool(push.variance) for push in pushes) * tails.risk(chosen.strength, self.rho)
        return {
            "step_size": str(step),
            **({"radius": str(chosen.radius)} if chosen.radius else {}),
            "probability": str(short(max(ZERO, 1 - exits), up=False)),
            "rate": rates.rate(self.corners, self.kernel, step),
            "envelope": {
                "probability": str(short(max(ZERO, 1 - exits - failures), up=False)),
                "tolerance": str(tolerance),
                "steps": None if steps is None else str(steps),
            },
            "rays": entries,
        }

    def _lead(self, k: int, stay: Any, push: Push, chosen: Choices) -> Lead:
        """Check the hypotheses on one ray, and bound its lead."""
        (_, corner, ray), start, within, step = (
            self.rays[k],
            chosen.leads[k],
            chosen.within[k],
            chosen.step_size,
        )
        stay, drift = short(stay, up=True), short(push.drift, up=False)
        finite = push.variance is not INF and push.setback is not INF
        require(drift > 0 and finite, "the drift is not proved positive on the region")
        require(stay <= start, "the start is outside the region")
        if self.eager[k]:
            kept = stay <= corner.lead_within(ray, ZERO).low
            require(push.sure and kept, "noise can push mirror descent off the point")
        if within is not None:
            reached = within >= 0 and corner.lead_within(ray, within).low >= start
            require(reached, "a start within the stated distance may lack the stated lead")
        risk = ZERO if stay is NEG_INF or push.sure else self._exit_risk(push, (start - stay) / step)
        speed, lag = drift, ZERO
        if push.variance:
            speed = short(chosen.pace * drift, up=False)
            depth = tails.depth_for(chosen.strength, drift - speed, push.variance, self.rho)
            lag = short((depth + push.setback) * step, up=True)
            require(lag is not INF, "the envelope is too wide to hold")
        return Lead(stay, start, within, drift, risk, speed, lag)

    def _exit_risk(self, push: Push, depth: fmpq) -> fmpq:
        """`depth` is how far inside the region the start is, in steps."""
        if depth <= push.setback or not push.variance:
            return ONE
        return tails.risk(tails.strength(push.drift, depth - push.setback, push.variance, self.rho), self.rho)

    def _read(self, witness: Any) -> Choices:
        """The witness's numbers, with those that the question fixes. The witness cannot override them."""
        setup, sampled = self.setup, self.setup.feedback == "payoff"
        known: Document = {"step_size": setup.step_size, "leads": self.own_leads}
        known |= {"radius": setup.radius} if sampled else {"radius": ZERO, "settled": ZERO}
        keys = [key for key in Choices._fields if known.get(key) is None]
        lengths = {"shares": len(self.corners), "within": len(self.rays), "leads": len(self.rays)}
        for key, source in fields(witness, "witness.region", keys).items():
            if key in lengths:
                require(
                    isinstance(source, list) and len(source) == lengths[key], f"{key} has the wrong length"
                )
                known[key] = [None if x is None and key == "within" else _bounded(x) for x in source]
            else:
                known[key] = _bounded(source)
        chosen = Choices(**known)
        require(chosen.step_size > 0 and chosen.strength > 0, "the step and strength must be positive")
        require(0 < chosen.pace < 1, "the pace is not in (0, 1)")
        require(all(0 < share <= 1 for share in chosen.shares), "a share is not in (0, 1]")
        fits = not sampled or 0 < chosen.settled <= chosen.radius < self.dynamics.reach
        require(fits, "the sampling radius does not fit around the pivot")
        return chosen


def _bounded(source: Any) -> fmpq:
    value = rational(source, "witness")
    require(value.height_bits() <= MAX_BITS, "a number of the witness is too long")
    return value
