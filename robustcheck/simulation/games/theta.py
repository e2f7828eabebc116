"""A regularizer's kernel θ in one dimension: the slack at which its slope takes a given value."""

import math
from collections.abc import Callable

from robustcheck.errors import DomainError
from robustcheck.formulas.expression import ZERO
from robustcheck.formulas.reals import Evaluation, to_float
from robustcheck.kernels.values import FLAG, WORD, Operand, Value
from robustcheck.models.learning.regularizers import Regularizer, X
from robustcheck.simulation.engine.formulas import written_out
from robustcheck.simulation.engine.functions import exp_of_negative, log

SMALLEST_SLACK = 1e-100  # of a user's kernel; anything less is 0, so that θ'' stays in range
MOST_ITERATIONS = 200
Slopes = Callable[[Value], tuple[Value, Value]]  # an increasing function's value and derivative


def root(function: Slopes, low: Operand, high: Operand, start: Value) -> Value:
    """The zero of an increasing function in [low, high], by Newton's method within a shrinking bracket.

    A lane stops changing when it has converged, so that it does not feel how long its neighbours take.
    """
    k = start.kernel
    x, below, above, last_move = k.cell(start), k.cell(low), k.cell(high), k.cell(math.inf)
    active, count = k.cell(-1, FLAG), k.cell(0, WORD, 1)
    with k.loop() as only_if:
        value, slope = function(here := x.get())
        below.set((value <= 0).select(here, below.get()))
        above.set((value >= 0).select(here, above.get()))
        newton = here - value / slope
        inside = (newton >= below.get()) & (newton <= above.get()) & (slope < math.inf)
        trusted = inside & (abs(newton - here) < 0.9 * last_move.get())
        there = trusted.select(newton, 0.5 * (below.get() + above.get()))
        x.set(active.get().select(value.is_nan().select(value, there), here))
        last_move.set(move := abs(x.get() - here))
        # Newton's error is about the square of its last move.
        active.set(move > trusted.select(1e-9, 1e-15) * (abs(here) + 1e-3))
        count.add(1)
        only_if(active.get())
        only_if(count.get() < MOST_ITERATIONS)
    return x.get()


class Theta:
    """`floor` is θ'(0), which is −∞ for a steep kernel."""

    def __init__(self, regularizer: Regularizer) -> None:
        self.name, self._derivatives = regularizer.name, [regularizer.slope, regularizer.curvature]
        try:
            self.floor = to_float(Evaluation({X: ZERO})(regularizer.slope))
        except DomainError:
            self.floor = -math.inf

    def slopes(self, slack: Value) -> tuple[Value, Value]:
        """θ' and θ''."""
        slope, curvature = written_out(slack.kernel, self._derivatives, {X: slack})
        return slope, curvature

    def slack(self, score: Value, top: Value) -> tuple[Value, Value]:
        """The s in [0, top] that maximises score · s − θ(s), and ds/dscore as if there were no `top`."""
        if self.name == "entropy":
            slack = exp_of_negative((score - 1).at_most(709.0)).at_most(top)
            return slack, slack
        if self.name == "sqrt":
            root_of_slack = (-1 / score.at_most(-1e-150)).at_most(top.sqrt() * (1 + 2.0**-51))
            slack = (root_of_slack * root_of_slack).at_most(top)
            return slack, 2 * slack * root_of_slack
        return inverted(self.slopes, score, top)


def inverted(slopes: Slopes, score: Value, top: Value) -> tuple[Value, Value]:
    """`Theta.slack` for any increasing slope. It solves for log s, to keep the digits of a tiny slack."""
    k = score.kernel
    top = top.at_least(SMALLEST_SLACK)
    least, most = slopes(k.number(SMALLEST_SLACK))[0], slopes(top)[0]
    empty, full = score <= least, score >= most
    goal = (empty | full).select(most, score)

    def excess(logarithm: Value) -> tuple[Value, Value]:
        slope, bend = slopes(slack := exp_of_negative(logarithm).at_most(top))
        return slope - goal, bend * slack

    highest = log(top)
    slack = exp_of_negative(root(excess, math.log(SMALLEST_SLACK), highest, highest)).at_most(top)
    curvature = slopes(slack)[1]
    return empty.select(0.0, full.select(top, slack)), empty.select(0.0, 1 / curvature)
