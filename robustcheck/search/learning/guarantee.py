"""Gathers the witnesses for a learning guarantee, and has the checker decide."""

from typing import Any

from robustcheck.check.certificate import Certificate, issue
from robustcheck.check.learning.convergence import Basin
from robustcheck.check.learning.obstacles import obstacle
from robustcheck.check.learning.rule import read_question
from robustcheck.check.learning.standings import decisive, standings
from robustcheck.errors import Undecided
from robustcheck.models.documents import Document, plain
from robustcheck.models.learning.setup import Setup
from robustcheck.search.games.point import propose, stated_point
from robustcheck.search.learning.regions import propose_region

CONFIDENCE, TOLERANCE = "0.99", "0.001"


def certify_learning(
    game: Any, at: Any, setup: Setup, confidence: Any = None, tolerance: Any = None, enclosure: Any = None
) -> Certificate:
    """The certificate for `at`, or for the model's own point. What `setup` leaves open is solved for.

    With an `enclosure`, it is about the equilibrium that is enclosed around `at`.
    """
    question: Document = {"point": stated_point(game, at), "learning": setup.document()}
    question["tolerance"] = plain(TOLERANCE if tolerance is None else tolerance)
    if (
        confidence is not None
        or setup.step_size is None
        or (setup.start is None and setup.dual_start is None)
    ):
        question["confidence"] = plain(CONFIDENCE if confidence is None else confidence)
    if enclosure is not None:
        return issue("learning", game, question | {"enclosure": enclosure}, {"point": {}})
    dynamics, profile, wanted, within = read_question(game, question)
    witness: Document = {"point": propose(game, profile, "2")}
    try:
        players = standings(dynamics, profile, witness["point"])
        if decisive(players).verdict == "robust" and not obstacle(dynamics.setup, players):
            risk = float(1 - wanted) if wanted else 1 - float(CONFIDENCE)
            simplices = game.kind == "game" and any(actions.shape == "simplex" for actions in dynamics.sets)
            running = simplices and setup.feedback == "payoff"
            if region := propose_region(Basin(dynamics, players, running), risk, within):
                witness |= {"region": region} | ({"running": True} if running else {})
    except Undecided:  # The checker will meet the same obstacle, and report it.
        pass
    return issue("learning", game, question, witness)
