"""Sorts one player's comparisons into linear rows, second-order cones and other curved constraints."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from flint import fmpq

from robustcheck.errors import InputError, shorten
from robustcheck.formulas.expression import HALF, ONE, Expr, Node, linear, variables
from robustcheck.formulas.matrices import Matrix, is_positive_semidefinite, to_flint
from robustcheck.formulas.polynomial import affine, quadratic_form
from robustcheck.formulas.reals import sign
from robustcheck.models.games.polyhedra import Row

MAX_PIECES = 4096  # linear pieces of one constraint with abs, min or max
MAX_DIMENSION = 2_000  # of a set that is neither a box nor a simplex
MAX_DENSE = 400  # rank of a quadratic constraint with over this number squared of terms


class Comparison(NamedTuple):
    left: Expr
    op: str
    right: Expr
    source: str


class Cone(NamedTuple):
    """sqrt(yᵀ form y) <= axis · y for y = (x, 1), with `form` positive semidefinite."""

    form: Matrix
    axis: Sequence[fmpq]
    source: str


class Curve(NamedTuple):
    """function(x) <= 0. `form` is the function's matrix in (x, 1) when it is a rational quadratic."""

    function: Expr
    form: Matrix | None
    source: str


def classify(
    symbols: Sequence[Node], comparisons: Iterable[Comparison]
) -> tuple[list[Row], list[Cone], list[Curve]]:
    """Equivalent constraints of the three kinds. The curves are not yet known to be convex."""
    place = {symbol: k for k, symbol in enumerate(symbols)}
    rows, cones, curves = [], [], []
    for left, op, right, source in comparisons:
        if op not in ("<=", ">=", "=="):
            raise InputError(f"'{shorten(source)}' uses {op}; an action set is closed, so use <=, >= or ==")
        for side in (left, right):
            if (
                isinstance(side, Node)
                and side not in place
                and (foreign := set(variables(side)) - place.keys())
            ):
                raise InputError(
                    f"'{shorten(source)}' uses {min(symbol.data for symbol in foreign)}, another player's "
                    "variable; each player's action set must stand alone"
                )
        if op == ">=":
            left, right = right, left
        if left in place if isinstance(left, Node) else isinstance(right, Node) and right in place:
            symbol, bound, side = (left, right, ONE) if isinstance(left, Node) else (right, left, -ONE)
            if isinstance(symbol, Node) and isinstance(bound, fmpq):  # a plain bound, by far the commonest
                rows.append(Row({place[symbol]: side}, side * bound, op == "==", source))
                continue
        for function in [left - right] if op == "==" else pieces(left - right, source):
            if (parts := affine(function)) is not None:
                normal = {place[symbol]: value for symbol, value in parts[0].items() if sign(value)}
                rows.append(Row(normal, -parts[1], op == "==", source))
            elif op == "==":
                raise InputError(f"'{shorten(source)}' is a curved equality, so the action set is not convex")
            else:
                require_moderate(symbols)
                if cone := _as_cone(function, symbols, source):
                    cones.append(cone)
                else:
                    curves.append(Curve(function, _form(function, symbols, source), source))
    return rows, cones, curves


def require_moderate(symbols: Sequence[Node]) -> None:
    if len(symbols) > MAX_DIMENSION:
        raise InputError(f"an action set other than a box or simplex has at most {MAX_DIMENSION:,} variables")


def _form(function: Expr, symbols: Sequence[Node], source: str) -> Matrix | None:
    """The matrix of a rational quadratic. Bounding a dense one costs the cube of its rank, so that is limited."""
    form = quadratic_form(function, symbols)
    if form and sum(sum(map(bool, row)) for row in form) > MAX_DENSE**2 and to_flint(form).rank() > MAX_DENSE:
        raise InputError(
            f"'{shorten(source)}' is a dense quadratic of rank over {MAX_DENSE}, which is the limit"
        )
    return form


def _terms(function: Expr) -> list[tuple[fmpq, Node]]:
    if not isinstance(function, Node):
        return []
    return (
        list(zip(function.data[1], function.args, strict=True)) if function.op == "add" else [(ONE, function)]
    )


def _without(function: Expr, term: Node) -> Expr:
    constant = function.data[0] if isinstance(function, Node) and function.op == "add" else fmpq(0)
    return linear((pair for pair in _terms(function) if pair[1] is not term), constant)


def pieces(function: Expr, source: str) -> Iterator[Expr]:
    """Functions whose maximum is `function`, with convex uses of abs, max and min spelled out."""
    pending = [function]
    for _ in range(2 * MAX_PIECES):
        piece = pending.pop()
        for weight, term in _terms(piece):
            if not term.constant and term.op in (("abs", "max") if weight > 0 else ("min",)):
                options = (term.args[0], -term.args[0]) if term.op == "abs" else term.args
                pending += [_without(piece, term) + weight * option for option in reversed(options)]
                break
        else:
            yield piece
        if not pending:
            return
    raise InputError(
        f"'{shorten(source)}' has more than {MAX_PIECES:,} pieces; bound each term by a variable"
    )


def _as_cone(function: Expr, symbols: Sequence[Node], source: str) -> Cone | None:
    for weight, term in _terms(function):
        if weight > 0 and term.op == "pow" and term.data == HALF and not term.constant:
            form, rest = _form(term.args[0], symbols, source), _without(function, term)
            if form is None or (parts := affine(rest)) is None or not is_positive_semidefinite(form):
                return None
            entries = [-value for value in (*(parts[0].get(symbol, fmpq(0)) for symbol in symbols), parts[1])]
            unit = next(
                (value * sign(value) for value in entries if isinstance(value, Node) and sign(value)), ONE
            )
            axis = [ratio for value in entries if isinstance(ratio := value / unit, fmpq)]
            if len(axis) == len(entries) and isinstance(stretch := (weight / unit) ** 2, fmpq):
                return Cone([[stretch * entry for entry in row] for row in form], axis, source)
    return None
