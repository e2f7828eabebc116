"""Gathers the constants and the equilibrium for the asynchronous learner's certificate."""

from collections.abc import Callable
from typing import Any

from robustcheck.check.certificate import Certificate, issue
from robustcheck.check.equilibria import monotone
from robustcheck.models.documents import Document
from robustcheck.models.recursions.learner import read_learner
from robustcheck.search.recursions.attempts import short


def certify(model: Any, options: Document, find: Callable[[Any], Certificate]) -> Certificate:
    """`find` lists a game's equilibria; it runs only once the game is known to have exactly one."""
    read_learner(options, model.player_names)
    game, witness = model.as_formulas(), dict[str, Any]()
    if (lipschitz := monotone.lipschitz(game)) is not None:
        witness["lipschitz"] = short(lipschitz, up=True)
    if modulus := monotone.modulus(game):
        found = find(model)
        witness["modulus"] = short(modulus, up=False)
        witness["equilibria"] = {"question": found.question, "witness": found.witness}
    return issue("learner", model, options, witness)
