"""The report on one point: gradients, active constraints, generators and the margin."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any

from robustcheck.check.certificate import NOTE, Certificate
from robustcheck.check.games.conic import cone_rows
from robustcheck.check.games.findings import rate
from robustcheck.check.games.margin import needs_witness
from robustcheck.check.games.nash import bisection_budget, global_argument
from robustcheck.formulas.expression import HALF, Expr, Node, power, substitute, total, variable
from robustcheck.formulas.matrices import squares
from robustcheck.formulas.printing import to_text
from robustcheck.formulas.reals import bounds, compare, dot, sign
from robustcheck.models.documents import Document
from robustcheck.models.documents import number as read_number
from robustcheck.models.games.game import Profile
from robustcheck.models.games.norms import DUAL, read_norm
from robustcheck.models.games.polyhedra import Vector, inner
from robustcheck.models.games.tangents import View
from robustcheck.reporting.decimals import decimal
from robustcheck.reporting.figures.cones import draw_cones
from robustcheck.reporting.latex import models
from robustcheck.reporting.latex.maths import (
    assignments,
    bound,
    combination,
    equals,
    formula,
    inline,
    number,
    symbol,
    vector,
)
from robustcheck.reporting.latex.parts import Content, Figure, Sheet, stated
from robustcheck.reporting.latex.tables import MOST_ROWS, table
from robustcheck.reporting.latex.text import Tex, join, tex
from robustcheck.reporting.terminal.point import urgency

MOST_CONES = 3  # whose witnesses are written out
CONES = Tex(
    "A section of the action set through $x^*$, with its tangent and normal cones and the direction of $v(x^*)$. "
    "A point is robust when $v(x^*)$ lies strictly inside the normal cone."
)
GLOBAL_REASONS = {
    "linear": "Each payoff is linear in the player's own mixture, so a stationary mixture is a best reply.",
    "concave": "In their own action, the payoff of %s is concave, so a stationary action is a best reply.",
    "alone": "There is no other action for %s.",
    "polynomial": "For %s the gain from any action is a polynomial, whose exact signs show that it is never positive.",
    "convex": "In their own action, the payoff of %s is convex, and no vertex pays more.",
    "root": "For %s the payoff is a multiple of a product that is positive at $x^*$ and has a concave root.",
    "quotient": "For %s the gain is a quotient of polynomials, whose exact signs show that it is never positive.",
    "bisection": "For %s interval arithmetic rules out a gain on every cell of a bisection of the action set.",
}


def norm_name(norm: str) -> Tex:
    return Tex(norm.replace("inf", "\\infty"))


def size(letter: str, claim: Document) -> Tex:
    """A margin or distance: its closed form, or else its bounds."""
    if exact := claim.get("exact") or (claim["lower"] == claim["upper"] and claim["lower"]):
        return equals(letter, number(exact, with_decimal=True))
    lower, upper = bound(claim["lower"], up=False), bound(claim["upper"], up=True)
    return Tex(f"{letter} \\ge {lower}" if claim["upper"] == "inf" else f"{letter} \\in [{lower}, {upper}]")


def _gradient_rows(game: Any, profile: Profile, views: Sequence[View], order: Sequence[int]) -> Tex:
    shared: dict[Node, Expr] = {}  # Long definitions keep their names.
    for key in game.document().get("definitions", {}) if game.kind == "game" else ():
        if (
            "[" not in key
            and isinstance(node := game.scope.resolve(key), Node)
            and not node.constant
            and len(node.args) > 3
        ):
            shared[node] = variable(key)
    places = [(i, k) for i in order for k in _known(views[i])]
    with_formulas, rows = not hasattr(game, "label"), []
    for i, k in places[:MOST_ROWS]:
        what = (
            inline(formula(substitute([game.players[i].gradient[k]], shared)[0]))
            if with_formulas
            else models.name(game.label(i, k))
        )
        numbers = (inline(number(profile[i][k])), what, inline(number(views[i].gradient[k])))
        rows.append((models.name(views[i].player), inline(symbol(views[i].variables[k])), *numbers))
    header = (
        "Player",
        "Variable",
        Tex("$x^*$"),
        Tex("$v(x)$") if with_formulas else "Action",
        Tex("$v(x^*)$"),
    )
    return table(header, rows, len(places))


def _known(view: View) -> list[int]:
    return sorted(view.gradient) if isinstance(view.gradient, dict) else list(range(len(view.variables)))


def _move(view: View, move: Vector) -> Tex:
    """A move, as a combination of the unit vectors of the variables."""
    return combination({view.variables[k]: value for k, value in sorted(move.items())})


def _active(game: Any, i: int, action: Sequence[Expr], view: View) -> Tex:
    if hasattr(game, "label"):
        return Tex("unused actions" if view.cone.rays else "none")
    actions = game.players[i].actions
    met = [row for row in actions.rows if not compare(inner(row.normal, action), row.bound)]
    texts = []
    for row in met[:9]:
        flip = -1 if all(sign(value) < 0 for value in row.normal.values()) else 1
        relation = "=" if row.equality else "\\le" if flip > 0 else "\\ge"
        texts.append(
            inline(
                f"{formula(inner(row.normal, actions.variables) * flip)} {relation} {number(row.bound * flip)}"
            )
        )
    return join(
        [*(inline(formula(bend.source)) for bend in view.cone.bends), *texts, *[""] * len(met[9:])]
    ) or Tex("none")


def _move_rows(
    game: Any, profile: Profile, views: Sequence[View], order: Sequence[int], claims: Document, norm: str
) -> Tex | None:
    listed = [i for i in order if not needs_witness(views[i])]
    count, rows = sum(len(views[i].cone.lines) + len(views[i].cone.rays or ()) for i in listed), []
    if claims["verdict"] == "not-equilibrium":
        listed, count = [i for i in listed if views[i].player == claims["binding"]["player"]], 1
    for i in listed[:MOST_ROWS]:
        view = views[i]
        moves = [("\\pm(%s)" if len(z) > 1 else "\\pm %s", z) for z in view.cone.lines] + [
            ("%s", z) for z in view.cone.rays or ()
        ]
        if claims["verdict"] == "not-equilibrium":
            moves = [("%s", binding_move(view, claims["binding"]))]
        moves.sort(key=lambda move: -bounds(rate(view, move[1], norm)).low)
        for k, (pattern, z) in enumerate(moves[:MOST_ROWS]):
            lead = ("", "") if k else (models.name(view.player), _active(game, i, profile[i], view))
            slopes = inline(number(inner(z, view.gradient))), inline(number(-rate(view, z, norm)))
            rows.append((*lead, inline(pattern % _move(view, z)), *slopes))
    loss = Tex(f"$-\\langle v, z\\rangle/\\|z\\|_{{{norm_name(norm)}}}$")
    header = ("Player", "Active constraints", Tex("Move $z$"), Tex("$\\langle v, z\\rangle$"), loss)
    return table(header, rows, count) if rows else None


def binding_move(view: View, binding: Document) -> Vector:
    places = {name: k for k, name in enumerate(view.variables)}
    return {places[name]: read_number(value, "direction") for name, value in binding["direction"].items()}


def _conic(view: View, entry: Document, witness: Document, norm: str) -> Document:
    """Only those parts of the witness are shown that the checker has read."""
    z: list[Expr] = [variable(f"z[{k}]") for k in range(len(view.variables))]
    conditions = [
        f"{formula(inner(row.normal, z))} {'=' if row.equality else chr(92) + 'le'} 0"
        for row in cone_rows(view.cone)[:9]
    ]
    for apex in view.cone.apexes:
        length = power(total(weight * dot(line, z) ** 2 for weight, line in squares(apex.form)), HALF)
        conditions.insert(0, f"{formula(length)} \\le {formula(dot(apex.axis, z))}")
    move = [read_number(value, "direction") for value in witness.get("direction", [])]
    robust = entry["verdict"] == "robust"
    return {
        "player": models.who(view.player),
        "verdict": entry["verdict"],
        "conditions": join([*map(inline, conditions), *[""] * len(cone_rows(view.cone)[9:])]),
        "direction": move and vector(map(number, move)),
        "slope": move and number(inner(dict(enumerate(move)), view.gradient)),
        "signs": robust and norm == "1" and "1" in witness,
        "level": robust and norm != "inf" and "2" in witness and bound(witness["2"]["level"], up=False),
        "margin": "margin" in entry and size("m_i", entry["margin"]),
    }


def _is_qualified(entry: Document) -> bool:
    """Whether the checker found a move that enters this player's curved constraints strictly."""
    return entry["margin"]["upper"] != "inf" if "margin" in entry else entry["verdict"] == "not-equilibrium"


