"""A game's gradients and payoffs inside a kernel, from formulas or from payoff arrays."""

import math
from itertools import accumulate
from typing import Any

import numpy as np

from robustcheck.errors import InputError
from robustcheck.formulas.expression import Expr, Node, apply, substitute, walk
from robustcheck.formulas.floats import evaluate
from robustcheck.formulas.reals import to_float
from robustcheck.kernels.kernel import Kernel
from robustcheck.kernels.values import Array
from robustcheck.models.learning.sampling import sampler
from robustcheck.simulation.engine.formulas import Formulas

ROWS_AT_ONCE = 5  # independent sums, which share each load of a probability and hide each other's latency


def field(k: Kernel, game: Any, payoffs: bool) -> "Formulas | Tensors":
    """Write a profile to its `inputs`; `evaluate()` gives each player's payoff, or else all of v."""
    if game.kind == "finite":
        return Tensors(k, game.payoffs, payoffs)
    if payoffs:
        return Formulas(k, game.variables, [player.payoff for player in game.players])
    slopes = [slope for player in game.players for slope in player.gradient]
    kinked = any(isinstance(slope, Node) and slope.kinked for slope in slopes)
    return Formulas(k, game.variables, _from_inside(slopes, game) if kinked else slopes)


def _from_inside(slopes: list[Expr], game: Any) -> list[Expr]:
    """At a kink, take the slope on the side of the sets' centre: on their boundary only that one is true."""
    centre: dict[Node, float] = {}
    for player in game.players:
        try:
            inner = sampler(player.actions).pivot
        except InputError:
            inner = [player.actions.box[symbol].middle for symbol in player.variables]
        centre.update(zip(player.variables, map(to_float, inner), strict=True))
    steps = [node for node in walk(slopes) if node.op == "step"]
    sides = np.sign(np.nan_to_num(evaluate([node.args[0] for node in steps], centre))).astype(int).tolist()
    # A kernel's step is 1/2 at a tie, so this changes ties alone.
    return substitute(
        slopes, {node: apply("step", 4 * node - 2 + side) for node, side in zip(steps, sides, strict=True)}
    )


class Tensors:
    """The mixed extension of a finite game. Each player's array is contracted one rival at a time."""

    def __init__(self, k: Kernel, arrays: list[np.ndarray], payoffs: bool) -> None:
        self._kernel, self._arrays, self._payoffs = k, arrays, payoffs
        self._shape = arrays[0].shape
        self._first = list(accumulate(self._shape, initial=0))
        self.inputs = k.rows(self._first[-1])

    def evaluate(self) -> Array:
        k, shape, first = self._kernel, self._shape, self._first
        values = k.rows(first[-1])
        partial = k.rows(math.prod(shape) // min(shape) if len(shape) > 2 else 0)
        for player, array in enumerate(self._arrays):
            try:
                source = k.data(np.moveaxis(array, player, 0))
            except OverflowError:
                raise InputError("a payoff is too large for floating point") from None
            rivals = [other for other in reversed(range(len(shape))) if other != player]
            count, own = array.size, values.part(first[player])
            for rival in rivals:
                count //= shape[rival]
                result = own if rival == rivals[-1] else partial
                self._contract(source, count, rival, result)
                source = result
            for i in k.range(0 if rivals else count):
                own[i] = source[i]
        if not self._payoffs:
            return values
        payoffs = k.rows(len(shape))
        for player in range(len(shape)):
            self._contract(values.part(first[player]), 1, player, payoffs.part(player))
        return payoffs

    def _contract(self, matrix: Array, count: int, player: int, result: Array) -> None:
        """result = matrix · x_player, for a matrix of `count` rows. The two may be the same memory."""
        k, size = self._kernel, self._shape[player]
        mix = self.inputs.part(self._first[player])
        together = next(n for n in range(ROWS_AT_ONCE if len(self._shape) <= 3 else 1, 0, -1) if n <= count)

        def rows(start: Any, number: int) -> None:
            sums, block = [k.cell(0.0) for _ in range(number)], matrix.part(start * size)
            for j in k.range(size, unroll=2):
                probability, column = mix[j], block.part(j)
                for i, total in enumerate(sums):
                    total.set(probability.times_plus(column[i * size], total.get()))
            for i, total in enumerate(sums):
                result[start + i] = total.get()

        for group in k.range(count // together, unroll=1):
            rows(group * together, together)
        if count % together:
            rows(count - count % together, count % together)
