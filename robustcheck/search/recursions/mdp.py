"""Finds the graph certificate and an optimal policy of a decision process. A policy is the list of its pairs."""

from collections import deque
from contextlib import suppress

from robustcheck.check.certificate import Certificate, issue
from robustcheck.check.jobs import job, spend
from robustcheck.check.mdps import bellman
from robustcheck.check.stochastic.graphs import strong_classes
from robustcheck.errors import Undecided
from robustcheck.models.documents import Document
from robustcheck.models.recursions.mdp import MDP

SMALL = 2000  # states × pairs, up to which exact policy iteration ends sooner than NumPy loads
WORK_PER_STEP = 40_000  # of an exact evaluation


def certify(model: MDP) -> Certificate:
    process = _Process(model)
    witness = process.graph_witness()
    if "ranks" not in witness:
        return issue("mdp", model, {}, witness)

    def issued(policy: list[int]) -> Certificate:
        actions = [pair - model.first[state] for state, pair in enumerate(policy)]
        return issue("mdp", model, {}, witness | {"policy": actions})

    first = list(model.first[:-1])
    pairs = process.unichain(first, first)
    if len(model.states) * len(model.rewards) <= SMALL and (optimal := process.improved(pairs)):
        return issued(optimal)
    from robustcheck.search.recursions import policies

    pairs, values = policies.iterate(model, pairs, process.unichain)
    with suppress(Undecided):
        with job():
            exactly = bellman.affordable(model, pairs)
        if exactly:
            if (certificate := issued(pairs)).claims["gain"] is not None:
                return certificate
            if optimal := process.improved(pairs):  # Floats missed a small improvement.
                return issued(optimal)
    return issue("mdp", model, {}, witness | {"values": list(map(str, values))})


class _Process:
    """A decision process as a graph."""

    def __init__(self, model: MDP) -> None:
        self.model = model
        self.owner = [state for state in model.states for _ in model.pairs(state)]
        self.entering: list[list[int]] = [[] for _ in model.states]
        for pair, row in enumerate(model.transitions):
            for target, _ in row:
                self.entering[target].append(pair)

    def graph_witness(self) -> Document:
        """Rank the states by when all their actions may lead towards a closed class."""
        model = self.model
        closed = sorted(strong_classes({s: model.targets(model.pairs(s)) for s in model.states})[0])
        ranks, queue = dict.fromkeys(closed, 0), deque(closed)
        waiting = [set(model.pairs(state)) for state in model.states]
        while queue:
            target = queue.popleft()
            for pair in self.entering[target]:
                waiting[state := self.owner[pair]].discard(pair)
                if not waiting[state] and state not in ranks:
                    ranks[state] = ranks[target] + 1
                    queue.append(state)
        if avoiding := [state for state in model.states if state not in ranks]:
            return {"closed": closed, "avoiding": avoiding}
        return {"ranks": [ranks[state] for state in model.states]}

    def unichain(self, pairs: list[int], before: list[int]) -> list[int]:
        """Keep one recurrent class, an improved one if there is any, and steer the other states into it."""
        classes = sorted(bellman.recurrent_classes(self.model, pairs), key=min)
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

    def improved(self, pairs: list[int]) -> list[int] | None:
        """An optimal policy, by exact policy iteration; None if that takes too much work."""
        with suppress(Undecided), job():
            while bellman.affordable(self.model, pairs):
                spend(bellman.work(self.model, pairs) // WORK_PER_STEP)
                tight = bellman.evaluate(self.model, pairs).tight
                better = [old if old in best else best[0] for old, best in zip(pairs, tight, strict=True)]
                if better == pairs:
                    return pairs
                pairs = self.unichain(better, pairs)
        return None
