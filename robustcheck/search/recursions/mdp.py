"""Finds the graph certificate and an optimal policy of a decision process."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np

from robustcheck.check.certificate import Certificate, issue
from robustcheck.check.recursions.bellman import Bellman, affordable, evaluate
from robustcheck.formulas.expression import ONE
from robustcheck.formulas.rationals import to_rational
from robustcheck.models.documents import Document
from robustcheck.models.recursions.mdp import MDP

MAX_ROUNDS = 1000
DENSE = 200  # states, up to which NumPy solves sooner than SciPy loads


def certify(model: MDP) -> Certificate:
    process = _Process(model)
    witness = process.graph_witness()
    if "ranks" not in witness:
        return issue("mdp", model, {}, witness)
    pairs, values = process.policy_iteration()
    if not affordable(model, pairs):
        return issue(
            "mdp",
            model,
            {},
            witness | {"values": [str(process.unit * to_rational(float(v))) for v in values]},
        )
    certificate = issue("mdp", model, {}, witness | {"policy": process.actions(pairs)})
    if certificate.claims["gain"] is not None:
        return certificate
    while True:  # Floats missed a small improvement, so finish exactly.
        equation = Bellman(model, *evaluate(model, process.actions(pairs)))
        rates = equation.rates
        better = [
            new if rates[new] > rates[old] else old for new, old in zip(equation.greedy, pairs, strict=True)
        ]
        if better == pairs or not affordable(model, better := process.unichain(better, pairs)):
            return issue("mdp", model, {}, witness | {"policy": process.actions(pairs)})
        pairs = better


class _Process:
    """A decision process as a graph and as arrays. A policy is the list of its pairs."""

    def __init__(self, model: MDP) -> None:
        self.model = model
        self.owner = [state for state in model.states for _ in model.pairs(state)]
        self.entering: list[list[int]] = [[] for _ in model.states]
        for pair, row in enumerate(model.transitions):
            for target, _ in row:
                self.entering[target].append(pair)
        self.unit = max(map(abs, model.rewards)) or ONE  # Rewards of any size become floats up to 1.

    def actions(self, pairs: Sequence[int]) -> list[int]:
        return [pair - first for pair, first in zip(pairs, self.model.first, strict=False)]

    def _closed_classes(self, pairs: Sequence[int]) -> list[set[int]]:
        graph = nx.DiGraph((self.owner[k], target) for k in pairs for target, _ in self.model.transitions[k])
        return sorted(nx.attracting_components(graph), key=min)

    def graph_witness(self) -> Document:
        """Rank the states by when all their actions may lead towards a closed class."""
        closed = sorted(self._closed_classes(range(len(self.owner)))[0])
        ranks, queue = dict.fromkeys(closed, 0), deque(closed)
        waiting = [set(self.model.pairs(state)) for state in self.model.states]
        while queue:
            target = queue.popleft()
            for pair in self.entering[target]:
                waiting[state := self.owner[pair]].discard(pair)
                if not waiting[state] and state not in ranks:
                    ranks[state] = ranks[target] + 1
                    queue.append(state)
        if avoiding := [state for state in self.model.states if state not in ranks]:
            return {"closed": closed, "avoiding": avoiding}
        return {"ranks": [ranks[state] for state in self.model.states]}

    def unichain(self, pairs: list[int], before: Sequence[int]) -> list[int]:
        """Keep one recurrent class, an improved one if there is any, and steer the other states into it."""
        classes = self._closed_classes(pairs)
        if len(classes) == 1:
            return pairs
        kept = max(classes, key=lambda states: any(pairs[s] != before[s] for s in states))
        chosen = {state: pairs[state] for state in sorted(kept)}
        queue = deque(pair for state in chosen for pair in self.entering[state])
        while queue:
            if (state := self.owner[pair := queue.popleft()]) not in chosen:
                chosen[state] = pair
                for entering in self.entering[state]:  # The policy's own actions go first.
                    (queue.appendleft if pairs[self.owner[entering]] == entering else queue.append)(entering)
        return [chosen[state] for state in self.model.states]

    def policy_iteration(self) -> tuple[list[int], Any]:
        """A policy that floats take for optimal, and its relative values in units of `unit`."""
        model, longest = self.model, max(self.model.holding_times)
        entries = [(k, t, float(p)) for k, row in enumerate(model.transitions) for t, p in row]
        rows, targets, chances = map(np.array, zip(*entries, strict=True))
        rewards = np.array([float(reward / self.unit) for reward in model.rewards])
        times = np.array([float(time / longest) for time in model.holding_times])
        owner, values = np.array(self.owner), np.zeros(len(model.states))
        pairs = self.unichain(list(model.first[:-1]), model.first)
        seen: set[tuple[int, ...]] = set()
        with np.errstate(all="ignore"):
            while len(seen) < MAX_ROUNDS:
                rates = (rewards + np.bincount(rows, chances * values[targets]) - values[owner]) / times
                best = np.lexsort((-rates, owner))[list(model.first[:-1])]
                slack = 1e-13 * (1 + np.abs(values).max())
                better = self.unichain(
                    np.where(rates[best] > rates[pairs] + slack, best, pairs).tolist(), pairs
                )
                if tuple(better) in seen:
                    break
                seen.add(tuple(pairs := better))
                used = np.isin(rows, pairs)
                solved = _solve(owner[rows[used]], targets[used], chances[used], times[pairs], rewards[pairs])
                if not np.isfinite(solved).all():
                    break
                values = solved
        return pairs, values


def _solve(states: Any, targets: Any, chances: Any, times: Any, rewards: Any) -> Any:
    """v with v - Pv + gτ = r and v[0] = 0; not finite where floats find the system singular."""
    size, moving = len(times), targets > 0
    rest = np.arange(1, size)
    rows = np.concatenate([states[moving], rest, np.arange(size)])
    columns = np.concatenate([targets[moving], rest, np.zeros(size, int)])
    entries = np.concatenate([-chances[moving], np.ones(size - 1), times])
    try:
        if size <= DENSE:
            matrix = np.zeros((size, size))
            np.add.at(matrix, (rows, columns), entries)
            values = np.linalg.solve(matrix, rewards)
        else:
            from scipy.sparse import csc_array
            from scipy.sparse.linalg import splu

            values = splu(csc_array((entries, (rows, columns)), shape=(size, size))).solve(rewards)
    except (np.linalg.LinAlgError, RuntimeError):
        return np.full(size, np.nan)
    values[0] = 0
    return values
