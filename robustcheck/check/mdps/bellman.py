"""The optimal gain of a weakly communicating decision process, from its optimality equation.

For any values v, let g(s) = max over a of (r + Pv - v(s)) / τ. The optimal gain lies between the least and
the greatest g(s), so it is exact when they agree. Nothing here trusts how v was found.
"""

from collections.abc import Sequence
from typing import Any

from flint import fmpq, fmpq_mat, fmpz

from robustcheck.check.certificate import require
from robustcheck.check.jobs import spend
from robustcheck.check.stochastic.costs import arithmetic
from robustcheck.check.stochastic.graphs import strong_classes
from robustcheck.check.stochastic.witness import vector
from robustcheck.formulas.expression import ONE, ZERO
from robustcheck.formulas.intervals import Interval
from robustcheck.formulas.matrices import to_flint
from robustcheck.models.documents import Document
from robustcheck.models.recursions.mdp import MDP

MAX_STATES, MAX_WORK = 3000, 3 * 10**11  # for an exact evaluation; the work is terms × bits
MAX_MOVES = 15_000_000  # looked at, in finding the end components
SMALL = 150  # states, up to which FLINT solves sooner than NumPy loads


class Bellman:
    """The optimality equation at the values v = numerators / denominator.

    Every rate is kept times that denominator, which keeps long numbers out of fractions.
    """

    def __init__(self, model: MDP, numerators: Sequence[fmpz], denominator: fmpz) -> None:
        self.model, self.numerators, self.denominator = model, numerators, denominator
        self._bits = max(value.bit_length() for value in (*numerators, denominator))
        self.tight: list[list[int]] = []  # per state, the pairs that attain g(s)
        best = []
        for state in model.states:
            best.append(self.rate(state, model.first[state]))
            self.tight.append([model.first[state]])
            for pair in model.pairs(state)[1:]:
                if (rate := self.rate(state, pair)) > best[state]:
                    best[state], self.tight[state] = rate, [pair]
                elif rate == best[state]:
                    self.tight[state].append(pair)
        self._highest = max(best)
        self.gain = Interval(min(best) / denominator, self._highest / denominator)

    def rate(self, state: int, pair: int) -> fmpq:
        """(r + Pv - v(s)) / τ, times the denominator."""
        model, numerators = self.model, self.numerators
        scale = _denominator(model, pair).lcm(model.rewards[pair].q)
        spend(len(model.transitions[pair]) * arithmetic(self._bits, scale.bit_length()))
        total = (model.rewards[pair] * scale).p * self.denominator - scale * numerators[state]
        for target, probability in model.transitions[pair]:
            total += (probability * scale).p * numerators[target]
        return fmpq(total, (model.holding_times[pair] * scale).p)

    def unique(self) -> bool:
        """Whether the solution is proved unique up to a constant, given that the equation holds exactly.

        It is when the tight actions have one maximal end component: one largest set of states that
        they can keep closed and strongly connected.
        """
        model, kept, moves = self.model, dict(enumerate(self.tight)), 0
        if all(len(pairs) == 1 for pairs in self.tight):
            return len(recurrent_classes(model, [pair for (pair,) in self.tight])) == 1
        while moves <= MAX_MOVES:
            moves += sum(len(model.transitions[k]) for pairs in kept.values() for k in pairs)
            classes = strong_classes({s: [t for t in model.targets(kept[s]) if t in kept] for s in kept})
            home = {state: states for states in map(set, classes) for state in states}
            staying = {s: [k for k in kept[s] if model.targets([k]) <= home[s]] for s in kept}
            if staying == kept:
                return len(classes) == 1
            kept = {state: pairs for state, pairs in staying.items() if pairs}
        return False

    def solution(self) -> list[fmpq]:
        """The Q that solves the optimality equation with f(Q) equal to the gain, given that it is exact."""
        model, gain, f = self.model, self._highest, self.model.reference
        q = [
            self.numerators[s] + (self.rate(s, k) - gain) * model.holding_times[k]
            for s in model.states
            for k in model.pairs(s)
        ]
        level = _sum(q) if f.kind == "sum" else {"max": max(q), "min": min(q), "entry": q[f.pair]}[f.kind]
        shift = (gain / f.weight - level) / (len(q) if f.kind == "sum" else ONE)
        spend(len(q) * arithmetic(shift.height_bits(), self._bits + 1000))
        return [(entry + shift) / self.denominator for entry in q]


