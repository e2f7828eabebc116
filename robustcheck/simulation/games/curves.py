"""The constraints of like action sets as floats, and a short cut to the projection on a curved one."""

from collections.abc import Sequence

import numpy as np

from robustcheck.formulas.derivative import gradient
from robustcheck.formulas.expression import HALF, ONE, Expr, Node, power, substitute, walk
from robustcheck.formulas.reals import to_float
from robustcheck.kernels.kernel import Kernel
from robustcheck.kernels.values import FLAG, WORD, Array, Index, Value
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.simulation.engine.formulas import Formulas
from robustcheck.simulation.games.dense import Box, add_multiple, dense, dot, solve_definite

NEWTON_STEPS = 12
RESIDUAL = 1e-12  # of the optimality conditions, relative to the set and the score


def _half_spaces(actions: ActionSet) -> np.ndarray:
    """Rows (unit normal, bound). A curved set adds its box, outside which a curve may be undefined."""
    size, found = len(actions.variables), []
    for row in actions.rows:
        line = np.append(dense(row.normal, size), to_float(row.bound))
        if length := np.linalg.norm(line[:-1]):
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

    def place(self, player: Index, x: Array, formulas: Formulas) -> None:
        for j in x.kernel.range(len(self.symbols)):
            formulas.inputs[j] = self.box.clip(player, j, x[j])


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
        self._counts, self._numbers, self._weights = (
            k.filled(players, 0, WORD),
            k.rows(players * n, WORD),
            k.rows(players * n),
        )
        self._matrix, self._rest = k.rows(4 * n * n), k.rows(2 * n)

    def forget(self, player: Index) -> None:
        self._counts[player] = 0

    def remember(self, player: Index, number: Value, weight: Value) -> None:
        """Add to the multiplier of one of the at most n binding constraints."""
        k = self._kernel
        numbers, weights = (rows.part(player * self._size) for rows in (self._numbers, self._weights))
        count = self._counts[player]
        numbers[count], weights[count] = number, 0.0
        place = k.cell(count, WORD)
        for i in k.span(0, count):
            place.set(numbers[i].equals(number).select(i, place.get()))
        weights[place.get()] = weights[place.get()] + weight
        self._counts[player] = count + place.get().equals(count).select(1, 0)

    def attempt(self, player: Index, y: Array, x: Array, reach: Value) -> Value:
        """Whether x has become the projection of y on the remembered constraints. `reach` is ‖y‖∞."""
        k, n, rest, count = self._kernel, self._size, self._rest, self._counts[player]
        weights, scale = self._weights.part(player * n), self._constraints.box.scale[player]
        solved, rounds = k.cell(0, FLAG), k.cell(0, WORD)
        with k.loop() as only_if:
            only_if((count > 0) & (rounds.get() < NEWTON_STEPS))
            self._linearise(player, y, x)
            solved.set(-1)
            for j in k.span(0, n):
                solved.set(solved.get() & (abs(rest[j]) <= (scale + reach) * RESIDUAL))
            for a in k.span(0, count):
                normal = self._matrix.part((n + a) * (n + count))
                solved.set(
                    solved.get()
                    & (abs(rest[n + a]) <= dot(normal, normal, n).sqrt() * scale * (RESIDUAL / 20))
                )
            only_if(~solved.get())
            solve_definite(self._matrix, rest, n + count)
            add_multiple(x, 1.0, rest, n)
            add_multiple(weights, 1.0, rest.part(n), count)
            rounds.add(1)
        for a in k.span(0, count):
            solved.set(solved.get() & (weights[a] >= 0))
        return solved.get()

    def _linearise(self, player: Index, y: Array, x: Array) -> None:
        """The Jacobian and the residual of x + Σ λ∇g = y, g = 0."""
        k, n, matrix, rest, count = self._kernel, self._size, self._matrix, self._rest, self._counts[player]
        side = n + count
        for j in k.span(0, side * side):
            matrix[j] = 0.0
        for j in k.span(0, n):
            matrix[j * side + j], rest[j] = 1.0, y[j] - x[j]
        self._constraints.place(player, x, self._curves)
        for a in k.span(0, count):
            number, weight = self._numbers[player * n + a], self._weights[player * n + a]
            normal = matrix.part((n + a) * side)
            with k.when(number >= 0):
                plane = self._constraints.planes.part(number * (n + 1))
                add_multiple(normal, 1.0, plane, n)
                rest[n + a] = plane[n] - dot(plane, x, n)
            with k.when(number < 0):
                values = self._curves.evaluate(-1 - number)
                rest[n + a] = -values[0]
                for j in k.span(0, n):
                    normal[j] = values[1 + j]
                    add_multiple(matrix.part(j * side), abs(weight), values.part(1 + n + j * n), n)
            add_multiple(rest, -weight, normal, n)
            for j in k.span(0, n):
                matrix[j * side + n + a] = normal[j]
