"""A scope in which chosen parameters, or entries of them, are variables."""

from collections.abc import Sequence
from typing import Any

from robustcheck.errors import InputError, located, shorten, unknown
from robustcheck.formulas.compiler import Compiled, Indices
from robustcheck.formulas.expression import Expr, Node, variable
from robustcheck.formulas.scope import Scope, heading
from robustcheck.formulas.syntax import Tree
from robustcheck.models.documents import Document, define_names, subscripts

Entry = tuple[int, ...]


def declared_name(key: str) -> str:
    """The name that a key of [parameters] or [definitions] declares: c for "c" and for "c[i]"."""
    return heading(key)[0]


class OpenScope(Scope):
    """`names` are like "a", "c[2]", or "c" for every entry of c.

    `released` gives each symbol's formula in the model, in an order in which they can be evaluated, and
    `places` its position in `names` and its indices. Both grow as formulas use the entries, and so does
    `listed`: the entries of lists that may be undefined, which is a fault even in one that is never picked.
    """

    def __init__(self, document: Document, names: Sequence[str]) -> None:
        super().__init__()
        self.released: dict[Node, Expr] = {}
        self.places: dict[Node, tuple[int, Entry]] = {}
        self.listed: dict[Node, None] = {}
        define_names(self, document)
        known = list(map(declared_name, document.get("parameters", {})))
        wanted: dict[str, dict[Entry, int]] = {}
        for place, key in enumerate(names):
            name, indices = subscripts(key)
            if name not in known:
                raise unknown("parameter", name, known)
            if wanted.setdefault(name, {}).setdefault(tuple(indices), place) != place:
                raise InputError(f"the parameter {shorten(key)} is given twice")
        for name, entries in wanted.items():
            self._release(name, entries)

    def _release(self, name: str, entries: dict[Entry, int]) -> None:
        def opened(found: Any, at: Entry) -> Any:
            if isinstance(found, list):
                return [opened(item, (*at, k)) for k, item in enumerate(found)]
            given = next((at[:size] for size in range(len(at), -1, -1) if at[:size] in entries), None)
            if given is None or isinstance(found, dict):
                return found
            symbol = variable(name + "".join(f"[{k}]" for k in at))
            self.released[symbol], self.places[symbol] = found, (entries[given], at)
            return symbol

        self.redefine(name, opened)

    def _listing(self, build: Compiled) -> Compiled:
        def noted(indices: Indices) -> Any:
            items = build(indices)
            self.listed.update((item, None) for item in items if isinstance(item, Node) and item.partial)
            return items

        return noted

    def _list(self, tree: Tree, bound: Sequence[str]) -> Compiled:
        return self._listing(super()._list(tree, bound))

    def _for(self, tree: Tree, bound: Sequence[str]) -> Compiled:
        return self._listing(super()._for(tree, bound))

    def compile(self, source: Any, bound: Sequence[str] = ()) -> Compiled:
        build = super().compile(source, bound)
        return self._listing(build) if isinstance(source, list) else build

    def symbols(self, names: Sequence[str]) -> list[Node]:
        """The symbols in the order of `names`, once the model's formulas have been compiled."""
        for key in names:
            if "[" in key:
                with located(f"parameter {shorten(key)}"):
                    self.compile(key)({})
        return sorted(self.places, key=self.places.__getitem__)
