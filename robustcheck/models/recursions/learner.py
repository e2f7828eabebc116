"""The asynchronous learner for a game, in which each player updates a score on a clock of their own."""

from dataclasses import dataclass
from typing import Any

from robustcheck.errors import InputError
from robustcheck.formulas import expression as ex
from robustcheck.formulas.expression import Expr, Node
from robustcheck.formulas.reals import sign
from robustcheck.formulas.scope import Scope
from robustcheck.models.documents import choice, number, table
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
