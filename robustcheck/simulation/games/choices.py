"""The choice map x = Q(y) on boxes and simplices, and the assembly of every player's map.

Each map also gives `back`, which is ∇h(x) up to the normals of the set's equalities: where mirror descent
takes its next step from. It is worked out from y, because a steep regularizer's x may have underflowed.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from robustcheck.formulas.reals import to_float
from robustcheck.kernels.kernel import Kernel
from robustcheck.kernels.values import WORD, Array, Index, Value
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.learning.regularizers import Regularizer
from robustcheck.simulation.engine.functions import exp_of_negative, log
from robustcheck.simulation.games.theta import Theta, inverted, root

MOST_ENTRIES = 2**17  # of the players' square matrices; a vector of runs then takes about 60 MB


class Own(NamedTuple):
    """One player's part of the scores, the action, and ∇h if that is wanted."""

    y: Array
    x: Array
    back: Array | None


Map = Callable[[Index, Own], None]  # takes the player's number within a group of like players


def bulky(sets: Sequence[ActionSet], regularizer: Regularizer) -> bool:
    """Whether projections keep so much for each run that runs should not share a vector."""
    entries = sum(len(each.variables) ** 2 for each in sets if each.shape in ("polytope", "curved"))
    return regularizer.name == "euclidean" and entries > MOST_ENTRIES


class ChoiceMaps:
    """Players with sets of one shape and size share a loop, so the code does not grow with their number."""

    def __init__(self, k: Kernel, sets: Sequence[ActionSet], regularizer: Regularizer) -> None:
        groups: dict[tuple[str, int], list[tuple[int, Any]]] = {}
        first = 0
        for actions in sets:
            if actions.shape == "box":  # a product of intervals
                groups.setdefault(("box", 1), []).extend(enumerate(actions.limits, first))
            else:
                groups.setdefault((actions.shape, len(actions.variables)), []).append((first, actions))
            first += len(actions.variables)
        self._kernel = k
        self._groups = [
            (
                [place for place, _ in members],
                4 if size <= 2 and shape in ("box", "simplex") else 1,
                _map(k, shape, [own for _, own in members], regularizer),
            )
            for (shape, size), members in groups.items()
        ]

    def apply(self, y: Array, x: Array, back: Array | None) -> None:
        k = self._kernel
        for places, unroll, choose in self._groups:
            firsts = k.places(places)
            for i in k.range(len(places), unroll):
                first = firsts[i]
                choose(i, Own(y.part(first), x.part(first), back.part(first) if back else None))


def _map(k: Kernel, shape: str, sets: list[Any], regularizer: Regularizer) -> Map:
    if shape == "box":
        return _interval(k, sets, regularizer)
    if shape == "simplex":
        return _simplex(k, sets, regularizer)
    if regularizer.name == "euclidean":
        from robustcheck.simulation.games.projection import Projection

        return Projection(k, sets)
    from robustcheck.simulation.games.polytopes import SlackBalance

    return SlackBalance(k, sets, regularizer)


def _interval(k: Kernel, limits: list[Any], regularizer: Regularizer) -> Map:
    lows, highs = (k.data([to_float(pair[side]) for pair in limits]) for side in (0, 1))
    theta = Theta(regularizer)

    def clipped(i: Index, own: Own) -> None:
        own.x[0] = x = own.y[0].at_least(lows[i]).at_most(highs[i])
        if own.back:
            own.back[0] = x

    def one_sided(i: Index, own: Own) -> None:
        y, width = own.y[0], highs[i] - lows[i]
        slack = theta.slack(y, width)[0]
        own.x[0] = (slack >= width).select(highs[i], lows[i] + slack)
        if own.back:
            ceiling = (width > 0).select(theta.slopes(width)[0], 0.0)
            own.back[0] = y.at_least(k.number(theta.floor)).at_most(ceiling)

    def two_sided(i: Index, own: Own) -> None:
        y, width = own.y[0], highs[i] - lows[i]

        def slopes(slack: Value) -> tuple[Value, Value]:
            near, far = theta.slopes(slack), theta.slopes(width - slack)
            return near[0] - far[0], near[1] + far[1]

        if theta.name == "entropy":
            odds = exp_of_negative(-abs(y))
            slack = width * odds / (odds + 1)
        else:
            slack = (width > 0).select(inverted(slopes, -abs(y), width * 0.5)[0], 0.0)
        own.x[0] = (y < 0).select(lows[i] + slack, highs[i] - slack)
        if own.back:
            reach = (width > 0).select(theta.slopes(width)[0] - k.number(theta.floor), 0.0)
            own.back[0] = y.at_least(-reach).at_most(reach)

    return clipped if theta.name == "euclidean" else two_sided if regularizer.two_sided else one_sided


def _simplex(k: Kernel, sets: list[ActionSet], regularizer: Regularizer) -> Map:
    """x_j = (θ')⁻¹(y_j − max y + shift), with the shift that makes them sum to the mass."""
    size, masses, theta = len(sets[0].variables), k.data([to_float(s.mass) for s in sets]), Theta(regularizer)

    def softmax(own: Own, top: Value, mass: Value) -> Callable[[], Value]:
        total = k.cell(0.0)
        for j in k.range(size):
            own.x[j] = weight = exp_of_negative(own.y[j] - top)
            total.add(weight)
        scale = mass / total.get()
        for j in k.range(size, unroll=12):
            own.x[j] = own.x[j] * scale
        return lambda: log(scale) + 1

    def project(own: Own, top: Value, mass: Value) -> Callable[[], Value]:
        shift, count = k.cell(mass), k.cell(0, WORD, 1)
        with k.loop() as only_if:  # Newton's method on a convex broken line, which ends within `size` steps
            total, support = k.cell(0.0), k.cell(0.0)
            for j in k.range(size):
                used = (gap := own.y[j] - top) + shift.get() > 0
                total.add(used.select(gap, 0.0))
                support.add(used.select(1.0, 0.0))
            before, after = shift.get(), (mass - total.get()) / support.get()
            shift.set(before.at_most(after))
            count.add(1)
            only_if((after < before) & (count.get() <= size))
        for j in k.range(size):
            own.x[j] = (own.y[j] - top + shift.get()).at_least(0.0)
        return shift.get

    def balance(own: Own, top: Value, mass: Value) -> Callable[[], Value]:
        def excess(shift: Value) -> tuple[Value, Value]:
            total, slope = k.cell(-mass), k.cell(0.0)
            for j in k.range(size, unroll=1):
                slack, rate = theta.slack(own.y[j] - top + shift, mass)
                total.add(slack)
                slope.add(rate)
            return total.get(), slope.get()

        low, high = theta.slopes(mass / size)[0], theta.slopes(mass)[0]
        shift = root(excess, low, high, high)
        for j in k.range(size, unroll=1):
            own.x[j] = theta.slack(own.y[j] - top + shift, mass)[0]
        return lambda: shift

    def choose(i: Index, own: Own) -> None:
        largest = k.cell(-math.inf)
        for j in k.range(size, unroll=12):
            largest.raise_to(own.y[j])
        top = largest.get()
        find_shift = {"entropy": softmax, "euclidean": project}.get(theta.name, balance)(own, top, masses[i])
        if own.back:
            shift = find_shift()
            for j in k.range(size):
                own.back[j] = (own.y[j] - top + shift).at_least(k.number(theta.floor))

    return choose
