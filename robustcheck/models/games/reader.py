"""Reads the document of a game given by formulas."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from robustcheck.errors import InputError, located, shorten, unknown
from robustcheck.formulas.compiler import Indices, scalar
from robustcheck.formulas.expression import Expr, Node
from robustcheck.formulas.printing import describe
from robustcheck.formulas.scope import Scope
from robustcheck.models.documents import Document, mapping, new_scope, table, text, texts
from robustcheck.models.games.action_sets import action_set
from robustcheck.models.games.constraints import Comparison
from robustcheck.models.games.game import Game, Player

SECTIONS = ("title", "parameters", "definitions", "point", "perturbation", "ranges")
MAX_PLAYERS = 200_000


class Statement(NamedTuple):
    """A player as written, before anything is proved about the action set."""

    name: str
    variables: Sequence[Node]
    comparisons: Sequence[Comparison]
    payoff: Expr


def from_document(document: Document) -> Game:
    document = canonical(document)
    scope, players = new_scope(document), []
    for name, symbols, comparisons, payoff in statements(document, scope):
        with located(f"player {name}"):
            players.append(Player(name, action_set(symbols, comparisons), payoff))
    point = mapping(document["point"], "point") if "point" in document else None
    return Game(text(document.get("title", ""), "title"), players, point, scope, document)


def canonical(document: Document) -> Document:
    """The document with its keys checked and in lower case, and its players as a list of named tables."""
    document = table(document, "the model", ["players"], SECTIONS)
    players = document["players"]
    if not isinstance(players, list):
        named = mapping(players, "players").items()
        players = [{"name": name} | mapping(entry, f"players.{name}") for name, entry in named]
    if not players:
        raise InputError("players: the game has no players")
    tables = []
    for number, entry in enumerate(players, 1):
        place = f"players.{shorten(mapping(entry, 'players').get('name', number))}"
        entry = table(entry, place, ["name", "variables", "constraints"], ["for", "payoff", "cost"])
        if ("payoff" in entry) == ("cost" in entry):
            raise InputError(f"{place}: give either 'payoff' or 'cost'")
        tables.append(entry)
    return document | {"players": tables}


def statements(document: Document, scope: Scope) -> list[Statement]:
    """Every player of a canonical document, with families spelled out. Declares the variables in `scope`."""
    families = [(entry, *_declare(entry, scope)) for entry in document["players"]]
    scope.check_definitions()
    found: dict[str, Statement] = {}
    for entry, bound, members in families:
        for statement in _family(entry, bound, members, scope):
            if found.setdefault(statement.name, statement) is not statement:
                raise InputError(f"players: two players are called '{shorten(statement.name)}'")
    if not found:
        raise InputError("players: the game has no players")
    for name, change in mapping(document.get("perturbation", {}), "perturbation").items():
        with located(f"perturbation.{shorten(name)}"):
            if name not in found:
                raise unknown("player", name, found)
            found[name] = found[name]._replace(payoff=found[name].payoff + scope.expression(change))
    return list(found.values())


Members = list[tuple[Indices, list[Node]]]


def _declare(entry: Document, scope: Scope) -> tuple[list[str], Members]:
    place = f"players.{shorten(text(entry['name'], 'players: name'))}"
    bound: list[str] = []
    family: list[Indices] = [{}]
    if "for" in entry:
        with located(f"{place}.for"):
            bound, family = scope.family(text(entry["for"], "the family"), MAX_PLAYERS)
    with located(f"{place}.variables"):
        makers = [scope.declare(source, bound) for source in texts(entry["variables"], "a variable")]
        members = [(indices, [symbol for make in makers for symbol in make(indices)]) for indices in family]
        if not all(symbols for _, symbols in members):
            raise InputError("a player needs at least one variable")
    return bound, members


def _family(entry: Document, bound: list[str], members: Members, scope: Scope) -> Iterator[Statement]:
    key = "payoff" if "payoff" in entry else "cost"
    in_constraints, in_payoff = (
        located(f"players.{shorten(entry['name'])}.{part}") for part in ("constraints", key)
    )
    with in_constraints:
        sources = texts(entry["constraints"], "a constraint")
        rules: list[Callable[[Indices], Any]] = [scope.comparisons(source, bound) for source in sources]
    with in_payoff:
        formula = scope.compile(entry[key], bound)
    for indices, symbols in members:
        with in_constraints:
            comparisons = [
                Comparison(left, op, right, source)
                for rule, source in zip(rules, sources, strict=True)
                for left, op, right in rule(indices)
            ]
        with in_payoff:
            payoff = scalar(formula(indices))
            name = entry["name"] + "".join(f"[{describe(scalar(indices[index]))}]" for index in bound)
        yield Statement(name, symbols, comparisons, payoff if key == "payoff" else -payoff)
