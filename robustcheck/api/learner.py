"""A learner that settles on an equilibrium, robust or not."""

from collections.abc import Mapping
from typing import Any

from robustcheck.api.find import find
from robustcheck.api.load import load
from robustcheck.api.result import Result
from robustcheck.errors import InputError
from robustcheck.models.documents import Document, plain
from robustcheck.models.recursions.learner import DEFAULTS, recursion_document
from robustcheck.search.recursions.learner import certify


class LearnerResult(Result):
    """A checked certificate of the learner."""

    def recursion(self) -> Document:
        """The learner as a recursion model, for `simulate`. Its components are the scores."""
        return recursion_document(self.model, self.question)


def learner(
    model: Any,
    *,
    step: Any = None,
    updates: Any = None,
    clock: str | None = None,
    noise: Any = None,
    parameters: Mapping[str, Any] | None = None,
) -> LearnerResult:
    """Prove that players who update at different, random times converge to a game's equilibrium.

    The game must be strongly monotone. `step` (default "1/n"), `updates` (default "uniform", over the
    players), `clock` and `noise` are as in a recursion; `model` and `parameters` are as for `load`.
    """
    game = load(model, parameters)
    if game.kind not in ("game", "finite"):
        raise InputError(f"the learner needs a game, not a {game.kind} model")
    given = {"step": step, "updates": updates, "clock": clock, "noise": noise}
    options = DEFAULTS | plain({key: value for key, value in given.items() if value is not None})
    return LearnerResult(**vars(certify(game, options, find)))
