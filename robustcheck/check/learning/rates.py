"""Theorem 3 with constants: the limiting rate, and the steps that an envelope needs."""

from collections.abc import Sequence
from typing import Any

from flint import fmpq

from robustcheck.check.learning.corners import Corner
from robustcheck.check.learning.kernels import Kernel
from robustcheck.errors import Undecided
from robustcheck.formulas.expression import ONE, ZERO, Expr, apply, power
from robustcheck.formulas.intervals import INF, Interval, enclose
from robustcheck.formulas.reals import bounds, rounded
from robustcheck.models.documents import Document

MAX_STEPS = 10**30
MAX_CONSTANT_BITS = 10_000


def pair(value: Interval) -> list[str]:
    """Rational bounds as a claim."""
    if value.low != value.high:
        value = Interval(rounded(value.low, up=False, digits=12), rounded(value.high, up=True, digits=12))
    return [str(value.low), str(value.high)]


def rate(corners: Sequence[Corner], kernel: Kernel, step: fmpq) -> Document:
    """How s_t, the largest slack that vanishes at x*, falls on the paths that converge.

    With n_t = Σ_{τ<t} γ_τ/γ, θ'(s_t)/n_t → −γ · gap. See theorems/robust_theorem_3.md.
    """
    try:
        rays = [ray for corner in corners for ray in corner.rays if ray.steepness and kernel.steep]
    except Undecided:
        return {"law": "unknown"}
    if not rays:
        return {"law": "finite-time"}
    lows, highs = zip(
        *(bounds(r.gap).times(Interval(1 / r.pace.high, 1 / r.pace.low)) for r in rays), strict=True
    )
    gap = Interval(min(lows), min(highs))
    (a, b), coefficient = kernel.near_zero.leading()
    speed = gap.times(bounds(-step / coefficient))
    if (a, b) == (ZERO, ONE):
        return {"law": "geometric", "gap": pair(gap), "constant": pair(speed)}
    if b:
        return {"law": "other", "gap": pair(gap)}
    found: Document = {"law": "power", "gap": pair(gap), "exponent": str(-1 / a), "constant": None}
    simple = all(len(ray.steepness) == 1 for ray in rays)
    if simple and max(speed.low.height_bits(), speed.high.height_bits()) <= -a * MAX_CONSTANT_BITS:
        ends = Interval(_value(power(speed.high, 1 / a)).low, _value(power(speed.low, 1 / a)).high)
        found["constant"] = pair(ends)
    return found


def _value(number: Expr) -> Interval:
    return enclose(number, precision=128)


def first_time(clock: Any, exponent: fmpq) -> int | None:
    """A t with Σ_{τ<t} τ^−exponent >= clock, by comparing the sum with an integral; None past MAX_STEPS."""
    if clock is INF or clock > (70 if exponent == ONE else MAX_STEPS):
        return None
    if clock <= 0:
        return 1
    if exponent:
        clock = rounded(clock, up=True, digits=9)
        log = clock if exponent == ONE else apply("log", 1 + (1 - exponent) * clock) / (1 - exponent)
        clock = _value(apply("exp", log)).high - 1
    return None if clock >= MAX_STEPS else int(clock.ceil()) + 1
