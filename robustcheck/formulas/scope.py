"""The names of one model: its parameters, definitions and variables, and the formulas that use them."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from typing import Any

from flint import fmpq

from robustcheck.errors import InputError, located, shorten
from robustcheck.formulas import expression as ex
from robustcheck.formulas.compiler import MAX_TERMS, Compiled, Compiler, Indices, integer, scalar
from robustcheck.formulas.expression import Expr, Node
from robustcheck.formulas.syntax import KEYWORDS, NAME, literal, normal, parse

DEFINITION_STEPS = 3  # that one member of an indexed definition counts as
_NAME = re.compile(NAME)


def heading(key: str) -> list[str]:
    """The name and the index names that a key such as "share[i]" declares."""
    return re.split(r"[\[\],\s]+", normal(key).strip().rstrip("] "))


class Scope(Compiler):
    """Declares names, and reads formula text against them."""

    def _claim(self, name: str) -> None:
        if not _NAME.fullmatch(name) or name in KEYWORDS:
            raise InputError(f"'{shorten(name)}' is not a valid name")
        if name in self.values or name in self._lazy:
            raise InputError(f"the name '{name}' is declared twice")

    def define(self, key: str, source: Any, place: str) -> None:
        """Declare `key`, such as "Q" or "share[i]", as a number, a formula or a nested list of them.

        It is evaluated when first used, so the order of declarations does not matter.
        """
        name, *indices = heading(key)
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

    def is_single(self, name: str, at: Sequence[int]) -> bool:
        """False where a subclass lets this entry of a variable stand for several."""
        return True

    def declare(self, text: str, bound: Sequence[str] = ()) -> Callable[[Indices], list[Node]]:
        """Compile "x", "q[i]" or "x[i][k] for k in range(m)" into a function that creates the variables."""
        body, each, bound = self.unrolled(parse(text), bound)
        head, subscripts = (body[1], body[2]) if body[0] == "index" else (body, [])
        if head[0] != "name":
            raise InputError(f"'{shorten(text)}' is not a variable; write a name such as x or q[i]")
        name, compiled = head[1], [self.compile_tree(tree, bound) for tree in subscripts]

        def create(indices: Indices) -> Node:
            at = [integer(part(indices)) for part in compiled]
            symbol = ex.variable(name + "".join(f"[{k}]" for k in at), self.is_single(name, at))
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
