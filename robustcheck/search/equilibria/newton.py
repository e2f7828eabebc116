"""Newton's method on the variational inequality, from many starts at once, in floating point.

Bounds on single variables stay bounds, and every other constraint gets a multiplier. That leaves a
complementarity problem: each unknown has f = 0, or sits at its low end with f <= 0, or at its high end with
f >= 0. A start either fixes a face, or lets the Fischer–Burmeister function choose one.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robustcheck.check.equilibria.faces import lagrangian, multiplier
from robustcheck.check.equilibria.field import Field
from robustcheck.check.equilibria.meter import check_deadline
from robustcheck.formulas.expression import Expr, Node
from robustcheck.formulas.floats import evaluate
from robustcheck.formulas.reals import to_float
from robustcheck.models.games.game import Game
from robustcheck.models.games.polyhedra import inner

SMALL, MAX_DENSE = 24, 500  # unknowns
STEPS = np.array([1, 0.5, 0.2, 0.05, 1e-2, 1e-3, 1e-5])
TOLERANCE = 1e-9


class Floats:
    """A field and its Jacobian D + U W at rows of points."""

    def __init__(self, field: Field) -> None:
        self.field, self.size = field, len(field.symbols)
        self.w = np.zeros((len(field.sums), self.size))
        for row, weights in zip(self.w, field.sums.values(), strict=True):
            row[[field.place[x] for x in weights]] = list(map(float, weights.values()))
        place = field.place | {name: self.size + k for k, name in enumerate(field.sums)}
        self.rows = np.array([i for i, row in enumerate(field.jacobian) for _ in row], dtype=int)
        self.columns = np.array([place[x] for row in field.jacobian for x in row], dtype=int)
        self.entries = [slope for row in field.jacobian for slope in row.values()]
        self.is_diagonal = bool(np.all((self.rows == self.columns) | (self.columns >= self.size)))
        if field.affine is not None:
            self.fixed = np.array(list(map(to_float, self.entries)))
            self.constants = np.array([to_float(constant) for _, constant in field.affine])
            self.table = self._table(self.fixed[None])[0] if self.size <= MAX_DENSE else None

    def _evaluate(self, expressions: Sequence[Expr], z: Any) -> Any:
        names = [*self.field.symbols, *self.field.sums]
        found = np.empty((len(expressions), len(z)))
        for k, value in enumerate(
            evaluate(expressions, dict(zip(names, [*z.T, *self.w @ z.T], strict=True)))
        ):
            found[k] = value
        return found.T

    def values(self, z: Any) -> Any:
        if self.field.affine is None:
            return self._evaluate(self.field.functions, z)
        y = np.hstack([z, z @ self.w.T])
        if self.table is not None:
            return y @ self.table.T + self.constants
        return (
            np.array([np.bincount(self.rows, self.fixed * x[self.columns], self.size) for x in y])
            + self.constants
        )

    def slopes(self, z: Any) -> Any:
        """The nonzero entries of [D U], at `rows` and `columns`."""
        if self.field.affine is None:
            return np.nan_to_num(self._evaluate(self.entries, z), nan=0, posinf=1e30, neginf=-1e30)
        return np.broadcast_to(self.fixed, (len(z), len(self.fixed)))

    def _table(self, slopes: Any) -> Any:
        table = np.zeros((len(slopes), self.size, self.size + len(self.w)))
        table[:, self.rows, self.columns] = slopes
        return table

    def matrices(self, slopes: Any) -> Any:
        table = self._table(slopes)
        return table[..., : self.size] + table[..., self.size :] @ self.w

    def scales(self, slopes: Any) -> Any:
        """The largest entry of each row."""
        found = np.zeros((self.size, len(slopes)))
        np.maximum.at(found, self.rows, np.abs(slopes).T)
        return found.T

    def solve(self, a: Any, b: Any, slopes: Any, right: Any) -> Any:
        """x with (diag a + diag b · J) x = right, for each row; a short least-squares x if J is small."""
        n, slopes = self.size, slopes * b[:, self.rows]
        if n > SMALL and self.is_diagonal:
            own, d, u = self.columns < n, a + 1e-12, np.zeros((len(a), n, len(self.w)))
            d[:, self.rows[own]] += slopes[:, own]
            u[:, self.rows[~own], self.columns[~own] - n] = slopes[:, ~own]
            u, x = u / d[..., None], (right / d)[..., None]
            return (x - u @ np.linalg.solve(np.eye(len(self.w)) + self.w @ u, self.w @ x))[..., 0]
        if n > MAX_DENSE:
            return np.array([self._sparse_solve(*row) for row in zip(a, slopes, right, strict=True)])
        matrix, right = self.matrices(slopes) + a[..., None] * np.eye(n), right[..., None]
        if n > SMALL:
            return np.linalg.solve(matrix + 1e-12 * np.eye(n), right)[..., 0]
        size = np.abs(matrix).max(axis=2, keepdims=True) + 1e-300
        matrix, right = matrix / size, right / size
        normal = matrix.transpose(0, 2, 1) @ matrix
        ridge = 1e-13 * normal.diagonal(axis1=1, axis2=2)[..., None] + 1e-30
        return np.linalg.solve(normal + ridge * np.eye(n), matrix.transpose(0, 2, 1) @ right)[..., 0]

    def _sparse_solve(self, a: Any, slopes: Any, right: Any) -> Any:
        from scipy import sparse
        from scipy.sparse.linalg import splu

        n, m = self.size, len(self.w)
        top = sparse.coo_array((slopes, (self.rows, self.columns)), shape=(n, n + m))
        whole = sparse.vstack([top, sparse.coo_array(np.hstack([self.w, -np.eye(m)]))])
        whole = whole + sparse.diags_array(np.concatenate([a + 1e-12, np.zeros(m)]))
        try:
            return splu(whole.tocsc()).solve(np.concatenate([right, np.zeros(m)]))[:n]
        except RuntimeError:  # singular
            return np.zeros(n)


class Problem:
    """A game's complementarity problem. `floor` and `ceiling` confine the iterates; `low` and `high` bind."""

    def __init__(self, game: Game) -> None:
        limits = {symbol: [-np.inf, np.inf] for symbol in game.variables}
        constraints: list[dict[Node, Expr]] = []
        box: dict[Node, Sequence[float]] = {}
        for i, player in enumerate(game.players):
            actions = player.actions
            own = {multiplier(i, k): function for k, (function, _) in enumerate(actions.curved_functions)}
            limits |= {symbol: [0, np.inf] for symbol in own}
            box |= {x: (to_float(side.low), to_float(side.high)) for x, side in actions.box.items()}
            constraints.append(own)
            if actions.shape == "box":
                limits |= {x: list(box[x]) for x in actions.variables}
                continue
            for row in actions.rows:
                if len(row.normal) == 1 and not row.equality:
                    ((k, weight),) = row.normal.items()
                    upper, x = int(to_float(weight) > 0), actions.variables[k]
                    limits[x][upper] = (min if upper else max)(limits[x][upper], to_float(row.bound / weight))
                elif row.normal:
                    own[symbol := multiplier(i, len(own))] = inner(row.normal, actions.variables) - row.bound
                    limits[symbol] = [-np.inf if row.equality else 0, np.inf]
        self.floats = Floats(field := lagrangian(game, constraints))
        self.count = len(game.variables)
        self.low, self.high = np.array([limits[x] for x in field.symbols], dtype=float).T
        self.floor, self.ceiling = np.array([box.get(x, limits[x]) for x in field.symbols], dtype=float).T
        self.width = (self.ceiling - self.floor)[: self.count]

    def starts(self, shares: Any) -> Any:
        """Points at these shares of the box's sides."""
        x = self.floor[: self.count] + shares * self.width
        return np.hstack([x, np.ones((len(x), self.floats.size - self.count))])

    def fitted(self, x: Any) -> Any:
        """A point, with the multipliers of its nearly active constraints that best balance the gradient."""
        n, z = self.count, np.concatenate([x, np.zeros(self.floats.size - self.count)])
        if n < len(z) <= MAX_DENSE:
            f, matrix = (
                np.nan_to_num(self.floats.values(z[None])[0]),
                self.floats.matrices(self.floats.slopes(z[None]))[0],
            )
            free = np.flatnonzero((x > self.low[:n]) & (x < self.high[:n]))
            tight = n + np.flatnonzero(f[n:] >= -0.02 * np.abs(matrix[n:, :n]) @ self.width)
            z[tight] = np.linalg.lstsq(matrix[np.ix_(free, tight)], -f[free])[0]
        return np.clip(z, self.floor, self.ceiling)

    def _merit(self, z: Any, f: Any, pins: Any) -> tuple[Any, Any, Any]:
        """Φ, and the a and b with Φ′ = diag a + diag b · f′."""
        if pins is not None:
            free = np.isnan(pins)
            return np.where(free, -f, z - pins), 1.0 - free, -1.0 * free
        upper, da, db = _burmeister(self.high - z, f)
        value, ea, eb = _burmeister(z - self.low, -upper)
        return value, ea + eb * da, -eb * db

    def solve(self, z: Any, pins: Any = None, iterations: int = 60) -> Any:
        """Where each start ends. `pins` fixes some unknowns of each start, and is NaN at the others."""
        z = z.copy() if pins is None else np.where(np.isnan(pins), z, pins)
        live = np.arange(len(z))
        with np.errstate(all="ignore"):
            f = self.floats.values(z)
            for _ in range(iterations):
                check_deadline()
                if not len(live := live[np.isfinite(f[live]).any(axis=1)]):
                    break
                try:
                    live = self._step(z, f, live, None if pins is None else pins[live])
                except np.linalg.LinAlgError:
                    break
        return z

    def _step(self, z: Any, f: Any, live: Any, pins: Any) -> Any:
        """Move the live rows of z and f, and return those that are still making progress."""
        here, slopes = z[live], self.floats.slopes(z[live])
        scale = self.floats.scales(slopes)
        scale = 1 / np.where(scale > 0, scale, 1)
        value, a, b = self._merit(here, f[live] * scale, pins)
        step = np.nan_to_num(self.floats.solve(a, b * scale, slopes, -np.nan_to_num(value)))
        best, moved = (value**2).sum(axis=1), np.zeros(len(live), dtype=bool)
        for lengths in (STEPS[:1], STEPS[1:]):
            if not len(rows := np.flatnonzero(~moved & (best > 0))):
                break
            trial = np.clip(here[rows] + lengths[:, None, None] * step[rows], self.floor, self.ceiling)
            values = self.floats.values(trial.reshape(-1, z.shape[1])).reshape(trial.shape)
            merit = self._merit(trial, values * scale[rows], None if pins is None else pins[rows])[0]
            merit = np.nan_to_num((merit**2).sum(axis=2), nan=np.inf)
            pick = merit.argmin(axis=0), np.arange(len(rows))
            better = merit[pick] < best[rows] * (1 - 1e-6 if pins is None else 0.99)
            z[live[rows[better]]], f[live[rows[better]]] = trial[pick][better], values[pick][better]
            moved[rows[better]] = True
        return live[moved & (np.abs(step) > 1e-11 * np.abs(here) + 1e-18).any(axis=1)]

    def solved(self, z: Any, ignored: Any = False) -> Any:
        """Which rows solve the problem, to rounding, apart from the `ignored` unknowns."""
        with np.errstate(all="ignore"):
            scale = self.floats.scales(self.floats.slopes(z))
            f = self.floats.values(z) / np.where(scale > 0, scale, 1)
            error = np.abs(z - np.clip(z + f, self.low, self.high))
            size = np.abs(z[:, : self.count]).max(axis=1, keepdims=True) + min(1, self.width.max())
            return ((error <= TOLERANCE * size) | ignored).all(axis=1)

    def is_balanced(self, z: Any) -> bool:
        """Whether a solution's unscaled gradient is small too, which it is not next to a pole or a kink."""
        with np.errstate(all="ignore"):
            f, usual = self.floats.values(np.vstack([z, self.starts(np.full((1, self.count), 0.4))]))
            gain = np.where(f > 0, f * (z < self.high), -f * (z > self.low))
        return bool(gain.max() <= 1e-7 * (1 + np.abs(np.nan_to_num(usual)).max()))


def _burmeister(a: Any, b: Any) -> tuple[Any, Any, Any]:
    """a + b − |(a, b)|, which vanishes when a, b >= 0 and ab = 0, with its slopes; b where a is infinite."""
    bounded = np.isfinite(a)
    a = np.where(bounded, a, 0)
    size = np.hypot(a, b) + 1e-300
    value = np.where(a + b > 0, 2 * a * b / (a + b + size), a + b - size)
    return np.where(bounded, value, b), bounded * (1 - a / size), np.where(bounded, 1 - b / size, 1)