def _sum(values: list[fmpq]) -> fmpq:
    total = ZERO
    for value in values:
        spend(arithmetic(total.height_bits(), value.q.bit_length()))
        total += value
    return total


def equation_of(model: MDP, witness: Document) -> Bellman:
    """The equation at the witness's `values`, or at those of its `policy`."""
    if "policy" in witness:
        return evaluate(model, _pairs(model, witness["policy"]))
    values, denominator = to_flint([vector(witness["values"], len(model.states))]).numer_denom()
    return Bellman(model, values.entries(), denominator)


def _pairs(model: MDP, policy: Any) -> list[int]:
    require(len(policy) == len(model.states), "the policy needs one action per state")
    valid = (type(action) is int and 0 <= action < len(model.pairs(s)) for s, action in enumerate(policy))
    require(all(valid), "no such action")
    return [model.first[state] + action for state, action in enumerate(policy)]


def recurrent_classes(model: MDP, pairs: Sequence[int]) -> list[set[int]]:
    """Those of the policy that takes these pairs, one in each state."""
    graph = {state: model.targets([pair]) for state, pair in enumerate(pairs)}
    return [states for states in map(set, strong_classes(graph)) if all(graph[s] <= states for s in states)]


def _denominator(model: MDP, pair: int) -> fmpz:
    common = model.holding_times[pair].q
    for _, probability in model.transitions[pair]:
        common = common.lcm(probability.q)
    return common


def _unit(model: MDP, pairs: Sequence[int]) -> fmpz:
    """A factor that makes the rewards whole, once each row of the policy's equations is."""
    unit = fmpz(1)
    for pair in pairs:
        unit = unit.lcm((model.rewards[pair] * _denominator(model, pair)).q)
        spend(arithmetic(unit.bit_length(), model.rewards[pair].q.bit_length()))
    return unit


def work(model: MDP, pairs: Sequence[int]) -> int:
    """What it costs to evaluate the policy exactly: the terms of its equations × the bits of their solution."""
    bits = sum(((2 + model.holding_times[k]) * _denominator(model, k)).height_bits() for k in pairs)
    bits += max(model.rewards[k].height_bits() for k in pairs) + _unit(model, pairs).bit_length()
    return (len(pairs) ** 2 + 100 * sum(len(model.transitions[k]) for k in pairs)) * bits


def affordable(model: MDP, pairs: Sequence[int]) -> bool:
    return len(pairs) <= MAX_STATES and work(model, pairs) <= MAX_WORK


def evaluate(model: MDP, pairs: Sequence[int]) -> Bellman:
    """The equation at the relative values of the policy that takes these pairs."""
    require(affordable(model, pairs), "the process is too large for an exact evaluation")
    require(len(recurrent_classes(model, pairs)) == 1, "the policy has several recurrent classes")
    rows, right, unit = [], [], _unit(model, pairs)
    for state, pair in enumerate(pairs):  # v - Pv + gτ = r, with g in the place of v(0) = 0
        scale = _denominator(model, pair)
        row = {target: -int(probability * scale) for target, probability in model.transitions[pair]}
        row[state] = row.get(state, 0) + int(scale)
        rows.append(row | {0: int(model.holding_times[pair] * scale)})
        right.append(int(model.rewards[pair] * scale * unit))
    numerators, denominator = _solve(rows, right)
    return Bellman(model, [fmpz(0), *numerators[1:]], denominator * unit)


def _solve(rows: list[dict[int, int]], right: list[int]) -> tuple[list[fmpz], fmpz]:
    if (size := len(rows)) > SMALL:
        from robustcheck.check.mdps.lifting import solve

        if found := solve(rows, right):
            return found
    matrix = fmpq_mat(size, size)
    for i, row in enumerate(rows):
        for j, entry in row.items():
            matrix[i, j] = entry
    solution, denominator = matrix.solve(fmpq_mat(size, 1, right)).numer_denom()
    return solution.entries(), denominator
