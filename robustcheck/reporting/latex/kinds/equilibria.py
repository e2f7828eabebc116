"""The report on a list of equilibria: each one, and why no robust one is missing."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from robustcheck.check.certificate import NOTE, Certificate
from robustcheck.check.equilibria.continuum import mean
from robustcheck.check.equilibria.entry import read_profile
from robustcheck.check.equilibria.rule import is_cornerless
from robustcheck.models.documents import Document
from robustcheck.models.games.norms import read_norm
from robustcheck.reporting.decimals import decimal
from robustcheck.reporting.figures.cones import centre_views, draw_cones
from robustcheck.reporting.latex import models
from robustcheck.reporting.latex.kinds import point
from robustcheck.reporting.latex.maths import inline, roughly, symbol
from robustcheck.reporting.latex.parts import Content, Figure, Sheet, stated
from robustcheck.reporting.latex.tables import MOST_ROWS, table
from robustcheck.reporting.latex.text import Tex, join, tex
from robustcheck.reporting.terminal.point import urgency

MOST_PROOFS = 3  # that are written out, in a small game
NASH = {"global": "global", "local": "local", "undecided": "undecided", "no": "not Nash"}


def _enclosed(game: Any, entry: Document, witness: Document) -> tuple[Document, list[Figure], list[Sheet]]:
    centre = read_profile(game, witness["centre"])
    views = centre_views(game, centre, entry["radius"])
    order = sorted(
        range(len(views)),
        key=lambda i: (entry["players"][i]["verdict"] == "robust", urgency(entry["players"][i])),
    )
    places, rows = [(i, k) for i in order for k in range(len(centre[i]))], []
    for i, k in places[:MOST_ROWS]:
        own = entry["players"][i]
        near = (inline(roughly(x, 10)) for x in (centre[i][k], views[i].gradient[k]))
        status = ("", "") if k else (inline(point.size("m_i", own["margin"])), NASH[own["nash"]])
        rows.append((models.name(own["name"]), inline(symbol(views[i].variables[k])), *near, *status))
    header = ("Player", "Variable", Tex("$x^*$, about"), Tex("$v(x^*)$, about"), "Margin", "Best reply")
    found: Document = {key: bool(witness.get(key)) for key in ("multipliers", "thorough")}
    found["table"] = table(header, rows, len(places))
    draw = partial(draw_cones, game, centre, [(views[i], i) for i in order], {})
    values = (
        (name, decimal(x, digits=17), decimal(entry["radius"], True)) for name, x in entry["point"].items()
    )
    return (
        found,
        [Figure("cones", point.CONES, draw)],
        [Sheet("point", ("variable", "value", "radius"), values)],
    )


def entry_argument(
    game: Any, entry: Document, witness: Document, norm: str
) -> tuple[Document, list[Figure], list[Sheet]]:
    """The values for entry_proof.tex, with the entry's figure and tables."""
    found = {"claims": entry, "where": models.where(game, entry), "enclosed": None, "p": None}
    if "centre" in witness:
        found["enclosed"], figures, sheets = _enclosed(game, entry, witness)
        return found, figures, sheets
    if "pieces" in witness:
        corners = entry["continuum"]["pieces"][0]
        shown = (
            tex("(%s)", models.profile(game, corner)) if k < 4 else "" for k, corner in enumerate(corners)
        )
        found["corners"] = join(shown, most=4)
        profile = mean([read_profile(game, corner) for corner in witness["pieces"][0]])
    else:
        profile = (
            read_profile(game, witness["point"])
            if "point" in witness
            else game.read_point(witness["actions"])
        )
    found["p"] = argument = point.argument(game, profile, entry, witness.get("proof", {}), read_norm(norm))
    return found, point.cone_figure(game, profile, argument, entry), point.point_sheets(argument, entry)


def _sheets(entries: Sequence[Document]) -> list[Sheet]:
    summary = (
        (
            k,
            e["verdict"],
            e["nash"],
            decimal(e["margin"]["lower"], False),
            decimal(e["margin"]["upper"], True),
            e.get("radius"),
            e.get("continuum", {}).get("dimension", 0),
        )
        for k, e in enumerate(entries, 1)
    )
    header = ("number", "verdict", "nash", "margin_lower", "margin_upper", "radius", "dimension")
    points = (
        (k, name, x if x.isdigit() else decimal(x, digits=17))
        for k, e in enumerate(entries, 1)
        for name, x in e["point"].items()
        if x != "0"
    )
    return [
        Sheet("equilibria", header, summary),
        Sheet("nonzero-coordinates", ("number", "variable", "value"), points),
    ]


def content(certificate: Certificate) -> Content:
    game, claims, witness = certificate.model, certificate.claims, certificate.witness
    entries, norm, (model, sheets) = (
        claims["equilibria"],
        certificate.question["norm"],
        models.game_model(game),
    )
    count = MOST_PROOFS if sum(map(len, game.variable_names)) <= 8 else 1
    firsts = [
        next((k for k, e in enumerate(entries) if e["verdict"] == verdict), None)
        for verdict in ("robust", "not-robust")
    ]
    chosen = sorted([*dict.fromkeys(k for k in (*firsts, *range(len(entries))) if k is not None)][:count])
    proofs = {k + 1: entry_argument(game, entries[k], witness["equilibria"][k], norm) for k in chosen}
    rows = [
        (
            k,
            models.where(game, e),
            "yes" if e["verdict"] == "robust" else "no",
            inline(point.size("m", e["margin"])),
            NASH[e["nash"]],
        )
        for k, e in enumerate(entries[:MOST_ROWS], 1)
    ]
    robust = sum(entry["verdict"] == "robust" for entry in entries)
    argument = witness.get("argument")
    values = {
        "game": model,
        "robust": robust,
        "fragile": sum(e["verdict"] != "robust" and e["nash"] in ("global", "local") for e in entries),
        "listing": rows and table(("", "Point", "Robust", "Margin", "Nash"), rows, len(entries)),
        "continua": any("continuum" in entry for entry in entries),
        "partial": game.kind == "game" and any(getattr(p.payoff, "partial", False) for p in game.players),
        "norm": point.norm_name(norm),
        "proofs": [(k, found) for k, (found, _, _) in proofs.items()],
        "argument": argument,
        "round": argument == "cornerless"
        and next(models.who(p.name) for p in game.players if is_cornerless(p.actions)),
        "gaps": claims.get(NOTE),
    }
    figures = [
        figure._replace(caption=tex("Point %s. %s", k, figure.caption))
        for k, (_, own, _) in proofs.items()
        for figure in own
    ][:1]
    facts = [
        ("robust equilibria", f"{robust}"),
        stated("list", "complete" if claims["complete"] else "incomplete"),
    ]
    for k, entry in enumerate(entries[:6], 1):
        kind = (
            "robust"
            if entry["verdict"] == "robust"
            else "in a continuum"
            if "continuum" in entry
            else "not robust"
        )
        facts.append(
            (f"{k}. {kind}", f"{point.place(entry['point'])};\\quad {point.size('m', entry['margin'])}")
        )
    return Content(values, facts, figures, sheets + (_sheets(entries) if entries else []))
