"""A game with some parameters left as symbols: read and differentiated once, for all their values."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from robustcheck.errors import InputError, located, shorten, unknown
from robustcheck.formulas.compiler import entries
from robustcheck.formulas.derivative import gradient
from robustcheck.formulas.expression import Expr, Node, is_constant, substitute, variable, variables, walk
from robustcheck.formulas.reals import Evaluation, sign
from robustcheck.formulas.scope import heading
from robustcheck.models.documents import Document, look_up
from robustcheck.models.games.game import spread
from robustcheck.models.games.reader import canonical, statements
from robustcheck.models.parametric.symbols import OpenScope
from robustcheck.models.parametric.symmetric import SymmetricScope, counted_by


class Family:
    """The games of a document as the parameters `names` vary.

    `symbols` are those parameters, entry by entry, and `values` their values in the document. If one of
    them counts a family of players, it is `count`, and `players` holds one member of that family.
    """

    def __init__(self, document: Document, names: Sequence[str]) -> None:
        self.document = document = canonical(document)
        counters = [counted_by(entry["for"]) if "for" in entry else None for entry in document["players"]]
        counts = sorted({found[1] for found in counters if found}.intersection(names))
        self.count = variable(counts[0]) if counts else None
        self.scope = SymmetricScope(document, names, counts[0]) if counts else OpenScope(document, names)
        with located(f"with {shorten(', '.join(names))} left symbolic"):
            everyone = statements(document, self.scope)
        self.variables = [symbol for player in everyone for symbol in player.variables]
        tables = zip(document["players"], counters, strict=True)
        alike = [entry["name"] for entry, found in tables if found and found[1] in counts]
        named = {player.name: player for player in everyone}
        self.twins = [
            pair
            for name in alike
            for pair in zip(named[f"{name}[0]"].variables, named.pop(f"{name}[1]").variables, strict=True)
        ]
        self.players = list(named.values())
        self.symbols = self.scope.symbols(names)
        self.values: dict[Node, Expr] = {}
        exact = Evaluation({})
        for symbol, formula in self.scope.released.items():
            self.values[symbol] = exact.memo[symbol] = exact(formula)
            if not is_constant(self.values[symbol]):
                raise InputError(f"the parameter {symbol.data} depends on the players' variables")
        if self.count is not None and sign(self.values[self.count]) <= 0:
            raise InputError(f"{self.count.data} counts players, so the model must give it a value from 1 up")
        self._listed = list(self.scope.listed)  # A point's or a witness's lists are no part of the model.

    @cached_property
    def guards(self) -> list[Node]:
        """Formulas in the symbols that must be defined for the model to be read, even if nothing uses them."""
        keys = [key for section in ("parameters", "definitions") for key in self.document.get(section, {})]
        values = [self.scope.resolve(name) for name, *indices in map(heading, keys) if not indices]
        for value in values:
            values += entries(value) if isinstance(value, list | dict) else ()
        return self._partial_parts(values)

    @cached_property
    def list_guards(self) -> list[Node]:
        """Likewise for the entries of lists, even if nothing picks them."""
        return self._partial_parts(self._listed)

    def _partial_parts(self, formulas: Iterable[Expr]) -> list[Node]:
        """The powers and logarithms in `formulas` that may be undefined, and hold no player's variable."""
        closed = dict.fromkeys(self.values)
        for node in walk(formulas):
            if node.op != "var" and all(child in closed for child in node.children):
                closed[node] = None
        return [node for node in closed if node.partial and node.op in ("pow", "log")]

    @cached_property
    def gradients(self) -> list[list[Expr]]:
        return [gradient(player.payoff, player.variables) for player in self.players]

    def of_another_member(self, functions: Iterable[Expr]) -> list[Expr]:
        """Functions of member 0's action as functions of member 1's, where under a root that is one player.

        In a sum over the family, which holds the count, or beside another index, it may be several.
        """
        if not isinstance(self.scope, SymmetricScope) or self.scope.mixes:
            return []
        return [f for f in substitute(functions, dict(self.twins)) if self.count not in variables(f)]

    def formula(self, source: Any) -> Expr:
        """A formula in the symbols."""
        return self._closed([self.scope.expression(source)])[0]

    def _closed(self, formulas: list[Expr]) -> list[Expr]:
        if strange := [symbol for symbol in variables(*formulas) if symbol not in self.values]:
            raise InputError(f"expected a formula in the parameters, without {strange[0].data}")
        return formulas

    def read_point(self, *tables: Mapping[str, Any]) -> dict[Node, Expr]:
        """Each variable as a formula in the symbols, from tables like [point]. A later table prevails."""
        point: dict[Node, Expr] = {}
        hint = f"with {self.count.data} a symbol, give one formula for all, as in q=K" if self.count else ""
        with located("point"):
            for given in tables:
                for key in sorted(given, key=lambda key: (key.count("["), key)):
                    with located(shorten(key)):
                        point.update(spread(self._target(key), self.scope.compile(given[key])({}), hint))
            if missing := [symbol.data for symbol in self.variables if symbol not in point]:
                raise InputError(f"no value is given for {shorten(', '.join(missing))}")
            if any(point[first] != point[second] for first, second in self.twins):
                raise InputError("when the number of players is a symbol, they must all play alike")
            self._closed(list(point.values()))
        return point

    def _target(self, key: str) -> Any:
        if (target := look_up(self.scope, key)) is None:
            raise unknown("variable", key, self.scope.values)
        return target
