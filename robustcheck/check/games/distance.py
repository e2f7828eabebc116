"""Proved bounds on the distance (13) between two games: sup ‖v(x) - ṽ(x)‖* over the action sets."""

import heapq
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import Any

from flint import fmpq

from robustcheck.errors import DomainError, Undecided
from robustcheck.formulas.expression import (
    HALF,
    ZERO,
    Expr,
    Node,
    is_constant,
    power,
    product,
    total,
    variables,
    walk,
)
from robustcheck.formulas.intervals import INF, Box, Interval, Ranges, halves, widest
from robustcheck.formulas.polynomial import expand
from robustcheck.formulas.reals import Evaluation, bounds, rounded
from robustcheck.models.games.action_sets import ActionSet, affine_maximum_on
from robustcheck.models.games.game import Game, Profile
from robustcheck.models.games.norms import length

WORK = 60_000  # node evaluations for the bisection
TOLERANCE = fmpq(1, 10**6)  # relative


def _constraints(actions: ActionSet) -> Any:
    if actions.shape in ("box", "simplex"):
        return actions.limits, actions.mass
    return [
        [part[:-1] for part in group] for group in (actions.rows, actions.cones, actions.curves)
    ]  # no sources


def distance(game: Any, other: Any, profile: Profile, dual: str) -> Interval | None:
    """Bounds in the norm `dual`; None unless both games have the same action sets, written alike."""
    if game.kind == other.kind == "finite":
        return _finite_distance(game, other, dual)
    game, other = game.as_formulas(), other.as_formulas()
    pairs = list(zip(game.players, other.players, strict=True))
    if any(_constraints(a.actions) != _constraints(b.actions) for a, b in pairs):
        return None
    gaps = [_expanded(new - old) for a, b in pairs for old, new in zip(a.gradient, b.gradient, strict=True)]
    payoffs = [p.payoff for pair in pairs for p in pair if isinstance(p.payoff, Node) and p.payoff.partial]
    return _supremum([gap for gap in gaps if gap], payoffs, game, profile, dual)


def _finite_distance(game: Any, other: Any, dual: str) -> Interval:
    """The norm is convex in each player's mixture, so it peaks at a pure profile."""
    from robustcheck.models.games.finite import rationals

    gaps = [abs(rationals(a) - rationals(b)) for a, b in zip(game.payoffs, other.payoffs, strict=True)]
    if dual == "inf":
        return bounds(max(gap.max() for gap in gaps))
    first, *rest = ((gap ** int(dual)).sum(axis=i, keepdims=True) for i, gap in enumerate(gaps))
    peak = sum(rest, first).max()
    return bounds(peak if dual == "1" else power(peak, HALF))


def _expanded(gap: Expr) -> Expr:
    """Low-degree polynomials are multiplied out, so that what the two games share cancels."""
    terms = expand(gap, 3) if len(walk([gap])) < 200 else None
    return gap if terms is None else total(product((value, *monomial)) for monomial, value in terms.items())


def _size(magnitudes: Sequence[Any], dual: str) -> Any:
    return INF if INF in magnitudes else bounds(length(magnitudes, dual)).high


def _supremum(gaps: list[Expr], payoffs: list[Node], game: Game, profile: Profile, dual: str) -> Interval:
    """Only profiles at which all `payoffs` are defined may raise the lower bound."""
    sets, at_point = game.action_sets, game.evaluation(profile).memo
    used = dict.fromkeys(variables(*gaps))
    owners = list(dict.fromkeys(sets[symbol] for symbol in used))
    box = {symbol: side for actions in owners for symbol, side in actions.box.items()}
    box |= {
        x: Interval(side.low, side.low) for x, side in box.items() if x not in used and sets[x].shape == "box"
    }
    cells = max(1, WORK // (len(walk(gaps)) + len(box) + 20))
    caps = [INF] * len(gaps)
    if len(gaps) * len(box) <= WORK:  # An affine entry has an exact range on a polytope.
        reaches = ([affine_maximum_on(side, sets) for side in (gap, -gap)] for gap in gaps)
        caps = [max(INF if end is None else bounds(end).high for end in reach) for reach in reaches]

    def above(cell: Box) -> Any:
        ranges = Ranges(cell, edges=True)
        try:
            return _size([min(cap, ranges(gap).magnitude) for gap, cap in zip(gaps, caps, strict=True)], dual)
        except DomainError:
            return INF

    def raised(lower: fmpq, trial: dict[Node, Expr]) -> fmpq:
        with suppress(DomainError, Undecided):
            if all(actions.violation([trial[x] for x in actions.variables]) is None for actions in owners):
                values = list(map(Evaluation(trial), gaps))
                if all(map(is_constant, values)) and (size := bounds(length(values, dual)).low) > lower:
                    held = {x: at for x, at in trial.items() if x in used or sets[x].shape != "box"}
                    list(map(Evaluation(at_point | held), doubtful))
                    return size
        return lower

    # A payoff defined inside the whole box is defined on every segment that leads to a trial.
    whole = {symbol: sets[symbol].box[symbol] for symbol in sets}
    doubtful, inside = [], Ranges(whole, edges=True)
    for payoff in payoffs:
        try:
            inside(payoff)
        except DomainError:
            doubtful.append(payoff)
    order, lower = count(), raised(ZERO, dict(at_point))
    queue: list[tuple[Any, int, Box]] = [(-above(box), next(order), box)]
    for _ in range(cells):
        upper, cell = -queue[0][0], queue[0][2]
        for corner in zip(*((side.low, side.middle, side.high) for side in cell.values()), strict=True):
            lower = raised(lower, dict(zip(cell, corner, strict=True)))
        if upper <= lower * (1 + TOLERANCE) or (symbol := widest(cell, box)) is None:
            break
        heapq.heappop(queue)
        for half in halves(cell, symbol):
            if not any(actions.shape != "box" and actions.misses(half) for actions in owners):
                heapq.heappush(queue, (-above(half), -next(order), half))
    upper = -queue[0][0]
    return (
        Interval(lower, upper)
        if lower == upper
        else Interval(rounded(lower, False, 12), rounded(upper, True, 12))
    )
