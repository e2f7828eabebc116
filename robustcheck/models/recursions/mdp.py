"""A finite Markov or semi-Markov decision process, with the Q-learning algorithm that runs on it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, ClassVar

from flint import fmpq

from robustcheck.errors import InputError, shorten
from robustcheck.formulas.expression import ONE, ZERO, Expr, Node, variable
from robustcheck.models.documents import Document, Stated, choice, new_scope, table, text
from robustcheck.models.recursions.probabilities import Numbers, Row, sparse
from robustcheck.models.recursions.schedule import CLOCKS, Schedule, read_schedule, read_step

OPTIONAL = (
    "algorithm",
    "eta",
    "reference",
    "holding_times",
    "holding_floor",
    "step",
    "updates",
    "policy",
    "clock",
)


@dataclass(frozen=True)
class Reference:
    """f(Q), the estimate of the gain: `weight` times the "sum", "max" or "min" of Q, or its "entry" `pair`.

    The mean is the sum with weight 1/pairs. Differential Q-learning is the sum with weight eta: its
    reward estimate starts at 0, as Q does, and moves by eta times every change of Q.
    """

    kind: str
    weight: fmpq = ONE
    pair: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class MDP(Stated):
    """The components are the pairs (state, action), numbered state by state. Q starts at 0.

    An update of pair k draws the next state s from `transitions[k]` and sets

        Q[k] += step(n) * ((rewards[k] + max Q[s] - Q[k]) / T[k] - f(Q)).

    T is 1 in a Markov process. In a semi-Markov one, T[k] is the mean of the pair's earlier holding times,
    raised to `holding_floor` (the floor itself before the first). They are independent draws with mean
    `holding_times[k]`. n is as in `Recursion`. On a "behaviour" schedule the path moves on to s.
    """

    kind: ClassVar[str] = "mdp"
    title: str
    algorithm: str  # "rvi" or "differential"
    first: tuple[int, ...]  # state s owns the pairs first[s] to first[s + 1] - 1; one entry more than states
    transitions: tuple[Row, ...]  # per pair, over next states
    rewards: tuple[fmpq, ...]  # per pair, expected
    holding_times: tuple[fmpq, ...]  # per pair, expected; all 1 in a Markov process
    holding_floor: fmpq | None  # None in a Markov process
    reference: Reference
    counter: Node  # n
    step: Expr  # in `counter`
    schedule: Schedule
    clock: str  # "local" or "global"
    rounding: dict[str, int]  # how many rows of probabilities were read "as_fractions" or "rescaled"
    source: Document

    def __repr__(self) -> str:
        return f"<mdp: {len(self.states):,} states, {len(self.rewards):,} state-action pairs>"

    @property
    def states(self) -> range:
        return range(len(self.first) - 1)

    def pairs(self, state: int) -> range:
        return range(self.first[state], self.first[state + 1])

    def targets(self, pairs: Iterable[int]) -> set[int]:
        """The states to which these pairs may lead."""
        return {target for pair in pairs for target, _ in self.transitions[pair]}

    @property
    def names(self) -> list[str]:
        return [f"Q[{state}][{action}]" for state in self.states for action in range(len(self.pairs(state)))]


def from_document(document: Document) -> MDP:
    document = table(document, "the model", ["mdp"], ["title", "parameters", "definitions"])
    own = table(document["mdp"], "mdp", ["transitions", "rewards"], OPTIONAL)
    numbers, counter = Numbers(new_scope(document)), variable("n")
    states = numbers.entries(own["transitions"], "mdp.transitions")
    outcomes = [
        [
            numbers.outcomes(row, f"mdp.transitions[{s}][{a}]", len(states), "state")
            for a, row in enumerate(numbers.entries(actions, f"mdp.transitions[{s}]"))
        ]
        for s, actions in enumerate(states)
    ]
    first = tuple(accumulate(map(len, outcomes), initial=0))
    times, floor = _holding(own, outcomes, numbers)
    algorithm = choice(own.get("algorithm", "rvi"), "mdp.algorithm", ("rvi", "differential"))
    return MDP(
        title=text(document.get("title", ""), "title"),
        algorithm=algorithm,
        first=first,
        transitions=tuple(sparse(row) for actions in outcomes for row in actions),
        rewards=_expected(own["rewards"], "mdp.rewards", outcomes, numbers),
        holding_times=times,
        holding_floor=floor,
        reference=_reference(own, algorithm, first, numbers),
        counter=counter,
        step=read_step(own.get("step", "1/n"), "mdp.step", numbers.scope, counter),
        schedule=_schedule(own, outcomes, numbers),
        clock=choice(own.get("clock", "local"), "mdp.clock", CLOCKS),
        rounding=numbers.rounding,
        source={**document, "mdp": own},
    )


def _expected(source: Any, place: str, outcomes: list[list[Any]], numbers: Numbers) -> tuple[fmpq, ...]:
    """A value per pair, given as such or as one value per entry of the pair's row of transitions."""
    found = []
    for s, given in enumerate(numbers.entries(source, place, len(outcomes), "state")):
        for a, item in enumerate(numbers.entries(given, f"{place}[{s}]", len(outcomes[s]), "action")):
            here, row = f"{place}[{s}][{a}]", outcomes[s][a]
            if isinstance(item, list):
                values = zip(numbers.entries(item, here, len(row), "transition"), row, strict=True)
                found.append(sum((numbers.rational(value, here) * p for value, (_, p) in values), ZERO))
            else:
                found.append(numbers.rational(item, here))
    return tuple(found)


