"""The constraints of like action sets as floats, and a short cut to the projection on a curved one."""

import math
from collections.abc import Sequence

import numpy as np

from robustcheck.formulas.derivative import gradient
from robustcheck.formulas.expression import HALF, ONE, Expr, Node, power, substitute, walk
from robustcheck.formulas.reals import to_float
from robustcheck.kernels.kernel import Kernel
from robustcheck.kernels.values import FLAG, WORD, Array, Index, Value
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.simulation.engine.formulas import Formulas
from robustcheck.simulation.games.dense import Box, add_multiple, copy, dense, dot, solve_definite

NEWTON_STEPS = 12
RESIDUAL = 1e-12  # of the optimality conditions, relative to the set and the score


def _half_spaces(actions: ActionSet) -> np.ndarray:
    """Rows (unit normal, bound). A curved set adds its box, outside which a curve may be undefined."""
    size, found = len(actions.variables), []
    for row in actions.rows:
        line = np.append(dense(row.normal, size), to_float(row.bound))
        if length := math.hypot(*line[:-1]):  # Its squares may be beyond floating point.
            found += [line / length, -line / length][: 1 + row.equality]
    for unit, symbol in zip(np.eye(size), actions.variables, strict=True):
        if actions.shape == "curved":
            found += [np.append(unit, to_float(actions.box[symbol].high))]
            found += [np.append(-unit, -to_float(actions.box[symbol].low))]
    return np.array(found)


def _tangents(actions: ActionSet, symbols: Sequence[Node]) -> list[list[Expr]]:
    """Each curved function and its gradient, in `symbols`. Roots are rounded off, for a cone's axis."""
    functions = [function for function, _ in actions.curved_functions]
    roots = (node for node in walk(functions) if node.op == "pow" and node.data == HALF and not node.constant)
    functions = substitute(functions, {node: power(node.args[0] + ONE / 10**200, HALF) for node in roots})
    functions = substitute(functions, dict(zip(actions.variables, symbols, strict=True)))
    return [[function, *gradient(function, symbols)] for function in functions]


class Constraints:
    """A constraint's number is i for half-space i, and −1 − i for curve i."""

    def __init__(self, k: Kernel, sets: Sequence[ActionSet]) -> None:
        self.symbols, self.box = sets[0].variables, Box(k, sets)
        planes, curves = list(map(_half_spaces, sets)), [_tangents(actions, self.symbols) for actions in sets]
        self.planes, self.most_planes = k.data(np.concatenate(planes)), max(map(len, planes))
        self.first_plane, self.first_curve = (
            k.data(np.cumsum([0, *map(len, own)]), int) for own in (planes, curves)
        )
        self.tangents = [group for own in curves for group in own]

    def fetch(self, number: Value, target: Array, lanes: Value) -> None:
        """Copy each lane's own half-space: its normal, and then its bound."""
        words = len(self.symbols) + 1
        first = lanes.select(number, 0) * words
        for j in target.kernel.span(0, words):
            target[j] = lanes.select(self.planes.part(j)[first], target[j])

    def place(self, player: Index, x: Array, formulas: Formulas, inset: float = 0.0) -> None:
        for j in x.kernel.range(len(self.symbols)):
            formulas.inputs[j] = self.box.clip(player, j, x[j], inset)


