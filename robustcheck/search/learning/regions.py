"""Chooses the region of a guarantee, with the step, sampling radius and start that the user left open.

A large region is hard to leave but has a weak drift, so each player's share of its set is searched for.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from robustcheck.check.learning import tails
from robustcheck.check.learning.convergence import Basin, short
from robustcheck.formulas.expression import ONE, ZERO
from robustcheck.formulas.reals import rounded, to_float
from robustcheck.models.documents import Document
from robustcheck.search.learning.starts import decimal, start_distances

ANY_STEP = 0.1  # stated when every step size works
EXIT_SHARE = 0.89  # of the allowed risk; the envelope takes a tenth, and the rest covers rounding
LEAST_DRIFT = 0.1  # of the gap at x*, where the start is open: a larger region would be left too slowly
FEW_PLAYERS = 6  # Up to here each player's share is searched for in turn.
INFEASIBLE, FEASIBLE = 0, 1


class Trial(NamedTuple):
    """`score` orders trials. Among infeasible ones it points towards the feasible."""

    score: tuple[int, float]
    shares: list[fmpq]
    radius: fmpq
    step: float = 0.0
    drifts: Any = None
    variances: Any = None
    leads: Any = None


def _share(u: float) -> fmpq:
    return min(decimal(1 / (1 + math.exp(-u)), 4), fmpq(9999, 10000))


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
    return max(first, second, key=lambda found: found.score)


def _floats(values: Any) -> np.ndarray:
    return np.array([float(min(max(value, -(10**300)), 10**300)) for value in values])


class _Search:
    def __init__(self, basin: Basin, risk: float) -> None:
        self.basin, self.setup, self.risk, self.rho = basin, basin.setup, risk, float(basin.rho)
        self.gaps = np.array([to_float(ray.gap) for _, _, ray in basin.rays])
        self.strengths = np.geomspace(0.01, 400, 100) if self.rho else np.array([1e-3, 20])
        logs = [math.log(tails.risk(decimal(a), basin.rho)) for a in self.strengths]
        self.logs = np.array(logs)
        kept = (self.logs < 0) & (self.logs > math.log(tails.LEAST_RISK))
        self.strengths, self.logs = self.strengths[kept], self.logs[kept]

    def strength_for(self, risk: float) -> float:
        return float(np.interp(-math.log(risk), -self.logs, self.strengths))

    def log_risk(self, strengths: np.ndarray) -> float:
        """Of the sum over rays. It goes on falling past the table, so that trials stay ordered."""
        logs = np.interp(strengths, self.strengths, self.logs) - (
            strengths - np.clip(strengths, *self.strengths[[0, -1]])
        )
        return float(np.logaddexp.reduce(logs))

    def largest_step(self, reaches: np.ndarray) -> float:
        """Where A = reach / γ^(1−ρ) for each ray."""
        allowed = EXIT_SHARE * self.risk
        low, high = self.strength_for(allowed), self.strength_for(allowed / len(reaches))
        for _ in range(12):
            middle = (low + high) / 2
            fits = self.log_risk(middle * reaches / reaches.min()) <= math.log(allowed)
            low, high = (low, middle) if fits else (middle, high)
        return float(np.clip((reaches.min() / high) ** (1 / (1 - self.rho)), 0, 1e100))

    def radius(self, share: fmpq) -> fmpq:
        if self.setup.feedback != "payoff":
            return ZERO
        return self.setup.radius or rounded(self.basin.dynamics.reach * min(share, fmpq(9, 10)), False, 3)

    def trial(self, shares: list[fmpq], radius: fmpq, place: float = 0.0) -> Trial:
        basin, own = self.basin, self.basin.own_leads
        too_small, too_large = (Trial((INFEASIBLE, side * place), shares, radius) for side in (1, -1))
        stays = basin.thresholds(shares)
        if own and any(stay > lead for stay, lead in zip(stays, own, strict=True)):
            return too_small
        pushes = basin.pushes(shares, radius)
        drifts, variances = _floats(p.drift for p in pushes), _floats(p.variance for p in pushes)
        levels, sure = _floats(stays), np.array([p.sure or not p.variance for p in pushes], dtype=bool)
        free = levels <= -1e300
        least = 1e-200 if own or free.all() else LEAST_DRIFT * self.gaps
        if (
            (drifts <= least).any()
            or (levels >= 1e300).any()
            or (variances >= 1e300).any()
            or (basin.eager & ~sure).any()
        ):
            return too_large
        risky = ~(free | sure)
        powers = np.where(risky, drifts ** (1 + self.rho) / variances, np.inf)
        step, leads = float(self.setup.step_size or ANY_STEP), own
        if own is None and (self.setup.step_size is None or not risky.all()):
            inner = basin.thresholds([share / 2 for share in shares])
            leads = [rounded(lead, up=True, digits=9) for lead in inner]
        if own is None and self.setup.step_size and risky.any():
            needed = self.strength_for(EXIT_SHARE * self.risk / risky.sum())
            depths = step * (needed / powers) ** (1 / (1 - self.rho))
            if not (depths < 1e200).all():
                return too_large
            deep = (short(stay + decimal(d), up=True) for stay, d in zip(stays, depths, strict=True))
            leads = [lead if risky[k] else (leads or ())[k] for k, lead in enumerate(deep)]
            score = -float((levels + depths)[risky].mean())
        else:
            depths = np.array(
                [1.0 if free[k] else float(lead - stays[k]) for k, lead in enumerate(leads or ())]
            )
            reaches = (powers * depths ** (1 - self.rho))[risky]
            if not risky.any():
                score = 1e300 * float(
                    np.min(drifts / self.gaps * (1 if own else depths / (1 + depths)), initial=1)
                )
            elif not reaches.min() > 0:
                return too_small
            elif self.setup.step_size:
                score = -self.log_risk(reaches / step ** (1 - self.rho))
            else:
                score = step = self.largest_step(reaches)
        if step < 1e-250:
            return too_large
        return Trial((FEASIBLE, score), shares, radius, step, drifts, variances, leads)

    def best(self) -> Trial:
        count = len(self.basin.corners)
        best = self.trial([ONE] * count, self.radius(ONE))
        if best.score[0] == FEASIBLE:
            return best

        def alike(u: float) -> Trial:
            return self.trial([_share(u)] * count, self.radius(_share(u)), u)

        best = _golden(alike, -8, 5, 10)
        if best.score[0] != FEASIBLE or best.shares[0] < _share(-7.5):
            best = max(best, _golden(alike, -60, 10, 18), key=lambda found: found.score)
        if count > FEW_PLAYERS or best.score[0] != FEASIBLE:
            return best
        for i in range(count if count > 1 and self.basin.own_leads else 0):

            def alone(u: float, i: int = i, base: Trial = best) -> Trial:
                shares = [
                    (_share(u) if u < math.inf else ONE) if j == i else s for j, s in enumerate(base.shares)
                ]
                return self.trial(shares, base.radius, min(u, 99))

            centre = math.log(best.shares[i] / (1 - best.shares[i]))
            best = max(
                best, alone(math.inf), _golden(alone, centre - 4, centre + 6, 10), key=lambda t: t.score
            )
        if best.radius and not self.setup.radius:
            base, centre = best, math.log(best.radius / self.basin.dynamics.reach)
            other = _golden(
                lambda u: self.trial(base.shares, self.radius(_share(u)), u), centre - 3, centre + 5, 10
            )
            best = max(best, other, key=lambda found: found.score)
        return best

    def envelope(self, best: Trial, tolerance: fmpq) -> Document:
        """The split of the drift into speed and reserve that reaches the tolerance soonest."""
        goals = (corner.threshold(ray, corner.radius_for(tolerance)) for _, corner, ray in self.basin.rays)
        distances = np.clip(_floats(goals) - _floats(best.leads), 0, 1e100)
        noisy = best.variances > 0
        strength = 1.001 * self.strength_for(self.risk / 10 / max(1, noisy.sum()))
        paces = np.linspace(0.05, 0.95, 19)[:, None]
        lags = (strength * best.variances / ((1 - paces) * best.drifts) ** (1 + self.rho)) ** (
            1 / (1 - self.rho)
        )
        times = np.max((lags + distances / best.step) / (paces * best.drifts), axis=1, initial=0)
        return {"pace": str(fmpq(int(np.argmin(times)) + 1, 20)), "strength": str(decimal(strength, 5))}


def propose_region(basin: Basin, risk: float, tolerance: fmpq) -> Document | None:
    """The witness `region`, aiming at a chance of failure of at most `risk`; None if no region is found."""
    with np.errstate(all="ignore"):
        search = _Search(basin, risk)
        best = search.best()
        if best.score[0] != FEASIBLE:
            return None
        region = {"shares": list(map(str, best.shares)), **search.envelope(best, tolerance)}
        region["within"] = start_distances(basin, best.leads)
    if basin.setup.step_size is None:
        region["step_size"] = str(rounded(decimal(best.step), up=False, digits=3))
    if best.radius and not basin.setup.radius:
        region["radius"] = str(best.radius)
    if basin.own_leads is None:
        region["leads"] = list(map(str, best.leads))
    return region
