"""Euclidean projection on a polytope or a curved set.

It is the dual active-set method of Goldfarb and Idnani: add the most violated half-space and drop those that
stop pushing. A curved constraint supplies its tangent half-space at the current point. Every such half-space
contains the set for good, so a step starts from the last step's, and seldom has to change them.
"""

import math
from collections.abc import Sequence

from robustcheck.formulas.expression import Node
from robustcheck.kernels.kernel import Kernel
from robustcheck.kernels.values import FLAG, WORD, Array, Index, Value
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.simulation.engine.formulas import Formulas
from robustcheck.simulation.games.choices import Own
from robustcheck.simulation.games.curves import Constraints, ShortCut
from robustcheck.simulation.games.dense import copy, dot
from robustcheck.simulation.games.faces import Faces, Slot

TOLERANCE, FAILURE = 1e-13, 1e-8  # on a violation, relative to the set's size: the aim, and what fails a run
INSET = 1e-12  # of tangents from the box, where an infinite slope, as of √x at 0, would hide any violation
FIRST_CUTS = 3  # that are made before the short cut gets a second try


class Projection:
    """A flag named `lanes` says which runs a method works on. It leaves the others' state as it is."""

    def __init__(self, k: Kernel, sets: Sequence[ActionSet]) -> None:
        self._kernel, self._constraints = k, (own := Constraints(k, sets))
        n = self._size = len(own.symbols)
        self._curves = Formulas(k, own.symbols, *own.tangents) if own.tangents else None
        smooth = not any(isinstance(group[0], Node) and group[0].kinked for group in own.tangents)
        self._short_cut = ShortCut(k, own, len(sets)) if own.tangents and smooth else None
        self._faces, self._new = Faces(k, len(sets), n), Slot(k.filled(Slot.words(n), 0.0), n)
        self._x, self._shares = k.rows(n), k.rows(n)
        self._violation, self._worst = k.cell(0.0), k.cell(0, WORD)
        self._most_rounds = 500 * n + 10 * own.most_planes

    def __call__(self, player: Index, own: Own) -> None:
        k, box, x = self._kernel, self._constraints.box, self._x
        self._faces.select(player)
        if self._short_cut:
            x, violation = own.x, self._with_short_cut(self._short_cut, player, own)
        else:
            self._solve(player, own.y, k.cell(-1, FLAG).get(), self._most_rounds)
            violation = self._violation.get()
        solved = violation <= box.scale[player] * FAILURE
        for j in k.range(self._size):
            own.x[j] = solved.select(box.clip(player, j, x[j] + 0.0), math.nan)  # A mask may have left −0.
            if own.back:
                own.back[j] = own.x[j]

    def _with_short_cut(self, short_cut: ShortCut, player: Index, own: Own) -> Value:
        """Find `own.x`, and give its violation. Half-spaces are used only where the short cut fails."""
        k, faces, violation = self._kernel, self._faces, self._kernel.cell(math.inf)
        tolerance = self._constraints.box.scale[player] * TOLERANCE
        for attempt in k.span(0, 2):
            with k.when(guessed := short_cut.attempt(player, own.y, own.x, violation.get() > tolerance)):
                self._find_most_violated(player, own.x, guessed)
                feasible = guessed & (self._violation.get() <= tolerance)
                violation.set(feasible.select(0.0, violation.get()))
            with k.when(lanes := violation.get() > tolerance):
                cut = self._solve(player, own.y, lanes, (attempt > 0).select(self._most_rounds, FIRST_CUTS))
                copy(own.x, self._x, self._size, lanes)
                violation.set(lanes.select(self._violation.get(), violation.get()))
                short_cut.forget(player, lanes)
                # Where the old half-spaces sufficed, as at a cone's tip, they will probably do so again.
                for i in k.span(0, count := cut.select(faces.count.get(), 0)):
                    weight = faces[i].push.get() / faces[i].length.get()
                    short_cut.remember(player, faces[i].number.get().reinterpreted(), weight, i < count)
        return violation.get()

    def _solve(self, player: Index, y: Array, lanes: Value, most_rounds: Index) -> Value:
        """Find `_x` and its `_violation`. Gives the lanes that needed a new half-space."""
        k, x, rounds, cut = self._kernel, self._x, self._kernel.cell(0, WORD, 1), self._kernel.cell(0, FLAG)
        tolerance = self._constraints.box.scale[player] * TOLERANCE
        self._resume(y, lanes)
        with k.loop() as only_if:
            self._find_most_violated(player, x, lanes)
            busy = lanes & (self._violation.get() > tolerance) & (self._violation.get() < math.inf)
            only_if(busy)
            only_if(rounds.get() < most_rounds)
            self._enforce(busy)
            self._faces.snap(x, busy)
            cut.set(cut.get() | busy)
            rounds.add(1)
        return cut.get()

    def _resume(self, y: Array, lanes: Value) -> None:
        """Project y on the last step's planes, without those that would have to pull."""
        k, faces, pushes = self._kernel, self._faces, self._shares
        with k.loop() as only_if:
            for j in k.range(self._size):
                self._x[j], pushes[j] = y[j], 0.0
            for _ in k.span(0, 2):  # The second time undoes the rounding of a large y.
                faces.snap(self._x, lanes, pushes)
            faces.in_normals(pushes)
            least, leaving = k.cell(0.0), k.cell(-1, WORD)
            for i in k.span(0, faces.count.get()):
                faces[i].push.set(pushes[i])
                leaving.set((lower := pushes[i] < least.get()).select(i, leaving.get()))
                least.set(lower.select(pushes[i], least.get()))
            only_if(leaving.get() >= 0)
            faces.drop(leaving.get())

    def _find_most_violated(self, player: Index, x: Array, lanes: Value) -> None:
        """Set `_worst` to its number. A curve's tangent goes into `_new`."""
        k, n, own, violation, new = self._kernel, self._size, self._constraints, self._violation, self._new

        def offer(number: Value, excess: Value, worse: Value) -> None:
            violation.set(worse.select(excess, violation.get()))
            self._worst.set(worse.select(number, self._worst.get()))

        violation.set(0.0)
        self._worst.set(0)
        for i in k.span(own.first_plane[player], own.first_plane[player + 1]):
            plane = own.planes.part(i * (n + 1))
            offer(i, excess := dot(plane, x, n) - plane[n], excess > violation.get())
        if not self._curves:
            return
        with k.when(inside := lanes & (violation.get() <= own.box.scale[player] * TOLERANCE)):
            own.place(player, x, self._curves, INSET)
            for i in k.span(own.first_curve[player], own.first_curve[player + 1]):
                values = self._curves.evaluate(i)
                slopes, level = values.part(1), k.cell(values[0])  # of the tangent, at x
                for j in k.range(n):
                    level.add(slopes[j] * (x[j] - self._curves.inputs[j]))
                with k.when(outside := inside & ~(level.get() <= 0)):
                    shrink = 1 / (length := dot(slopes, slopes, n).sqrt())
                    excess = level.get() * shrink
                    offer(-1 - i, excess, worse := outside & ~(excess <= violation.get()))
                    for j in k.range(n):
                        new.normal[j] = worse.select(slopes[j] * shrink, new.normal[j])
                    new.bound.set(worse.select(dot(slopes, x, n) * shrink - excess, new.bound.get()))
                    new.length.set(worse.select(length, new.length.get()))

    def _enforce(self, lanes: Value) -> None:
        """Move x onto the most violated half-space, and make it active."""
        k, n, faces, shares, new = self._kernel, self._size, self._faces, self._shares, self._new
        flat, going = self._worst.get() >= 0, k.cell(lanes, FLAG)
        self._constraints.fetch(self._worst.get(), new.normal, flat)
        new.number.set(self._worst.get().reinterpreted())
        new.length.set(flat.select(1.0, new.length.get()))
        new.push.set(0.0)
        with k.loop() as only_if:
            count = going.get().select(faces.count.get(), 0)
            height = faces.factor(new, count)
            copy(shares, new.column, n)
            faces.in_normals(shares)
            free = (height > 1e-12) & (count < n)
            full = self._violation.get() * new.stretch.get() * new.stretch.get()
            step, leaving = k.cell(free.select(full, math.inf)), k.cell(-1, WORD)
            for i in k.span(0, count):
                push = faces[i].push.get()
                with k.when(first := (shares[i] > 1e-9) & (push < step.get() * shares[i])):
                    step.set(first.select(push / shares[i], step.get()))
                    leaving.set(first.select(i, leaving.get()))
            moves = going.get() & (step.get() < math.inf)  # The set is not empty: rounding is to blame.
            step.set(moves.select(step.get(), 0.0))
            distance = free.select(step.get() * height, 0.0)
            for j in k.range(n):
                self._x[j] = moves.select(new.basis[j].times_plus(-distance, self._x[j]), self._x[j])
            self._violation.add(-distance * height)
            for i in k.span(0, count):
                faces[i].push.add(moves.select(-step.get() * shares[i], 0.0))
            new.push.add(step.get())
            faces.append(new, moves & (leaving.get() < 0))
            going.set(moves & (leaving.get() >= 0))
            only_if(going.get())
            faces.drop(going.get().select(leaving.get(), -1))
