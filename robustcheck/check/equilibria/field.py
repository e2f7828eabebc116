"""The gradient field v, written in the variables and a few sums that many players share.

In Cournot's game v_i depends on q_i and the total Q alone, so the Jacobian is a diagonal matrix plus one of
rank one. Finding the sums is a heuristic, but the rewriting is an identity whatever it finds.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from flint import fmpq

from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import (
    ZERO,
    Expr,
    Node,
    fold,
    linear,
    operands,
    rebuild,
    substitute,
    total,
    variable,
    variables,
    walk,
)
from robustcheck.formulas.intervals import Box, Interval, Ranges
from robustcheck.formulas.polynomial import Polynomial, expand
from robustcheck.models.games.game import Game

T = TypeVar("T")
Weights = dict[Node, fmpq]
MAX_SUMS = 12


def once_per_game(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """Remember a result for as long as its (immutable) game lives. It must not refer to the game."""
    known: WeakKeyDictionary[Any, T] = WeakKeyDictionary()

    @wraps(function)
    def remembered(game: Any) -> T:
        if game not in known:
            known[game] = function(game)
        return known[game]

    return remembered


@dataclass(frozen=True, eq=False)
class Field:
    """One function per symbol. Each key of `sums` is a further symbol, which stands for Σ weight * symbol."""

    symbols: Sequence[Node]
    functions: Sequence[Expr]
    sums: dict[Node, Weights]

    @cached_property
    def affine(self) -> list[tuple[Weights, fmpq]] | None:
        """Each function's coefficients and constant, if all are affine with rational numbers."""
        memo: dict[Node, Polynomial | None] = {}
        found: list[Any] = []
        for function in self.functions:
            terms = expand(function, 1, memo)
            if terms is None or any(isinstance(value, Node) for value in terms.values()):
                return None
            found.append(({key[0]: value for key, value in terms.items() if key}, terms.get((), ZERO)))
        return found

    @cached_property
    def jumps(self) -> list[Node]:
        """The `step` nodes: the field is continuous, with this Jacobian, only where each is constant."""
        kinked = [f for f in self.functions if isinstance(f, Node) and f.kinked]
        return [node for node in walk(kinked) if node.op == "step"]

    @cached_property
    def jacobian(self) -> list[dict[Node, Any]]:
        """Each function's nonzero partial derivatives, with the sums taken as independent symbols."""
        if self.affine is not None:
            return [row for row, _ in self.affine]
        frozen = {step: variable(f"step {k}") for k, step in enumerate(self.jumps)}
        thawed: dict[Node, Expr] = {symbol: step for step, symbol in frozen.items()}
        rows = []
        for function in substitute(self.functions, frozen) if frozen else self.functions:
            symbols = [symbol for symbol in variables(function) if symbol not in thawed]
            slopes = [derivative(function, symbol) for symbol in symbols]
            slopes = substitute(slopes, thawed) if thawed else slopes
            rows.append({symbol: slope for symbol, slope in zip(symbols, slopes, strict=True) if slope})
        return rows

    @cached_property
    def place(self) -> dict[Node, int]:
        return {symbol: k for k, symbol in enumerate(self.symbols)}

    def component(self, move: Mapping[Node, Expr]) -> Expr:
        """⟨f, move⟩."""
        return total([a * self.functions[self.place[symbol]] for symbol, a in move.items()])

    def extended(self, move: Weights) -> Weights:
        """A move of the variables, with the moves of the sums that it causes."""
        totals = {
            name: sum((a * weights[x] for x, a in move.items() if x in weights), ZERO)
            for name, weights in self.sums.items()
        }
        return move | {name: value for name, value in totals.items() if value}

    def bend(self, y: Weights, z: Weights) -> Expr:
        """yᵀJz."""
        rows, z = [(a, self.jacobian[self.place[symbol]]) for symbol, a in y.items()], self.extended(z)
        return linear((a * b, row[symbol]) for a, row in rows for symbol, b in z.items() if symbol in row)

    def ranges(self, box: Box, **options: Any) -> Ranges:
        """Ranges over a box of the true variables."""
        totals = {}
        for name, weights in self.sums.items():
            totals[name] = Interval(ZERO, ZERO)
            for symbol, weight in weights.items():
                totals[name] = totals[name].plus(box[symbol].scaled(weight))
        return Ranges({**box, **totals}, **options)


@once_per_game
def field_of(game: Game) -> Field:
    """v, in the order of `game.variables`."""
    functions = [slope for player in game.players for slope in player.gradient]
    sums, uses = _shared_sums(game)
    memo: dict[Node, Expr] = {}

    def rule(node: Node) -> Expr:
        args = operands(node, memo)
        if node not in uses:
            return node if all(a is b for a, b in zip(args, node.args, strict=True)) else rebuild(node, args)
        name, scale = uses[node]
        less = [(-scale * weight, symbol) for symbol, weight in sums[name].items()]
        return linear([*zip(node.data[1], args, strict=True), *less, (scale, name)], node.data[0])

    if sums:
        functions = [fold(f, rule, memo) if isinstance(f, Node) else f for f in functions]
    return Field(game.variables, functions, sums)


@once_per_game
def _mixed_extension(game: Any) -> Game:
    return game.as_formulas()


def formulas_of(game: Any) -> Game:
    """The game itself, or a finite game's mixed extension."""
    return game if game.kind == "game" else _mixed_extension(game)


def game_box(game: Game) -> dict[Node, Interval]:
    """A box around the product of the action sets."""
    return {symbol: side for player in game.players for symbol, side in player.actions.box.items()}


def _shared_sums(game: Game) -> tuple[dict[Node, Weights], dict[Node, tuple[Node, fmpq]]]:
    """Sums that two players' gradients hold, up to scale and own terms; and the multiple in each node."""
    found: list[tuple[Weights, Collection[Node]]] = []  # with the variables of the player who met it first
    shared: set[int] = set()
    uses: dict[Node, tuple[int, fmpq]] = {}
    visits: dict[Node, int] = {}
    for player in game.players:
        own, pending, seen = set(player.variables), list(player.gradient), set()
        while pending:
            node = pending.pop()
            if not isinstance(node, Node) or not node.children or node in seen or visits.get(node) == 2:
                continue
            seen.add(node)
            visits[node] = visits.get(node, 0) + 1
            pending += node.children
            if node.op != "add" or len(node.args) < 3:
                continue
            terms = zip(node.args, node.data[1], strict=True)
            others = {arg: weight for arg, weight in terms if arg.op == "var" and arg not in own}
            if len(others) < 3:
                continue
            for k, (weights, first) in enumerate(found):
                if scale := _multiple(others, own, weights, first):
                    weights.update({x: weight / scale for x, weight in others.items() if x not in weights})
                    uses[node] = k, scale
                    shared.update([] if first is own else [k])
                    break
            else:
                if len(found) < MAX_SUMS:
                    uses[node] = len(found), fmpq(1)
                    found.append((others, own))
    names = {k: variable(f"sum {k}") for k in sorted(shared)}  # No user's name holds a space.
    multiples = {node: (names[k], scale) for node, (k, scale) in uses.items() if k in names}
    return {name: found[k][0] for k, name in names.items()}, multiples


def _multiple(
    terms: Weights, own: Collection[Node], weights: Weights, first: Collection[Node]
) -> fmpq | None:
    common = next((symbol for symbol in terms if symbol in weights), None)
    if common is None:
        return None
    scale = terms[common] / weights[common]
    fits = all(w == scale * weights[x] if x in weights else x in first for x, w in terms.items())
    return scale if fits and all(x in terms or x in own for x in weights) else None
