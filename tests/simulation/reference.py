"""The generator and the dynamics in plain Python, one run at a time, for the kernels to be held against."""

import hashlib
import math
import struct

import numpy as np

from robustcheck.kernels.compiler import host
from robustcheck.kernels.kernel import Kernel
from robustcheck.simulation.engine.threads import Crew

MASK = 2**64 - 1


def rotated(word, places):
    return (word << places | word >> (64 - places)) & MASK


def split_mix(word):
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & MASK
    word = (word ^ word >> 27) * 0x94D049BB133111EB & MASK
    return word ^ word >> 31


class Stream:
    def __init__(self, seed, run, purpose):
        keys = struct.unpack("<4Q", hashlib.sha256(f"{seed} {purpose}".encode()).digest())
        self.state, self.spare = [split_mix(key + run * 0x9E3779B97F4A7C15 & MASK) for key in keys], []

    def word(self):
        s = self.state
        found, shifted = (rotated(s[0] + s[3] & MASK, 23) + s[0]) & MASK, s[1] << 17 & MASK
        s[2] ^= s[0]
        s[3] ^= s[1]
        s[1] ^= s[2]
        s[0] ^= s[3]
        s[2] ^= shifted
        s[3] = rotated(s[3], 45)
        return found

    def uniform(self):
        return (self.word() >> 12) / 2**52

    def draw(self, distribution):
        if distribution == "uniform":
            return 2 * self.uniform() - 1
        if distribution == "sign":
            return 1.0 if self.uniform() < 0.5 else -1.0
        if not self.spare:
            radius, word = math.sqrt(-2 * math.log(1 - self.uniform())), self.word()
            angle = ((word >> 12) / 2**52 - 0.5) * math.pi / 2
            pair = [radius * math.cos(angle) * (-1) ** (word & 1), radius * math.sin(angle)]
            self.spare = pair if word & 2 else pair[::-1]
        return self.spare.pop()

    def draws(self, distribution, count):
        return np.array([self.draw(distribution) for _ in range(count)])

    def either(self, row):
        """An outcome of a row of one or two (outcome, probability), as an alias table gives it."""
        column, rest = divmod(self.uniform() * len(row), 1)
        own = int(column)
        return row[own if rest < float(row[own][1]) * len(row) else 1 - own][0]


def elementwise(function, *columns, fused=True):
    """A traced function of some values, applied along arrays. It may return several results."""
    k = Kernel(4, fused and host().fused)
    count = len(columns[0])
    blocks, outputs = -(-count // 4), []
    crew = Crew(k, blocks, 1)
    for block in crew.blocks():
        given = [k.data(np.resize(column, 4 * blocks), column.dtype).viewed(4)[block] for column in columns]
        results = function(*given)
        for result in results if isinstance(results, list | tuple) else [results]:
            outputs.append(np.zeros(4 * blocks, dtype=float if result.kind == "double" else np.int64))
            k.data(outputs[-1], outputs[-1].dtype).viewed(4)[block] = result
    crew.launch(1, None)
    return np.array(outputs)[:, :count].squeeze()


def one_player(constraints, payoff="0", variables=("x", "y")):
    return {"players": {"p": {"variables": list(variables), "constraints": constraints, "payoff": payoff}}}
