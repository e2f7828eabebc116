"""The gradient at a point, with a proof that the payoff is defined around it and smooth at it."""

from collections.abc import Callable, Mapping, Sequence

from flint import fmpq

from robustcheck.errors import DomainError, InputError
from robustcheck.formulas.expression import ONE, ZERO, Expr, Node, fold, is_constant, substitute, variables
from robustcheck.formulas.intervals import Interval, enclose
from robustcheck.formulas.printing import describe
from robustcheck.formulas.reals import Evaluation, bounds, sign
from robustcheck.models.games.action_sets import ActionSet, affine_maximum_on

NEARBY = fmpq(1, 2**60)


def gradient_at(
    payoff: Expr, gradient: Sequence[Expr], value: Evaluation, sets: Mapping[Node, ActionSet]
) -> list[Expr]:
    """The exact gradient, which is then continuous at the point along the action sets.

    Raises InputError if the payoff is undefined at or arbitrarily near the point, or has a kink or an
    infinite slope there. A kink that the action sets touch from one side only is no kink.
    """
    if isinstance(payoff, Node) and payoff.partial:
        try:
            value(payoff)
        except DomainError as error:
            raise InputError(f"the payoff is undefined at the point: {error}") from None
        for base in value.edges:
            if not _stays_nonnegative(base, value, sets):
                raise InputError(
                    f"the payoff may be undefined next to the point: it takes a root of {describe(base)}, "
                    "which is zero there and is not proved to stay nonnegative"
                )
        value.edges.clear()
    try:
        slopes = [value(slope) for slope in gradient]
    except DomainError as error:
        raise InputError(
            f"the payoff is not provably differentiable at the point: its gradient has {error}"
        ) from None
    if not all(map(is_constant, slopes)):
        ties = {step: _side(step.args[0], value, sets) for slope in slopes for step in _steps(slope)}
        slopes = substitute(slopes, {step: side for step, side in ties.items() if side is not None})
        if kinks := [step for slope in slopes for step in _steps(slope)]:
            raise InputError(
                f"the payoff is not differentiable at the point: it has a kink where {describe(kinks[0].args[0])} = 0"
            )
    return slopes


def _steps(slope: Expr) -> list[Node]:
    """The unsettled steps of an evaluated gradient, without those inside other steps."""
    seen: dict[Node, None] = {}
    if isinstance(slope, Node):
        fold(slope, lambda _: None, seen, lambda node: () if node.op == "step" else node.children)
    return [node for node in seen if node.op == "step" and not node.constant]


def _side(argument: Node, value: Evaluation, sets: Mapping[Node, ActionSet]) -> fmpq | None:
    if _stays_nonnegative(argument, value, sets):
        return ONE
    return ZERO if _stays_nonnegative(-argument, value, sets) else None


def _stays_nonnegative(function: Expr, value: Evaluation, sets: Mapping[Node, ActionSet]) -> bool:
    """Whether a function that vanishes at the point is proved nonnegative on the action sets around it."""
    if is_nonnegative_around(function, lambda symbol: bounds(value(symbol)), sets):
        return True
    return (most := affine_maximum_on(-function, sets)) is not None and sign(most) <= 0


def is_nonnegative_around(
    function: Expr, side_of: Callable[[Node], Interval], sets: Mapping[Node, ActionSet]
) -> bool:
    """Whether a function is proved nonnegative on the action sets, in and next to the box with these sides."""
    around = {
        symbol: side_of(symbol).plus(Interval(-NEARBY, NEARBY)).meet(sets[symbol].box[symbol])
        for symbol in variables(function)
    }
    if any(side.low > side.high for side in around.values()):  # The box lies away from the action sets.
        return True
    try:
        if enclose(function, around).low >= 0:
            return True
    except DomainError:
        return False
    return any(
        not isinstance(excess := function + curve.function, Node) and excess >= 0
        for actions in dict.fromkeys(sets[symbol] for symbol in around)
        for curve in actions.curves
    )
