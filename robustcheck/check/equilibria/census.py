"""Every robust equilibrium of a game over polytopes, by going through the vertices."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any
from weakref import proxy

from flint import fmpq

from robustcheck.check.equilibria.branching import Block, Branching, Progress
from robustcheck.check.equilibria.field import Field, field_of, once_per_game
from robustcheck.check.equilibria.meter import Meter
from robustcheck.errors import DomainError, InputError, Undecided
from robustcheck.formulas.derivative import gradient
from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO, Expr, walk
from robustcheck.formulas.reals import compare, sign
from robustcheck.formulas.work import weight
from robustcheck.models.games.action_sets import ActionSet, affine_maximum_on
from robustcheck.models.games.game import Game, Player, Profile
from robustcheck.models.games.polyhedra import MAX_RAYS, inner, sparse
from robustcheck.models.games.smoothness import gradient_at
from robustcheck.models.games.tangents import tangent_cone

STEP = 20  # the least work that a step counts as
FEW_COORDINATES = 8  # Below this, arrays do not repay the time to load them.


class TooManyVertices(Undecided):
    """One action set has more vertices than can be listed."""


@dataclass(eq=False)
class Census:
    """The state of the walk. It is exhaustive once `finished`, and leaves no doubt if `doubts` is empty."""

    blocks: Sequence[Block]
    walk: Progress
    meter: Meter
    cost: int  # of settling one vertex
    reached: set[tuple[int, ...]] = field(default_factory=set)
    robust: list[Profile] = field(default_factory=list)
    doubts: list[tuple[Profile, str]] = field(default_factory=list)  # vertices that no test settles, and why
    finished: bool = False
    running: bool = False  # stays true when an exception cuts a step short


@once_per_game
def _kept(game: Game) -> list[Census]:
    return []


def census_of(game: Game) -> Census:
    """The game's walk, which search and checker share. Raises Undecided if the vertices cannot be listed."""
    kept = _kept(game)
    if not kept or kept[0].running:
        meter = Meter()
        blocks = [block for player in game.players for block in _blocks(player.name, player.actions, meter)]
        nodes = walk(formula for player in game.players for formula in (player.payoff, *player.gradient))
        cost = meter.size(nodes) + sum(
            20 + max(sum(map(weight, vertex)) for vertex in block.vertices) for block in blocks
        )
        kept[:] = [Census(blocks, _walk(game, blocks, meter), meter, cost)]
    return kept[0]


def advance(game: Game, census: Census) -> Iterator[float]:
    """Go on with the walk, and yield the share done after each step. Raises Undecided past the limit."""
    while True:
        census.running = True
        census.meter.spend(STEP)
        step = next(census.walk, None)
        for choice in step[1] if step else ():
            if tuple(choice) not in census.reached:
                census.meter.spend(census.cost)
                census.reached.add(tuple(choice))
                _settle(game, census, choice)
        census.finished, census.running = step is None, False
        if step is None:
            return
        yield step[0]


def _blocks(name: str, actions: ActionSet, meter: Meter) -> list[Block]:
    if actions.shape == "box":
        return [
            Block([symbol], [[low], [high]], [[{0: ONE}], [{0: MINUS_ONE}]])
            if compare(low, high)
            else Block([symbol], [[low]], [[]])
            for symbol, (low, high) in zip(actions.variables, actions.limits, strict=True)
        ]
    if actions.shape == "curved":
        raise Undecided(
            f"the action set of {name} is curved, so its corners were searched but not all covered"
        )
    size, vertices = len(actions.variables), None
    if actions.shape != "simplex":
        vertices = actions.vertices()
    elif size <= MAX_RAYS:
        vertices = [[actions.mass if j == k else ZERO for j in range(size)] for k in range(size)]
    if vertices is None:
        raise TooManyVertices(f"the action set of {name} has too many vertices to list")
    entries = len(vertices) * sum(len(row.normal) for row in actions.rows)
    meter.spend(entries * (1 if actions.shape == "simplex" else size), held=2 * entries)
    edges = [
        tangent_cone(actions, x).rays
        or [sparse(b - a for a, b in zip(x, other, strict=True)) for other in vertices if other is not x]
        for x in vertices
    ]
    return [Block(actions.variables, vertices, edges)]