class ShortCut:
    """Newton's method on the constraints that bound at the last step, from the last step's projection.

    Tangent half-spaces close in slowly on a smooth boundary, and this does so in a few steps. It is only a
    guess: it reports success when the optimality conditions hold.
    """

    def __init__(self, k: Kernel, constraints: Constraints, players: int) -> None:
        self._kernel, self._constraints, symbols = k, constraints, constraints.symbols
        n = self._size = len(symbols)
        groups = [
            [*own, *(bend for slope in own[1:] for bend in gradient(slope, symbols))]
            for own in constraints.tangents
        ]
        self._curves = Formulas(k, symbols, *groups)
        self._counts, self._numbers = k.filled(players, 0, WORD), k.filled(players * n, 0, WORD)
        self._weights, self._plane = k.filled(players * n, 0.0), k.rows(n + 1)
        self._matrix, self._rest = k.rows(4 * n * n), k.rows(2 * n)

    def forget(self, player: Index, lanes: Value) -> None:
        self._counts[player] = lanes.select(0, self._counts[player])

    def remember(self, player: Index, number: Value, weight: Value, lanes: Value) -> None:
        """Add to the multiplier of one of the at most n binding constraints."""
        k, count, waiting = self._kernel, self._counts[player], self._kernel.cell(lanes, FLAG)
        numbers, weights = (rows.part(player * self._size) for rows in (self._numbers, self._weights))
        for i in k.span(0, lanes.select(count + 1, 0)):
            fresh = waiting.get() & count.equals(i)
            numbers[i] = fresh.select(number, numbers[i])
            here = waiting.get() & numbers[i].equals(number)
            weights[i] = here.select(fresh.select(0.0, weights[i]) + weight, weights[i])
            self._counts[player] = fresh.select(count + 1, self._counts[player])
            waiting.set(waiting.get() & ~here)

    def attempt(self, player: Index, y: Array, x: Array, lanes: Value) -> Value:
        """In which of the lanes x has become the projection of y on the remembered constraints."""
        k, n, rest, count = self._kernel, self._size, self._rest, lanes.select(self._counts[player], 0)
        weights, scale = self._weights.part(player * n), self._constraints.box.scale[player]
        going, rounds, reach, most = k.cell(count > 0, FLAG), k.cell(0, WORD, 1), k.cell(0.0), k.most(count)
        for j in k.range(n):
            reach.raise_to(abs(y[j]))
        with k.loop() as only_if:
            only_if(going.get() & (rounds.get() < NEWTON_STEPS))
            self._linearise(player, y, x, count, most)
            met = k.cell(-1, FLAG)
            for j in k.range(n):
                met.set(met.get() & (abs(rest[j]) <= (scale + reach.get()) * RESIDUAL))
            for a in k.span(0, most):
                normal = self._matrix.part((n + a) * (n + most))
                met.set(
                    met.get() & (abs(rest[n + a]) <= dot(normal, normal, n).sqrt() * scale * RESIDUAL / 20)
                )
            going.set(going.get() & ~met.get())
            only_if(going.get())
            solve_definite(self._matrix, rest, n + most)
            for j in k.range(n):
                x[j] = going.get().select(x[j] + rest[j], x[j])
            for a in k.span(0, most):
                weights[a] = going.get().select(weights[a] + rest[n + a], weights[a])
            rounds.add(1)
        solved = k.cell((count > 0) & ~going.get(), FLAG)
        for a in k.span(0, most):
            solved.set(solved.get() & ((weights[a] >= 0) | (a >= count)))
        return solved.get()

    def _linearise(self, player: Index, y: Array, x: Array, count: Value, most: Value) -> None:
        """The Jacobian and the residual of x + Σ λ∇g = y, g = 0, padded with the identity to `most` constraints."""
        k, n, matrix, rest, own = self._kernel, self._size, self._matrix, self._rest, self._constraints
        side, plane = n + most, self._plane
        for entry in k.span(0, side * side):
            matrix[entry] = 0.0
        for j in k.range(n):
            matrix[j * side + j], rest[j] = 1.0, y[j] - x[j]
        own.place(player, x, self._curves)
        for a in k.span(0, most):
            number, used, normal = self._numbers[player * n + a], a < count, matrix.part((n + a) * side)
            weight = used.select(self._weights[player * n + a], 0.0)
            normal[n + a], rest[n + a] = used.select(0.0, 1.0), 0.0
            with k.when(flat := used & (number >= 0)):
                own.fetch(number, plane, flat)
                copy(normal, plane, n, flat)
                rest[n + a] = flat.select(plane[n] - dot(plane, x, n), 0.0)
            for i in k.span(own.first_curve[player], own.first_curve[player + 1]):
                with k.when(here := used & number.equals(-1 - i)):
                    values = self._curves.evaluate(i)
                    rest[n + a] = here.select(-values[0], rest[n + a])
                    copy(normal, values.part(1), n, here)
                    for row in k.span(0, n):
                        line, bends = matrix.part(row * side), values.part(1 + n + row * n)
                        for j in k.range(n):
                            line[j] = here.select(bends[j].times_plus(abs(weight), line[j]), line[j])
            add_multiple(rest, -weight, normal, n)
            for j in k.range(n):
                matrix[j * side + n + a] = normal[j]
