"""A learner that settles on an equilibrium, robust or not."""

from collections.abc import Mapping
from typing import Any

from robustcheck.api.find import find
from robustcheck.api.load import load
from robustcheck.api.quiet import quiet_floats
from robustcheck.api.result import Result
from robustcheck.errors import InputError
from robustcheck.formulas import expression as ex
from robustcheck.formulas.expression import Expr, Node
from robustcheck.formulas.printing import to_text
from robustcheck.models.documents import Document, plain
from robustcheck.models.recursions.learner import DEFAULTS, read_learner
from robustcheck.search.recursions.learner import certify


class LearnerResult(Result):
    """A checked certificate of the learner."""

    def recursion(self) -> Document:
        """The learner as a recursion model, for `simulate`. Its components are the scores."""
        return _recursion_document(self.model, self.question)


@quiet_floats()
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


def _recursion_document(game: Any, options: Document) -> Document:
    """The learner as a `[recursion]` model, whose components are the scores, named like the actions."""
    players = game.as_formulas().players
    together = read_learner(options, game.player_names).schedule.kind == "all"
    if any(p.actions.shape != "box" or (len(p.variables) > 1 and not together) for p in players):
        raise InputError(
            'the learner is a recursion model only on intervals, or on boxes with updates = "all"'
        )
    clipped: dict[Node, Expr] = {
        x: ex.extremum("max", [ex.extremum("min", [x, high]), low])
        for player in players
        for x, (low, high) in zip(player.variables, player.actions.limits, strict=True)
    }
    slopes = ex.substitute([slope for player in players for slope in player.gradient], clipped)
    drift = {y.data: to_text(v - y + x) for (y, x), v in zip(clipped.items(), slopes, strict=True)}
    if None in drift.values() or any(node.op == "step" for node in ex.walk(slopes)):
        raise InputError("the gradient has a kink, or is too long to write out")
    return {
        "title": f"Scores of the learner: {game.title}".rstrip(": "),
        "recursion": options | {"drift": drift},
    }
