"""Whether the origin is globally asymptotically stable for a homogeneous Lipschitz field h∞.

Such a field is stable exactly when each of its blocks is, with the earlier ones at zero. Every method
below returns that answer for one block, or rejects its witness.
"""

from collections.abc import Callable
from itertools import zip_longest
from typing import Any

from robustcheck.check.certificate import require
from robustcheck.check.jobs import CountedEvaluation, spend
from robustcheck.check.recursions.cones import piecewise_quadratic
from robustcheck.check.recursions.contraction import max_norm, quadratic
from robustcheck.check.recursions.feedback import linear_part
from robustcheck.check.recursions.fields import Field
from robustcheck.check.recursions.forms import length, positive
from robustcheck.check.recursions.polar import polar
from robustcheck.check.recursions.rates import Rates
from robustcheck.check.stochastic.costs import extent
from robustcheck.check.stochastic.germs import T
from robustcheck.check.stochastic.witness import exact, vector
from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO, Expr, Node, substitute
from robustcheck.formulas.intervals import Interval
from robustcheck.formulas.reals import sign
from robustcheck.formulas.work import weight
from robustcheck.models.documents import Document

MAX_EIGENVALUES, MAX_ROUTH = 120, 2 * 10**6  # components, and components² × bits


def _signs(field: Field, witness: Document) -> bool:
    """On a line, homogeneity leaves two numbers to look at."""
    require(len(field) == 1, "signs decide a single component only")
    return all(sign(CountedEvaluation({field.variables[0]: z})(field.h[0]) * z) < 0 for z in (ONE, MINUS_ONE))


def _eigenvalues(field: Field, witness: Document) -> bool:
    """Routh's test: every eigenvalue has a negative real part exactly when every pivot is positive."""
    require(len(field) <= MAX_EIGENVALUES, "the block is too large for Routh's test")
    matrix = linear_part(field)
    require(len(field) ** 2 * length(matrix) <= MAX_ROUTH, "the numbers are too long for Routh's test")
    coefficients = matrix.charpoly().coeffs()[::-1]
    upper, lower = coefficients[::2], coefficients[1::2]
    while lower:
        if lower[0] <= 0:
            return False
        spend(len(upper) * weight(ratio := upper[0] / lower[0]) // 4)
        upper, lower = lower, [a - ratio * b for a, b in zip_longest(upper[1:], lower[1:], fillvalue=ZERO)]
    return True


def _max_norm(field: Field, witness: Document) -> bool:
    max_norm(field, witness)
    return True


def _quadratic(field: Field, witness: Document) -> bool:
    """xᵀPx falls strictly. From a point other than 0 where it is not positive, it cannot return to 0."""
    return positive(quadratic(field, witness)[0])


def _ray(field: Field, witness: Document) -> bool:
    """h∞(z) = λz with λ ≥ 0, so the solution from z never shrinks."""
    z = vector(witness["direction"], len(field))
    require(any(z), "the ray has no direction")
    values = list(map(CountedEvaluation(dict(zip(field.variables, z, strict=True))), field.h))
    rate = next(value / entry for value, entry in zip(values, z, strict=True) if entry)
    parallel = all(sign(value - rate * entry) == 0 for value, entry in zip(values, z, strict=True))
    require(parallel and sign(rate) >= 0, "the field does not point outwards along the ray")
    return False


def _enclosed_ray(field: Field, witness: Document) -> bool:
    """A ray with λ > 0 near a rational one: h∞(z) = λz has a solution with z[fixed] held.

    Krawczyk's test holds across kinks too, where a slope's range covers both sides.
    """
    from robustcheck.check.equilibria import field as systems
    from robustcheck.check.equilibria.krawczyk import has_zero

    size, fixed = len(field), witness["fixed"]
    z, rate, radius = vector(witness["direction"], size), exact(witness["rate"]), exact(witness["radius"])
    require(fixed in range(size) and z[fixed] and 0 < radius < rate, "the box allows z = 0 or λ ≤ 0")
    units = vector(witness.get("units", ["1"] * size), size)
    require(min(units) > 0, "a unit is not positive")
    spend(size * extent(*field.h))
    scaled: dict[Node, Expr] = {}
    centre: dict[Node, Expr] = {}
    for k, (x, unit) in enumerate(zip(field.variables, units, strict=True)):
        scaled[x] = z[k] if k == fixed else unit * x
        centre |= {T: rate} if k == fixed else {x: z[k] / unit}
    gaps = [(h - T * x) / unit for h, x, unit in zip(field.h, field.variables, units, strict=True)]
    equations = substitute(gaps, scaled)
    system = systems.Field(list(centre), equations, {})
    require(has_zero(system, centre, [{x: ONE} for x in centre], radius), "the box holds no proved ray")
    return False


def _volume(field: Field, witness: Document) -> bool:
    """A flow whose divergence is nowhere negative cannot draw a ball into a smaller one."""
    field.require_lipschitz()
    rates, unit = Rates(field.slopes, {}), Interval(ONE, ONE)
    least = sum((rates.but(x, unit, h).low for h, x in zip(field.h, field.variables, strict=True)), ZERO)
    require(least >= 0, "the divergence may be negative")
    return False


METHODS: dict[str, Callable[[Field, Document], bool]] = {
    "signs": _signs,
    "eigenvalues": _eigenvalues,
    "max-norm": _max_norm,
    "quadratic": _quadratic,
    "piecewise-quadratic": piecewise_quadratic,
    "polar": polar,
    "ray": _ray,
    "enclosed-ray": _enclosed_ray,
    "volume": _volume,
}


def stability(field: Field, witnesses: Any) -> list[bool | None]:
    """For each block that the witnesses name, whether it is stable; None where no method is given."""
    require(field.defined(), "the scaling limit is not proved to be defined")
    return [
        None if witness["method"] is None else METHODS[witness["method"]](block.alone(), witness)
        for block, witness in zip(field.blocks(witnesses), witnesses, strict=True)
    ]
