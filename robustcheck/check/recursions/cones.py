"""Piecewise quadratic Lyapunov functions for a homogeneous, piecewise linear field.

V(x) = yᵀPy, where y lists x, the absolute value at each kink of the field, and |c · x| for further cuts c.
So V is continuous. On each cone where those signs are fixed, y and h are linear in x, and a quadratic
form is positive there if it is positive definite after subtracting products of the cone's inequalities.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mat

from robustcheck.check.certificate import require
from robustcheck.check.recursions.feedback import Feedback
from robustcheck.check.recursions.fields import Field
from robustcheck.check.recursions.forms import Form, combine, positive, square, stack
from robustcheck.check.stochastic.witness import exact, vector
from robustcheck.formulas.expression import ONE, ZERO
from robustcheck.formulas.matrices import to_flint
from robustcheck.models.documents import Document

MAX_KINKS = 64


class Cone(NamedTuple):
    """Where every form in `walls` is nonnegative. There the first coordinates of y are `lifted` · x."""

    lifted: list[Form]
    walls: list[Form]

    @classmethod
    def whole(cls, size: int) -> "Cone":
        return cls([{k: ONE} for k in range(size)], [])

    def inside(self, form: Form) -> Form:
        """A form in y as a form in x."""
        return combine((value, self.lifted[k]) for k, value in form.items())

    def side(self, kink: Form, sign: int, wall: bool) -> "Cone":
        size = combine([(fmpq(sign), self.inside(kink))])
        return Cone([*self.lifted, size], [*self.walls, size] if wall else self.walls)


def kinks(system: Feedback, cuts: list[list[fmpq]]) -> list[Form]:
    require(system.kinks_only, "the field is not piecewise linear with rational coefficients")
    found = [forms[0] for forms in system.channels] + [dict(enumerate(cut)) for cut in cuts]
    require(len(found) <= MAX_KINKS, f"there are more than {MAX_KINKS} kinks and cuts")
    return found


def _leaves(tree: Any, cone: Cone, remaining: list[Form]) -> Iterator[tuple[Cone, Document]]:
    """Cones that cover `cone`. A kink splits it, unless its sign follows from the walls."""
    if not remaining:
        yield cone, tree
    elif "split" in tree:
        for sign, branch in zip((1, -1), tree["split"], strict=True):
            yield from _leaves(branch, cone.side(remaining[0], sign, wall=True), remaining[1:])
    else:
        require(tree["sign"] in (1, -1), "a sign is 1 or -1")
        inner, weights = (
            cone.side(remaining[0], tree["sign"], wall=False),
            vector(tree["from"], len(cone.walls)),
        )
        implied = combine(zip(weights, cone.walls, strict=True)) == inner.lifted[-1]
        require(implied and all(w >= 0 for w in weights), "the sign of a kink does not follow from the walls")
        yield from _leaves(tree["then"], inner, remaining[1:])


def _positive(form: fmpq_mat, cone: Cone, source: Any) -> bool:
    if cone.walls:
        walls, multipliers = stack(cone.walls, form.nrows()), square(source, len(cone.walls))
        require(min(multipliers.entries()) >= 0, "a multiplier is negative")
        form = form - walls.transpose() * multipliers * walls
    return positive(form)


def piecewise_quadratic(field: Field, witness: Document) -> bool:
    """Whether the origin is stable. V̇ < rate × V must hold away from the origin, with rate ≥ 0.

    It is stable if the rate is 0 and V is positive. If V is negative at a point instead, it never rises
    from there, so that solution stays away from the origin.
    """
    system, size = Feedback(field), len(field)
    forms = kinks(system, [vector(cut, size) for cut in witness["cuts"]])
    matrix, rate = square(witness["matrix"], size + len(forms)), exact(witness["rate"])
    stable = "negative_at" not in witness
    require(rate == 0 if stable else rate >= 0, "the rate has a wrong sign")
    for cone, leaf in _leaves(witness["cones"], Cone.whole(size), forms):
        lifted = stack(cone.lifted, size)
        value = lifted.transpose() * matrix * lifted
        half = value * stack([cone.inside(row) for row in system.rows], size)
        require(
            _positive(value * rate - half - half.transpose(), cone, leaf["falls"]),
            "V does not fall on a cone",
        )
        require(not stable or _positive(value, cone, leaf["positive"]), "V is not positive on a cone")
    if not stable:
        y = vector(witness["negative_at"], size)
        for form in forms:
            y.append(abs(sum((value * y[k] for k, value in form.items()), ZERO)))
        row = to_flint([y])
        require((row * matrix * row.transpose())[0, 0] < 0, "V is not negative at the point")
    return stable
