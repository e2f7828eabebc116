"""A model's parameters and a game's players, as they were written."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from robustcheck.errors import shorten
from robustcheck.formulas.printing import to_text
from robustcheck.models.documents import Document
from robustcheck.reporting.decimals import decimal
from robustcheck.reporting.latex.maths import bound, equals, formula, inline, loops, number, symbol
from robustcheck.reporting.latex.parts import Sheet
from robustcheck.reporting.latex.tables import MOST_ROWS, table
from robustcheck.reporting.latex.text import Tex, escape, join, tex

MOST_NAMES = 24
MOST_PAYOFF_ROWS = 100_000


def name(text: str) -> Tex:
    """A player's or node's name, as text."""
    return escape(shorten(text, 40))


def who(player: str) -> Tex:
    return name(player) if player.lower().startswith("player") else tex("player %s", name(player))


def named_values(document: Document, skip: Any = ()) -> Tex:
    """The parameters and definitions of a document, as a list of equations."""
    entries = [
        item
        for key in ("parameters", "definitions")
        for item in document.get(key, {}).items()
        if item[0] not in skip
    ]
    return join(
        (
            inline(equals(symbol(key), formula(value))) if k < MOST_NAMES else ""
            for k, (key, value) in enumerate(entries)
        ),
        most=MOST_NAMES,
    )


def values(assigned: Document, most: int = 8) -> Tex:
    """Variables with their exact values."""
    return join(
        (
            inline(equals(symbol(key), number(value))) if k < most else ""
            for k, (key, value) in enumerate(assigned.items())
        ),
        most=most,
    )


def profile(game: Any, point: Document) -> Tex:
    """A point: by the actions played where they have labels, and otherwise by its variables."""
    if not hasattr(game, "label"):
        return values(point)
    plays = []
    for i, (player, variables) in enumerate(zip(game.player_names, game.variable_names, strict=True)):
        used = (
            [(game.label(i, k), point[x]) for k, x in enumerate(variables) if point[x] != "0"]
            if i < 8
            else []
        )
        mix = (name(label) if p == "1" else tex("%s ($%s$)", name(label), number(p)) for label, p in used)
        plays.append(tex("%s playing %s", name(player), join(mix, " or ", 6)))
    return join(plays)


def where(game: Any, entry: Document) -> Tex:
    """A listed equilibrium: a point, an enclosure or a continuum."""
    if continuum := entry.get("continuum"):
        corners = [tex("(%s)", profile(game, corner)) for corner in continuum["pieces"][0][:2]]
        simple = len(continuum["pieces"]) == 1 and len(continuum["pieces"][0]) == 2
        if simple:
            return tex("the segment from %s to %s", *corners)
        return tex(
            "a continuum of dimension %s through %s",
            continuum["dimension"],
            profile(game, entry["point"]),
        )
    if "radius" in entry:
        return tex(
            "within $%s$ of %s",
            bound(entry["radius"], up=True, digits=1),
            profile(game, entry["point"]),
        )
    return profile(game, entry["point"])


def _leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list):
        for k, item in enumerate(value):
            yield from _leaves(f"{key}[{k}]", item)
    else:
        yield key, value


def parameter_sheets(document: Document) -> list[Sheet]:
    """The parameters in full, where the report has to cut them."""
    rows = [leaf for key, value in document.get("parameters", {}).items() for leaf in _leaves(key, value)]
    return [Sheet("parameters", ("name", "value"), rows)] if len(rows) > 9 else []


def _formula_players(document: Document) -> Tex:
    rows = []
    for entry in document["players"][:MOST_ROWS]:
        listed = {
            key: entry[key] if isinstance(entry[key], list) else [entry[key]]
            for key in ("variables", "constraints")
        }
        variables, constraints = (
            join(inline(formula(text)) if k < 8 else "" for k, text in enumerate(texts))
            for texts in listed.values()
        )
        label = (
            tex("%s, $%s$", name(entry["name"]), loops(entry["for"]))
            if "for" in entry
            else name(entry["name"])
        )
        goal = (
            tex("max $%s$", formula(entry["payoff"]))
            if "payoff" in entry
            else tex("min $%s$", formula(entry["cost"]))
        )
        rows.append((label, variables, constraints, goal))
    return table(("Player", "Variables", "Constraints", "Objective"), rows, len(document["players"]))


def _actions(game: Any) -> Tex:
    rows = [
        (k, name(player), join(name(game.label(k, a)) for a in range(len(variables))))
        for k, (player, variables) in enumerate(
            zip(game.player_names[:MOST_ROWS], game.variable_names, strict=False)
        )
    ]
    return table((Tex("$i$"), "Player", "Actions"), rows, len(game.player_names))


def game_model(game: Any) -> tuple[Document, list[Sheet]]:
    """The values for game_model.tex, and the full tables."""
    if game.kind == "finite":
        return _finite_model(game)
    document = game.document()
    if "players" not in document:
        return _congestion_model(game, document)
    described = {
        "players": _formula_players(document),
        "names": named_values(document),
        "perturbation": _perturbation(document),
    }
    return {"form": "formulas", **described}, parameter_sheets(document)


def _congestion_model(game: Any, document: Document) -> tuple[Document, list[Sheet]]:
    graph = game.graph
    links = [
        (name(graph.link_name(k)), inline(formula(cost))) for k, cost in enumerate(game.costs[:MOST_ROWS])
    ]
    weights = [
        (name(t.name), inline(number(t.weight)), join(name(graph.route_name(r)) for r in t.routes))
        for t in game.travellers[:MOST_ROWS]
    ]
    described = {
        "form": "congestion",
        "links": table(("Link", Tex("Cost at the load $x$")), links, len(game.costs)),
        "players": table(("Player", "Weight", "Routes"), weights, len(game.travellers)),
        "perturbation": _perturbation(document),
    }
    costs = ((graph.link_name(k), to_text(cost)) for k, cost in enumerate(game.costs))
    routes = (
        (t.name, t.weight, k, graph.route_name(r)) for t in game.travellers for k, r in enumerate(t.routes)
    )
    return described, [
        Sheet("links", ("link", "cost"), costs),
        Sheet("routes", ("player", "weight", "number", "route"), routes),
    ]


def _perturbation(document: Document) -> Tex:
    added = document.get("perturbation", {}).items()
    return join(tex("$%s$ for %s", formula(term), who(player)) for player, term in added)


def _finite_model(game: Any) -> tuple[Document, list[Sheet]]:
    from robustcheck.models.games.finite import exact

    def payoffs(cell: tuple[int, ...]) -> list[str]:
        return [str(exact(array[cell])) for array in game.payoffs]

    described: Document = {"form": "finite", "players": _actions(game), "matrix": None, "listed": False}
    if len(game.shape) == 2 and game.shape[0] <= MOST_ROWS and game.shape[1] <= 5:
        columns = range(game.shape[1])
        rows = [
            [name(game.label(0, a)), *(join(inline(number(x)) for x in payoffs((a, b))) for b in columns)]
            for a in range(game.shape[0])
        ]
        return described | {"matrix": table(["", *(name(game.label(1, b)) for b in columns)], rows)}, []
    if game.payoffs[0].size > MOST_PAYOFF_ROWS:
        return described, []
    header = [f"{what} of {player}" for what in ("action", "payoff") for player in game.player_names]
    cells = product(*map(range, game.shape))
    full = ([*map(game.label, range(len(cell)), cell), *map(decimal, payoffs(cell))] for cell in cells)
    return described | {"listed": True}, [Sheet("payoffs", header, full)]
