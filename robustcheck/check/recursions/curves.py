"""The slopes of a function of one quantity, by cutting its domain into cells."""

from itertools import pairwise, permutations
from typing import Any

from flint import fmpq

from robustcheck.check.jobs import kept, spend, spent
from robustcheck.check.stochastic.germs import T
from robustcheck.check.stochastic.sizes import Sizes
from robustcheck.errors import DomainError
from robustcheck.formulas import expression as ex
from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import ZERO, Expr, Node
from robustcheck.formulas.intervals import EVERYTHING, INF, NEG_INF, Interval, hull
from robustcheck.formulas.polynomial import affine

FAR = fmpq(2**27)  # beyond the last cut
PENALTY = 2  # A failed attempt counts this many times more, so that a hopeless formula ends soon.
STILL = Interval(ZERO, ZERO)
MAX_CUTS, CUT_WORK = 120, 12_000  # cuts, and cuts × nodes


@kept
def slope_range(function: Expr, domain: Interval) -> Interval:
    """The slopes of a formula in T between any two points of `domain`; unbounded if none are proved."""
    before = spent()
    slopes = _slopes(function, domain) if isinstance(function, Node) else STILL
    spend(0 if slopes.bounded else PENALTY * (spent() - before))
    return slopes


def _uncancelled(function: Node) -> Expr:
    """tanh and exp(u)/(1 + exp(u)) have slopes that are small differences; 1/(1 + exp(-u)) has not."""
    memo: dict[Node, Expr] = {}

    def rule(node: Node) -> Expr:
        args = ex.operands(node, memo)
        if node.op == "tanh":
            return 1 - 2 / (1 + ex.apply("exp", 2 * args[0]))
        for above, below in permutations(args, 2) if node.op == "mul" and len(set(args)) == len(args) else ():
            if isinstance(above, Node) and above.op == "exp" and below is 1 / (1 + above):
                others = [arg for arg in args if arg is not above and arg is not below]
                return ex.product(others) / (1 + ex.apply("exp", -above.args[0]))
        return ex.rebuild(node, args)

    return ex.fold(function, rule, memo)


def _slopes(function: Node, domain: Interval) -> Interval:
    slope = derivative(_uncancelled(function), T)
    roots = [u.args[0] for u in ex.walk([function]) if u.op == "pow" and 0 < u.data < 1 and not u.constant]
    kinks = {}
    for node in ex.walk([slope]):
        line: Any = affine(node.args[0]) if node.op == "step" else None
        if line and isinstance(line[0].get(T), fmpq) and line[0][T] and isinstance(line[1], fmpq):
            kinks[node] = -line[1] / line[0][T], line[0][T] > 0

    def on(cell: Interval) -> Interval:
        """Every rational kink of an affine argument is an end of cells, so each cell lies on one side."""
        sides = {node: fmpq(int((cell.low >= at) == rising)) for node, (at, rising) in kinks.items()}
        sizes = Sizes({T: cell} | {node: Interval(side, side) for node, side in sides.items()})
        try:
            sizes(function)
            return sizes(slope) if all(map(sizes.positive, roots)) else EVERYTHING
        except DomainError:
            return EVERYTHING

    inner = {at for at in (ZERO, *(at for at, _ in kinks.values())) if domain.low < at < domain.high}
    cells = {
        cell: on(cell) for cell in map(Interval._make, pairwise([domain.low, *sorted(inner), domain.high]))
    }
    for cell, found in cells.items():  # No cut helps where the slopes stay unbounded far out.
        tails = cell.meet(Interval(NEG_INF, -FAR)), cell.meet(Interval(FAR, INF))
        if not found.bounded and any(not tail.bounded and not on(tail).bounded for tail in tails):
            return EVERYTHING
    for cut in range(min(MAX_CUTS, CUT_WORK // (1 + len(ex.walk([slope]))))):
        cell = max(cells, key=lambda cell: cells[cell].high if cut % 2 else -cells[cell].low)
        if cells[cell].low == cells[cell].high:
            continue
        if not cell.bounded and max(cell.low, -cell.high) > 2**24:
            if not cells[cell].bounded:
                break
            continue
        at = cell.middle if cell.bounded else 4 * cell.low + 1 if cell.high is INF else 4 * cell.high - 1
        whole = cells.pop(cell)
        cells |= {half: on(half).meet(whole) for half in (Interval(cell.low, at), Interval(at, cell.high))}
    return hull(*cells.values())
