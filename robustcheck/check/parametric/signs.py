"""Proofs that a formula is positive over the ranges of its parameters, wherever it is defined there."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache

from flint import fmpq

from robustcheck.check.jobs import CountedEvaluation, CountedRanges, remembered, spend
from robustcheck.check.parametric.algebra import factored, simplified
from robustcheck.errors import DomainError, Undecided
from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import (
    ONE,
    ZERO,
    Expr,
    Node,
    is_constant,
    product,
    substitute,
    variables,
    walk,
)
from robustcheck.formulas.intervals import EVERYTHING, INF, NEG_INF, Interval, Ranges
from robustcheck.formulas.reals import sign
from robustcheck.models.parametric.ranges import Range

MAX_CELLS = 3_000  # in one proof
MAX_EFFORT = 150_000  # cells times the size of the formula, in one proof
MAX_FACTOR_CELLS = 60  # for the sign of a factor, which only simplifies a formula
MAX_TOUCHING = 8  # symbols in a formula that is to be proved positive although its infimum is zero
CELL_STEPS = 20  # of work, apart from the formula's own
Cell = dict[Node, Interval]


def inside(side: Interval) -> fmpq:
    """A number within a range: its middle, or a step away from its only end."""
    if side.bounded:
        return side.middle
    if side.low is not NEG_INF:
        return side.low + max(abs(side.low), ONE)
    return ZERO if side.high is INF else side.high - max(abs(side.high), ONE)


class Domain:
    """A box of parameter values. A method that answers False or 0 has proved nothing."""

    def __init__(self, ranges: Mapping[Node, Range]) -> None:
        self.ranges = ranges
        self._whole = CountedRanges({symbol: span.closure for symbol, span in ranges.items()}, edges=True)

    def holds(self, formula: Expr, strict: bool) -> bool:
        """Whether formula > 0, or formula >= 0."""
        with suppress(DomainError):
            if _passes(self._whole(formula).low, strict):
                return True
        if self._proved(formula, strict, 1):
            return True
        core = self.core(formula)
        # Expanding a high power makes terms that cancel, which intervals cannot see.
        forms = [formula, core] if 4 * len(walk([formula])) < len(walk([core])) else [core]
        return any(self._proved(form, strict, MAX_CELLS) for form in forms)

    @remembered
    def core(self, formula: Expr) -> Expr:
        """A polynomial in atoms with the sign of `formula`, without the factors that keep one sign."""
        core = self._core(formula)
        # Multiplied out again, the powers of a root may reduce, and the result factor differently.
        return self._core(core) if isinstance(core, Node) and core.partial else core

    def _core(self, formula: Expr) -> Expr:
        scale, factors = factored(formula)
        kept: list[Expr] = [fmpq(sign(scale))]
        for factor, count in factors:
            if side := self.sign(factor):
                kept.append(fmpq(side ** abs(count)))
            elif count % 2 or count > 0:
                kept += [factor] * (2 - count % 2)
        plainer = list(map(_same_sign, kept))
        return product(kept) if plainer == kept else self.core(product(plainer))

    def sign(self, formula: Expr) -> int:
        return next((way for way in (1, -1) if self._proved(formula * way, True, MAX_FACTOR_CELLS)), 0)

    @remembered
    def _proved(self, formula: Expr, strict: bool, budget: int) -> bool:
        if not isinstance(formula, Node) or formula.constant:
            return sign(CountedEvaluation({})(formula)) >= strict
        if formula.op == "exp":
            return True
        if formula.op == "pow" and formula.data.q != 1:
            return self._proved(formula.args[0], strict, budget)
        box = {symbol: self.ranges[symbol].closure for symbol in variables(formula)}
        if _Search(formula, strict).run(box, budget):
            return True
        if not strict or formula.partial or formula.kinked or not _Search(formula, False).run(box, budget):
            return False
        return (
            (len(box) <= MAX_TOUCHING or formula.flat)
            and _is_polynomial(formula)
            and self._never_zero(formula)
        )

    def _never_zero(self, formula: Node) -> bool:
        """For a polynomial that is nowhere negative on the closed box: it touches zero at open ends only."""
        for symbol in variables(formula):
            span, slope = self.ranges[symbol], simplified(derivative(formula, symbol))
            side = self.core(slope) if span.open_low or span.open_high else ZERO
            if isinstance(side, fmpq) and side and (span.open_low if side > 0 else span.open_high):
                return True  # It could always fall further.
            if symbol not in variables(slope) and not formula.flat:  # Affine in it, so the ends decide.
                ends = [end for end in span.closure if isinstance(end, fmpq)]
                good = [end for end in ends if self.core(substitute([formula], {symbol: end})[0]) == ONE]
                if good and all(end in good for end in ends if span.includes(end)):
                    return True
        return False


def _passes(low: fmpq, strict: bool) -> bool:
    return low > 0 if strict else low >= 0


def _same_sign(factor: Expr) -> Expr:
    if isinstance(factor, Node) and factor.op in ("log", "tanh", "atan"):
        return factor.args[0] - int(factor.op == "log")
    return factor


def _is_polynomial(formula: Node) -> bool:
    return all(node.op in ("var", "add", "mul", "pow") or node.constant for node in walk([formula]))


class _Search:
    """Branch and bound on a closed box. A cell shrinks to a face wherever the minimum must lie on one."""

    def __init__(self, formula: Node, strict: bool) -> None:
        self.formula, self.strict = formula, strict
        self.slope = cache(lambda symbol: derivative(formula, symbol))
        self.bend = cache(lambda symbol: derivative(self.slope(symbol), symbol))

    def run(self, box: Cell, budget: int) -> bool:
        cells = [box]
        share = budget * MAX_EFFORT // (MAX_CELLS * len(walk([self.formula])))
        for _ in range(max(1, min(budget, share)) + len(box)):
            spend(CELL_STEPS + len(box))
            parts = self._parts(cells.pop(), box)
            if parts is None:
                return False
            cells += parts
            if not cells:
                return True
        return False

    def _parts(self, cell: Cell, box: Cell) -> list[Cell] | None:
        """Cells on which the claim is still to be proved, or None to give up."""
        with suppress(DomainError):
            if _passes(CountedRanges(cell, edges=True)(self.formula).low, self.strict):
                return []
        centre = {symbol: inside(side) for symbol, side in cell.items()}
        loose = [symbol for symbol, side in cell.items() if side.low != side.high]
        try:
            if not loose:
                value = CountedEvaluation(centre)(self.formula)
                return [] if is_constant(value) and sign(value) >= self.strict else None
            middle = CountedRanges({symbol: Interval(x, x) for symbol, x in centre.items()})(self.formula)
        except (DomainError, Undecided):
            return None
        if not _passes(middle.high, self.strict):
            return None
        ranges, spread = CountedRanges(cell), dict.fromkeys(loose, INF)
        if _range(ranges, lambda: self.formula) is not None:  # It is continuous on all of the cell.
            slopes = {s: _range(ranges, lambda s=s: self.slope(s)) or EVERYTHING for s in loose}
            face = {s: cell[s].low for s in loose if slopes[s].low >= 0 and cell[s].low is not NEG_INF}
            face |= {s: cell[s].high for s in loose if slopes[s].high <= 0 and cell[s].high is not INF}
            if face:
                return [cell | {symbol: Interval(end, end) for symbol, end in face.items()}]
            reach = {s: cell[s].plus(Interval(-centre[s], -centre[s])).magnitude for s in loose}
            spread = {symbol: slopes[symbol].magnitude * reach[symbol] for symbol in loose}
            if _passes(middle.low - sum(spread.values(), ZERO), self.strict):  # the mean value theorem
                return []
            for symbol in (symbol for symbol in loose if cell[symbol].bounded and not self.formula.kinked):
                if (bend := _range(ranges, lambda s=symbol: self.bend(s))) and bend.high <= 0:
                    return [cell | {symbol: Interval(end, end)} for end in cell[symbol]]
        cut = max(loose, key=lambda symbol: (spread[symbol], _share(cell[symbol], box[symbol])))
        side, at = cell[cut], centre[cut]
        return [cell | {cut: Interval(side.low, at)}, cell | {cut: Interval(at, side.high)}]


def _range(ranges: Ranges, formula: Callable[..., Expr]) -> Interval | None:
    try:
        return ranges(formula())
    except DomainError:
        return None


def _share(side: Interval, whole: Interval) -> fmpq:
    """How much of a range is left, so that the cuts take turns."""
    if not side.bounded:
        return 1 / (1 + abs(inside(side)))
    return (side.high - side.low) / (whole.high - whole.low if whole.bounded else 1 + side.magnitude)
