"""The chance that noise ever sets a lead back by a given amount.

Lemma 2 of theorems/robust_theorem_2.md and the lemma of theorems/robust_theorem_4.md: with steps γ/t^q, drift c
and variance s² t^(2p), the lead ever falls D below its start with probability at most `risk(A, ρ)`, where

    ρ = max(2p − q, 0)/(1 − q)    and    A = c^(1+ρ) (D/γ)^(1−ρ) / s².
"""

from functools import lru_cache
from typing import Any

from flint import arb, fmpq

from robustcheck.formulas.expression import ONE, ZERO
from robustcheck.formulas.intervals import INF, PRECISION, Interval, ends, working_precision
from robustcheck.formulas.reals import rounded
from robustcheck.models.learning.setup import Setup

LEAST_RISK = fmpq(1, 10**18)
MAX_EPOCHS = 2_000


def growth(setup: Setup) -> fmpq:
    """ρ, for a radius exponent below 1/2."""
    excess = 2 * setup.radius_exponent - setup.step_exponent if setup.feedback == "payoff" else ZERO
    return excess / (1 - setup.step_exponent) if excess > 0 else ZERO


def raised(base: fmpq, exponent: fmpq) -> Interval:
    with working_precision(PRECISION):
        return ends(arb(base) ** arb(exponent)).meet(Interval(ZERO, INF))


def strength(drift: fmpq, depth: fmpq, variance: fmpq, rho: fmpq) -> fmpq:
    """A lower bound on A, where `depth` = D/γ is positive."""
    return drift * depth / variance * (raised(drift / depth, rho).low if rho else ONE)


def depth_for(target: fmpq, drift: fmpq, variance: fmpq, rho: fmpq) -> Any:
    """A value of D/γ at which A is at least `target`."""
    ratio = target * variance / drift**2
    return drift * (raised(ratio, 1 / (1 - rho)).high if rho else ratio)


def risk(value: fmpq, rho: fmpq) -> fmpq:
    """exp(−2A) if ρ = 0; otherwise that plus Σ_{k>=1} exp(−A (1 + 2^(k−1))² / 2^(k(1+ρ))). Rounded up."""
    return _risk(rounded(min(value, fmpq(1000)), up=False, digits=6), rho) if value > 0 else ONE


@lru_cache(4096)
def _risk(value: fmpq, rho: fmpq) -> fmpq:
    with working_precision(PRECISION):
        a, two = arb(value), arb(2)
        found = (-2 * a).exp()
        for k in range(1, MAX_EPOCHS + 1 if rho else 0):
            floor = a * two ** arb(k * (1 - rho)) / 4  # below this exponent, and convex in k
            if floor > 50 or k == MAX_EPOCHS:
                found += (-floor).exp() / (1 - (-floor * arb(1 - rho) * two.log()).exp())
                break
            found += (-a * (1 + two ** (k - 1)) ** 2 / two ** arb(k * (1 + rho))).exp()
            if found > 1:
                return ONE
        if found < arb(LEAST_RISK):
            return LEAST_RISK
        return min(ONE, rounded(ends(found).high, up=True, digits=5))
