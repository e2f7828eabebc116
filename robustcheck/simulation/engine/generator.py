"""Random numbers: one xoshiro256++ generator (Blackman and Vigna) for each run and purpose."""

import hashlib
import math
from collections.abc import Sequence
from typing import SupportsFloat

import numpy as np

from robustcheck.kernels.compiler import host
from robustcheck.kernels.kernel import Kernel
from robustcheck.kernels.values import WORD, Array, Operand, Value
from robustcheck.simulation.engine.functions import ONE_BITS, ROUNDER, log_of_normal, small_sin_cos

GOLDEN = 0x9E3779B97F4A7C15
NOISE, CHOICES = 0, 1  # the purposes
UNITS = {"gaussian": 1.0, "uniform": math.sqrt(3), "sign": 1.0}  # the factors that give a draw variance 1


def keys(seed: int, purpose: int) -> np.ndarray:
    """Four words. Word j of a run's state is SplitMix64's mix of keys[j] + run · GOLDEN, a bijection."""
    return np.frombuffer(hashlib.sha256(b"%d %d" % (seed, purpose)).digest(), dtype="<u8")


def _mix(word: Value) -> Value:
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB
    return word ^ (word >> 31)


def _rotated(word: Value, places: int) -> Value:
    return word.kernel.intrinsic("fshl", word, word, places)


def _one_to_two(word: Value) -> Value:
    """Uniform on [1, 2), from the top 52 bits."""
    return ((word >> 12) | ONE_BITS).reinterpreted()


class Generator:
    def __init__(self, run: Value, seed: int, purpose: int) -> None:
        k = self.kernel = run.kernel
        key = k.data(keys(seed, purpose), np.uint64)
        self._state = [k.cell(_mix(run * GOLDEN + key[j]), WORD) for j in range(4)]

    def word(self) -> Value:
        a, b, c, d = (cell.get() for cell in self._state)
        found = _rotated(a + d, 23) + a
        c, d = c ^ a, d ^ b
        for cell, value in zip(self._state, (a ^ d, b ^ c, c ^ (b << 17), _rotated(d, 45)), strict=True):
            cell.set(value)
        return found

    def uniform(self) -> Value:
        """On [0, 1)."""
        return _one_to_two(self.word()) - 1

    def below(self, count: Operand) -> tuple[Value, Value]:
        """A uniform word in [0, count), for a real `count`, and a uniform in [−1/2, 1/2] that is left over."""
        spread = (_one_to_two(self.word()) - (1 - 2.0**-53)) * count - 0.5
        rounded = spread.at_most(count - 1) + ROUNDER
        return rounded.reinterpreted() & (2**32 - 1), spread - (rounded - ROUNDER)


def draws(distribution: str, first: Value, second: Value) -> tuple[Value, Value]:
    """Two independent draws from two words: "gaussian" (Box and Muller), "uniform" on [−1, 1] or "sign"."""
    if distribution == "uniform":
        return _one_to_two(first) * 2 - 3 + 2.0**-52, _one_to_two(second) * 2 - 3 + 2.0**-52
    if distribution == "sign":
        return (first < 0).select(-1.0, 1.0), (second < 0).select(-1.0, 1.0)
    radius = (log_of_normal(2 - _one_to_two(first)) * -2).sqrt()
    # The top bits give an angle within a quarter turn, and the two lowest bits choose the quarter.
    sine, cosine = small_sin_cos((_one_to_two(second) - 1.5) * (math.pi / 2))
    cosine, swap = (cosine.reinterpreted() ^ (second << 63)).reinterpreted(), (second << 62) < 0
    return radius * swap.select(sine, cosine), radius * swap.select(cosine, sine)


class Noise:
    """A run's draws, `count` at a time. They are made in batches, whose size does not affect their values."""

    def __init__(self, run: Value, seed: int, distribution: str, count: int) -> None:
        k = self._kernel = run.kernel
        self._generator, self._distribution, self._count = Generator(run, seed, NOISE), distribution, count
        # A lone run has no neighbours to fill a vector with, so it uses its own later draws.
        self._across = host().width if k.width == 1 else 1
        self._size = math.lcm(count, 2 * self._across)
        self._buffer, self._used = k.rows(self._size), k.cell(self._size, WORD, 1)

    def take(self) -> Array:
        k = self._kernel
        with k.when(self._used.get().equals(self._size)):
            (self._refill_alone if self._across > 1 else self._refill)()
            self._used.set(0)
        taken = self._buffer.part(self._used.get())
        self._used.add(self._count)
        return taken

    def _refill(self) -> None:
        for i in self._kernel.span(0, self._size // 2):
            pair = draws(self._distribution, self._generator.word(), self._generator.word())
            self._buffer[2 * i], self._buffer[2 * i + 1] = pair

    def _refill_alone(self) -> None:
        k, half, across = self._kernel, self._size // 2, self._across
        words = [k.rows(half, WORD), k.rows(half, WORD)]
        for i in k.span(0, half):
            for own in words:
                own[i] = self._generator.word()
        order = ", ".join(f"i32 {j // 2 + j % 2 * across}" for j in range(2 * across))
        for i in k.span(0, half // across):
            a, b = draws(self._distribution, *(own.viewed(across)[i] for own in words))
            woven = k.value(f"shufflevector {a}, {b}, <{2 * across} x i32> <{order}>", a.kind, 2 * across)
            self._buffer.viewed(2 * across)[i] = woven


class Choices:
    """Draws from rows of (outcome, probability) in constant time, by Walker's alias method.

    Look-ups are the slow part, so rows of about one length are padded to it, and fair dice need no table.
    """

    def __init__(self, k: Kernel, rows: Sequence[Sequence[tuple[int, SupportsFloat]]]) -> None:
        longest = max(map(len, rows))
        self._length = longest if longest * len(rows) <= 2 * sum(map(len, rows)) else None
        self._fair = all(list(row) == [(j, row[0][1]) for j in range(longest)] for row in rows)
        cuts: list[float] = []
        outcomes: list[int] = []
        for row in rows:
            padded = [*row, *[(row[0][0], 0.0)] * ((self._length or len(row)) - len(row))]
            shares, others = _aliases([float(p) * len(padded) for _, p in padded])
            cuts += [share - 0.5 for share in shares]
            outcomes += [padded[own][0] | padded[other][0] << 32 for own, other in enumerate(others)]
        sizes = np.array([self._length or len(row) for row in rows])
        self._first, self._sizes = k.data(np.cumsum(sizes) - sizes, int), k.data(sizes)
        self._cuts, self._outcomes = k.data(cuts), k.data(outcomes, int)

    def draw(self, generator: Generator, row: Value | int) -> Value:
        column, rest = generator.below(self._sizes[0 if self._length else row])
        if self._fair:
            return column
        column = column + (row * self._length if self._length else self._first[row])
        both = self._outcomes[column]  # the column's own outcome, and its alias in the upper half
        return (rest < self._cuts[column]).select(both & (2**32 - 1), both >> 32)


def _aliases(shares: list[float]) -> tuple[list[float], list[int]]:
    """For shares with mean 1: how much of its column each keeps, and who fills the rest."""
    others = list(range(len(shares)))
    small, large = ([j for j in others if (shares[j] < 1) == side] for side in (True, False))
    while small and large:
        j, donor = small.pop(), large[-1]
        others[j] = donor
        shares[donor] -= 1 - shares[j]
        if shares[donor] < 1:
            small.append(large.pop())
    return shares, others
