"""Games from Python objects, with no file."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from robustcheck.api.arguments import listed, read_dict
from robustcheck.errors import InputError, located, shorten
from robustcheck.formulas.syntax import parse
from robustcheck.models.documents import Document, plain, text
from robustcheck.models.games import reader


def game(
    payoffs: Any = None,
    constraints: Iterable[Any] = (),
    *,
    costs: Mapping[Any, Any] | None = None,
    bounds: Mapping[Any, tuple[Any, Any]] | None = None,
    parameters: Mapping[Any, Any] | None = None,
    definitions: Mapping[Any, Any] | None = None,
    point: Any = None,
    players: Sequence[str] | None = None,
    strategies: Sequence[Sequence[str]] | None = None,
    title: str = "",
) -> Any:
    """A game from sympy expressions or formula strings, or a finite game from one array per player.

    `payoffs` (or `costs`) maps each player's variable, or tuple of variables, to a formula. Each of the
    `constraints` goes to the player whose variables it uses; `bounds` maps a variable to (low, high).
    `players` names the players, and `strategies` labels the actions of a finite game.
    """
    parameters, definitions = read_dict(parameters, "parameters"), read_dict(definitions, "definitions")
    is_several = isinstance(constraints, Iterable) and not isinstance(constraints, str)
    constraints = list(constraints) if is_several else [] if constraints is None else [constraints]
    players = None if players is None else listed(players, "players")
    if strategies is not None:
        strategies = [listed(labels, "strategies") for labels in listed(strategies, "strategies")]
    if not isinstance(payoffs, Mapping) and costs is None:
        from robustcheck.models.games.arrays import from_arrays

        if payoffs is None or constraints or bounds or parameters or definitions:
            raise InputError(
                "expected payoffs as {variable: formula}, or as one list of arrays, [A, B],"
                " with no constraints or parameters"
            )
        return from_arrays(payoffs, players, strategies, title, None if point is None else plain(point))
    if not all(given is None or isinstance(given, Mapping) for given in (payoffs, costs, bounds)):
        raise InputError("expected payoffs, costs and bounds as dicts whose keys are variables")
    goals = [
        (own, key, goal)
        for key, given in (("payoff", payoffs), ("cost", costs))
        for own, goal in (given or {}).items()
    ]
    names = players or [f"p{k}" for k in range(1, len(goals) + 1)]
    if len(names) != len(goals) or strategies:
        raise InputError(f"expected {len(goals)} player names, and no strategy labels for a game of formulas")
    tables = [
        {
            "name": name,
            "variables": plain(own if isinstance(own, tuple) else [own]),
            "constraints": [],
            key: plain(goal),
        }
        for name, (own, key, goal) in zip(names, goals, strict=True)
    ]
    limits = [_between(x, ends) for x, ends in (bounds or {}).items()]
    if any(isinstance(constraint, bool) for constraint in constraints):
        raise InputError("a constraint is True or False; write an equality as sympy.Eq(x, 1) or as 'x == 1'")
    _share_out(tables, [*limits, *(text(plain(constraint), "a constraint") for constraint in constraints)])
    given = {
        "parameters": parameters,
        "definitions": definitions,
        "point": None if point is None else plain(point),
    }
    return reader.from_document(
        {"title": title, "players": tables} | {k: plain(v) for k, v in given.items() if v}
    )


def _between(variable: Any, ends: Any) -> str:
    with located(f"the bounds of {shorten(variable)}"):
        if not isinstance(pair := plain(ends), list) or len(pair) != 2:
            raise InputError("expected a pair (low, high)")
    return f"{pair[0]} <= {plain(variable)} <= {pair[1]}"


def _share_out(tables: list[Document], constraints: list[str]) -> None:
    owners = {name: table for table in tables for name in table["variables"]}
    for constraint in constraints:
        with located(f"the constraint '{shorten(constraint)}'"):
            owner = next((owners[name] for name in _mentions(parse(constraint)) if name in owners), None)
            if owner is None:
                raise InputError("it names none of the players' variables")
        owner["constraints"].append(constraint)


def _mentions(tree: Any) -> Iterable[str]:
    """Names in a syntax tree, with their indices where those are numbers."""
    match tree:
        case ("name", str(name)):
            yield name
        case ("index", ("name", name), indices) if all(index[0] == "number" for index in indices):
            yield name + "".join(f"[{index[1]}]" for index in indices)
        case tuple() | list():
            for part in tree:
                yield from _mentions(part)
