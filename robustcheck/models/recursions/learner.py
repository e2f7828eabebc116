"""The asynchronous learner for a game, in which each player updates a score on a clock of their own."""

from dataclasses import dataclass
from typing import Any

from robustcheck.errors import InputError
from robustcheck.formulas import expression as ex
from robustcheck.formulas.expression import Expr, Node
from robustcheck.formulas.printing import to_text
from robustcheck.formulas.reals import sign
from robustcheck.formulas.scope import Scope
from robustcheck.models.documents import Document, choice, number, table
from robustcheck.models.recursions.probabilities import Numbers
from robustcheck.models.recursions.schedule import CLOCKS, Schedule, read_schedule, read_step

DEFAULTS = {"step": "1/n", "updates": "uniform", "clock": "local", "noise": 1}


@dataclass(frozen=True, eq=False)
class Learner:
    """A player plays x = Πy, the projection of the score y, and updates y += step(n) (v(x) + noise - y + x).

    The schedule runs over the players, whose `names` these are.
    """

    names: list[str]
    counter: Node
    step: Expr
    schedule: Schedule
    clock: str
    rounding: dict[str, int]


def read_learner(options: Any, players: list[str]) -> Learner:
    own = table(options, "the learner", list(DEFAULTS))
    numbers, counter = Numbers(Scope()), ex.variable("n")
    if sign(number(own["noise"], "noise")) < 0:
        raise InputError("noise: a standard deviation cannot be negative")
    step = read_step(own["step"], "step", numbers.scope, counter)
    schedule = read_schedule(own["updates"], "updates", len(players), numbers, of="player")
    return Learner(players, counter, step, schedule, choice(own["clock"], "clock", CLOCKS), numbers.rounding)


def recursion_document(game: Any, options: Document) -> Document:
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
