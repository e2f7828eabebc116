"""The optimal gain of a weakly communicating decision process, from its optimality equation.

For any values v, let g(s) = max over a of (r + Pv - v(s)) / τ. The optimal gain lies between the least and
the greatest g(s), so it is exact when they agree. Nothing here trusts how v was found.
"""

from collections.abc import Sequence
from functools import reduce

from flint import fmpq, fmpz, fmpz_mat

from robustcheck.check.certificate import require
from robustcheck.formulas.expression import ONE, ZERO
from robustcheck.formulas.intervals import Interval
from robustcheck.models.recursions.mdp import MDP

MAX_WORK = 2 * 10**11  # states³ × bits of a row, for evaluating a policy exactly


def _denominator(model: MDP, pair: int) -> fmpz:
    numbers = [model.rewards[pair], model.holding_times[pair], *(p for _, p in model.transitions[pair])]
    return reduce(fmpz.lcm, (number.q for number in numbers))


def affordable(model: MDP, policy: Sequence[int]) -> bool:
    bits = sum(_denominator(model, model.first[s] + a).bit_length() for s, a in enumerate(policy))
    return len(policy) ** 2 * bits <= MAX_WORK and len(policy) <= 4000


def evaluate(model: MDP, policy: Sequence[int]) -> tuple[list[fmpz], fmpz]:
    """The relative values of a policy with one recurrent class, as numerators over one denominator."""
    size = len(model.states)
    require(len(policy) == size, "the policy needs one action per state")
    require(
        all(type(a) is int and 0 <= a < len(model.pairs(s)) for s, a in enumerate(policy)), "no such action"
    )
    require(affordable(model, policy), "the process is too large for an exact evaluation")
    matrix, right = fmpz_mat(size, size), fmpz_mat(size, 1)
    for state, action in enumerate(policy):  # v - Pv + gτ = r, with g in the place of v(0) = 0
        pair = model.first[state] + action
        scale = _denominator(model, pair)
        matrix[state, state] = scale
        for target, probability in model.transitions[pair]:
            matrix[state, target] -= (probability * scale).p
        matrix[state, 0], right[state, 0] = (
            (model.holding_times[pair] * scale).p,
            (model.rewards[pair] * scale).p,
        )
    try:
        numerators, denominator = matrix.solve(right).numer_denom()  # type: ignore[attr-defined]
    except ZeroDivisionError:
        numerators = None
    require(numerators is not None, "the policy has several recurrent classes")
    return [fmpz(0), *numerators.entries()[1:]], denominator


class Bellman:
    """The optimality equation at the values `numerators / denominator`.

    `rates[pair]` is (r + Pv - v) / τ, times the denominator, which keeps long numbers out of fractions.
    """

    def __init__(self, model: MDP, numerators: Sequence[fmpz], denominator: fmpz) -> None:
        self.model, self.numerators, self.denominator = model, numerators, denominator
        self.rates: list[fmpq] = []
        for state in model.states:
            for pair in model.pairs(state):
                scale = _denominator(model, pair)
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
