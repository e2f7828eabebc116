"""Assumptions under which an action set that moves with the parameters stays convex and bounded.

Reading the model proves both at its own values only. A closed convex set is bounded when it has no direction
of recession d, one along which every constraint goes on holding for ever.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from math import inf
from typing import Any, NamedTuple

from flint import fmpq

from robustcheck.check.jobs import CountedEvaluation, spend
from robustcheck.check.parametric.algebra import simplified
from robustcheck.check.parametric.assumptions import Condition, Formulas, slacks, vanishes
from robustcheck.errors import DomainError, Undecided, shorten
from robustcheck.formulas.composition import Shapes
from robustcheck.formulas.curvature import is_concave
from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import (
    HALF,
    MINUS_ONE,
    ONE,
    ZERO,
    Expr,
    Node,
    fold,
    is_constant,
    product,
    substitute,
    variable,
    variables,
    walk,
)
from robustcheck.formulas.intervals import EVERYTHING, INF, NEG_INF, Interval, Ranges
from robustcheck.models.games.polyhedra import Vector, scaled
from robustcheck.models.games.reader import Statement

ROOT = variable("#root")


class Limit(NamedTuple):
    """normal · d >= 0 for every direction of recession d that is zero in the places `given`."""

    normal: Vector
    given: Sequence[int] = ()


class MovingSet:
    """One player's constraints as functions of its variables, with coefficients in the parameters."""

    def __init__(self, player: Statement, at: Formulas) -> None:
        self.name, self.at = player.name, at
        self.places = {symbol: k for k, symbol in enumerate(player.variables)}
        self.pieces = [(f, c) for c in player.comparisons for f in slacks(c, self.places.keys())]
        self._degrees: dict[Node, float] = dict.fromkeys([*self.places, ROOT], 1)

    def assume_valid(self, values: Mapping[Node, Expr]) -> None:
        """`values` are the model's own. Raises Undecided for a set whose shape cannot be followed."""
        functions = [function for function, _ in self.pieces]
        if all(map(self._is_fixed, functions)):
            return
        # Shifting convex constraints keeps their directions of recession, while the set is not empty.
        shifted = all(self._is_fixed(slope) for f in functions for slope in self._slopes(f).values())
        if shifted and all(self._degree(function) <= 1 for function in functions):
            return  # Reading the model has shown the polytope to be nonempty.
        limits: list[Limit] = []
        for function, comparison in self.pieces:
            if self._degree(function) <= 1:
                normal = self._normal(function)
                limits += _both_ways(normal) if comparison.op == "==" else [Limit(normal)]
            elif comparison.op != "==" and (found := self._curved(function)) is not None:
                limits += found
            else:
                raise self._doubt(f"convex, because of '{shorten(comparison.source)}'")
        if not (shifted and self._holds_point(values)):
            self._assume_bounded(limits)

    def _holds_point(self, values: Mapping[Node, Expr]) -> bool:
        """By the constraints as written, since these values need not meet the assumptions."""
        with suppress(DomainError):
            here = CountedEvaluation(values)
            action = CountedEvaluation({**values, **{x: here(self.at(x)) for x in self.places}})
            return all(Condition(function, strict=False).holds(action) for function, _ in self.pieces)
        return False

    def _doubt(self, quality: str) -> Undecided:
        return Undecided(
            f"as the parameters vary, the action set of {self.name} is not proved to stay {quality}; hold the "
            "parameters of its constraints fixed, or use sweep"
        )

    def _is_fixed(self, function: Expr) -> bool:
        return all(symbol in self.places for symbol in variables(function))

    def _degree(self, function: Expr) -> float:
        """In the player's variables, as written; infinite for anything but a polynomial."""

        def rule(node: Node) -> float:
            parts = [self._degrees[child] for child in node.children]
            if not any(parts):
                return 0
            if node.op in ("add", "mul"):
                return max(parts) if node.op == "add" else sum(parts)
            return (
                parts[0] * int(node.data) if node.op == "pow" and node.data > 0 and node.data.q == 1 else inf
            )

        return fold(function, rule, self._degrees) if isinstance(function, Node) else 0

    def _slopes(self, function: Expr) -> dict[int, Expr]:
        return {self.places[x]: derivative(function, x) for x in variables(function) if x in self.places}

    def _at_origin(self, polynomial: Expr) -> Expr:
        origin = {x: ZERO for x in variables(polynomial) if x in self.places or x is ROOT}
        return self.at(substitute([polynomial], origin)[0])

    def _normal(self, polynomial: Expr) -> Vector:
        """The coefficients of the linear part."""
        slopes = {k: self._at_origin(slope) for k, slope in sorted(self._slopes(polynomial).items())}
        return {k: slope for k, slope in slopes.items() if not vanishes(slope)}

    def _curved(self, function: Expr) -> list[Limit] | None:
        """What a slack says of recession, once it is assumed or proved concave; None if it cannot be."""
        if self._degree(function) == 2:
            lines = self._squares({k: self._normal(-slope) for k, slope in self._slopes(function).items()})
            flat = [limit for line in lines or () for limit in _both_ways(line)]
            return None if lines is None else [*flat, Limit(self._normal(function))]
        roots = [
            n for n in walk([function]) if n.op == "pow" and n.data == HALF and self._degree(n.args[0]) == 2
        ]
        if roots and self._degree(rest := substitute([function], {roots[0]: ROOT})[0]) == 1:
            with suppress(DomainError):
                if (found := self._norm(roots[0].args[0], rest)) is not None:
                    return found
        return self._composed(function)

    def _norm(self, square: Expr, rest: Expr) -> list[Limit] | None:
        """For a slack `rest` that is affine in the variables and in ROOT, the root of `square`."""
        size, slope, axis = len(self.places), self._normal(square), self._normal(rest)
        form = {
            k: self._normal(part) | {size: slope.get(k, ZERO)} for k, part in self._slopes(square).items()
        }
        weight = -self._at_origin(derivative(rest, ROOT))
        if self.at.leaning(weight) < 0:
            return None
        if (lines := self._squares(form | {size: slope | {size: 2 * self._at_origin(square)}})) is None:
            return None
        self.at.assume(weight)
        flat = [limit for line in lines for limit in _both_ways({k: x for k, x in line.items() if k < size})]
        return [Limit(axis), *(limit._replace(given=list(axis)) for limit in flat)]

    def _squares(self, form: dict[int, Vector]) -> list[Vector] | None:
        """Assume a symmetric matrix positive semidefinite, by elimination, and give the rows that are left."""
        lines = []
        for k in sorted(form):
            line = {j: entry for j, entry in sorted(form[k].items()) if j >= k and not vanishes(entry)}
            pivot, others = line.get(k, ZERO), [j for j in line if j != k]
            if self.at.leaning(pivot) < 0 or (others and not pivot):
                return None
            self.at.assume(pivot, strict=bool(others))
            for i in others:
                form[i] |= {j: simplified(form[i].get(j, ZERO) - line[i] * line[j] / pivot) for j in others}
            lines.append(line)
        return lines

    def _composed(self, function: Expr) -> list[Limit] | None:
        """For an affine function plus multiples of concave ones that hold no parameter."""
        terms: Any = [(ONE, function)]
        if isinstance(function, Node) and function.op == "add":
            terms = zip(function.data[1], function.args, strict=True)
        bent: dict[Expr, Expr] = {}  # by their multiples
        straight: Expr = ZERO
        for weight, term in terms:
            if self._degree(term) <= 1:
                straight += weight * term
                continue
            factors = term.args if term.op == "mul" else [term]
            multiple = self.at(product(x for x in factors if not self._degree(x)))
            way = self.at.leaning(multiple)
            part = weight * way * product(x for x in factors if self._degree(x))
            bent[multiple * way] = bent.get(multiple * way, ZERO) + part
        if not all(map(self._is_concave, bent.values())):
            return None
        for multiple in bent:
            self.at.assume(multiple, strict=False)
        return [Limit(self._normal(straight), [self.places[x] for x in variables(*bent.values())])]

    def _is_concave(self, bent: Expr) -> bool:
        """Whether it holds no parameter, and is concave within the bounds that hold none."""
        box = dict.fromkeys(self.places, EVERYTHING)
        for piece, _ in self.pieces:
            if self._degree(piece) == 1 and len(held := variables(piece)) == 1:
                slope, level = derivative(piece, held[0]), self._at_origin(piece)
                if isinstance(slope, fmpq) and isinstance(level, fmpq) and slope:
                    side = Interval(-level / slope, INF) if slope > 0 else Interval(NEG_INF, -level / slope)
                    box[held[0]] = box[held[0]].meet(side)
        box = {symbol: box[symbol] for symbol in variables(bent) if symbol in box}
        with suppress(DomainError):
            if self._is_fixed(bent) and Ranges(box, edges=True)(bent):
                return (
                    is_concave(bent, box) if all(x.bounded for x in box.values()) else Shapes(box).of(bent)[1]
                )
        return False

    def _assume_bounded(self, limits: list[Limit]) -> None:
        """Show d = 0 one sign at a time, with the constant limits first since they need no assumption."""
        known: set[tuple[int, int]] = set()  # (k, way) where way * d[k] >= 0
        for group in ([limit for limit in limits if all(map(is_constant, limit.normal.values()))], limits):
            before = -1
            while before < len(known) < 2 * len(self.places):
                before = len(known)
                for limit in group:
                    known.update(list(self._signs(limit, known)))
        if len(known) < 2 * len(self.places):
            raise self._doubt("bounded")

    def _signs(self, limit: Limit, known: set[tuple[int, int]]) -> Iterator[tuple[int, int]]:
        """A term of normal · d is not negative if none of the others is positive."""
        spend(1 + len(limit.normal) + len(limit.given))
        if not all({(k, 1), (k, -1)} <= known for k in limit.given):
            return
        ways = {k: self.at.leaning(x) for k, x in limit.normal.items() if not {(k, 1), (k, -1)} <= known}
        unknown = [k for k, way in ways.items() if (k, -way) not in known]
        if len(unknown) <= 1 and (learnt := {k for k in unknown or ways if (k, ways[k]) not in known}):
            for k, way in ways.items():
                self.at.assume(limit.normal[k] * way, strict=k in learnt)
            yield from ((k, ways[k]) for k in learnt)


def _both_ways(normal: Vector) -> list[Limit]:
    return [Limit(normal), Limit(scaled(normal, MINUS_ONE))]
