"""A learning setup applied to one game."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from flint import fmpq

from robustcheck.errors import InputError, located, unknown
from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO, variable
from robustcheck.formulas.intervals import Interval
from robustcheck.models.documents import assignments, number
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.game import Game, Profile
from robustcheck.models.games.polyhedra import Row
from robustcheck.models.learning.sampling import Sampler, sampler
from robustcheck.models.learning.setup import Setup

if TYPE_CHECKING:
    from robustcheck.models.games.finite import FiniteGame

MAX_SAMPLED = 500  # variables of a set that is no box, whose basis has the square of this many entries


def action_sets(game: "Game | FiniteGame") -> list[ActionSet]:
    """Each player's set. A finite game's are its simplices."""
    if isinstance(game, Game):
        return [player.actions for player in game.players]
    found = []
    for names in game.variable_names:
        symbols, places = list(map(variable, names)), range(len(names))
        rows = [*(Row({k: MINUS_ONE}) for k in places), Row(dict.fromkeys(places, ONE), ONE, True)]
        found.append(ActionSet(symbols, "simplex", dict.fromkeys(symbols, Interval(ZERO, ONE)), rows))
    return found


def default_regularizer(game: "Game | FiniteGame") -> str:
    """Entropy where every set is a box or a simplex, and otherwise euclidean."""
    simple = not isinstance(game, Game) or all(p.actions.shape in ("box", "simplex") for p in game.players)
    return "entropy" if simple else "euclidean"


@dataclass(frozen=True, eq=False)
class Dynamics:
    """Raises InputError where the setup does not fit the game. Every list has one entry per player."""

    game: "Game | FiniteGame"
    setup: Setup

    def validate(self) -> None:
        """Read every part now, so that a mistake in an unused one is reported too."""
        _ = self.sets, self.scores, self.setup.feedback == "payoff" and self.radius

    @cached_property
    def sets(self) -> list[ActionSet]:
        """The action sets, on which the regularizer is proved strongly convex."""
        sets, regularizer = action_sets(self.game), self.setup.regularizer
        with located("regularizer"):
            regularizer.require_convex(max(map(regularizer.reach, sets)))
        return sets

    @cached_property
    def scores(self) -> Profile | None:
        """y_1: `dual_start`, or ∇h(`start`), or None if the start is left open."""
        if self.setup.dual_start is not None:
            with located("dual_start"):
                return _read_scores(self.setup.dual_start, self.game.variable_names)
        if self.setup.start is None:
            return None
        sets = self.sets
        with located("start"):
            return list(map(self.setup.regularizer.gradient, sets, self.game.read_point(self.setup.start)))

    @cached_property
    def samplers(self) -> list[Sampler]:
        with located("pivot"):
            pivots = None if self.setup.pivot is None else self.game.read_point(self.setup.pivot)
        found = []
        for i, (name, actions) in enumerate(zip(self.game.player_names, self.sets, strict=True)):
            with located(f"player {name}"):
                if (size := len(actions.variables)) > MAX_SAMPLED and actions.shape != "box":
                    raise InputError(f"payoff feedback is limited to {MAX_SAMPLED} variables, not {size:,}")
                found.append(sampler(actions, pivots[i] if pivots else None))
        return found

    @cached_property
    def reach(self) -> fmpq:
        """The least of the samplers' reaches, which δ_1 must stay below."""
        return min((each.reach for each in self.samplers if each.basis), default=ONE)

    @cached_property
    def radius(self) -> fmpq:
        """δ_1. If it is left open, a quarter of `reach`."""
        if self.setup.radius is not None and self.setup.radius >= self.reach:
            raise InputError(f"radius must be below {self.reach}, the room around the pivot")
        return self.setup.radius or self.reach / 4


def _read_scores(source: Any, names: Sequence[Sequence[str]]) -> Profile:
    """One number for all variables, a list (flat, or by player), or a table by variable or family name."""
    flat = [name for own in names for name in own]
    if isinstance(source, str) and "=" in source:
        source = assignments(source, "scores")
    elif isinstance(source, str):
        pieces = source.replace("[", "").replace("]", "").split(",")
        source = pieces if len(pieces) > 1 else pieces[0]
    if isinstance(source, dict):
        families: dict[str, list[str]] = {}
        for name in flat:
            for key in [name[:k] for k, letter in enumerate(name) if letter == "["] + [name]:
                families.setdefault(key, []).append(name)
        given: dict[str, Any] = {}
        for key in sorted(source, key=lambda key: key.count("[")):
            if key not in families:
                raise unknown("variable", key, list(families)[:1000])
            given |= zip(families[key], _read_scores(source[key], [families[key]])[0], strict=True)
        return [[given.get(name, ZERO) for name in own] for own in names]
    if not isinstance(source, list):
        source = [source] * len(flat)
    entries = [entry for part in source for entry in (part if isinstance(part, list) else [part])]
    if len(entries) != len(flat):
        raise InputError(f"expected {len(flat)} numbers, one per variable, not {len(entries)}")
    values = (number(entry, "a score") for entry in entries)
    return [[next(values) for _ in own] for own in names]
