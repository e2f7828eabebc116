"""Looks for an action that pays a player more than the point does."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from flint import fmpq

from robustcheck.errors import InputError, Undecided
from robustcheck.formulas.expression import ZERO, Expr
from robustcheck.formulas.printing import exact_text
from robustcheck.formulas.reals import Evaluation, bounds, sign
from robustcheck.models.documents import Document, number
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.game import Game, Profile

PLAYERS_TRIED = 4
SAMPLES = 48
MANY_VARIABLES = 30


def better_action(game: Game, profile: Profile, claims: Document) -> Document | None:
    """The best deviation among some trials, for a player whose action is not proved to be a best reply."""
    value, entries = game.evaluation(profile), claims.get("players", [])
    binding = claims.get("binding") if claims["verdict"] == "not-equilibrium" else None
    doubtful = (
        k
        for k, entry in enumerate(entries)
        if (entry["name"] == binding["player"] if binding else entry["nash"] != "global")
    )
    for k in islice(doubtful, PLAYERS_TRIED):
        player, found = game.players[k], []
        own, level = value.restricted(player.payoff, player.variables), value(player.payoff)
        moves = binding["direction"] if binding else {}
        direction = [
            number(moves[x.data], "direction") if x.data in moves else ZERO for x in player.variables
        ]
        for action in _trials(player.actions, profile[k], direction):
            with suppress(InputError, Undecided):
                if player.actions.violation(action) is None:
                    gain = Evaluation(dict(zip(player.variables, action, strict=True)))(own) - level
                    found += [(bounds(gain).low, action)] if sign(gain) > 0 else []
            if found and len(action) > MANY_VARIABLES:  # Trials are dear, so the first gain will do.
                break
        if found:
            return {
                "player": player.name,
                "action": [exact_text(x) for x in max(found, key=lambda f: f[0])[1]],
            }
    return None


def _trials(actions: ActionSet, start: Sequence[Expr], direction: Sequence[Expr]) -> Iterator[Sequence[Expr]]:
    """Vertices, points of a grid, and ever shorter steps towards those or along the improving direction."""
    generator, sides = random.Random(0), list(actions.box.values())
    vertices = (actions.vertices() if len(sides) <= 8 else None) or []
    targets: list[Sequence[Expr]] = [*vertices[:SAMPLES]]
    for _ in range(SAMPLES if len(sides) <= MANY_VARIABLES else 0):
        targets.append(
            [side.low + (side.high - side.low) * fmpq(generator.randint(0, 40), 40) for side in sides]
        )
    yield from targets
    for target in targets[:8]:
        for share in (fmpq(3, 4), fmpq(1, 2), fmpq(1, 4), fmpq(1, 10), fmpq(1, 100)):
            yield [a + share * (b - a) for a, b in zip(start, target, strict=True)]
    for exponent in range(3, -25, -1) if any(direction) else ():
        for digit in (5, 2, 1):
            yield [a + digit * fmpq(10) ** exponent * z for a, z in zip(start, direction, strict=True)]
