"""Gives a syntax tree its meaning: names, indices and generators become one expression graph.

A formula is compiled once into a function of its loop indices, so a family of players parses its payoff
once, and every part that does not mention the index is built once.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from flint import fmpq

from robustcheck.errors import InputError, shorten, unknown
from robustcheck.formulas import expression as ex
from robustcheck.formulas.expression import Expr, Node
from robustcheck.formulas.printing import describe
from robustcheck.formulas.reals import Evaluation, sign
from robustcheck.formulas.separation import separation
from robustcheck.formulas.syntax import Tree

Indices = Mapping[str, Any]  # the current value of each loop index
Compiled = Callable[[Indices], Any]  # gives an Expr, a list of values, or a dict from index to value

MAX_TERMS = 3_000_000  # generator steps in one model
TIE_STEPS = 1_000  # that each operation counts as, in a condition on two equal transcendental numbers
UNARY = ("exp", "log", "sqrt", "abs", "sin", "cos", "tanh", "atan")
REDUCERS: dict[str, Callable[[list[Expr]], Expr]] = {
    "sum": ex.total,
    "prod": ex.product,
    "max": lambda args: ex.extremum("max", args),
    "min": lambda args: ex.extremum("min", args),
}
_HOLDS = {"<=": operator.le, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}
_HOLDS |= {"<": operator.lt, ">": operator.gt}
_SPELLINGS = {  # of what people expect to be built in
    "ln": "log for the natural logarithm",
    "pi": "4*atan(1) for π, or declare it",
    "relu": "max(x, 0)",
    "clip": "min(max(x, low), high)",
    "sigmoid": "1/(1 + exp(-x))",
    "softplus": "log(1 + exp(x))",
    "cosh": "(exp(x) + exp(-x))/2",
    "sinh": "(exp(x) - exp(-x))/2",
    "tan": "sin(x)/cos(x)",
    "pow": "x^y",
}


def scalar(value: Any) -> Expr:
    if type(value) is Node or type(value) is fmpq:
        return value
    raise InputError("expected one number here, not a list; pick an entry with an index, as in c[i]")


def integer(value: Any) -> int:
    if type(value) is not fmpq or value.q != 1:
        raise InputError(f"an index or count must be a whole number, not {describe(scalar(value))}")
    return int(value)


def entries(value: Any) -> Sequence[Any]:
    """The members of a list, a range or an indexed variable."""
    if isinstance(value, dict):
        return [value[key] for key in sorted(value)]
    if isinstance(value, list):
        return value
    raise InputError("expected a range or a list, as in 'for j in range(n)'")


def names_in(tree: Any) -> set[str]:
    if isinstance(tree, tuple) and tree[0] == "name" and len(tree) == 2:  # A clause has three parts.
        return {tree[1]}
    return set().union(*map(names_in, tree)) if isinstance(tree, tuple | list) else set()


def _undeclared(what: str, name: str, known: list[str]) -> InputError:
    if name in _SPELLINGS and name not in map(str.casefold, known):
        return InputError(f"unknown {what} '{name}'; write {_SPELLINGS[name]}")
    return unknown(what, name, known)


def _size(tree: Any) -> int:
    return 1 + sum(map(_size, tree)) if isinstance(tree, tuple | list) else 0


class Compiler:
    """Compiles trees against the names that `Scope` declares, within one budget of work."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self._lazy: dict[str, tuple[list[str], Callable[[tuple[int, ...]], Any]]] = {}
        self._terms = self._listed = 0  # generator steps taken, and members of ranges built
        self._surcharge = 0  # further steps that each one counts as, once the model has very long numbers

    def unrolled(
        self, tree: Tree, bound: Sequence[str]
    ) -> tuple[Tree, Callable[[Indices], Iterator[Indices]], Sequence[str]]:
        """A tree's body, a function that runs through its `for` clauses, and the body's indices."""
        if tree[0] != "for":
            return tree, lambda indices: iter((indices,)), bound
        loops, cost = [], 1 + _size(tree) // 400  # A long body counts as several steps.
        for name, source, conditions in tree[2]:
            values, bound = self.compile_tree(source, bound), (*bound, name)
            loops.append((name, values, [self._condition(test, bound) for test in conditions]))

        def each(indices: Indices, level: int = 0) -> Iterator[Indices]:
            name, values, tests = loops[level]
            members = entries(values(indices))
            self._spend(cost * len(members))
            for member in members:
                if self._surcharge:
                    self._spend(self._surcharge)
                inner = {**indices, name: member}
                if not tests or all(test(inner) for test in tests):
                    yield from each(inner, level + 1) if level + 1 < len(loops) else (inner,)

        return tree[1], each, bound

    def _spend(self, terms: int) -> None:
        self._terms += terms
        if max(self._terms, self._listed) > MAX_TERMS:
            if self._surcharge:
                raise InputError("the model has too many terms for numbers as long as its longest")
            raise InputError(
                f"the model expands to more than {MAX_TERMS:,} terms; put shared sums under [definitions]"
            )

    def _noted(self, value: Expr) -> Expr:
        if type(value) is fmpq and (bits := value.height_bits()) > 4096:
            self._surcharge = max(self._surcharge, bits // 256)
        return value

    def _lookup(self, name: str) -> Compiled:
        if name in self.values:
            return lambda _: self.values[name]
        if name not in self._lazy:
            if name in ("inf", "nan"):
                raise InputError(f"{name} is not a finite number")
            raise _undeclared("name", name, [*self.values, *self._lazy])
        indices, value = self._lazy[name]
        if indices:
            raise InputError(f"'{name}' needs {len(indices)} index(es), as in {name}[{', '.join(indices)}]")
        return lambda _: value(())

    def compile_tree(self, tree: Tree, bound: Sequence[str]) -> Compiled:
        if tree[0] == "number":
            self._noted(tree[1])
            return lambda _: tree[1]
        if tree[0] == "name":
            return operator.itemgetter(tree[1]) if tree[1] in bound else self._lookup(tree[1])
        if tree[0] in ("compare", "and", "or", "not"):
            raise InputError("a comparison is not a number")
        build: Compiled = getattr(self, "_" + tree[0])(tree, bound)
        if not bound:
            return build
        free = sorted(names_in(tree).intersection(bound))
        return _cached(build, free) if not free or (tree[0] == "call" and len(free) < len(bound)) else build

    def _sum(self, tree: Tree, bound: Sequence[str]) -> Compiled:
        terms = [
            (ex.ONE if way > 0 else ex.MINUS_ONE, self.compile_tree(term, bound)) for way, term in tree[1]
        ]
        return lambda indices: ex.linear([(way, scalar(term(indices))) for way, term in terms])

    def _product(self, tree: Tree, bound: Sequence[str]) -> Compiled:
        factors = [(op, self.compile_tree(factor, bound)) for op, factor in tree[1]]

        def build(indices: Indices) -> Expr:
            found: list[Expr] = []
            for op, factor in factors:
                value = scalar(factor(indices))
                if op in ("*", "/"):
                    found.append(value if op == "*" else ex.power(value, ex.MINUS_ONE))
                elif not integer(value):
                    raise InputError("division by zero")
                else:
                    found = [fmpq(divmod(integer(ex.product(found)), integer(value))[op == "%"])]
            return self._noted(ex.product(found))

        return build

    def _power(self, tree: Tree, bound: Sequence[str]) -> Compiled:
        base, exponent = self.compile_tree(tree[1], bound), self.compile_tree(tree[2], bound)
        return lambda indices: self._noted(ex.power(scalar(base(indices)), scalar(exponent(indices))))

    def _list(self, tree: Tree, bound: Sequence[str]) -> Compiled:
        items = [self.compile_tree(item, bound) for item in tree[1]]
        return lambda indices: [item(indices) for item in items]

    def _for(self, tree: Tree, bound: Sequence[str]) -> Compiled:
        body, each, bound = self.unrolled(tree, bound)
        item = self.compile_tree(body, bound)
        return lambda outer: [item(indices) for indices in each(outer)]

    def _if(self, tree: Tree, bound: Sequence[str]) -> Compiled:
        test, yes, no = (
            self._condition(tree[1], bound),
            self.compile_tree(tree[2], bound),
            self.compile_tree(tree[3], bound),
        )
        return lambda indices: yes(indices) if test(indices) else no(indices)

    def _index(self, tree: Tree, bound: Sequence[str]) -> Compiled:
        name = tree[1][1] if tree[1][0] == "name" else "the list"
        subscripts = [self.compile_tree(part, bound) for part in tree[2]]
        if name not in bound and name in self._lazy and len(self._lazy[name][0]) == len(subscripts):
            return lambda indices: self._lazy[name][1](tuple(integer(part(indices)) for part in subscripts))
        container = self.compile_tree(tree[1], bound)

        def build(indices: Indices) -> Any:
            value = container(indices)
            for part in subscripts:
                at = integer(part(indices))
                if not isinstance(value, list | dict):
                    raise InputError(f"{name} has too many indices")
                if not (at in value if isinstance(value, dict) else 0 <= at < len(value)):
                    raise InputError(
                        f"{name} has no entry {shorten(fmpq(at))}: it has {len(value)}, counted from 0"
                    )
                value = value[at]
            return value

        return build

    def _condition(self, tree: Tree, bound: Sequence[str]) -> Callable[[Indices], bool]:
        if tree[0] in ("and", "or"):
            tests, join = [self._condition(part, bound) for part in tree[1]], all if tree[0] == "and" else any
            return lambda indices: join(test(indices) for test in tests)
        if tree[0] == "not":
            inner = self._condition(tree[1], bound)
            return lambda indices: not inner(indices)
        trees, ops = tree[1:] if tree[0] == "compare" else ([tree, ("number", ex.ZERO)], ["!="])
        sides = [self.compile_tree(side, bound) for side in trees]

        def holds(indices: Indices) -> bool:
            values = [scalar(side(indices)) for side in sides]
            if not all(map(ex.is_constant, values)):
                raise InputError(
                    "a condition may use indices and parameters only; for variables use min, max or abs"
                )
            values = [Evaluation({})(value) if type(value) is Node else value for value in values]
            return all(
                _HOLDS[op](a is not b and self._side(a - b), 0)
                for a, op, b in zip(values, ops, values[1:], strict=False)
            )

        return holds

    def _side(self, gap: Expr) -> int:
        """The sign in a condition. A long irrational number costs steps, and a tie that needs identities many."""
        side = sign(gap)
        if type(gap) is Node:
            size = len(ex.walk([gap]))
            self._spend(size * TIE_STEPS if not side and separation(gap) is None else size // 4)
        return side

    def special_call(self, tree: Tree, bound: Sequence[str]) -> Compiled | None:
        """A subclass's own meaning for a call, or None for the usual one."""
        return None

    def _call(self, tree: Tree, bound: Sequence[str]) -> Compiled:
        if special := self.special_call(tree, bound):
            return special
        _, name, trees = tree
        if name not in (*UNARY, *REDUCERS, "range", "len"):
            if name in self.values or name in self._lazy or name in bound:
                raise InputError(f"'{name}' is not a function; for a product write {name}*(...)")
            raise _undeclared("function", name, [*UNARY, *REDUCERS])
        if len(trees) > (3 if name == "range" else len(trees) if name in ("min", "max") else 1):
            raise InputError(f"{name} has too many arguments")
        if name in REDUCERS and (shortcut := self._all_but_one(name, trees[0], bound)) and len(trees) == 1:
            return shortcut
        args = [self.compile_tree(arg, bound) for arg in trees]
        if name in UNARY:
            return lambda indices: ex.apply(name, scalar(args[0](indices)))
        if name == "len":
            return lambda indices: fmpq(len(entries(args[0](indices))))
        if name == "range":
            return lambda indices: self._range([integer(arg(indices)) for arg in args])
        if len(args) > 1:
            return lambda indices: _reduce(name, [arg(indices) for arg in args])
        if trees[0][0] == "for":  # It has paid for its members.
            return lambda indices: _reduce(name, args[0](indices))
        return lambda indices: _reduce(name, self._read(entries(args[0](indices))))

    def _read(self, members: Sequence[Any]) -> Sequence[Any]:
        self._spend(len(members) // 4)
        return members

    def _range(self, limits: list[int]) -> list[fmpq]:
        if limits[2:] == [0]:
            raise InputError("the step of a range cannot be zero")
        self._listed += len(range(*limits)[: MAX_TERMS + 1])
        self._spend(0)
        return list(map(fmpq, range(*limits)))

    def _all_but_one(self, name: str, tree: Tree, bound: Sequence[str]) -> Compiled | None:
        """Share the work of `sum(f(j) for j in range(n) if j != i)` between the values of i.

        Each result joins about log n blocks from one tree of halves, so n players cost n log n.
        """
        match tree:
            case (
                "for",
                body,
                [(j, ("call", "range", [_]) as source, [("compare", [("name", a), ("name", b)], ["!="])])],
            ):
                i = b if a == j else a
            case _:
                return None
        if j not in (a, b) or i not in bound or j in bound or names_in([body, source]).intersection(bound):
            return None
        members, term = self.compile_tree(source, bound), self.compile_tree(body, (*bound, j))
        blocks: dict[tuple[int, int], Expr] = {}

        def block(start: int, stop: int) -> Expr:
            if (start, stop) not in blocks:
                self._spend(stop - start)
                blocks[start, stop] = _reduce(name, [term({j: fmpq(k)}) for k in range(start, stop)])
            return blocks[start, stop]

        def build(indices: Indices) -> Expr:
            start, stop, skipped, parts = 0, len(members(indices)), integer(indices[i]), []
            if not 0 <= skipped < stop:
                return block(start, stop)
            while stop - start > 1:
                middle = (start + stop) // 2
                parts.append((middle, stop) if skipped < middle else (start, middle))
                start, stop = (start, middle) if skipped < middle else (middle, stop)
            return _reduce(name, [block(*part) for part in sorted(parts)])

        return build


def _reduce(name: str, values: Sequence[Any]) -> Expr:
    if not values and name in ("min", "max"):
        raise InputError(f"{name} of nothing")
    return REDUCERS[name]([scalar(value) for value in values])


def _cached(build: Compiled, free: Sequence[str]) -> Compiled:
    """Remember results by the values of the loop indices that they depend on."""
    known: dict[tuple[Any, ...], Any] = {}

    def lookup(indices: Indices) -> Any:
        key = tuple([indices[name] for name in free]) if free else ()
        if any(isinstance(part, list | dict) for part in key):
            return build(indices)
        if key not in known:
            known[key] = build(indices)
        return known[key]

    return lookup
