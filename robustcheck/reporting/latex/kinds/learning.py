"""The report on a learning guarantee, or on the obstacle to one."""

from functools import partial
from typing import Any

from flint import fmpq

from robustcheck.check.certificate import NOTE, Certificate
from robustcheck.check.games.point import assess
from robustcheck.models.documents import Document
from robustcheck.models.learning.setup import read_setup
from robustcheck.reporting.decimals import decimal
from robustcheck.reporting.figures.cones import centre_views, draw_cones
from robustcheck.reporting.latex import models
from robustcheck.reporting.latex.kinds import point
from robustcheck.reporting.latex.maths import bound, combination, formula, inline, interval, number
from robustcheck.reporting.latex.parts import Content, Figure, Sheet, stated
from robustcheck.reporting.latex.tables import MOST_ROWS, table
from robustcheck.reporting.latex.text import Tex
from robustcheck.reporting.terminal.learning import BASES

SHOWN_RAYS = 6
# A ray's numbers: the column's head, and whether the safe side is up.
_COLUMNS = {
    "start": ("Start $L_z$", True),
    "stay": ("Level $M_z$", True),
    "drift": ("Drift $c_z$", False),
    "risk": ("Risk", True),
    "speed": ("Speed $c'_z$", False),
    "lag": ("Lag $B_z$", True),
}


def _rays(rays: list[Document]) -> tuple[Tex, Sheet]:
    """The riskiest and slowest rays first."""
    rays = sorted(rays, key=lambda ray: (-fmpq(ray["risk"]), fmpq(ray["drift"])))
    rows = [
        (
            inline(combination(ray["direction"])),
            *(inline(bound(ray[key] or "-inf", up, 4)) for key, (_, up) in _COLUMNS.items()),
        )
        for ray in rays[: SHOWN_RAYS if len(rays) > MOST_ROWS else None]
    ]
    header = [Tex("Ray $z$"), *(Tex(head) for head, _ in _COLUMNS.values())]
    full = (
        (
            ray["player"],
            "; ".join(f"{x}: {z}" for x, z in ray["direction"].items()),
            *(decimal(ray[key] or "-inf", up) for key, (_, up) in _COLUMNS.items()),
        )
        for ray in rays
    )
    return table(header, rows, len(rays)), Sheet("rays", ("player", "direction", *_COLUMNS), full)


def _chance(probability: str) -> Tex:
    return bound(probability, up=False, digits=10 if fmpq(probability) > fmpq(9999, 10000) else 5)


def _guarantee(claims: Document) -> tuple[Document, list[Sheet]]:
    rays, rate, envelope = claims["rays"], claims["rate"], claims["envelope"]
    distances, (listed, sheet) = [ray["within"] for ray in rays], _rays(rays)
    steps = envelope["steps"] if envelope["probability"] != "0" else None
    constant = rate.get("constant")
    return {
        "rays": rays and listed,
        "anywhere": all(ray["stay"] is None for ray in rays),
        "within": rays and None not in distances and bound(min(distances, key=fmpq), up=False, digits=4),
        "constant": constant and interval(constant),
        "enclosed": constant and constant[0] != constant[1],
        "steps": steps and bound(steps, up=True, digits=9),
        "envelope_chance": _chance(envelope["probability"]),
    }, [sheet]


def part(certificate: Certificate) -> Content:
    """The guarantee alone."""
    game, claims, setup = certificate.model, certificate.claims, read_setup(certificate.question["learning"])
    step: Any = claims.get("step_size", setup.step_size)
    found, sheets = _guarantee(claims) if "rays" in claims and claims["probability"] != "0" else (None, [])
    values = {
        "setup": setup,
        "kernel": formula(setup.regularizer.kernel),
        "step": step and number(step),
        "where": models.profile(game, claims["point"]),
        "enclosure": "enclosure" in claims and bound(claims["enclosure"], up=True, digits=1),
        "basis": claims.get("basis"),
        "cited": BASES.get(claims.get("basis", "")),
        "player": "player" in claims and models.who(claims["player"]),
        "chance": _chance(claims.get("probability", "0")),
        "reason": claims.get(NOTE),
        "g": found,
        "p": None,
    }
    facts = [stated("verdict", claims["verdict"]), ("point", point.place(claims["point"]))]
    if "probability" in claims and (claims["verdict"] == "refuted" or claims["probability"] != "0"):
        relation = "=" if claims["probability"] in ("0", "1") else "\\ge"
        facts.append(("probability", f"\\Pr(x_t \\to x^*) {relation} {values['chance']}"))
    facts += [("step size", f"\\gamma = {values['step']}")] if step else []
    facts += [stated("rate", claims["rate"]["law"])] if found else []
    return Content(values, facts, [], sheets)


def content(certificate: Certificate) -> Content:
    game, own, witness = certificate.model, part(certificate), certificate.witness["point"]
    profile, (model, sheets) = game.read_point(certificate.question["point"]), models.game_model(game)
    if "enclosure" in certificate.question:  # The stated point is only a centre, so its slopes prove nothing.
        views = centre_views(game, profile, certificate.claims["enclosure"])
        figure = Figure(
            "cones",
            point.CONES,
            partial(draw_cones, game, profile, [(v, i) for i, v in enumerate(views)], {}),
        )
        return Content(own.values | {"game": model}, own.facts, [figure], sheets)
    claims = assess(game, profile, "2", witness)
    found = point.argument(game, profile, claims | {"nash": "undecided"}, witness, "2")
    sheets += [*point.point_sheets(found, claims), *own.sheets]
    return Content(
        own.values | {"game": model, "p": found},
        own.facts,
        point.cone_figure(game, profile, found, claims),
        sheets,
    )
