"""The report on a robust region, or on the breaking points of parameters."""

from functools import partial
from itertools import islice
from typing import Any

from robustcheck.check.certificate import Certificate
from robustcheck.check.parametric.algebra import simplified
from robustcheck.check.parametric.conditions import Conditions
from robustcheck.check.parametric.rule import family_of
from robustcheck.formulas.printing import to_text
from robustcheck.models.documents import Document
from robustcheck.models.documents import number as read_number
from robustcheck.reporting.decimals import decimal
from robustcheck.reporting.figures.parameters import draw_limits, draw_region
from robustcheck.reporting.latex import models
from robustcheck.reporting.latex.kinds.point import norm_name, size
from robustcheck.reporting.latex.maths import (
    assignments,
    bound,
    combination,
    formula,
    inline,
    number,
    symbol,
    width,
)
from robustcheck.reporting.latex.parts import Content, Figure, Sheet, stated
from robustcheck.reporting.latex.tables import MOST_ROWS, table
from robustcheck.reporting.latex.text import Tex, join, tex
from robustcheck.reporting.terminal.parametric import distance_to_break

CAUSES = {
    "margin": "%s loses its margin",
    "constraint": "another constraint of %s binds",
    "domain": "a formula of %s stops being smooth, or the action set stops being convex and bounded",
}


def _formulas(texts: list[str] | None) -> Tex:
    return join(inline(formula(text)) if k < 8 else "" for k, text in enumerate(texts or ()))


def _range(name: str, text: str) -> Tex:
    """A range as the claims write it, such as "(0, inf)"."""
    low, high = (number(end.strip()) for end in text[1:-1].split(","))
    return inline(f"{symbol(name)} \\in {text[0]}{low},\\allowbreak {high}{text[-1]}")


def _losses(family: Any, conditions: Conditions) -> tuple[Tex | None, Sheet]:
    names = {player.name: [x.data for x in player.variables] for player in family.players}
    pairs = list(zip(conditions.losses, conditions.rays, strict=True))

    def named(loss: Any, ray: Any) -> Document:
        return {names[loss.player][k]: entry for k, entry in sorted(ray.items())}

    rows = [
        (
            models.name(loss.player),
            inline(combination(named(loss, ray))),
            inline(formula(simplified(loss.value))),
        )
        for loss, ray in pairs[: MOST_ROWS if len(family.symbols) <= 50 else 4]
    ]
    full = (
        (
            loss.player,
            "; ".join(f"{x}: {to_text(z)}" for x, z in named(loss, ray).items()),
            to_text(loss.value, 2000) or "too long",
        )
        for loss, ray in pairs
    )
    header = ("Player", Tex("Move $z$"), Tex("Loss $-\\langle v, z\\rangle$"))
    return table(header, rows, len(pairs)) if rows else None, Sheet(
        "losses", ("player", "move", "loss"), full
    )


def _region(certificate: Certificate) -> Content:
    claims = certificate.claims
    finite = claims["formula"] not in (None, "inf")
    ranges = join(
        _range(name, text) if k < 8 else "" for k, (name, text) in enumerate(claims["ranges"].items())
    )
    values = {key: _formulas(claims.get(key)) for key in ("assumptions", "region", "stationary")} | {
        "ranges": ranges,
        "norm": norm_name(certificate.question["norm"]),
        "margin": formula(claims["formula"]) if finite else Tex("\\infty"),
        "least": "margin" in claims and size("\\inf m", claims["margin"]),
        "least_at": models.values(claims.get("least_at", {})),
        "free": join(map(models.who, claims["free"]), most=4),
    }
    facts = [("margin", f"m = {values['margin']}")] if claims["formula"] else []
    for label, key in (("provided that", "assumptions"), ("robust exactly when", "region")):
        if claims[key]:
            facts.append(
                (label, ",\\ ".join(map(formula, claims[key][:6])) + ",\\ \\dots" * (len(claims[key]) > 6))
            )
    caption = "The verdict over the ranges, cut off where they are infinite"
    caption += ", with the other parameters fixed" * (len(claims["ranges"]) > 2)
    caption += ". The dot marks the reference values, and any white lines are levels of the margin."
    listed = [
        (key, text) for key in ("assumptions", "region", "stationary") for text in claims.get(key) or ()
    ]
    listed += [("margin term", text) for text in certificate.witness.get("terms", ())]
    figure = Figure("region", Tex(caption), partial(draw_region, certificate))
    return Content(values, facts, [figure], [Sheet("conditions", ("role", "formula"), listed)])


