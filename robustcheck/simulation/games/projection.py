"""Euclidean projection on a polytope or a curved set, one run at a time.

It is the dual active-set method of Goldfarb and Idnani: from y, add the most violated half-space and drop
those that stop pushing. A curved constraint supplies its tangent half-space at the current point.
"""

import math
from collections.abc import Sequence

import numpy as np

from robustcheck.formulas.derivative import gradient
from robustcheck.formulas.expression import HALF, ONE, Expr, Node, power, substitute, walk
from robustcheck.formulas.reals import to_float
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.simulation.engine.formulas import Formulas
from robustcheck.simulation.engine.kernel import Kernel
from robustcheck.simulation.engine.values import FLAG, WORD, Array, Cell, Index, Value
from robustcheck.simulation.games.choices import Own
from robustcheck.simulation.games.dense import Box, add_multiple, dense, dot

TOLERANCE = 1e-13  # on a violation, relative to the set's size
ROUNDING = 1e-15  # what is added to it for each unit of y
FAILURE = 1e7  # This many times the tolerance, after the last iteration, fails the run.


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


class Projection:
    def __init__(self, k: Kernel, sets: Sequence[ActionSet]) -> None:
        self._kernel, self._size, self._box = k, len(sets[0].variables), Box(k, sets)
        planes = list(map(_half_spaces, sets))
        self._planes, self._first_plane = (
            k.data(np.concatenate(planes)),
            k.data(np.cumsum([0, *map(len, planes)]), int),
        )
        curves = [_tangents(actions, sets[0].variables) for actions in sets]
        self._first_curve = k.data(np.cumsum([0, *map(len, curves)]), int)
        groups = [group for own in curves for group in own]
        self._curves = Formulas(k, sets[0].variables, *groups) if groups else None
        self._limit = 200 * self._size + 10 * max(map(len, planes))
        n = self._size
        self._normals, self._basis, self._triangle = (k.rows(n * (n + 1)) for _ in range(3))
        self._pushes, self._shares = k.rows(n + 1), k.rows(n + 1)

    def __call__(self, player: Index, own: Own) -> None:
        k, n, x = self._kernel, self._size, own.x
        reach = k.cell(0.0)
        for j in k.range(n):
            x[j] = own.y[j]
            reach.raise_to(abs(x[j]))
        tolerance = self._box.scale[player] * TOLERANCE + reach.get() * ROUNDING
        active, rounds, violation = k.cell(0, WORD), k.cell(0, WORD), k.cell(0.0)
        with k.loop() as only_if:
            self._most_violated(player, x, tolerance, self._normals.part(active.get() * n), violation)
            rounds.add(1)
            only_if((violation.get() > tolerance) & (rounds.get() < self._limit))
            only_if(self._enforce(x, active, violation))
        solved = violation.get() <= tolerance * FAILURE
        for j in k.range(n):
            x[j] = solved.select(self._box.clip(player, j, x[j]), math.nan)
            if own.back:
                own.back[j] = x[j]

    def _most_violated(
        self, player: Index, x: Array, tolerance: Value, normal: Array, violation: Cell
    ) -> None:
        k, n = self._kernel, self._size
        violation.set(0.0)

        def offer(excess: Value, slopes: Array, length: Value | float) -> None:
            with k.when(~(excess <= violation.get())):
                violation.set(excess)
                for j in k.range(n):
                    normal[j] = slopes[j] / length

        for i in k.span(self._first_plane[player], self._first_plane[player + 1]):
            plane = self._planes.part(i * (n + 1))
            offer(dot(plane, x, n) - plane[n], plane, 1.0)
        if self._curves:
            with k.when(violation.get() <= tolerance):
                for j in k.range(n):
                    self._curves.inputs[j] = self._box.clip(player, j, x[j])
                for i in k.span(self._first_curve[player], self._first_curve[player + 1]):
                    values = self._curves.evaluate(i)
                    with k.when(~(values[0] <= 0)):
                        length = dot(values.part(1), values.part(1), n).sqrt()
                        offer(values[0] / length, values.part(1), length)

    def _enforce(self, x: Array, active: Cell, violation: Cell) -> Value:
        """Move x onto the half-space after the `active` ones. False if rounding has made that impossible."""
        k, n, pushes, shares = self._kernel, self._size, self._pushes, self._shares
        pushes[active.get()] = 0.0
        possible = k.cell(-1, FLAG)
        with k.loop() as only_if:
            count = active.get()
            height = self._factor(count)
            full = ((height > 1e-12) & (count < n)).select(violation.get() / (height * height), math.inf)
            step, leaving = k.cell(full), k.cell(-1, WORD)
            for i in k.span(0, count):
                with k.when((shares[i] > 0) & (pushes[i] < step.get() * shares[i])):
                    step.set(pushes[i] / shares[i])
                    leaving.set(i)
            possible.set(step.get() < math.inf)
            only_if(possible.get())
            with k.when(full < math.inf):
                add_multiple(x, -step.get() * height, self._basis.part(count * n), n)
                violation.add(-step.get() * height * height)
            add_multiple(pushes, -step.get(), shares, count)
            pushes[count] = pushes[count] + step.get()
            active.add((leaving.get() < 0).select(1, -1))
            only_if(leaving.get() >= 0)
            for i in k.span(leaving.get(), count):
                pushes[i] = pushes[i + 1]
                for j in k.range(n):
                    self._normals[i * n + j] = self._normals[(i + 1) * n + j]
        return possible.get()

    def _factor(self, count: Value) -> Value:
        """Write the new normal as Σ shares · active normals + height · basis[count], and give the height."""
        k, n, triangle = self._kernel, self._size, self._triangle
        height = k.cell(0.0)
        for i in k.span(0, count + 1):
            line, column = self._basis.part(i * n), triangle.part(i * n)
            for j in k.range(n):
                line[j], column[j] = self._normals[i * n + j], 0.0
            for _ in k.span(0, 2):  # Gram–Schmidt twice, since tangents become almost parallel
                for j in k.span(0, i):
                    overlap = dot(line, other := self._basis.part(j * n), n)
                    column[j] = column[j] + overlap
                    add_multiple(line, -overlap, other, n)
            height.set(dot(line, line, n).sqrt())
            with k.when(i < n):
                column[i] = height.get()
            for j in k.range(n):
                line[j] = line[j] / height.get()
        rest = triangle.part(count * n)
        for done in k.span(0, count):
            i = count - 1 - done
            self._shares[i] = rest[i] / triangle[i * n + i]
            add_multiple(rest, -self._shares[i], triangle.part(i * n), i)
        return height.get()
