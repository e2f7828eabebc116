"""A family of identical players whose number n is a symbol.

When all members play alike, one member's payoff as a function of its own action is that of member 0 in a
family of two, where member 1 stands for the other n - 1: a sum over the family is f(0) + (n - 1) f(1),
less f(i) if it leaves i out. That needs the formulas to treat the members alike, which `SymmetricScope`
checks on their syntax. Member 1's variables never cancel, since q[j] - q[k] may be about two of the others.
"""

from collections.abc import Sequence
from typing import Any

from robustcheck.errors import InputError
from robustcheck.formulas.compiler import MAX_TERMS, Compiled, Indices, names_in, scalar
from robustcheck.formulas.expression import ONE, ZERO, Expr, variable
from robustcheck.formulas.scope import heading
from robustcheck.formulas.syntax import Tree, parse
from robustcheck.models.documents import Document, texts
from robustcheck.models.parametric.symbols import OpenScope


def counted_by(family: str) -> tuple[str, str] | None:
    """The names i and n of a family written as "i in range(n)"."""
    match parse(f"0 for {family}"):
        case ("for", _, [(index, ("call", "range", [("name", count)]), [])]):
            return index, count
    return None


def _left_out(index: str, tests: list[Tree]) -> str | None:
    """The i of a lone condition `index != i`."""
    match tests:
        case [("compare", [("name", first), ("name", second)], ["!="])] if index in (first, second):
            return second if first == index else first
    return None


class SymmetricScope(OpenScope):
    """Any use of `count` as a size, other than the two below, fails as it does for every symbol."""

    def __init__(self, document: Document, names: Sequence[str], count: str) -> None:
        super().__init__(document, names)
        self.count, self.everyone = count, ("call", "range", [("name", count)])
        self.per_member = {
            name for key in document.get("definitions", {}) for name, *at in [heading(key)] if at
        }
        self.mixes = False  # whether the base of some root may hold the entries of two members
        tables = []
        for entry in document["players"]:
            found = counted_by(entry["for"]) if "for" in entry else None
            tables.append((entry, me := found[0] if found and found[1] == count else None))
            for tree in map(parse, texts(entry["variables"], "a variable")) if me else ():
                head = tree[1] if tree[0] == "for" else tree
                self.per_member.add(head[1][1] if head[0] == "index" else head[1])
        if document.get("perturbation"):
            raise self._refusal("a perturbation singles out a player")
        for section in ("parameters", "definitions"):
            for key, source in document.get(section, {}).items():
                name, *indices = heading(key)
                if len(set(indices)) < len(indices):
                    raise self._refusal(f"an index of {name} is used twice")
                self._inspect_source(source, set(indices[:1]) if name in self.per_member else set())
        for entry, me in tables:
            if "for" in entry and not me:
                self._inspect_source(f"0 for {entry['for']}", set())
            for key in ("variables", "constraints", "payoff", "cost"):
                self._inspect_source(entry.get(key), {me} if me else set())

    def _refusal(self, cause: str) -> InputError:
        return InputError(
            f"{self.count} can stay a symbol only if the players it counts are alike, but {cause}"
        )

    def _inspect_source(self, source: Any, members: set[str]) -> None:
        if isinstance(source, str):
            self._inspect(parse(source), members)
        elif isinstance(source, list):
            for item in source:
                self._inspect_source(item, members)

    def _inspect(self, tree: Any, members: set[str]) -> None:
        """Allow an index of the family only as a first subscript, and in `if j != i` with i another such."""
        match tree:
            case ("power", _, ("number", exponent)) if exponent.q == 1:
                self._inspect(tree[1], members)
            case ("power", base, _) | ("call", "sqrt", [base]):
                self.mixes |= len(names_in(base) & members) > 1
                self._inspect(list(tree[1:]), members)
            case ("call", "sum", [("name", name)]) if name in self.per_member:
                return
            case ("call", "sum", [("for", body, [(j, source, tests)])]) if source == self.everyone:
                if tests and _left_out(j, tests) not in members:
                    raise self._refusal("a sum over them has a condition other than j != i")
                if j in members or j == self.count:
                    raise self._refusal(f"the index {j} is used twice")
                self._inspect(body, members | {j})
            case ("index", ("name", name), [first, *rest]) if name in self.per_member:
                if first[0] != "name" or first[1] not in members:
                    raise self._refusal(f"an entry of {name} is singled out")
                self._inspect(rest, members)
            case ("name", name) if name in members or name in self.per_member:
                raise self._refusal(f"{name} is used in a way that may tell them apart")
            case ("for", body, clauses):
                for index, *parts in clauses:
                    if parts[0] == self.everyone:
                        raise self._refusal("only a sum with a single 'for' may run over them")
                    if index in members or index in self.per_member or index == self.count:
                        raise self._refusal(f"the index {index} is used twice")
                    self.mixes |= bool(
                        names_in(parts[0]) & members
                    )  # The index may carry an entry into a root.
                    self._inspect(parts[0], members)
                    self._inspect(parts[1], members)
                self._inspect(body, members)
            case tuple() | list():
                for part in tree:
                    self._inspect(part, members)

    def is_single(self, name: str, at: Sequence[int]) -> bool:
        return name not in self.per_member or list(at[:1]) != [1]

    def compile(self, source: Any, bound: Sequence[str] = ()) -> Compiled:
        if not bound:  # The point and the witness's formulas come this way.
            self._inspect_source(source, set())
        return super().compile(source, bound)

    def comparisons(self, text: str, bound: Sequence[str] = ()) -> Any:
        if not bound:
            self._inspect_source(text, set())
        return super().comparisons(text, bound)

    def family(self, text: str, most: int = MAX_TERMS) -> tuple[list[str], list[Indices]]:
        if (found := counted_by(text)) and found[1] == self.count:
            return [found[0]], [{found[0]: ZERO}, {found[0]: ONE}]
        return super().family(text, most)

    def special_call(self, tree: Tree, bound: Sequence[str]) -> Compiled | None:
        if self.count in bound:
            raise self._refusal(f"{self.count} is also an index")
        tests: list[Tree]
        match tree:
            case ("call", "sum", [("name", name)]) if name in self.per_member:
                j, tests, body = "#", [], ("index", ("name", name), [("name", "#")])
            case ("call", "sum", [("for", body, [(j, source, tests)])]) if source == self.everyone:
                pass
            case _:
                return None
        term, left_out = self.compile_tree(body, (*bound, j)), _left_out(j, tests)

        def build(indices: Indices) -> Expr:
            skipped = None if left_out is None else int(indices[left_out])
            others = (variable(self.count) - (2 if skipped == 1 else 1)) * scalar(term({**indices, j: ONE}))
            return others if skipped == 0 else scalar(term({**indices, j: ZERO})) + others

        return build
