"""Two ways to prove that all solutions of a field approach one another."""

from collections.abc import Sequence
from typing import Any

from flint import fmpq, fmpq_mat

from robustcheck.check.certificate import require
from robustcheck.check.recursions.feedback import Feedback
from robustcheck.check.recursions.fields import Field
from robustcheck.check.recursions.forms import combine, positive, square, stack
from robustcheck.check.recursions.rates import Rates
from robustcheck.check.stochastic.witness import exact, vector
from robustcheck.formulas.expression import ONE
from robustcheck.formulas.intervals import Interval
from robustcheck.models.documents import Document


def pushes(field: Field, weights: Sequence[fmpq]) -> list[Any]:
    """For each i, a bound on the rate of h_i along any z with z_i = w_i and every |z_j| ≤ w_j.

    If all are negative the flow contracts the norm max |z_i|/w_i, and if none is positive it does not
    expand it. The cost follows the length of the formulas, however many pieces they have.
    """
    require(min(weights) > 0, "a weight of the maximum norm is not positive")
    field.require_lipschitz()
    rates = Rates(field.slopes, {x: Interval(-w, w) for x, w in zip(field.variables, weights, strict=True)})
    rows = zip(field.h, field.variables, weights, strict=True)
    return [rates.but(x, Interval(w, w), h).high for h, x, w in rows]


def max_norm(field: Field, witness: Document) -> tuple[list[fmpq], list[fmpq]]:
    """The witness's weights and their pushes. All are negative, so the flow contracts that norm."""
    weights = vector(witness["weights"], len(field))
    found = pushes(field, weights)
    require(max(found) < 0, "the weighted maximum norm does not contract")
    return weights, found


def quadratic(field: Field, witness: Document) -> tuple[fmpq_mat, fmpq]:
    """P and ε > 0 with 2 (x - y)ᵀ P (h(x) - h(y)) ≤ -ε ‖x - y‖² everywhere. P may be indefinite.

    This is the S-procedure: adding a nonnegative multiple of each channel's slack, Σ f² - δ² ≥ 0, to
    2 zᵀP rows + ε ‖z‖² leaves a form in (z, δ) that is nowhere positive.
    """
    matrix, margin = square(witness["matrix"], len(field)), exact(witness["margin"])
    system = Feedback(field)
    size, width = system.size, system.width
    multipliers = vector(witness["multipliers"], len(system.channels))
    require(
        margin > 0 and all(tau >= 0 for tau in multipliers), "a multiplier or the margin has a wrong sign"
    )
    half = stack([{k: ONE} for k in range(size)], width).transpose() * matrix * stack(system.rows, width)
    form = half + half.transpose()
    pairs = [(tau, f) for tau, forms in zip(multipliers, system.channels, strict=True) for f in forms]
    weighted, plain = stack([combine([pair]) for pair in pairs], width), stack([f for _, f in pairs], width)
    form += weighted.transpose() * plain
    for k in range(width):
        form[k, k] += margin if k < size else -multipliers[k - size]
    require(positive(-form, strictly=False), "the quadratic form does not fall along the flow")
    return matrix, margin
