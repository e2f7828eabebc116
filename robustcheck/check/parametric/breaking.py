"""Breaking points: how far each parameter may move, the others held fixed, with the point still robust."""

from functools import cache
from itertools import islice
from typing import Any

from flint import fmpq

from robustcheck.check.certificate import require
from robustcheck.check.jobs import CountedEvaluation, remembered, spend
from robustcheck.check.parametric.assumptions import Condition
from robustcheck.check.parametric.conditions import Conditions
from robustcheck.check.parametric.signs import Domain
from robustcheck.check.spelling import fields
from robustcheck.errors import InputError, Undecided
from robustcheck.formulas.expression import (
    WIDE,
    Expr,
    Node,
    fold,
    is_constant,
    substitute,
    variable,
    variables,
)
from robustcheck.formulas.intervals import Infinity
from robustcheck.formulas.printing import to_text
from robustcheck.formulas.reals import bounds
from robustcheck.models.documents import Document, mapping, rational
from robustcheck.models.parametric.family import Family
from robustcheck.models.parametric.ranges import Range, read_end

MAX_PAIRS = 200_000  # of a parameter and a condition on it


class Sections:
    """The conditions along each parameter's own axis, through the model's values."""

    def __init__(self, family: Family, point: dict[Node, Expr]) -> None:
        if family.count is not None:
            raise InputError(f"{family.count.data} counts players; for its effect ask for the region")
        if tied := [s.data for s, formula in family.scope.released.items() if not is_constant(formula)]:
            raise InputError(f"{tied[0]} is defined by another of these parameters; ask for it on its own")
        conditions = Conditions(family, point, family.values)
        self._here = CountedEvaluation(family.values)
        self.failure = conditions.failure(family.values)
        if not self.failure and not all(condition.holds(self._here) for condition in conditions.assumptions):
            raise Undecided(
                "at the model's values a constraint that the point does not follow binds, or a formula is "
                "not smooth; give the point as a formula, as in --at q=K"
            )
        self._conditions = conditions.assumptions + conditions.losses
        self._sizes: list[int] = []  # the steps that it takes to restrict each condition to one symbol
        self._users = self._index(family.symbols)
        if sum(map(len, self._users.values())) > MAX_PAIRS:
            raise InputError(
                f"the conditions hold these parameters more than {MAX_PAIRS:,} times in all; name fewer of them"
            )

    def _index(self, symbols: list[Node]) -> dict[Node, set[int]]:
        """For each symbol, conditions that imply all those that hold it.

        Many conditions may hold a symbol only through one long sum, such as total output, and merely bound
        that sum. The tightest of those bounds stands for the others.
        """
        users: dict[Node, set[int]] = {symbol: set() for symbol in symbols}
        members = cache(lambda node: set(variables(node)))
        bounding: dict[tuple[Node, bool, str, bool], list[tuple[fmpq, int, set[Node]]]] = {}
        for place, condition in enumerate(self._conditions):
            seen: dict[Node, None] = {}
            if isinstance(condition.value, Node):
                fold(
                    condition.value, lambda _: None, seen, lambda n: n.children if len(n.args) <= WIDE else ()
                )
            held, sums = {n for n in seen if n.op == "var"}, [n for n in seen if len(n.args) > WIDE]
            if len(sums) == 1 and (zero := self._bound_on(sums[0], condition.value, held)):
                group = bounding.setdefault((sums[0], zero[1], condition.cause, condition.strict), [])
                group.append((-zero[0] if zero[1] else zero[0], place, held))
            else:
                held.update(*map(members, sums))
            spend(len(seen))
            self._sizes.append(len(seen) + sum(len(node.args) // 4 for node in sums if node.op != "add"))
            for symbol in held:
                users[symbol].add(place)
        for (total, *_), group in bounding.items():
            group.sort(key=lambda bound: bound[:2])
            for symbol in members(total):
                users[symbol].update(islice((place for _, place, held in group if symbol not in held), 1))
        return users

    def _bound_on(self, total: Node, value: Expr, held: set[Node]) -> tuple[fmpq, bool] | None:
        fixed: dict[Node, Expr] = {symbol: self._here(symbol) for symbol in held}
        return zero_of(substitute([value], fixed | {total: variable("#sum")})[0])

    @remembered
    def along(self, symbol: Node) -> list[Condition]:
        """The conditions on `symbol`, as formulas in it alone. The assumptions come first."""
        spend(sum(self._sizes[place] for place in self._users[symbol]))
        conditions = (self._conditions[place] for place in sorted(self._users[symbol]))
        return [c._replace(value=self._here.restricted(c.value, [symbol])) for c in conditions]


sections_of = remembered(Sections)


def zero_of(value: Expr) -> tuple[fmpq, bool] | None:
    """The zero of a rational affine function of one symbol, and whether the function rises."""
    if isinstance(value, Node) and value.op == "var":
        return fmpq(0), True
    if isinstance(value, Node) and value.op == "add" and len(value.args) == 1 and value.args[0].op == "var":
        constant, (slope,) = value.data
        return -constant / slope, slope > 0
    return None


def holds_between(condition: Condition, symbol: Node, low: Any, high: Any) -> bool:
    if found := zero_of(condition.value):
        return found[0] <= low if found[1] else high <= found[0]
    return Domain({symbol: Range(low, high, True, True)}).holds(condition.value, condition.strict)


def derive_breaking(family: Family, point: dict[Node, Expr], witness: Any) -> Document:
    """The point is robust strictly between each symbol's two limits, and a condition fails at each `broken`."""
    sections = sections_of(family, point)
    if sections.failure:
        verdict, player = sections.failure
        return {"verdict": "not-robust", "counterexample": {"at": {}, "verdict": verdict, "player": player}}
    found = {}
    for symbol in family.symbols:
        sides = fields(mapping(witness, "the witness")[symbol.data], symbol.data, ["down", "up"])
        (low, below), (high, above) = sides["down"], sides["up"]
        low, high = read_end(low, symbol.data), read_end(high, symbol.data)
        conditions, value = sections.along(symbol), bounds(family.values[symbol])
        require(low <= value.low and value.high <= high, f"{symbol.data} is outside its own limits")
        halves = [(a, b) for a, b in ((low, value.high), (value.low, high)) if a != b]
        require(
            all(holds_between(condition, symbol, *half) for half in halves for condition in conditions),
            f"the point is not proved robust between the limits of {symbol.data}",
        )
        found[symbol.data] = {
            "value": to_text(family.values[symbol]),
            "down": _limit(conditions, symbol, low, below, -1),
            "up": _limit(conditions, symbol, high, above, 1),
        }
    return {"verdict": "robust", "breaking_points": found}


def _limit(conditions: list[Condition], symbol: Node, until: Any, beyond: Any, way: int) -> Document:
    """Robust short of `until`. `cause` is the first condition that fails at `broken`, at or past it."""
    if beyond is None:
        return {"until": str(until), "broken": None, "cause": None, "player": None}
    broken = rational(beyond, symbol.data)
    require(not isinstance(until, Infinity) and (broken - until) * way >= 0, "a breaking point is misplaced")
    there = CountedEvaluation({symbol: broken})
    failed = [condition for condition in conditions if not condition.holds(there)]
    require(failed, f"nothing fails at {symbol.data} = {broken}")
    return {"until": str(until), "broken": str(broken), "cause": failed[0].cause, "player": failed[0].player}