def _global_reasons(game: Any, profile: Profile, views: Sequence[View]) -> list[Tex]:
    if game.kind == "finite" or (hasattr(game, "label") and not game.document().get("perturbation")):
        return [Tex(GLOBAL_REASONS["linear"])]
    value, cells = game.evaluation(profile), bisection_budget(len(views))
    groups: dict[Any, list[str]] = {}
    for player, view in zip(game.players, views, strict=True):
        groups.setdefault(global_argument(player, view, value, cells), []).append(player.name)
    everyone = "each player" if len(views) > 1 else "the player"
    return [
        tex(GLOBAL_REASONS[reason], everyone if len(groups) == 1 else join(map(models.who, names), most=4))
        for reason, names in groups.items()
    ]


def argument(game: Any, profile: Profile, claims: Document, witness: Document, norm: str) -> Document:
    """The values for point_statement.tex and point_proof.tex."""
    found: Document = {
        "verdict": claims["verdict"],
        "nash": claims["nash"],
        "point": models.profile(game, claims["point"]),
    }
    found |= {"norm": norm_name(norm), "dual": norm_name(DUAL[norm]), "many": len(game.player_names) > 1}
    if claims["verdict"] == "undecided":
        return found | {"reason": claims[NOTE]}
    views, entries, binding = list(game.views(profile)), claims["players"], claims["binding"]
    order = sorted(
        range(len(views)),
        key=lambda i: (not binding or views[i].player != binding["player"], urgency(entries[i])),
    )
    deviation = claims.get("deviation")
    conic = [i for i in order if needs_witness(views[i]) and entries[i]["verdict"] != "undecided"]
    return found | {
        "views": [(views[i], i) for i in order],
        "margin": "margin" in claims and size("m", claims["margin"]),
        "player": binding and models.who(binding["player"]),
        "direction": binding and inline(f"z = {combination(binding['direction'])}"),
        "gradients": _gradient_rows(game, profile, views, order),
        "moves": _move_rows(game, profile, views, order, claims, norm),
        "bends": any(view.cone.bends for view in views),
        "qualified": all(_is_qualified(entries[i]) for i in order if views[i].cone.bends),
        "best_rivals": isinstance(views[0].gradient, dict),
        "cones": [
            _conic(views[i], entries[i], witness.get("cones", {}).get(views[i].player, {}), norm)
            for i in conic[:MOST_CONES]
        ],
        "more_cones": len(conic[MOST_CONES:]),
        "global_reasons": _global_reasons(game, profile, views) if claims["nash"] == "global" else [],
        "deviation": deviation
        and {
            "player": models.who(deviation["player"]),
            "action": models.values(deviation["action"]),
            "gain": bound(deviation["gain"], up=False),
        },
    }


