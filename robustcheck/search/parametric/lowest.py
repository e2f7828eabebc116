"""Where a formula is least on a box: by monotonicity where that decides, and numerically otherwise."""

from collections.abc import Mapping
from fractions import Fraction

from flint import fmpq

from robustcheck.errors import DomainError
from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import Expr, Node, variables
from robustcheck.formulas.intervals import Box, Interval, Ranges
from robustcheck.formulas.rationals import to_rational

SAMPLES, ROUNDS = 1024, 24
FLOAT_REACH = 10**250  # Beyond this, nothing is searched for in floating point.


def simple(value: float, tolerance: float) -> fmpq:
    """A short rational near a float: a plain fraction if one is that close, and otherwise a decimal."""
    near = Fraction(value).limit_denominator(1000)
    if abs(near - value) > tolerance / 100:
        decimals = (Fraction(f"{value:.{digits}e}") for digits in range(17))
        near = next((x for x in decimals if abs(x - value) <= tolerance), Fraction(value))
    return to_rational(near)


def lowest(formula: Expr, box: Box, start: Mapping[Node, fmpq]) -> dict[Node, fmpq]:
    """A guess at the minimiser on a bounded box, for the symbols that the formula holds."""
    cell = {symbol: box[symbol] for symbol in variables(formula)}
    slopes = {symbol: derivative(formula, symbol) for symbol in cell}
    while True:
        ranges, loose = Ranges(cell), [symbol for symbol, side in cell.items() if side.low != side.high]
        try:
            signs = {symbol: ranges(slopes[symbol]) for symbol in loose}
        except DomainError:
            break
        face = {s: cell[s].low for s in loose if signs[s].low >= 0}
        face |= {s: cell[s].high for s in loose if signs[s].high <= 0}
        if not face:
            break
        cell |= {symbol: Interval(end, end) for symbol, end in face.items()}
    nearest = {symbol: min(max(start[symbol], side.low), side.high) for symbol, side in cell.items()}
    within = all(side.magnitude <= FLOAT_REACH for side in cell.values())
    return _sampled(formula, cell, nearest) if loose and within else nearest


def _sampled(formula: Expr, cell: Box, start: Mapping[Node, fmpq]) -> dict[Node, fmpq]:
    """Sample around the best point so far, in a shrinking box whose overhang falls on the faces."""
    import numpy as np

    from robustcheck.formulas.floats import evaluate

    low, high = (np.array([float(side[k]) for side in cell.values()]) for k in (0, 1))
    best, reach = np.array([float(start[symbol]) for symbol in cell]), 1.5 * (high - low)
    random = np.random.default_rng(0)
    for _ in range(ROUNDS):
        trials = np.clip(best + reach * random.uniform(-1, 1, (SAMPLES, len(cell))), low, high)
        trials[0] = best
        (values,) = evaluate([formula], dict(zip(cell, trials.T, strict=True)))
        best, reach = trials[np.argmin(np.nan_to_num(values, nan=np.inf))], reach * 0.45
    found = {}
    for (symbol, side), x, width in zip(cell.items(), best, high - low, strict=True):
        ends = [end for end in side if abs(float(end) - x) <= 1e-9 * width]
        found[symbol] = (
            ends[0] if ends else min(max(simple(x, 1e-5 * min(width, abs(x) + 1)), side.low), side.high)
        )
    return found
