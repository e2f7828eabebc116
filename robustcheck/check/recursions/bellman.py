"""The optimal gain of a weakly communicating decision process, from its optimality equation.

For any values v, let g(s) = max over a of (r + Pv - v(s)) / τ. The optimal gain lies between the least and
the greatest g(s), so it is exact when they agree. Nothing here trusts how v was found.
"""

from collections.abc import Sequence
from functools import reduce

from flint import fmpq, fmpz

from robustcheck.check.certificate import require
from robustcheck.check.recursions.lifting import solve
from robustcheck.errors import InvalidCertificate
from robustcheck.formulas.expression import ONE, ZERO
from robustcheck.formulas.intervals import Interval
from robustcheck.models.recursions.mdp import MDP

MAX_STATES, MAX_WORK = 3000, 3 * 10**11  # for an exact evaluation; the work is a lifting step × the bits


def _denominator(model: MDP, pair: int) -> fmpz:
    return reduce(fmpz.lcm, (p.q for _, p in model.transitions[pair]), model.holding_times[pair].q)


def _reward_denominator(model: MDP, pairs: Sequence[int]) -> fmpz:
    return reduce(fmpz.lcm, ((model.rewards[k] * _denominator(model, k)).q for k in pairs))


def affordable(model: MDP, pairs: Sequence[int]) -> bool:
    """Whether the policy that takes these pairs is evaluated exactly."""
    bits = sum(((2 + model.holding_times[k]) * _denominator(model, k)).height_bits() for k in pairs)
    bits += (
        max(model.rewards[k].height_bits() for k in pairs) + _reward_denominator(model, pairs).bit_length()
    )
    terms = len(pairs) ** 2 + 100 * sum(len(model.transitions[k]) for k in pairs)
    return terms * bits <= MAX_WORK and len(pairs) <= MAX_STATES


def evaluate(model: MDP, policy: Sequence[int]) -> tuple[list[fmpz], fmpz]:
    """The relative values of a policy with one recurrent class, as numerators over one denominator."""
    require(len(policy) == len(model.states), "the policy needs one action per state")
    require(
        all(type(a) is int and 0 <= a < len(model.pairs(s)) for s, a in enumerate(policy)), "no such action"
    )
    pairs = [first + action for first, action in zip(model.first, policy, strict=False)]
    require(affordable(model, pairs), "the process is too large for an exact evaluation")
    rows, right, unit = [], [], _reward_denominator(model, pairs)
    for state, pair in enumerate(pairs):  # v - Pv + gτ = r, with g in the place of v(0) = 0
        scale = _denominator(model, pair)
        row = {target: -int(probability * scale) for target, probability in model.transitions[pair]}
        row[state] = row.get(state, 0) + int(scale)
        rows.append(row | {0: int(model.holding_times[pair] * scale)})
        right.append(int(model.rewards[pair] * scale * unit))
    if (found := solve(rows, right)) is None:
        raise InvalidCertificate("the policy has several recurrent classes")
    return [fmpz(0), *found[0][1:]], found[1] * unit


class Bellman:
    """The optimality equation at the values `numerators / denominator`.

    `rates[pair]` is (r + Pv - v) / τ, times the denominator, which keeps long numbers out of fractions.
    """

    def __init__(self, model: MDP, numerators: Sequence[fmpz], denominator: fmpz) -> None:
        self.model, self.numerators, self.denominator = model, numerators, denominator
        self.rates: list[fmpq] = []
        for state in model.states:
            for pair in model.pairs(state):
                scale = _denominator(model, pair).lcm(model.rewards[pair].q)
                total = (model.rewards[pair] * scale).p * denominator - scale * numerators[state]
                for target, probability in model.transitions[pair]:
                    total += (probability * scale).p * numerators[target]
                self.rates.append(fmpq(total, (model.holding_times[pair] * scale).p))
        self.greedy = [max(model.pairs(state), key=self.rates.__getitem__) for state in model.states]
        best = [self.rates[pair] for pair in self.greedy]
        self.gain = Interval(min(best) / denominator, max(best) / denominator)

    def unique(self) -> bool:
        """Whether the solution is unique up to a constant, given that the equation holds exactly.

        It is when the optimal actions have one maximal end component: one largest set of states that
        they can keep closed and strongly connected.
        """
        import networkx as nx

        model, best = self.model, self.rates[self.greedy[0]]
        kept = [(s, k) for s in model.states for k in model.pairs(s) if self.rates[k] == best]
        while True:
            graph = nx.DiGraph((s, t) for s, k in kept for t, _ in model.transitions[k])
            part = {s: n for n, states in enumerate(nx.strongly_connected_components(graph)) for s in states}
            staying = [(s, k) for s, k in kept if all(part[t] == part[s] for t, _ in model.transitions[k])]
            if len(staying) == len(kept):
                return len({part[s] for s, _ in kept}) == 1
            kept = staying

    def solution(self) -> list[fmpq]:
        """The Q that solves the optimality equation with f(Q) equal to the gain."""
        model, best, f = self.model, self.rates[self.greedy[0]], self.model.reference
        q = [
            self.numerators[s] + (self.rates[k] - best) * model.holding_times[k]
            for s in model.states
            for k in model.pairs(s)
        ]
        level = {"sum": sum(q, ZERO), "max": max(q), "min": min(q), "entry": q[f.pair]}[f.kind]
        shift = (best / f.weight - level) / (len(q) if f.kind == "sum" else ONE)
        return [(entry + shift) / self.denominator for entry in q]
