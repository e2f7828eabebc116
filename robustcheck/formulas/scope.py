"""Gives a syntax tree its meaning: names, indices and generators become one expression graph.

A formula is compiled once into a function of its loop indices, so a family of players parses its payoff
once, and every part that does not mention the index is built once.
"""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any

from flint import fmpq

from robustcheck.errors import InputError, located, shorten, unknown
from robustcheck.formulas import expression as ex
from robustcheck.formulas.expression import Expr, Node
from robustcheck.formulas.printing import describe
from robustcheck.formulas.reals import Evaluation, compare
from robustcheck.formulas.syntax import KEYWORDS, NAME, Tree, literal, normal, parse

Indices = Mapping[str, Any]  # the current value of each loop index
Compiled = Callable[[Indices], Any]  # gives an Expr, a list of values, or a dict from index to value

MAX_TERMS = 3_000_000  # generator steps in one model
DEFINITION_STEPS = 3  # that one member of an indexed definition counts as
UNARY = ("exp", "log", "sqrt", "abs", "sin", "cos", "tanh", "atan")
REDUCERS: dict[str, Callable[[list[Expr]], Expr]] = {
    "sum": ex.total,
    "prod": ex.product,
    "max": lambda args: ex.extremum("max", args),
    "min": lambda args: ex.extremum("min", args),
}
_HOLDS = {"<=": operator.le, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}
_HOLDS |= {"<": operator.lt, ">": operator.gt}
_NAME = re.compile(NAME)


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


def _size(tree: Any) -> int:
    return 1 + sum(map(_size, tree)) if isinstance(tree, tuple | list) else 0


