"""Elementary functions as branch-free arithmetic, so that they run on every lane at once.

Each reduces its argument and sums a Taylor series, to within a few units in the last place.
"""

import math
from collections.abc import Sequence

from robustcheck.kernels.values import Operand, Value

ROUNDER = 1.5 * 2.0**52  # Adding it rounds to a whole number, which then stands in the low bits.
LN2_HIGH, LN2_LOW = math.log(2), 2.3190468138462996e-17
HALF_PI = (math.pi / 2, 6.123233995736766e-17)
ONE_BITS, ROOT_HALF_BITS, MANTISSA = 1023 << 52, 0x3FE6A09E667F3BCD, 2**52 - 1
LOWEST_EXPONENT = -707.0  # exp is 0 below it: subnormal numbers would slow the arithmetic down


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Σ coefficients[j] x^j, as two interleaved Horner chains, which halves the latency."""
    square = x * x

    def horner(own: Sequence[float]) -> Value:
        total = square.times_plus(own[-1], own[-2])
        for coefficient in reversed(own[:-2]):
            total = square.times_plus(total, coefficient)
        return total

    return x.times_plus(horner(coefficients[1::2]), horner(coefficients[::2]))


def _two_part(whole: Value, high: float, low: float, x: Value) -> Value:
    """x − whole · (high + low), without cancellation."""
    if not whole.kernel.fused:  # Keep 26 bits in the high part, so that its product is exact.
        short = math.ldexp(round(math.ldexp(high, 25)), -25)
        high, low = short, high - short + low
    return whole.times_plus(-low, whole.times_plus(-high, x))


def _reduced(x: Value) -> tuple[Value, Value]:
    """For x = n log 2 + r with |r| <= log 2 / 2: exp(r) − 1, and n in the exponent field of a word."""
    shifted = x.times_plus(1 / LN2_HIGH, ROUNDER)
    r = _two_part(shifted - ROUNDER, LN2_HIGH, LN2_LOW, x)
    series = polynomial(r, [1 / math.factorial(j) for j in range(2, 13)])
    return (r * r).times_plus(series, r), shifted.reinterpreted() << 52


def exp_of_negative(x: Value) -> Value:
    """exp(x) for x <= 709, or NaN."""
    excess, exponent = _reduced(x.at_least(LOWEST_EXPONENT))
    scale = (exponent + ONE_BITS).reinterpreted()
    return (x < LOWEST_EXPONENT).select(0.0, (excess + 1) * scale)


def exp(x: Value) -> Value:
    excess, exponent = _reduced(x.at_least(LOWEST_EXPONENT).at_most(710.0))
    half_scale = (exponent + (1022 << 52)).reinterpreted()  # 2^1024 itself has no exponent field
    return (x < LOWEST_EXPONENT).select(0.0, excess.times_plus(2.0, 2.0) * half_scale)


def log_of_normal(x: Value) -> Value:
    """log(x) for a positive x that is neither subnormal nor infinite."""
    moved = x.reinterpreted() + (ONE_BITS - ROOT_HALF_BITS)
    mantissa = ((moved & MANTISSA) + ROOT_HALF_BITS).reinterpreted()  # in [√½, √2)
    exponent = ((moved >> 52) | (1075 << 52)).reinterpreted() - (2.0**52 + 1023)
    ratio = (mantissa - 1) / (mantissa + 1)
    return exponent.times_plus(LN2_HIGH, ratio * polynomial(ratio * ratio, [2 / j for j in range(1, 21, 2)]))


def log(x: Value) -> Value:
    tiny = x < 2.0**-1000
    found = log_of_normal(tiny.select(x * 2.0**100, x)) - tiny.select(100 * LN2_HIGH, 0.0)
    edge = x.equals(0).select(-math.inf, (x < 0).select(math.nan, x))
    return ((x > 0) & (x < math.inf)).select(found, edge)


def power(x: Value, exponent: Operand) -> Value:
    """x^exponent. A whole or half exponent that is known while tracing needs no logarithm."""
    if isinstance(exponent, Value) or (2 * exponent) % 1:
        return exp(log(x) * exponent)
    if exponent < 0:
        return 1 / power(x, -exponent)
    if exponent % 1:
        return x.sqrt() if exponent < 1 else x.sqrt() * power(x, exponent - 0.5)
    if exponent == 1:
        return x
    root = power(x, exponent // 2)
    return root * root * x if exponent % 2 else root * root


def small_sin_cos(r: Value) -> tuple[Value, Value]:
    """For |r| <= π/4."""
    square = r * r
    sine, cosine = ([(-1) ** (j // 2) / math.factorial(j) for j in range(first, 17, 2)] for first in (1, 0))
    return r * polynomial(square, sine), polynomial(square, cosine)


def sin(x: Value, quarter_turns: int = 0) -> Value:
    """Accurate for |x| < 10^15 (10^7 without fused multiplication), and within [−1, 1] beyond."""
    shifted = x.times_plus(2 / math.pi, ROUNDER)
    r = _two_part(shifted - ROUNDER, *HALF_PI, x)
    sine, cosine = small_sin_cos(r.at_least(-1.0).at_most(1.0))
    quadrant = shifted.reinterpreted() + quarter_turns
    chosen = (quadrant & 1).equals(0).select(sine, cosine)
    return (chosen.reinterpreted() ^ ((quadrant >> 1) << 63)).reinterpreted()


def cos(x: Value) -> Value:
    return sin(x, 1)


def tanh(x: Value) -> Value:
    excess, exponent = _reduced(2 * x.at_least(-20.0).at_most(20.0))
    scale = (exponent + ONE_BITS).reinterpreted()
    grown = excess.times_plus(scale, scale - 1)  # exp(2x) − 1
    return grown / (grown + 2)


def atan(x: Value) -> Value:
    x = x.at_least(-1e100).at_most(1e100)
    for _ in range(3):  # Halve the angle, down to π/16.
        x = x / (x.times_plus(x, 1.0).sqrt() + 1)
    return x * polynomial(x * x, [8 * (-1) ** j / (2 * j + 1) for j in range(11)])
