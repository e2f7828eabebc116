"""Numerical solutions of a game's variational inequality: on every face if they are few, and from free starts."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from robustcheck.check.equilibria.faces import multiplier
from robustcheck.check.equilibria.meter import check_deadline
from robustcheck.formulas.matrices import nullspace
from robustcheck.models.games.game import Game
from robustcheck.search.equilibria.newton import SMALL, Problem

MAX_FACES = 7_000
NONLINEAR_STARTS = 1_500  # shared between the faces
BATCH = 2_000


def first_solution(problem: Problem) -> Iterator[Any]:
    """The solution reached from the middle of the box, if any: all that a strongly monotone game needs."""
    z = problem.solve(problem.starts(np.full((1, problem.count), 0.5)), iterations=200)
    yield from z[problem.solved(z)]


def solutions(game: Game, problem: Problem, climb: bool) -> Iterator[Sequence[Any]]:
    """Batches of distinct solutions. The starts are random, but the same on every run."""
    generator, size = np.random.default_rng(0), problem.floats.size
    seen: set[bytes] = set()

    def starts(count: int) -> Any:
        shares = generator.random((count, problem.count))
        shares[1::3] **= 6  # Users' upper bounds are often far above the equilibrium.
        shares[1::6] *= 10 ** -generator.uniform(0, 5, (len(shares[1::6]), 1))
        return problem.starts(shares)

    def fresh(z: Any, ignored: Any = False) -> list[Any]:
        z = z[problem.solved(z, ignored)]
        x = z[:, : problem.count]
        keys = np.round(np.arcsinh(x / np.minimum(1, problem.width + 1e-300) * 1e2) * 1e5 + 0.123).astype(int)
        found = {key.tobytes(): row for key, row in zip(keys[::-1], z[::-1], strict=True)}
        rows = [found[key] for key in sorted(found.keys() - seen)]
        seen.update(found)
        return rows

    free = starts(max(2, min(64, 3000 // size)))
    free[0] = problem.starts(np.full((1, problem.count), 0.5))[0]
    yield fresh(problem.solve(free))
    if not seen and size == problem.count and problem.floats.field.affine is None:
        yield fresh(problem.solve(_settled(problem, free[:8])))
    if size <= SMALL:
        options = _options(problem)
        count, is_affine = prod(map(len, options)), problem.floats.field.affine is not None
        if count <= MAX_FACES:
            pins = np.array(list(product(*options)))
            pins = pins if is_affine else np.tile(pins, (max(2, min(NONLINEAR_STARTS // count, 200)), 1))
        else:
            pins = np.array(
                [generator.choice(own, MAX_FACES // 2 if is_affine else 400) for own in options]
            ).T
            pins[:20] = np.nan  # the interior, which a sample would miss
        for batch in np.array_split(pins, len(pins) // BATCH + 1):
            yield fresh(problem.solve(starts(len(batch)), batch, iterations=40))
    else:
        yield fresh(problem.solve(free[:4], np.full_like(free[:4], np.nan), iterations=30))  # the interior
        if climb:
            yield fresh(problem.solve(_climbed(problem, free), iterations=20))
    if size <= SMALL and (apexes := _apexes(game, problem)):
        for chosen in list(product(*([{}, *own] for own in apexes)))[1:32]:
            held = {k: value for own in chosen for k, value in own.items()}
            rest = [[held[k]] if k in held else own for k, own in enumerate(options)]
            pins = np.array([generator.choice(own, 200) for own in rest]).T
            yield fresh(
                problem.solve(starts(len(pins)), pins, iterations=40), np.isin(range(size), list(held))
            )


def _options(problem: Problem) -> list[list[float]]:
    """For each unknown, the values at which a face may pin it, and NaN for leaving it free."""
    return [
        [low] if low == high else [np.nan, *filter(np.isfinite, (low, high))]
        for low, high in zip(problem.low, problem.high, strict=True)
    ]


def _climbed(problem: Problem, z: Any) -> Any:
    """Projected gradient ascent with shrinking steps. It is drawn to robust vertices, which Newton is not."""
    z, n = z.copy(), problem.count
    if n == problem.floats.size:
        with np.errstate(all="ignore"):
            for step in 0.3 / np.sqrt(np.arange(1, 40 if problem.floats.field.affine is None else 200)):
                check_deadline()
                moved = z + step * problem.width * np.sign(np.nan_to_num(problem.floats.values(z)))
                z = np.clip(moved, problem.floor, problem.ceiling)
    return z


def _settled(problem: Problem, z: Any) -> Any:
    """Each coordinate follows the sign of its slope, with a step that halves at every turn.

    This reaches stable solutions from the flat stretches of a payoff, on which Newton's method strays.
    """
    steps, before = np.broadcast_to(problem.width / 4, z.shape), np.zeros_like(z)
    with np.errstate(all="ignore"):
        for _ in range(40):
            check_deadline()
            signs = np.sign(np.nan_to_num(problem.floats.values(z)))
            steps = np.where(signs * before < 0, steps / 2, np.minimum(steps * 1.2, problem.width / 4))
            moved = z + signs * steps  # A slope may be undefined at a bound, so that is only approached.
            z, before = np.clip(moved, (z + 3 * problem.floor) / 4, (z + 3 * problem.ceiling) / 4), signs
    return z


def _apexes(game: Game, problem: Problem) -> list[list[dict[int, float]]]:
    """For each player with some, the tips of second-order cones, as pins. No multiplier exists there."""
    place, found = problem.floats.field.place, []
    for i, player in enumerate(game.players):
        actions, own = player.actions, []
        symbols = (multiplier(i, k) for k in range(len(actions.curved_functions) + len(actions.rows)))
        for cone in actions.cones:
            tips = nullspace([*cone.form, cone.axis], len(cone.axis))
            if len(tips) == 1 and tips[0][-1]:
                own.append(
                    {
                        place[x]: float(a / tips[0][-1])
                        for x, a in zip(player.variables, tips[0], strict=False)
                    }
                )
        idle = {place[symbol]: 0.0 for symbol in symbols if symbol in place} if own else {}
        found += [[tip | idle for tip in own]] if own else []
    return found
