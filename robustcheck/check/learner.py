"""The certificate of the asynchronous learner: h(y) = v(Πy) - y + Πy on a strongly monotone game.

v and Π are bounded, so h∞ = -y. If -v is strongly monotone, the one compact invariant set of ẏ = h(y) is
the score of the equilibrium, and Corollary 2 applies. The proof is in theorems/asynchronous_learner.md.
"""

from importlib import import_module
from typing import Any

from robustcheck.check.certificate import RULES, require
from robustcheck.check.equilibria import monotone
from robustcheck.check.jobs import job
from robustcheck.check.spelling import fields
from robustcheck.check.stochastic.clauses import Finding, conclude
from robustcheck.check.stochastic.steps import timing
from robustcheck.check.stochastic.witness import exact
from robustcheck.models.documents import Document
from robustcheck.models.recursions.learner import DEFAULTS, read_learner


def derive(model: Any, question: Document, witness: Document) -> Document:
    require(model.kind in ("game", "finite"), "the model is not a game")
    witness = fields(witness, "witness", optional=("lipschitz", "modulus", "equilibria"))
    learner, game = (
        read_learner(fields(question, "question", list(DEFAULTS)), model.player_names),
        model.as_formulas(),
    )
    lipschitz, modulus = (exact(witness[key]) if key in witness else None for key in ("lipschitz", "modulus"))
    if modulus is not None:
        require(0 < modulus <= (monotone.modulus(game) or 0), "the modulus of monotonicity is not proved")
    equilibrium = _equilibrium(model, witness["equilibria"]) if "equilibria" in witness else None
    findings = {
        "1i": Finding("proved", "v is Lipschitz on the action sets, and so is the projection"),
        "1ii": Finding("proved", "v and the actions are bounded, so h∞(y) = -y"),
        "2i": Finding("proved", "the noise has a fixed variance"),
        "2ii": Finding("proved", "there is no bias"),
    }
    if lipschitz is None:
        repair = "keep the actions away from where the gradient is steep or undefined"
        findings["1i"] = Finding("undecided", "v is not proved Lipschitz on the action sets", repair)
        findings["1ii"] = Finding("undecided", "v is not proved bounded on the action sets")
    else:
        proved = monotone.lipschitz(game)
        require(proved is not None and proved <= lipschitz, "the Lipschitz constant is not proved")
    if equilibrium is None and any(player.actions.shape == "curved" for player in game.players):
        findings["1i"] = Finding("undecided", "a curved action set is not proved to hold a point")
    with job():
        claims = conclude(learner, findings | timing(learner))
    bounded = claims["verdict"] == "bounded"
    converges = bounded and modulus is not None
    return claims | {
        "verdict": "converges" if converges else "undecided" if bounded else claims["verdict"],
        "bounded": bounded,
        "convergence": "point" if converges else "unproved",
        "modulus": None if modulus is None else str(modulus),
        "lipschitz": None if lipschitz is None else str(lipschitz),
        "equilibrium": equilibrium if converges else None,
    }


def _equilibrium(model: Any, found: Document) -> Document | None:
    """A stationary point from the rule for lists of equilibria. A strongly monotone game has only one."""
    listed = import_module(RULES["equilibria"]).derive(model, found["question"], found["witness"])[
        "equilibria"
    ]
    return next((entry for entry in listed if entry["verdict"] in ("robust", "not-robust")), None)