class Scope:
    """The names of one model: parameters, definitions and variables."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self._lazy: dict[str, tuple[list[str], Callable[[tuple[int, ...]], Any]]] = {}
        self._terms = self._listed = 0  # generator steps taken, and members of ranges built
        self._surcharge = 0  # further steps that each one counts as, once the model has very long numbers

    def _claim(self, name: str) -> None:
        if not _NAME.fullmatch(name) or name in KEYWORDS:
            raise InputError(f"'{shorten(name)}' is not a valid name")
        if name in self.values or name in self._lazy:
            raise InputError(f"the name '{name}' is declared twice")

    def define(self, key: str, source: Any, place: str) -> None:
        """Declare `key`, such as "Q" or "share[i]", as a number, a formula or a nested list of them.

        It is evaluated when first used, so the order of declarations does not matter.
        """
        name, *indices = re.split(r"[\[\],\s]+", normal(key).strip().rstrip("] "))
        with located(place):
            self._claim(name)
            if not all(map(_NAME.fullmatch, indices)):
                raise InputError("expected a name, or a name with index names such as share[i]")
        known: dict[tuple[int, ...], Any] = {}
        compiled: list[Compiled] = []

        def value(at: tuple[int, ...]) -> Any:
            if at not in known:
                self._spend(DEFINITION_STEPS + self._surcharge if at else 0)
                known[at] = None
                with located(place):
                    compiled[:] = compiled or [self.compile(source, indices)]
                    known[at] = compiled[0](dict(zip(indices, map(fmpq, at), strict=True)))
            if known[at] is None:
                raise InputError(f"'{name}' is defined in terms of itself")
            return known[at]

        self._lazy[name] = indices, value

    def redefine(self, name: str, change: Callable[[Any, tuple[int, ...]], Any]) -> None:
        """Have a definition stand for `change(its value, its indices)`."""
        indices, value = self._lazy[name]
        self._lazy[name] = indices, cache(lambda at: change(value(at), at))

    def resolve(self, name: str) -> Any:
        """The value of a declared name that takes no index."""
        return self._lookup(name)({})

    def check_definitions(self) -> None:
        """Evaluate every plain definition, so that an unused one cannot hide a mistake."""
        for indices, value in self._lazy.values():
            if not indices:
                value(())

    def declare(self, text: str, bound: Sequence[str] = ()) -> Callable[[Indices], list[Node]]:
        """Compile "x", "q[i]" or "x[i][k] for k in range(m)" into a function that creates the variables."""
        body, each, bound = self.unrolled(parse(text), bound)
        head, subscripts = (body[1], body[2]) if body[0] == "index" else (body, [])
        if head[0] != "name":
            raise InputError(f"'{shorten(text)}' is not a variable; write a name such as x or q[i]")
        name, compiled = head[1], [self.compile_tree(tree, bound) for tree in subscripts]

        def create(indices: Indices) -> Node:
            at = [integer(part(indices)) for part in compiled]
            symbol = ex.variable(name + "".join(f"[{k}]" for k in at))
            if not at or name not in self.values:
                self._claim(name)
            table: Any = self.values
            *path, last = name, *at
            for key in path:
                table = table.setdefault(key, {}) if isinstance(table, dict) else None
            if not isinstance(table, dict) or last in table:
                raise InputError(f"the variable '{symbol.data}' is declared twice")
            table[last] = symbol
            return symbol

        return lambda outer: [create(indices) for indices in each(outer)]

    def compile(self, source: Any, bound: Sequence[str] = ()) -> Compiled:
        """Compile an int, a formula, or a nested list of them, which may use the loop indices `bound`."""
        if isinstance(source, list):
            parts = [self.compile(item, bound) for item in source]
            return lambda indices: [part(indices) for part in parts]
        if isinstance(source, bool) or not isinstance(source, int | str):
            raise InputError(f"expected a number or a formula in quotes, not {shorten(repr(source))}")
        number = fmpq(source) if isinstance(source, int) else literal(source)
        return self.compile_tree(parse(str(source)) if number is None else ("number", number), bound)

    def expression(self, source: Any) -> Expr:
        """One formula with no loop index."""
        return scalar(self.compile(source)({}))

    def comparisons(
        self, text: str, bound: Sequence[str] = ()
    ) -> Callable[[Indices], list[tuple[Expr, str, Expr]]]:
        """Compile "0 <= x[k] <= 1 for k in range(m)" into a function giving each (left, op, right)."""
        body, each, bound = self.unrolled(parse(text), bound)
        chains = body[1] if body[0] == "and" else [body]
        if any(chain[0] != "compare" for chain in chains):
            raise InputError("expected a comparison such as 0 <= x <= 1")
        compiled = [([self.compile_tree(side, bound) for side in chain[1]], chain[2]) for chain in chains]

        def build(outer: Indices) -> list[tuple[Expr, str, Expr]]:
            found: list[tuple[Expr, str, Expr]] = []
            for indices in each(outer):
                for sides, ops in compiled:
                    values = [scalar(side(indices)) for side in sides]
                    found += zip(values, ops, values[1:], strict=False)
            return found

        return build

    def family(self, text: str, most: int = MAX_TERMS) -> tuple[list[str], list[Indices]]:
        """The index names of "i in range(n)", and their values for each member."""
        _, each, bound = self.unrolled(parse(f"0 for {text}"), ())
        members = list(islice(each({}), most + 1))
        if len(members) > most:
            raise InputError(f"the family is too large (the limit is {most:,} members)")
        return list(bound), members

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
            raise unknown("name", name, [*self.values, *self._lazy])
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
        terms = [(fmpq(sign), self.compile_tree(term, bound)) for sign, term in tree[1]]
        return lambda indices: ex.linear([(sign, scalar(term(indices))) for sign, term in terms])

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
                _HOLDS[op](compare(a, b), 0) for a, op, b in zip(values, ops, values[1:], strict=False)
            )

        return holds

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
            raise (
                InputError("write log for the natural logarithm")
                if name == "ln"
                else unknown("function", name, [*UNARY, *REDUCERS])
            )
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
        return lambda indices: _reduce(name, entries(args[0](indices)))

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
