"""The report on the asynchronous learner for a strongly monotone game."""

from functools import partial

from robustcheck.check.certificate import Certificate
from robustcheck.formulas.expression import variable
from robustcheck.models.recursions.learner import read_learner
from robustcheck.reporting.figures.flows import draw_flow
from robustcheck.reporting.latex import models, stability
from robustcheck.reporting.latex.kinds.equilibria import entry_argument
from robustcheck.reporting.latex.kinds.point import place
from robustcheck.reporting.latex.maths import formula, number
from robustcheck.reporting.latex.parts import Content, Figure
from robustcheck.reporting.latex.text import Tex


def content(certificate: Certificate) -> Content:
    game, claims, question = certificate.model, certificate.claims, certificate.question
    (model, sheets), facts = models.game_model(game), stability.facts(claims)
    values = stability.assumptions(claims) | {
        "game": model,
        "timing": stability.timing(read_learner(question, game.player_names), "player"),
        "noise": formula(question["noise"]),
        "e": None,
    }
    figures: list[Figure] = []
    if claims["modulus"]:
        facts.append(("modulus", f"\\mu = {number(claims['modulus'])}"))
    if entry := claims["equilibrium"]:
        listed = certificate.witness["equilibria"]
        witness, norm = listed["witness"]["equilibria"][0], listed["question"]["norm"]
        values["e"], figures, more = entry_argument(game, entry, witness, norm)
        sheets += more
        facts.append(("equilibrium", place(entry["point"])))
    elif claims["lipschitz"]:
        scores = [variable(name) for own in game.variable_names for name in own][:2]
        draw = partial(draw_flow, scores, [-y for y in scores], None, "$h_\\infty$")
        figures = [
            Figure("flow", Tex("The flow of $h_\\infty(y) = -y$, in the first scores."), draw, per_row=2)
        ]
    return Content(values, facts, figures, sheets)
