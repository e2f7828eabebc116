"""Euclidean projection on a polytope or a curved set, one run at a time.

It is the dual active-set method of Goldfarb and Idnani: from y, add the most violated half-space and drop
those that stop pushing. A curved constraint supplies its tangent half-space at the current point.
"""

import math
from collections.abc import Sequence

from robustcheck.formulas.expression import Node
from robustcheck.kernels.kernel import Kernel
from robustcheck.kernels.values import WORD, Array, Index, Operand, Value
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.simulation.engine.formulas import Formulas
from robustcheck.simulation.games.choices import Own
from robustcheck.simulation.games.curves import Constraints, ShortCut
from robustcheck.simulation.games.dense import add_multiple, dot

TOLERANCE, FAILURE = (
    1e-13,
    1e-8,
)  # on a violation, relative to the set's size: the aim, and what fails the run


class Projection:
    """Each active half-space has a unit normal, a bound, a push, its constraint's number, and the gradient's length."""

    def __init__(self, k: Kernel, sets: Sequence[ActionSet]) -> None:
        self._kernel, self._constraints = k, (own := Constraints(k, sets))
        n = self._size = len(own.symbols)
        self._curves = Formulas(k, own.symbols, *own.tangents) if own.tangents else None
        smooth = not any(isinstance(group[0], Node) and group[0].kinked for group in own.tangents)
        self._short_cut = ShortCut(k, own, len(sets)) if own.tangents and smooth else None
        self._normals, self._basis, self._triangle = (k.rows(n * (n + 1)) for _ in range(3))
        self._bounds, self._pushes, self._lengths, self._shares = (k.rows(n + 1) for _ in range(4))
        self._numbers = k.rows(n + 1, WORD)
        self._active, self._factored, self._violation = k.cell(0, WORD), k.cell(0, WORD), k.cell(0.0)

    def __call__(self, player: Index, own: Own) -> None:
        k, n, x, box = self._kernel, self._size, own.x, self._constraints.box
        reach, rounds = k.cell(0.0), k.cell(0, WORD)
        for j in k.range(n):
            reach.raise_to(abs(own.y[j]))
        if self._short_cut:  # Round −1 tests its guess against the other constraints.
            rounds.set(self._short_cut.attempt(player, own.y, x, reach.get()).select(-1, 0))
        tolerance = box.scale[player] * TOLERANCE
        self._active.set(0)
        self._factored.set(0)
        with k.loop() as only_if:
            with k.when(rounds.get().equals(0)):
                for j in k.range(n):
                    x[j] = own.y[j]
            self._find_most_violated(player, x, tolerance)
            only_if(
                (self._violation.get() > tolerance)
                & (rounds.get() < 500 * n + 10 * self._constraints.most_planes)
            )
            with k.when(rounds.get() >= 0):
                self._enforce(x)
                self._snap(x)
            rounds.add(1)
        if self._short_cut:
            with k.when(rounds.get() >= 0):
                self._short_cut.forget(player)
                for i in k.span(0, self._active.get()):
                    self._short_cut.remember(player, self._numbers[i], self._pushes[i] / self._lengths[i])
        solved = self._violation.get() <= box.scale[player] * FAILURE
        for j in k.range(n):
            x[j] = solved.select(box.clip(player, j, x[j]), math.nan)
            if own.back:
                own.back[j] = x[j]

    def _find_most_violated(self, player: Index, x: Array, tolerance: Value) -> None:
        """Put it after the active half-spaces."""
        k, n, own, violation, place = (
            self._kernel,
            self._size,
            self._constraints,
            self._violation,
            self._active.get(),
        )
        violation.set(0.0)

        def offer(number: Value, excess: Value, slopes: Array, length: Operand, bound: Value) -> None:
            with k.when(~(excess <= violation.get())):
                violation.set(excess)
                self._numbers[place], self._lengths[place], self._bounds[place] = number, length, bound
                for j in k.range(n):
                    self._normals[place * n + j] = slopes[j] / length

        for i in k.span(own.first_plane[player], own.first_plane[player + 1]):
            plane = own.planes.part(i * (n + 1))
            offer(i, dot(plane, x, n) - plane[n], plane, 1.0, plane[n])
        if self._curves:
            with k.when(violation.get() <= tolerance):
                own.place(player, x, self._curves)
                for i in k.span(own.first_curve[player], own.first_curve[player + 1]):
                    values = self._curves.evaluate(i)
                    with k.when(~(values[0] <= 0)):
                        length = dot(values.part(1), values.part(1), n).sqrt()
                        bound = (dot(values.part(1), x, n) - values[0]) / length
                        offer(-1 - i, values[0] / length, values.part(1), length, bound)

    def _enforce(self, x: Array) -> None:
        """Move x onto the half-space after the active ones, and make it active."""
        k, n, pushes, shares, active = self._kernel, self._size, self._pushes, self._shares, self._active
        pushes[active.get()] = 0.0
        with k.loop() as only_if:
            count = active.get()
            height = self._factor(count)
            full = ((height > 1e-12) & (count < n)).select(
                self._violation.get() / (height * height), math.inf
            )
            step, leaving = k.cell(full), k.cell(-1, WORD)
            for i in k.span(0, count):
                with k.when((shares[i] > 1e-9) & (pushes[i] < step.get() * shares[i])):
                    step.set(pushes[i] / shares[i])
                    leaving.set(i)
            self._factored.set(count)
            only_if(step.get() < math.inf)  # The set is not empty, so otherwise rounding is to blame.
            with k.when(full < math.inf):
                add_multiple(x, -step.get() * height, self._basis.part(count * n), n)
                self._violation.add(-step.get() * height * height)
            add_multiple(pushes, -step.get(), shares, count)
            pushes[count] = pushes[count] + step.get()
            done = leaving.get() < 0
            active.set(count + done.select(1, -1))
            self._factored.set(done.select(count + 1, leaving.get()))
            only_if(~done)
            for i in k.span(leaving.get(), count):
                for rows in (pushes, self._bounds, self._numbers, self._lengths):
                    rows[i] = rows[i + 1]
                for j in k.range(n):
                    self._normals[i * n + j] = self._normals[(i + 1) * n + j]

    def _snap(self, x: Array) -> None:
        """Put x back on the active planes, from which the rounding of a large y has moved it."""
        k, n = self._kernel, self._size
        for i in k.span(0, self._factored.get()):
            excess = dot(self._normals.part(i * n), x, n) - self._bounds[i]
            add_multiple(x, -excess / self._triangle[i * n + i], self._basis.part(i * n), n)

    def _factor(self, count: Value) -> Value:
        """Write the new normal as Σ shares · active normals + height · basis[count], and give the height."""
        k, n, triangle, shares = self._kernel, self._size, self._triangle, self._shares
        height = k.cell(0.0)
        for i in k.span(self._factored.get(), count + 1):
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
        for j in k.span(0, count):
            shares[j] = triangle[count * n + j]
        for done in k.span(0, count):
            i = count - 1 - done
            shares[i] = shares[i] / triangle[i * n + i]
            add_multiple(shares, -shares[i], triangle.part(i * n), i)
        return height.get()
