"""The gradient field v, written in the variables and a few sums that many players share.

In Cournot's game v_i depends on q_i and the total Q alone, so the Jacobian is a diagonal matrix plus one of
rank one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from flint import fmpq

from robustcheck.check.equilibria.meter import Meter
from robustcheck.check.equilibria.sums import Weights, with_sums
from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import (
    WIDE,
    ZERO,
    Expr,
    Node,
    is_constant,
    linear,
    substitute,
    total,
    variable,
    walk,
)
from robustcheck.formulas.intervals import Box, Interval, Ranges, enclose
from robustcheck.formulas.polynomial import Polynomial, expand
from robustcheck.models.games.game import Game

T = TypeVar("T")


def once_per_game(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """Remember a result for as long as its (immutable) game lives. It must not refer to the game."""
    known: WeakKeyDictionary[Any, T] = WeakKeyDictionary()

    @wraps(function)
    def remembered(game: Any) -> T:
        if game not in known:
            known[game] = function(game)
        return known[game]

    return remembered


def _steps(slopes: Sequence[Expr]) -> list[Node]:
    return [node for node in walk(s for s in slopes if isinstance(s, Node) and s.kinked) if node.op == "step"]


def slopes_at(slopes: Sequence[Expr], values: Mapping[Node, Expr]) -> list[Expr]:
    """`substitute` for derivatives. A step that may tie is left as it is, so that no two become one.

    At x = 0, step(x) − step(−x) would cancel, though it is 1 on x >= 0.
    """
    steps = _steps(slopes)
    arguments = substitute([step.args[0] for step in steps], values)
    tied: dict[Node, Expr] = {
        step: step
        for step, argument in zip(steps, arguments, strict=True)
        if not is_constant(argument) or not enclose(argument).absolute().low
    }
    return substitute(slopes, {**values, **tied})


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
        return _steps(self.functions)

    @cached_property
    def jacobian(self) -> list[dict[Node, Any]]:
        """Each function's nonzero partial derivatives, with the sums taken as independent symbols."""
        if self.affine is not None:
            return [row for row, _ in self.affine]
        frozen = {step: variable(f"step {k}") for k, step in enumerate(self.jumps)}
        thawed: dict[Node, Expr] = {symbol: step for step, symbol in frozen.items()}
        rows, meter = [], Meter()
        for function in substitute(self.functions, frozen) if frozen else self.functions:
            nodes = walk([function])
            symbols = [node for node in nodes if node.op == "var" and node not in thawed]
            # A long sum is differentiated term by term, but a long product or maximum is copied each time.
            size = (
                10 + sum(len(node.args) for node in nodes if node.op != "add" and len(node.args) > WIDE) // 2
            )
            meter.spend(4 * size * len(symbols), held=size * len(symbols))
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
    return Field(game.variables, *with_sums(game, {symbol: symbol for symbol in game.variables}))


@once_per_game
def _mixed_extension(game: Any) -> Game:
    return game.as_formulas()


def formulas_of(game: Any) -> Game:
    """The game itself, or a finite game's mixed extension."""
    return game if game.kind == "game" else _mixed_extension(game)


def game_box(game: Game) -> dict[Node, Interval]:
    """A box around the product of the action sets."""
    return {symbol: side for player in game.players for symbol, side in player.actions.box.items()}
