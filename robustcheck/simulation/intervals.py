"""A confidence interval for a probability."""

import math

import numpy as np


def clopper_pearson(count: int, runs: int, tail: float = 0.025) -> tuple[float, float]:
    """An exact interval for a probability, which misses on each side with a chance of at most `tail` < 1/2."""
    low, high = _least_log_odds(count, runs, tail), -_least_log_odds(runs - count, runs, tail)
    return 1 / (1 + math.exp(-low)), 1 / (1 + math.exp(-high))


def _least_log_odds(count: int, runs: int, tail: float) -> float:
    """Those at which `count` or more successes have the chance `tail`.

    The logarithm of that chance is concave in them, so Newton's method converges. SciPy would take longer to
    load than most simulations take to run.
    """
    if not count:
        return -math.inf
    more = np.arange(min(runs - count, 50 + 10 * math.isqrt(count)))  # Further terms are negligible.
    ratios = (runs - count - more) / (count + 1 + more)
    ways = math.lgamma(runs + 1) - math.lgamma(count + 1) - math.lgamma(runs - count + 1)
    odds = math.log(count / (runs - count + 1))
    for _ in range(100):
        terms = 1 + np.cumprod(ratios * math.exp(odds)).sum()  # over the chance of exactly `count`
        failure, success = -math.log1p(math.exp(odds)), -math.log1p(math.exp(-odds))
        excess = ways + count * success + (runs - count) * failure + math.log(terms / tail)
        odds -= (step := excess * terms / (count * math.exp(failure)))
        if abs(step) < 1e-7:
            break
    return odds
