"""Whether a stationary action is a best reply: to all actions ("global"), to nearby ones ("local"), or not.

Stationarity alone gives neither (x³ at 0), and a positive margin gives only the local statement.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations, count

from flint import fmpq

from robustcheck.check.certificate import require
from robustcheck.check.games.quotients import quotient_never_positive
from robustcheck.errors import DomainError, Undecided
from robustcheck.formulas.curvature import (
    MAX_HESSIAN,
    affordable,
    hessian,
    is_concave,
    narrowed,
    without_idle_kinks,
)
from robustcheck.formulas.derivative import derivative, gradient
from robustcheck.formulas.expression import (
    MINUS_ONE,
    ONE,
    ZERO,
    Expr,
    Node,
    substitute,
    total,
    variable,
    walk,
)
from robustcheck.formulas.intervals import Box, Interval, Ranges, holds_on, hull
from robustcheck.formulas.matrices import is_positive_semidefinite
from robustcheck.formulas.polynomial import never_positive, univariate
from robustcheck.formulas.reals import Evaluation, bounds, compare, sign
from robustcheck.models.documents import Document
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.game import Player
from robustcheck.models.games.polyhedra import Vector, combine, inner, scaled
from robustcheck.models.games.tangents import View

RADIUS = fmpq(1, 2**40)  # of the neighbourhood in local proofs
CONCAVE_HULLS = 40  # tries of the costliest test in one bisection
TAYLOR_ORDER, MAX_TAYLOR_NODES = 8, 2_000
MAX_VERTEX_DIMENSION, MAX_SIMPLEX_DIMENSION = 10, 300
MAX_THOROUGH = 200  # players


def best_reply(
    player: Player, view: View, value: Evaluation, is_robust: bool, cells: int, thorough: bool
) -> str:
    """The status of a player whose margin is proved to be at least zero; `cells` is the bisection budget."""
    if global_argument(player, view, value, cells, thorough):
        return "global"
    if is_robust:
        return "local"
    with suppress(Undecided, DomainError):
        own = value.restricted(player.payoff, player.variables)
        return _local_status(own, player.actions, list(map(value, player.variables)), view)
    return "undecided"


def is_thorough(witness: Document, players: int) -> bool:
    """Whether a witness asks for the dearer arguments too."""
    if "thorough" in witness:
        require(witness["thorough"] is True, "the field 'thorough' can only be true")
        require(players <= MAX_THOROUGH, f"'thorough' is limited to {MAX_THOROUGH} players")
    return "thorough" in witness


def bisection_budget(players: int) -> int:
    return max(16, min(400, 20_000 // players))


def global_argument(
    player: Player, view: View, value: Evaluation, cells: int, thorough: bool = True
) -> str | None:
    """The name of an argument that no action pays more than a stationary one, or None if none is found."""
    payoff, symbols, actions = player.payoff, player.variables, player.actions
    if len(symbols) == 1 and not (isinstance(payoff, Node) and (payoff.partial or payoff.kinked)):
        bend = derivative(player.gradient[0], symbols[0])
        if isinstance(bend, fmpq) and bend <= ZERO:
            return "concave"
    if view.cone.rays is not None and not view.cone.rays and not view.cone.lines:
        return "alone"
    with suppress(Undecided, DomainError):
        own, level = player.own_payoff(value), value(payoff)
        if is_concave(own, narrowed(own, actions.box), actions.directions, cells):
            return "concave"
        if len(symbols) == 1 and (gain := univariate(own - level)) is not None:
            return "polynomial" if never_positive(gain, *actions.box[symbols[0]]) else None
        few = len(symbols) <= (MAX_SIMPLEX_DIMENSION if actions.shape == "simplex" else MAX_VERTEX_DIMENSION)
        with suppress(DomainError):
            vertices = [dict(zip(symbols, x, strict=True)) for x in (few and actions.vertices()) or ()]
            if any(compare(Evaluation(vertex)(own), level) > 0 for vertex in vertices):
                return None
            if vertices and is_concave(-own, actions.box, actions.directions, cells):
                return "convex"  # A convex payoff peaks at a vertex.
        if len(symbols) <= MAX_SIMPLEX_DIMENSION and _has_concave_root(
            own, narrowed(own, actions.box), value
        ):
            return "root"
        if _no_gain_anywhere(own, actions, list(map(value, symbols)), level, view, cells):
            return "bisection"
    if thorough and len(symbols) == 1:
        with suppress(Undecided, DomainError):
            excess = player.own_payoff(value) - value(payoff)
            if quotient_never_positive(excess, actions.box[symbols[0]]):
                return "quotient"
    return None


def _no_gain_anywhere(
    own: Expr, actions: ActionSet, action: Sequence[Expr], level: Expr, view: View, cells: int
) -> bool:
    """Whether the action set can be cut into cells in none of which the payoff exceeds `level`."""
    symbols, box = actions.variables, narrowed(own, actions.box)
    if len(symbols) > MAX_SIMPLEX_DIMENSION:
        return False
    slopes, floor, attempts = gradient(own, symbols), bounds(level).low, count()
    centre = dict(zip(symbols, map(bounds, action), strict=True))

    def no_gain(cell: Box) -> bool:
        if actions.misses(cell) or (ranges := Ranges(cell))(own).high <= floor:
            return True
        middle = {symbol: Interval(side.middle, side.middle) for symbol, side in cell.items()}
        with suppress(DomainError):  # the mean value theorem
            spread = sum(
                (
                    ranges(s).magnitude * (cell[x].high - cell[x].middle)
                    for s, x in zip(slopes, symbols, strict=True)
                ),
                ZERO,
            )
            if Ranges(middle)(own).high + spread <= floor:
                return True
        # Otherwise show that the payoff falls along every segment from the point into the cell.
        swept = {x: hull(side, centre[x]) for x, side in cell.items()}
        ranges = Ranges(swept)
        ranges(own)
        if (
            view.cone.rays
            and not view.cone.lines
            and all(ranges(inner(z, slopes)).high <= 0 for z in view.cone.rays)
        ):
            return True
        near = all(swept[x].high - swept[x].low <= 4 * (side.high - side.low) for x, side in cell.items())
        return near and next(attempts) < CONCAVE_HULLS and is_concave(own, swept, actions.directions, 8)

    return holds_on(box, no_gain, affordable(cells, own, *slopes) // (1 + len(symbols) // 4) + 1)


def _has_concave_root(own: Expr, box: Box, value: Evaluation) -> bool:
    """A product such as xy, positive at the point, peaks where a concave root of it is stationary."""
    if isinstance(own, Node) and own.op == "add" and len(own.args) == 1 and own.data[1][0] > 0:
        own = own.args[0]
    if not isinstance(own, Node) or own.op != "mul":
        return False
    degree = sum((arg.data if arg.op == "pow" else ONE for arg in own.args), ZERO)
    return degree > 1 and sign(value(own)) > 0 and is_concave(own ** (1 / degree), box, None, 1)


def _local_status(own: Expr, actions: ActionSet, action: Sequence[Expr], view: View) -> str:
    """Whether a stationary action is best nearby, by the payoff's curvature along the moves that lose nothing."""
    symbols, cone, nearby = actions.variables, view.cone, Interval(-RADIUS, RADIUS)
    around = {x: bounds(at).plus(nearby).meet(actions.box[x]) for x, at in zip(symbols, action, strict=True)}
    if is_concave(own, around, actions.directions, 8):
        return "local"
    if cone.rays is None or cone.bends or cone.apexes or len(symbols) > MAX_SIMPLEX_DIMENSION:
        return "undecided"
    own = without_idle_kinks(own, around)

    def along(moves: Sequence[Vector]) -> tuple[Expr, list[Node]]:
        steps = [variable(f"step {k}") for k in range(len(moves))]  # No user's name has a space.
        moved = {
            x: at + total(t * z[k] for t, z in zip(steps, moves, strict=True) if k in z)
            for k, (x, at) in enumerate(zip(symbols, action, strict=True))
        }
        return substitute([own], moved)[0], steps

    # The gradient is continuous, so nearby any step along a losing ray loses: only the flat moves matter.
    flat = [ray for ray in cone.rays if not sign(inner(ray, view.gradient))]
    face, steps = along([*cone.lines, *flat])
    sides = [nearby] * len(cone.lines) + [Interval(ZERO, RADIUS)] * len(flat)
    if is_concave(face, dict(zip(steps, sides, strict=True)), None, 8):
        return "local"
    moves = [*flat, *cone.lines, *(scaled(line, MINUS_ONE) for line in cone.lines)]
    sums = [joined for a, b in combinations(moves[:12], 2) if (joined := combine(a, ONE, b))]
    trends = [_trend(*along([move])) for move in (*moves[:100], *sums)]
    if 1 in trends:
        return "no"
    if len(steps) == 1 and set(trends) == {-1}:
        return "local"
    if len(cone.lines) > MAX_HESSIAN:
        return "undecided"
    origin = Evaluation(dict.fromkeys(steps, ZERO))
    second = [[-origin(entry) for entry in row] for row in hessian(face, steps[: len(cone.lines)])]
    rational = [[entry for entry in row if isinstance(entry, fmpq)] for row in second]
    return "no" if rational == second and not is_positive_semidefinite(rational) else "undecided"


def _trend(function: Expr, steps: list[Node]) -> int:
    """The sign of f(t) - f(0) for small t > 0, given f'(0) = 0; 0 if it is not found."""
    origin, slope = Evaluation({steps[0]: ZERO}), derivative(function, steps[0])
    with suppress(DomainError):
        for order in range(2, TAYLOR_ORDER + 1):
            if len(walk([slope])) > MAX_TAYLOR_NODES:
                break
            slope = derivative(slope, steps[0])
            if order == 2:  # This also covers an infinite second derivative, as that of t^(4/3).
                with suppress(DomainError):
                    bend = Ranges({steps[0]: Interval(ZERO, RADIUS)}, edges=True)(slope)
                    if bend.low > 0 or bend.high < 0:
                        return 1 if bend.low > 0 else -1
            if side := sign(origin(slope)):
                return side
    return 0