def cone_figure(game: Any, profile: Profile, found: Document, claims: Document) -> list[Figure]:
    if not claims.get("binding"):
        return []
    move = binding_move(found["views"][0][0], claims["binding"])
    return [Figure("cones", CONES, partial(draw_cones, game, profile, found["views"], move))]


def point_sheets(found: Document, claims: Document) -> list[Sheet]:
    if "views" not in found:
        return []
    players = (
        (
            entry["name"],
            entry["verdict"],
            entry["nash"],
            *(
                entry.get("margin", {}).get(key) and decimal(entry["margin"][key], key == "upper")
                for key in ("lower", "upper")
            ),
        )
        for entry in (claims["players"][i] for _, i in found["views"])
    )
    slopes = (
        (
            view.player,
            view.variables[k],
            decimal(claims["point"][view.variables[k]]),
            decimal(str(bounds(view.gradient[k]).middle)),
            to_text(view.gradient[k], 200),
        )
        for view, _ in found["views"]
        for k in _known(view)
    )
    return [
        Sheet("players", ("player", "verdict", "nash", "margin_lower", "margin_upper"), players),
        Sheet("gradient", ("player", "variable", "value", "gradient", "gradient_exact"), slopes),
    ]


def place(point: Document) -> Tex:
    """A point's first coordinates, as one formula."""
    return assignments({name: number(value) for name, value in islice(point.items(), 7)})


def facts(claims: Document) -> list[tuple[str, str]]:
    rows = [
        stated("verdict", claims["verdict"]),
        stated("Nash", claims["nash"]),
        ("point", place(claims["point"])),
    ]
    if margin := claims.get("margin"):
        rows.append(("margin", size(f"m_{{{norm_name(margin['norm'])}}}", margin)))
    return rows


def content(certificate: Certificate) -> Content:
    game, claims, question = certificate.model, certificate.claims, certificate.question
    profile, (model, sheets) = game.read_point(question["point"]), models.game_model(game)
    found = argument(game, profile, claims, certificate.witness, read_norm(question["norm"]))
    values = {
        "p": found,
        "game": model,
        "nearby": "nearby" in claims and models.where(game, claims["nearby"]),
    }
    return Content(
        values,
        facts(claims),
        cone_figure(game, profile, found, claims),
        [*sheets, *point_sheets(found, claims)],
    )
