"""An equilibrium that is not known exactly: a proof that it exists in a tiny box, and what holds there."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from flint import arb, arb_mat, fmpq

from robustcheck.check.certificate import require
from robustcheck.check.equilibria.faces import Face, Multipliers, Side, face_of
from robustcheck.check.equilibria.field import Field, Weights, field_of, game_box
from robustcheck.check.equilibria.krawczyk import PRECISION, cube, has_zero
from robustcheck.check.equilibria.monotone import curvature, defined_ranges, directions
from robustcheck.check.games.findings import Finding, margin_claim
from robustcheck.check.games.point import NASH
from robustcheck.errors import DomainError
from robustcheck.formulas.derivative import gradient
from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO, Node, variables, walk
from robustcheck.formulas.intervals import (
    INF,
    Box,
    Interval,
    Ranges,
    enclose,
    ends,
    holds_on,
    hull,
    to_ball,
    working_precision,
)
from robustcheck.formulas.reals import bounds, compare, rounded
from robustcheck.models.documents import Document
from robustcheck.models.games.game import Game, Player, Profile
from robustcheck.models.games.norms import length
from robustcheck.models.games.polyhedra import inner

DIGITS = 15  # of a margin's bounds


def assess_enclosed(
    game: Game, centre: Profile, multipliers: Multipliers, radius: fmpq, norm: str, thorough: bool
) -> Document:
    """The claims of `assess`, without the point, for the equilibrium next to a feasible profile."""
    face = face_of(game, centre, multipliers)
    require(radius > 0 and face.moves, "an enclosure needs a positive radius and a coordinate that can move")
    box, step = cube(face.centre, face.moves, radius), Interval(-radius, radius)
    # Smoothness is needed next to the equilibrium as well as at it.
    around = box | {x: box[x].plus(step).meet(side) for x, side in game_box(game).items()}
    ranges, nearby = (face.field.ranges(sides, precision=PRECISION) for sides in (box, around))
    for player, action, side in zip(game.players, centre, face.sides, strict=True):
        _require_inside(player, action, side, ranges)
        nearby(player.payoff)
    for function in face.field.functions:
        nearby(function), ranges(function)
    require(_is_settled(face.field.jumps, nearby), "a payoff may have a kink in the enclosure")
    require(has_zero(face.field, face.centre, face.moves, radius), "Krawczyk's test fails on the enclosure")
    cells, players, findings = max(8, min(200, 4000 // len(centre))), [], []
    for player, side in zip(game.players, face.sides, strict=True):
        findings.append(finding := _margin(player, side, face, ranges, norm))
        nash = _best_reply(field_of(game), player, side, ranges, finding.verdict == "robust", cells, thorough)
        margin = margin_claim([finding], norm)
        players.append({"name": player.name, "verdict": finding.verdict, "nash": nash, "margin": margin})
    stated = {x: bounds(face.centre[x]).middle for x in game.variables}
    error = max(max(box[x].high - at, at - box[x].low) for x, at in stated.items())
    return {
        "verdict": "robust" if all(finding.verdict == "robust" for finding in findings) else "not-robust",
        "nash": min({entry["nash"] for entry in players}, key=NASH.index),
        "margin": margin_claim(findings, norm),
        "binding": None,
        "radius": str(rounded(error, up=True, digits=1)),
        "players": players,
    }


def _is_settled(jumps: Sequence[Node], ranges: Ranges) -> bool:
    return all(ranges(jump).low == ranges(jump).high for jump in jumps)


def _require_inside(player: Player, action: Sequence[Any], side: Side, ranges: Ranges) -> None:
    """Constraints that are not imposed as equations hold strictly, and multipliers are positive."""
    slack = [g for g, _ in player.actions.curved_functions if g not in side.curves.values()]
    for row in player.actions.rows:
        if compare(inner(row.normal, action), row.bound):
            slack.append(inner(row.normal, player.variables) - row.bound)
    holds = all(ranges(g).high < 0 for g in slack) and all(ranges(weight).low > 0 for weight in side.curves)
    require(holds, f"the enclosure of player {player.name} is not inside one face of the action set")


def _margin(player: Player, side: Side, face: Face, ranges: Ranges, norm: str) -> Finding:
    losses = [ranges(-face.field.component(ray)) for ray in side.rays]
    require(all(loss.low >= 0 for loss in losses), f"player {player.name} may gain by leaving the face")
    if len(side.lines) > len(side.curves) or any(loss.high == 0 for loss in losses):
        return Finding("not-robust", ZERO, ZERO)
    require(all(loss.low > 0 for loss in losses), f"the margin of player {player.name} is not settled")
    if not (losses := losses + list(map(ranges, side.curves))):
        return Finding("robust", INF, INF)
    with working_precision(PRECISION):
        edges = _edges(player, side, ranges)
        rates = [
            ends(to_ball(loss) / to_ball(_length(edge, norm)))
            for loss, edge in zip(losses, edges, strict=True)
        ]
    low, high = min(rate.low for rate in rates), min(rate.high for rate in rates)
    require(low > 0 and high is not INF, f"the margin of player {player.name} is not settled")
    # Widened before rounding, so that the last bits of a ball cannot change the digits of a round margin.
    slack = fmpq(1, 3 * 10**DIGITS)
    return Finding(
        "robust", rounded(low * (1 - slack), False, DIGITS), rounded(high * (1 + slack), True, DIGITS)
    )


def _length(edge: Sequence[arb], norm: str) -> Interval:
    """A norm grows with the size of each entry, so the least and greatest sizes bound it."""
    sizes = [ends(entry).absolute() for entry in edge if not entry.is_zero()]
    if not all(size.bounded for size in sizes):
        return Interval(ZERO, INF)
    return hull(*(enclose(length(own, norm), precision=PRECISION) for own in zip(*sizes, strict=True)))


def _edges(player: Player, side: Side, ranges: Ranges) -> list[list[arb]]:
    """Generators of a pointed cone: each ray bent to follow the active curves, then a move off each curve."""

    def rows(moves: Sequence[Weights]) -> arb_mat:
        return arb_mat(len(moves), len(symbols), [move.get(x, ZERO) for move in moves for x in symbols])

    symbols = player.variables
    rays, lines = rows(side.rays), rows(side.lines)
    if not side.curves:
        return rays.tolist()
    normals = arb_mat(
        [[to_ball(ranges(s)) for s in gradient(g, symbols)] for g in side.curves.values()]
    ).transpose()
    inward = -(lines * normals).inv() * lines
    return [*(rays + rays * normals * inward).tolist(), *inward.tolist()]


def _best_reply(
    v: Field, player: Player, side: Side, ranges: Ranges, is_robust: bool, cells: int, thorough: bool
) -> str:
    """The player's Nash status, for every position of the others in the enclosure."""
    actions, at = player.actions, {x: ranges(x) for x in player.variables}
    slopes = [v.functions[v.place[x]] for x in player.variables]
    nodes = walk(slopes)
    fixed = {node: ranges(node) for node in nodes if node.op == "var"}
    jumps, tests = [node for node in nodes if node.op == "step"], [curvature(v, directions(actions))]
    if actions.directions is not None:  # Entropy's unbounded second derivatives are easier on the diagonal.
        tests.append(curvature(v, [{x: ONE} for x in player.variables]))

    def moved(cell: Box, edges: bool) -> Ranges:
        box = fixed | dict(cell)
        for name in v.sums.keys() & fixed.keys():
            for x in v.sums[name].keys() & at.keys():
                box[name] = box[name].plus(cell[x].plus(at[x].scaled(MINUS_ONE)).scaled(v.sums[name][x]))
        return Ranges(box, edges=edges)

    over = defined_ranges(slopes, moved, actions.box)

    def is_concave(cell: Box) -> bool:
        return _is_settled(jumps, found := over(cell)) and any(test(found) is not None for test in tests)

    def falls(cell: Box) -> bool:
        """With one variable: on the cell, the payoff falls with the distance from the equilibrium."""
        ((x, own),) = cell.items()
        slope = over(cell)(slopes[0])
        if (own.low >= at[x].high and slope.high <= 0) or (own.high <= at[x].low and slope.low >= 0):
            return True
        return is_concave({x: hull(own, at[x])})

    def is_lower(cell: Box) -> bool:
        """Whether no action in the cell pays more than the equilibrium does."""
        others = {x: ranges(x) for x in variables(player.payoff)}
        with suppress(DomainError):
            return Ranges(others | dict(cell))(player.payoff).high <= ranges(player.payoff).low
        return False

    if (len(at) == 1 and holds_on(actions.box, falls, cells)) or holds_on(actions.box, is_concave, cells):
        return "global"
    # From any action, walk towards the equilibrium: the payoff rises until it is reached, or a lower cell is.
    if thorough and len(at) == 1 and holds_on(actions.box, lambda c: is_lower(c) or falls(c), 2 * cells):
        return "global"
    if is_robust:
        return "local"
    with suppress(DomainError):
        step = Interval(-fmpq(1, 2**60), fmpq(1, 2**60))
        if is_concave({x: own.plus(step).meet(actions.box[x]) for x, own in at.items()}):
            return "local"
    if not side.curves:
        if any(ranges(v.bend(line, line)).low > 0 for line in side.lines):
            return "no"
        if all(ranges(v.component(ray)).high < 0 for ray in side.rays) and curvature(v, side.lines)(ranges):
            return "local"
    return "undecided"