def _holding(
    own: Document, outcomes: list[list[Any]], numbers: Numbers
) -> tuple[tuple[fmpq, ...], fmpq | None]:
    if "holding_times" not in own:
        if "holding_floor" in own:
            raise InputError("mdp.holding_floor: it applies only together with holding_times")
        return (ONE,) * sum(map(len, outcomes)), None
    times = _expected(own["holding_times"], "mdp.holding_times", outcomes, numbers)
    if min(times) <= 0:
        raise InputError(f"mdp.holding_times: each must be positive, and one is {shorten(min(times))}")
    floor = numbers.rational(own.get("holding_floor", min(times) / 2), "mdp.holding_floor")
    if floor <= 0:
        raise InputError("mdp.holding_floor: it must be positive, because the update divides by it")
    return times, floor


def _reference(own: Document, algorithm: str, first: tuple[int, ...], numbers: Numbers) -> Reference:
    eta = numbers.rational(own.get("eta", 1), "mdp.eta")
    if eta <= 0:
        raise InputError("mdp.eta: it must be positive")
    if algorithm == "differential":
        return Reference("sum", eta)
    source, place = own.get("reference", "mean"), "mdp.reference"
    if not isinstance(source, list):
        kind = choice(source, place, ("mean", "max", "min", "sum"))
        return Reference("sum", fmpq(1, first[-1])) if kind == "mean" else Reference(kind)
    if len(source) != 2:
        raise InputError(f'{place}: expected "mean", "max" or a pair [state, action]')
    state = numbers.index(source[0], place, len(first) - 1, "state")
    action = numbers.index(source[1], place, first[state + 1] - first[state], "action")
    return Reference("entry", pair=first[state] + action)


def _schedule(own: Document, outcomes: list[list[Any]], numbers: Numbers) -> Schedule:
    source = own.get("updates", "behaviour" if "policy" in own else "round-robin")
    schedule = read_schedule(source, "mdp.updates", sum(map(len, outcomes)), numbers, also=("behaviour",))
    if schedule.kind != "behaviour":
        if "policy" in own:
            raise InputError('mdp.policy: it belongs to updates = "behaviour"')
        return schedule
    uniform = [[fmpq(1, len(actions))] * len(actions) for actions in outcomes]
    policy = numbers.entries(own.get("policy", uniform), "mdp.policy", len(outcomes), "state")
    rows = (
        numbers.outcomes(row, f"mdp.policy[{s}]", len(outcomes[s]), "action") for s, row in enumerate(policy)
    )
    return Schedule("behaviour", tuple(map(sparse, rows)))
