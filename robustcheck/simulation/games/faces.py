"""The half-spaces that bind at a projection, kept factored from one step to the next.

Each run has its own, in the first `count` of n slots. A loop visits the slots that some lane uses, and masks
the other lanes, so that no run feels its neighbours.
"""

from robustcheck.kernels.kernel import Kernel
from robustcheck.kernels.values import WORD, Array, Cell, Index, Value
from robustcheck.simulation.games.dense import add_multiple, copy, dot


class Slot:
    """A half-space ⟨normal, x⟩ <= bound with a unit normal, and its row of a QR factorisation.

    `number` is its constraint's, `length` that of the constraint's gradient, and `push` its multiplier.
    The normal is Σ column[i] · basis of slot i + basis / stretch, over the slots before it.
    """

    def __init__(self, memory: Array, size: int) -> None:
        self.memory = self.normal = memory
        self.bound, self.number, self.length, self.push, self.stretch = (
            Cell(memory.part(size + j)) for j in range(5)
        )
        self.basis, self.column = memory.part(size + 5), memory.part(2 * size + 5)

    @staticmethod
    def words(size: int) -> int:
        return 3 * size + 5


class Faces:
    """The faces of like players. `select` one before the other methods."""

    def __init__(self, k: Kernel, players: int, size: int) -> None:
        self._kernel, self._size, self._words = k, size, Slot.words(size)
        self._all = k.filled(players * size * self._words, 0.0)
        self._counts = k.filled(players, 0, WORD)
        self._moving = Slot(k.filled(self._words, 0.0), size)

    def select(self, player: Index) -> None:
        self._own = self._all.part(player * self._size * self._words)
        self.count = Cell(self._counts.part(player))

    def __getitem__(self, i: Index) -> Slot:
        return Slot(self._own.part(i * self._words), self._size)

    def snap(self, x: Array, lanes: Value, moves: Array | None = None) -> None:
        """Project x on the planes, and add to `moves` how far it went against each vector of the basis."""
        n, count = self._size, lanes.select(self.count.get(), 0)
        for i in self._kernel.span(0, count):
            slot = self[i]
            move = (i < count).select((dot(slot.normal, x, n) - slot.bound.get()) * slot.stretch.get(), 0.0)
            add_multiple(x, -move, slot.basis, n)
            if moves:
                moves[i] = moves[i] + move

    def in_normals(self, shares: Array) -> None:
        """Turn a vector's coefficients in the basis into those in the normals."""
        k, count = self._kernel, self.count.get()
        most = k.most(count)
        for done in k.span(0, most):
            slot = self[i := most - 1 - done]
            shares[i] = share = (i < count).select(shares[i] * slot.stretch.get(), 0.0)
            add_multiple(shares, -share, slot.column, i)

    def factor(self, new: Slot, count: Value) -> Value:
        """Fill in a slot that follows the first `count`. Gives its normal's height above theirs."""
        k, n = self._kernel, self._size
        copy(new.basis, new.normal, n)
        for j in k.range(n):
            new.column[j] = 0.0
        for _ in k.span(0, 2):  # Gram–Schmidt twice, since tangents become almost parallel
            for i in k.span(0, count):
                overlap = (i < count).select(dot(new.basis, self[i].basis, n), 0.0)
                new.column[i] = new.column[i] + overlap
                add_multiple(new.basis, -overlap, self[i].basis, n)
        height = dot(new.basis, new.basis, n).sqrt()
        new.stretch.set(stretch := (height > 0).select(1 / height, 0.0))
        for j in k.range(n):
            new.basis[j] = new.basis[j] * stretch
        return height

    def append(self, new: Slot, lanes: Value) -> None:
        k, count = self._kernel, self.count.get()
        for i in k.span(0, lanes.select(count + 1, 0)):
            with k.when(here := lanes & count.equals(i)):
                copy(self[i].memory, new.memory, self._words, here)
        self.count.set(lanes.select(count + 1, count))

    def drop(self, leaving: Value) -> None:
        """Remove the slot of this number, in the lanes where it is not negative."""
        k, lanes = self._kernel, leaving >= 0
        self.count.add(lanes.select(-1, 0))
        count = lanes.select(self.count.get(), 0)
        for i in k.span(0, count):
            with k.when(moved := (leaving <= i) & (i < count)):
                copy(self._moving.memory, self[i + 1].memory, self._size + 4)
                self.factor(self._moving, i)
                copy(self[i].memory, self._moving.memory, self._words, moved)
