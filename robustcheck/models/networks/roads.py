"""Reads what nonatomic and atomic routing share: links with costs, zones and positions."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from flint import fmpq

from robustcheck.errors import InputError, located, shorten, unknown
from robustcheck.formulas.compiler import Compiled, names_in, scalar
from robustcheck.formulas.expression import Expr
from robustcheck.formulas.reals import to_float
from robustcheck.formulas.scope import Scope
from robustcheck.formulas.syntax import normal, parse
from robustcheck.formulas.work import Work
from robustcheck.models.documents import Document, mapping, new_scope, number
from robustcheck.models.networks.costs import effort, require_admissible
from robustcheck.models.networks.graph import Graph, Label

OPTIONAL = ("cost", "zones", "positions")
LINK_KEYS = ("from", "to", "cost")
MAX_LINKS = 1_000_000
MAX_LABEL_BITS = 1000


def rows(value: Any, place: str) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f"{place}: expected a list, not {shorten(repr(value))}")
    return value


class Roads:
    """The links of the table `section`. Messages name that table as `place`."""

    def __init__(self, document: Document, section: Document, place: str) -> None:
        self.place, self.work, self.effort = place, Work("reading the network"), 0
        self.scope: Scope = new_scope(document)
        with located("x is the flow on a link"):
            self.scope.declare("x")({})
        self.scope.check_definitions()
        self._numbers: dict[str, int] = {}
        self._labels: list[Label] = []
        self._known: dict[int | str, Expr] = {}
        self._effort = cache(effort)
        self._formulas: dict[tuple[Any, ...], Compiled] = {}
        links = rows(section["links"], f"{place}.links")
        if not 0 < len(links) <= MAX_LINKS:
            raise InputError(f"{place}.links: expected between 1 and {MAX_LINKS:,} links")
        tails, heads, self.costs = zip(
            *(self._link(link, section.get("cost"), f"{place}.links[{k}]") for k, link in enumerate(links)),
            strict=True,
        )
        where = f"{place}.zones"
        zones = frozenset(self.node(label, where) for label in rows(section.get("zones", []), where))
        self.graph = Graph(tuple(self._labels), tails, heads, zones, self._positions(section))

    def node(self, label: Any, place: str, new: bool = False) -> int:
        """The number of a node. The labels 7 and "7" are one node."""
        if type(label) not in (int, str):
            raise InputError(f"{place}: a node is a whole number or a name, not {shorten(repr(label))}")
        if type(label) is int and label.bit_length() > MAX_LABEL_BITS:
            raise InputError(f"{place}: a node's number is too long; give the node a name")
        key = str(label) if type(label) is int else normal(label)
        if key not in self._numbers:
            if not new:
                raise InputError(f"{place}: no link touches the {unknown('node', key, self._numbers)}")
            self._numbers[key] = len(self._labels)
            self._labels.append(label)
        return self._numbers[key]

    def _number(self, source: Any, place: str) -> Expr:
        """A city has a hundred thousand numbers, most of them repeated."""
        if type(source) not in (int, str):
            return number(source, place, self.scope)
        if source not in self._known:
            self._known[source] = number(source, place, self.scope)
        return self._known[source]

    def amount(self, source: Any, place: str) -> fmpq:
        if not isinstance(value := self._number(source, place), fmpq):
            raise InputError(f"{place}: expected a rational number, not {shorten(source)}")
        if value < 0:
            raise InputError(f"{place}: {shorten(source)} is negative")
        return value

    def _link(self, entry: Any, default: Any, place: str) -> tuple[int, int, Expr]:
        """Any key but from, to and cost is a number that the link's cost formula uses."""
        fixed, values = {}, {}
        for key, source in mapping(entry, place).items():
            if key.lower() not in LINK_KEYS:
                values[normal(key)] = self._number(source, f"{place}.{key}")
            elif key.lower() in fixed:
                raise InputError(f"{place}: the key '{key.lower()}' is given twice")
            else:
                fixed[key.lower()] = source
        formula = fixed.setdefault("cost", default)
        if missing := [key for key in LINK_KEYS if fixed.get(key) is None]:
            raise InputError(f"{place}: the key '{missing[0]}' is missing")
        tail, head = self.node(fixed["from"], place, new=True), self.node(fixed["to"], place, new=True)
        with located(f"{place} ({shorten(fixed['from'])} → {shorten(fixed['to'])})"):
            cost = scalar(self._compiled(formula, tuple(values))(values))
        self.work.spend(steps := self._effort(cost))
        self.effort += steps
        return tail, head, cost

    def _compiled(self, formula: Any, names: tuple[str, ...]) -> Compiled:
        if type(formula) not in (int, str):
            raise InputError(f"a cost is a number or a formula in quotes, not {shorten(repr(formula))}")
        if (formula, names) not in self._formulas:
            used = names_in(parse(str(formula))) - {"x"}
            if unused := [name for name in names if name not in used]:
                raise unknown("key", unused[0], [*LINK_KEYS, *sorted(used)])
            self._formulas[formula, names] = self.scope.compile(formula, names)
        return self._formulas[formula, names]

    def _positions(self, section: Document) -> dict[int, tuple[float, float]]:
        found, place = {}, f"{self.place}.positions"
        for label, spot in mapping(section.get("positions", {}), place).items():
            if not isinstance(spot, list) or len(spot) != 2:
                raise InputError(f"{place}.{shorten(label)}: expected two coordinates, as in [0, 1]")
            across, up = (to_float(number(part, place, self.scope)) for part in spot)
            found[self.node(label, place)] = across, up
        return found

    def require_admissible(self, most: fmpq) -> None:
        seen = set()
        for link, cost in enumerate(self.costs):
            if cost not in seen:
                seen.add(cost)
                with located(f"{self.place}.links[{link}] ({shorten(self.graph.link_name(link))})"):
                    require_admissible(cost, most, self.work)

    def require_routes(self, trips: Iterable[Sequence[Any]], place: str) -> None:
        """Each trip starts with an origin and a destination. Every later search from an origin is paid for here."""
        graph, wanted = self.graph, dict[int, list[int]]()
        for trip in trips:
            wanted.setdefault(trip[0], []).append(trip[1])
        for origin, destinations in wanted.items():
            reached, passed = {origin}, [origin]
            for node in passed:
                for _, head in graph.leaving[node]:
                    if head not in reached:
                        reached.add(head)
                        if head not in graph.zones:
                            passed.append(head)
            self.work.spend(2 * len(graph.nodes) + 4 * sum(len(graph.leaving[node]) for node in passed))
            if lost := [node for node in destinations if node not in reached]:
                ends = f"from {shorten(graph.nodes[origin])} to {shorten(graph.nodes[lost[0]])}"
                hint = "links are one-way" + (", and zones carry no through traffic" if graph.zones else "")
                raise InputError(f"{place}: there is no route {ends} ({hint})")