def _walk(game: Game, blocks: Sequence[Block], meter: Meter) -> Progress:
    """The quickest walk that applies: by link loads, by arrays, or by intervals."""
    if hasattr(game, "travellers") and not game.source.get("perturbation"):
        from robustcheck.check.networks.profiles import walk_profiles

        return walk_profiles(proxy(game))
    v = field_of(game)
    ends: list[Any] = [vertex[0] for block in blocks for vertex in block.vertices]
    is_box = all(len(block.symbols) == 1 and len(block.vertices) == 2 for block in blocks)
    if is_box and len(blocks) >= FEW_COORDINATES and v.affine is not None:
        from robustcheck.check.equilibria.corners import MAX_COORDINATES, corners

        links = max(len(row.keys() - v.sums.keys()) for row in v.jacobian)
        is_sparse = links < 3 if v.sums else 50 * links < len(blocks)
        if len(blocks) <= MAX_COORDINATES and not is_sparse and all(isinstance(x, fmpq) for x in ends):
            return corners(*_in_signs(v, ends[::2], ends[1::2]), meter)
    return Branching(game, blocks, meter).run()


def _in_signs(v: Field, firsts: Sequence[fmpq], lasts: Sequence[fmpq]) -> tuple[list[list[fmpq]], list[fmpq]]:
    """An affine field in coordinates that run from −1 at each of `firsts` to 1 at each of `lasts`.

    A polytope may list its higher vertex first. That coordinate then runs backwards, so its slope is negated.
    """
    matrix, constants = [], []
    for (row, constant), start, end in zip(v.affine or (), firsts, lasts, strict=True):
        line = [row.get(x, ZERO) for x in v.symbols]
        for name in row.keys() & v.sums.keys():
            line = [a + row[name] * v.sums[name].get(x, ZERO) for a, x in zip(line, v.symbols, strict=True)]
        if end < start:
            line, constant = [-a for a in line], -constant
        terms = list(zip(line, firsts, lasts, strict=True))
        matrix.append([a * (last - first) / 2 if a else a for a, first, last in terms])
        constants.append(sum((a * (last + first) / 2 for a, first, last in terms if a), constant))
    return matrix, constants


def _settle(game: Game, census: Census, choice: Sequence[int]) -> None:
    """File one vertex exactly. Where a payoff is undefined, or next to that, there is no equilibrium."""
    chosen = list(zip(census.blocks, choice, strict=True))
    flat = iter([x for block, k in chosen for x in block.vertices[k]])
    profile = [list(islice(flat, len(player.variables))) for player in game.players]
    value, doubt = game.evaluation(profile), ""
    slopes: dict[Any, Expr] = {}
    for player in game.players:
        try:
            found = gradient_at(player.payoff, player.gradient, value, game.action_sets)
            slopes.update(zip(player.variables, found, strict=True))
        except (InputError, Undecided) as error:
            census.meter.spend(census.cost)  # What follows starts from a fresh evaluation.
            if _is_undefined(game, player, profile):
                return
            doubt = f"player {player.name}: {error}"
            with suppress(InputError, Undecided):  # Any gradient would have the slopes with the others fixed.
                alone, here = value.restricted(player.payoff, player.variables), game.evaluation(profile)
                found = gradient_at(alone, gradient(alone, player.variables), here, game.action_sets)
                slopes.update(zip(player.variables, found, strict=True))
    for block, k in chosen:
        if block.symbols[0] in slopes:
            own = [slopes[symbol] for symbol in block.symbols]
            try:
                if any(sign(inner(edge, own)) >= 0 for edge in block.edges[k]):
                    return
            except Undecided as error:
                doubt = str(error)
    if doubt:
        census.doubts.append((profile, doubt))
    else:
        census.robust.append(profile)


def _is_undefined(game: Game, player: Player, profile: Profile) -> bool:
    """Whether a player's payoff is proved undefined at a profile, or after arbitrarily small moves of their own."""
    value = game.evaluation(profile)
    try:
        value(player.payoff)
        bases = [value.restricted(base, player.variables) for base in list(value.edges)]
        # An affine base that is zero here and negative somewhere is negative all along the segment between.
        depths = (affine_maximum_on(-base, game.action_sets) for base in bases)
        return any(depth is not None and sign(depth) > 0 for depth in depths)
    except (InputError, Undecided) as error:
        return isinstance(error, DomainError)
