"""A field in floating point: its values, Jacobians, zeros and growth. None of it proves anything."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from robustcheck.check.jobs import spend
from robustcheck.check.recursions.feedback import Feedback
from robustcheck.check.recursions.fields import Field
from robustcheck.check.recursions.forms import Form
from robustcheck.check.stochastic.costs import extent
from robustcheck.formulas.expression import Node
from robustcheck.formulas.floats import evaluate

Function = Callable[[Any], Any]  # from points in columns to values in columns


def as_function(field: Field, others: Mapping[Node, float] | None = None) -> Function:
    size = extent(*field.h)

    def values(points: Any) -> Any:
        spend(size * (1 + points.shape[1] // 200))
        wide = np.asarray(points, np.longdouble)  # The wider range keeps log(exp(x) + exp(y)) finite.
        found = evaluate(field.h, {**(others or {}), **dict(zip(field.variables, wide, strict=True))})
        return np.array([np.broadcast_to(row, wide.shape[1:]) for row in found], float)

    return values


def dense(forms: Sequence[Form], width: int) -> Any:
    matrix = np.zeros((len(forms), width))
    for row, form in zip(matrix, forms, strict=True):
        row[list(form)] = [float(value) for value in form.values()]
    return matrix


def natural_units(system: Feedback) -> tuple[Any, float]:
    """A size for each coordinate, powers of two for the state, and a rate, that balance the system."""
    from scipy.linalg import matrix_balance

    reach, rows = np.eye(system.size), np.abs(dense(system.rows, system.width))
    for forms in system.channels:
        reach = np.vstack([reach, np.abs(dense(forms, len(reach))).sum(0) @ reach])
    coupling = rows @ reach
    scale = matrix_balance(coupling - np.diag(np.diag(coupling)), permute=False, separate=True)[1][0]
    return reach @ scale, (coupling * scale / scale[:, None]).max() or 1.0


def digits_for(margin: float) -> int:
    """Enough digits of a solution in natural units to keep its margin."""
    return int(np.clip(6 - np.log10(margin), 6, 17))


def linearise(function: Function, point: Any) -> tuple[Any, Any]:
    """The value and the Jacobian."""
    steps = 1e-7 * (1 + np.abs(point))
    values = function(np.column_stack([point, point[:, None] + np.diag(steps)]))
    return values[:, 0], (values[:, 1:] - values[:, :1]) / steps


@np.errstate(all="ignore")
def rest_point(function: Function, size: int) -> Any:
    """A zero, by implicit Euler steps along the flow that lengthen into Newton's method."""
    point = best = np.zeros(size)
    least, previous, damping = np.inf, np.inf, None
    for _ in range(200):
        value, jacobian = linearise(function, point)
        residual = np.abs(value).max()
        if not np.isfinite(jacobian).all() or (
            residual >= least and least < 1e-12 * (1 + np.abs(best).max())
        ):
            break
        if residual < least:
            best, least = point, residual
        damping = (
            1 + np.abs(jacobian).max()
            if damping is None
            else damping * (0.2 if residual <= 1.2 * previous else 10)
        )
        previous = residual
        try:
            point = point + np.linalg.solve(damping * np.eye(size) - jacobian, value)
        except np.linalg.LinAlgError:
            break
    return best


@np.errstate(all="ignore")
def fastest_growth(function: Function, scale: Any, steps: int) -> tuple[float, Any]:
    """The largest rate of growth seen in a homogeneous flow, and where solutions end, the fastest one first."""
    scale = scale[:, None]
    points = np.random.default_rng(0).normal(size=(len(scale), 24))
    points /= np.linalg.norm(points, axis=0)
    pace, growth, time = np.full(24, 1e-300), np.zeros(24), np.zeros(24)
    for step in range(steps):
        slope = function(scale * points) / scale
        pace = np.maximum(0.9 * pace, np.linalg.norm(slope, axis=0))
        length = 0.2 / pace
        points = points + length * function(scale * (points + length / 2 * slope)) / scale
        points /= (norms := np.linalg.norm(points, axis=0))
        if step >= steps // 3:
            growth, time = growth + np.log(norms), time + length
    rates = np.nan_to_num(growth / time)
    return float(rates.max()), scale * points[:, np.argsort(-rates)]


def solve_program(problem: Any, large: bool) -> bool:
    """Run cvxpy. Whatever its status says, the checker decides."""
    import cvxpy as cp

    options = {"solver": cp.SCS, "max_iters": 2000, "eps": 1e-6} if large else {"solver": cp.CLARABEL}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            problem.solve(**options)
        except cp.SolverError:
            return False
    return problem.value is not None and 0 < problem.value < np.inf
