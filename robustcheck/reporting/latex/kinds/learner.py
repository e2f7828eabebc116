"""The report on the asynchronous learner for a strongly monotone game."""

from robustcheck.check.certificate import Certificate
from robustcheck.models.recursions.learner import read_learner
from robustcheck.reporting.latex import models, stability
from robustcheck.reporting.latex.kinds.equilibria import entry_argument
from robustcheck.reporting.latex.kinds.point import place
from robustcheck.reporting.latex.maths import formula, number
from robustcheck.reporting.latex.parts import Content


def content(certificate: Certificate) -> Content:
    game, claims, question = certificate.model, certificate.claims, certificate.question
    (model, sheets), facts = models.game_model(game), stability.facts(claims)
    values = stability.assumptions(claims) | {
        "game": model,
        "timing": stability.timing(read_learner(question, game.player_names), "player"),
        "noise": formula(question["noise"]),
        "e": None,
    }
    figures = []
    if claims["modulus"]:
        facts.append(("modulus", f"\\mu = {number(claims['modulus'])}"))
    if entry := claims["equilibrium"]:
        listed = certificate.witness["equilibria"]
        witness, norm = listed["witness"]["equilibria"][0], listed["question"]["norm"]
        values["e"], figures, more = entry_argument(game, entry, witness, norm)
        sheets += more
        facts.append(("equilibrium", place(entry["point"])))
    return Content(values, facts, figures, sheets)