def _end(limit: Document, up: bool) -> Tex:
    """The end of a robust interval, rounded inwards."""
    exact = number(limit["until"])
    return exact if "approx" not in exact and width(exact) <= 8 else bound(limit["until"], up=not up)


def _breaks(certificate: Certificate) -> Content:
    entries = certificate.claims.get("breaking_points", {})
    order = sorted(
        entries, key=lambda name: min(distance_to_break(entries[name], side) for side in ("down", "up"))
    )
    spans = {
        name: Tex(f"({_end(entries[name]['down'], False)},\\allowbreak {_end(entries[name]['up'], True)})")
        for name in order[:MOST_ROWS]
    }
    rows = []
    for name, span in spans.items():
        limits = (entries[name]["down"], entries[name]["up"])
        failures = (
            tex(
                "at $%s$ %s",
                number(limit["broken"]),
                tex(CAUSES[limit["cause"]], models.who(limit["player"]) if limit["player"] else "the point"),
            )
            for limit in limits
            if limit["cause"]
        )
        rows.append(
            (inline(symbol(name)), inline(number(entries[name]["value"])), inline(span), join(failures, "; "))
        )
    values = {"limits": rows and table(("Parameter", "Value", "Robust on", "What fails"), rows, len(order))}
    facts = [("robust for", f"{symbol(name)} \\in {span}") for name, span in islice(spans.items(), 6)]
    full = (
        (
            name,
            entries[name]["value"],
            *(
                x
                for side in ("down", "up")
                for end in [entries[name][side]]
                for x in (decimal(end["until"], side == "down"), end["cause"], end["player"])
            ),
        )
        for name in order
    )
    header = (
        "parameter",
        "value",
        *(f"{side}_{key}" for side in ("down", "up") for key in ("until", "cause", "player")),
    )
    caption = Tex("How far each parameter may move with the others fixed. An arrow goes on past the edge.")
    figures = [Figure("limits", caption, partial(draw_limits, {name: entries[name] for name in spans}))]
    return Content(
        values, facts, figures if entries else [], [Sheet("breaking-points", header, full)] if entries else []
    )


def part(certificate: Certificate) -> Content:
    """The statement and proof, without the model."""
    claims, question = certificate.claims, certificate.question
    family, is_region = (
        family_of(certificate.model, tuple(question["parameters"])),
        question["ask"] == "region",
    )
    reference = family.values
    if is_region:
        reference = {x: read_number(certificate.witness["reference"][x.data], x.data) for x in family.symbols}
    losses, sheet = _losses(family, Conditions(family, family.read_point(question["point"]), reference))
    own, failure = _region(certificate) if is_region else _breaks(certificate), claims.get("counterexample")
    place = assignments({name: formula(text) for name, text in islice(claims["point"].items(), 7)})
    values = own.values | {
        "is_region": is_region,
        "place": place,
        "losses": losses,
        "failure": failure
        and {
            "verdict": failure["verdict"],
            "player": models.who(failure["player"]),
            "at": models.values(failure["at"]),
        },
    }
    facts = [
        stated("on the ranges" if is_region else "verdict", claims["verdict"]),
        ("point", place),
        *own.facts,
    ]
    return Content(values, facts, own.figures, [*own.sheets, sheet])


def content(certificate: Certificate) -> Content:
    own, (model, sheets) = part(certificate), models.game_model(certificate.model)
    return Content(own.values | {"game": model}, own.facts, own.figures, [*sheets, *own.sheets])
