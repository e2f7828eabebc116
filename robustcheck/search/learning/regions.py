"""Chooses the region of a guarantee, with the step, sampling radius and start that the user left open.

A large region is hard to leave but has a weak drift, so each player's share of its set is searched for.
"""

import math
from collections.abc import Callable
from functools import partial
from operator import attrgetter, sub
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from robustcheck.check.learning.convergence import MAX_BITS, Basin, short
from robustcheck.formulas.expression import ONE, ZERO
from robustcheck.formulas.reals import rounded, to_float
from robustcheck.models.documents import Document
from robustcheck.search.learning.risks import risks_for
from robustcheck.search.learning.rounding import HUGE, decimal, floats
from robustcheck.search.learning.starts import start_distances

ANY_STEP = 0.1  # stated when every step size works
EXIT_SHARE = 0.89  # of the allowed risk; the envelope takes a tenth, and the rest covers rounding
LEAST_DRIFT = 0.1  # of the gap at x*, where the start is open: in a larger region play would be too slow
WARM_UP = 1000  # steps in which an open sampling radius shrinks to the one that the drift is proved for
FEW_PLAYERS = 6  # Up to here each player's share is searched for in turn.


class Trial(NamedTuple):
    """`score` is (feasible, merit). Among infeasible trials the merit points towards the feasible ones."""

    score: tuple[bool, float]
    shares: list[fmpq]
    settled: fmpq = ZERO
    step: float = 0.0
    drifts: Any = None
    variances: Any = None
    setbacks: Any = None
    risky: Any = None  # the rays on which noise can end the guarantee
    leads: Any = None


def _best(*trials: Trial) -> Trial:
    return max(trials, key=attrgetter("score"))


def _share(u: float) -> fmpq:
    return ONE if u == math.inf else min(decimal(1 / (1 + math.exp(-u)), 4), fmpq(9999, 10000))


def _golden(trial: Callable[[float], Trial], low: float, high: float, count: int) -> Trial:
    ratio = (math.sqrt(5) - 1) / 2
    a, b = high - ratio * (high - low), low + ratio * (high - low)
    first, second = trial(a), trial(b)
    for _ in range(count - 2):
        if first.score >= second.score:
            high, b, second = b, a, first
            first = trial(a := high - ratio * (high - low))
        else:
            low, a, first = a, b, second
            second = trial(b := low + ratio * (high - low))
    return _best(first, second)


