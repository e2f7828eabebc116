"""The checker's bound on the chance of a setback, tabulated in floating point so that it can be inverted."""

import math
from functools import lru_cache

import numpy as np
from flint import fmpq

from robustcheck.check.learning import tails
from robustcheck.errors import Undecided
from robustcheck.search.learning.rounding import decimal


class Risks:
    """log risk is convex in the strength A, so its chords err on the safe side."""

    def __init__(self, rho: fmpq) -> None:
        self.rho = float(rho)
        strengths = np.geomspace(0.1, 400, 80) if rho else np.array([1e-3, 20])
        logs = np.array([math.log(tails.risk(decimal(a), rho)) for a in strengths])
        kept = (logs < 0) & (logs > math.log(2 * tails.LEAST_RISK))
        self.strengths, self.logs = strengths[kept], logs[kept]
        if kept.sum() < 2:
            raise Undecided("the radius exponent is too close to 1/2")

    def strength_for(self, risk: float) -> float:
        return float(np.interp(-math.log(risk), -self.logs, self.strengths))

    def log_total(self, strengths: np.ndarray) -> float:
        """Of the sum over rays. It keeps its slope past the table, so that trials stay ordered."""
        inside = strengths.clip(self.strengths[0], self.strengths[-1])
        return float(np.logaddexp.reduce(np.interp(inside, self.strengths, self.logs) + inside - strengths))

    def largest_step(self, reaches: np.ndarray, allowed: float) -> float:
        """The largest γ that keeps the total within `allowed`, where A = reach / γ^(1−ρ) on each ray."""
        least = reaches.min()
        low, high = self.strength_for(allowed), self.strength_for(allowed / len(reaches))
        while high > 1.002 * low and reaches.max() > least:
            middle = (low + high) / 2
            fits = self.log_total(middle / least * reaches) <= math.log(allowed)
            low, high = (low, middle) if fits else (middle, high)
        return float(np.clip((least / high) ** (1 / (1 - self.rho)), 0, 1e100))

    def depths(self, strength: float, drifts: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """D/γ at which each ray has this strength."""
        return drifts * (strength * variances / drifts**2) ** (1 / (1 - self.rho))


risks_for = lru_cache(16)(Risks)