class _Search:
    def __init__(self, basin: Basin, risk: float) -> None:
        self.basin, self.setup, self.risk, self.risks = basin, basin.setup, risk, risks_for(basin.rho)
        self.gaps = np.array([to_float(ray.gap) for _, _, ray in basin.rays])
        self.eager = np.array(basin.eager, dtype=bool)

    def settled(self, u: float) -> fmpq:
        """A sampling radius to prove the drift for."""
        if self.setup.feedback != "payoff":
            return ZERO
        radius = rounded(self.basin.dynamics.reach * min(_share(u), fmpq(9, 10)), up=False, digits=3)
        return min(radius, self.setup.radius or radius)

    def radius(self, settled: fmpq) -> fmpq:
        """δ_1. A large one lowers the variance for good, and its bias soon fades."""
        if self.setup.radius or not settled:
            return self.setup.radius or ZERO
        steps = min(max(0.01 / float(self.setup.step_size or 1e-9), 1), WARM_UP)
        wide = settled * decimal(steps ** float(self.setup.radius_exponent), 3)
        return max(settled, rounded(min(wide, self.basin.dynamics.reach * 9 / 10), up=False, digits=3))

    def trial(self, shares: list[fmpq], settled: fmpq, place: float = 0.0) -> Trial:
        """`place` grows with the region."""
        basin, leads, rho = self.basin, self.basin.own_leads, self.risks.rho
        too_small, too_large = Trial((False, place), shares), Trial((False, -place), shares)
        stays = basin.thresholds(shares)
        if leads and any(stay > lead for stay, lead in zip(stays, leads, strict=True)):
            return too_small
        pushes = basin.pushes(shares, self.radius(settled), settled)
        drifts, variances, setbacks = (floats(push[k] for push in pushes) for k in range(3))
        levels, sure = floats(stays), np.array([push.sure for push in pushes], dtype=bool)
        free = levels <= -HUGE
        least = 1e-150 if leads or free.all() else LEAST_DRIFT * self.gaps
        if ((drifts <= least) | (levels + variances + setbacks >= HUGE) | (self.eager & ~sure)).any():
            return too_large
        risky, allowed = ~(free | sure), EXIT_SHARE * self.risk
        step, powers = float(self.setup.step_size or ANY_STEP), drifts ** (1 + rho) / variances
        if solves_start := leads is None and self.setup.step_size and risky.any():
            needed = self.risks.strength_for(allowed / risky.sum())
            depths = np.where(risky, step * (self.risks.depths(needed, drifts, variances) + setbacks), 0)
            if not (depths < HUGE).all():
                return too_large
            leads = [short(stay + decimal(depth), up=True) for stay, depth in zip(stays, depths, strict=True)]
        found = Trial((True, 0.0), shares, settled, step, drifts, variances, setbacks, risky, leads)
        if solves_start:
            merit = -(levels + depths).mean()
        elif not risky.any():
            merit = HUGE * np.min(drifts / self.gaps, initial=1) * (1 if leads else float(min(shares)))
        elif leads is None:  # With both open, the largest step would want a start that is all but on x*.
            merit = powers[risky].min() * float(min(shares)) ** (1 - rho)
        elif self.setup.step_size:
            depths = np.maximum(floats(map(sub, leads, stays)) / step - setbacks, 0)
            merit = -self.risks.log_total((powers * depths ** (1 - rho))[risky])
        else:
            merit = self.largest_step(found, stays)
        return found._replace(score=(True, merit))

    def largest_step(self, trial: Trial, stays: list[Any]) -> float:
        """Setbacks may take a tenth of the start's depth."""
        risky, rho = trial.risky, self.risks.rho
        depths, setbacks = floats(map(sub, trial.leads, stays))[risky], trial.setbacks[risky]
        powers = (trial.drifts ** (1 + rho) / trial.variances)[risky]
        reaches = powers * (np.where(setbacks > 0, 0.9, 1) * depths) ** (1 - rho)
        step = self.risks.largest_step(reaches, EXIT_SHARE * self.risk) if reaches.min() > 0 else 0
        return min(step, np.min((depths / setbacks / 10)[setbacks > 0], initial=HUGE))

    def completed(self, best: Trial) -> Trial:
        """With a start, a quarter of the way out to the region's edge, and a step, where they are open.

        The step is zero if there is no start that a witness can hold.
        """
        if best.leads is None:
            inner = self.basin.thresholds([share / 4 for share in best.shares])
            best = best._replace(leads=[short(lead, up=True) for lead in inner])
            if not all(isinstance(lead, fmpq) and lead.height_bits() <= MAX_BITS for lead in best.leads):
                return best._replace(step=0.0)
        if self.setup.step_size or not best.risky.any():
            return best
        return best._replace(step=self.largest_step(best, self.basin.thresholds(best.shares)))

    def best(self) -> Trial:
        count = len(self.basin.corners)

        def alike(u: float) -> Trial:
            return self.trial([_share(u)] * count, self.settled(u), min(u, 20))

        if (best := alike(math.inf)).score[0]:
            return best
        best = _golden(alike, -7, 5, 9)
        if not best.score[0] or not _share(-6.5) < best.shares[0] < _share(4.5):
            best = _best(best, _golden(alike, -70, 10, 18))
        if count > FEW_PLAYERS or not best.score[0]:
            return best
        for i in range(count if count > 1 and self.basin.own_leads else 0):
            alone, centre = partial(self._alone, best, i), math.log(best.shares[i] / (1 - best.shares[i]))
            best = _best(best, alone(math.inf), _golden(alone, centre - 4, centre + 6, 9))
        if best.settled:
            shares, centre = best.shares, math.log(best.settled / self.basin.dynamics.reach)
            best = _best(
                best, _golden(lambda u: self.trial(shares, self.settled(u), u), centre - 4, centre + 4, 9)
            )
        return best

    def _alone(self, base: Trial, player: int, u: float) -> Trial:
        shares = [_share(u) if i == player else share for i, share in enumerate(base.shares)]
        return self.trial(shares, base.settled, min(u, 20))

    def envelope(self, best: Trial, tolerance: fmpq) -> Document:
        """The split of the drift into speed and reserve that reaches the tolerance soonest."""
        goals = (corner.threshold(ray, corner.radius_for(tolerance)) for _, corner, ray in self.basin.rays)
        distances = np.clip(floats(goals) - floats(best.leads), 0, 1e100)
        strength = 1.001 * self.risks.strength_for(
            self.risk / 10 / max(1, int(np.count_nonzero(best.variances)))
        )
        paces = np.linspace(0.05, 0.95, 19)[:, None]
        lags = self.risks.depths(strength, (1 - paces) * best.drifts, best.variances)
        times = np.max((lags + distances / best.step) / (paces * best.drifts), axis=1, initial=0)
        return {"pace": str(fmpq(int(np.argmin(times)) + 1, 20)), "strength": str(decimal(strength, 5))}


def propose_region(basin: Basin, risk: float, tolerance: fmpq) -> Document | None:
    """The witness `region`, aiming at a chance of failure of at most `risk`; None if no region is found."""
    with np.errstate(all="ignore"):
        search = _Search(basin, risk)
        best = search.best()
        if not best.score[0] or not (best := search.completed(best)).step > 1e-250:
            return None
        region = {"shares": list(map(str, best.shares)), **search.envelope(best, tolerance)}
        region["within"] = start_distances(basin, best.leads)
    if basin.setup.step_size is None:
        region["step_size"] = str(rounded(decimal(best.step), up=False, digits=3))
    if best.settled:
        region["settled"] = str(best.settled)
        region |= {} if basin.setup.radius else {"radius": str(search.radius(best.settled))}
    if basin.own_leads is None:
        region["leads"] = list(map(str, best.leads))
    return region
