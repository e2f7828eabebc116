"""From a floating-point solution to a witness that the checker accepts: exact if possible, else enclosed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat

from robustcheck.check.equilibria.entry import preview_entry
from robustcheck.check.equilibria.faces import Face, face_of, multiplier
from robustcheck.check.equilibria.field import formulas_of
from robustcheck.check.equilibria.krawczyk import MAX_DENSE, PRECISION, capacitance, cube, dense, linearised
from robustcheck.check.equilibria.meter import check_deadline
from robustcheck.errors import InputError, InvalidCertificate, Undecided
from robustcheck.formulas.expression import ZERO, Expr, Node
from robustcheck.formulas.floats import evaluate
from robustcheck.formulas.printing import exact_text
from robustcheck.formulas.rationals import nearest_fraction, to_rational
from robustcheck.formulas.reals import bounds, to_float
from robustcheck.models.documents import Document
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.game import Game, Profile
from robustcheck.models.games.polyhedra import Polyhedron, Row, inner
from robustcheck.search.equilibria.newton import Problem
from robustcheck.search.games.point import propose

DIGITS = 36  # of an enclosure's centre
FAILURES = (
    InputError,
    InvalidCertificate,
    Undecided,
    ZeroDivisionError,
    OverflowError,
    np.linalg.LinAlgError,
)


class Proved(NamedTuple):
    witness: Document
    claims: Document


def texts(profile: Profile) -> list[list[str]]:
    return [list(map(exact_text, action)) for action in profile]


def accepted(game: Any, witness: Document, norm: str) -> Proved | None:
    try:
        return Proved(witness, preview_entry(game, witness, norm))
    except FAILURES:
        return None


def exact_witness(game: Any, profile: Profile, norm: str) -> Document:
    proof = propose(game, profile, norm)
    return {"point": texts(profile)} | ({"proof": proof} if proof else {})


def by_player(game: Game, values: Any) -> list[list[Any]]:
    remaining = iter(values)
    return [list(islice(remaining, len(player.variables))) for player in game.players]


def active_rows(actions: ActionSet, action: Sequence[float], tolerance: float) -> list[Row]:
    found = []
    for row in actions.rows:
        terms = [to_float(a) * action[k] for k, a in row.normal.items()]
        reach = sum(
            abs(to_float(a)) * min(1, float(actions.box[actions.variables[k]].magnitude))
            for k, a in row.normal.items()
        )
        if row.equality or to_float(row.bound) - sum(terms) <= tolerance * (reach + sum(map(abs, terms))):
            found.append(row)
    return found


def onto_face(actions: ActionSet, action: Sequence[fmpq], tolerance: float) -> list[Expr]:
    """A nearby point that meets exactly the linear constraints which the action nearly meets."""
    if actions.shape == "box":
        found: list[Expr] = []
        for x, symbol, (low, high) in zip(action, actions.variables, actions.limits, strict=True):
            a, b = map(float, actions.box[symbol])
            near = tolerance * min(b - a, 1 + abs(float(x)))
            found.append(low if float(x) - a <= near else high if b - float(x) <= near else x)
        return found
    rows = active_rows(actions, list(map(float, action)), tolerance)
    shift = Polyhedron(
        len(action), [Row(row.normal, row.bound - inner(row.normal, action), True) for row in rows]
    )
    if shift.empty:
        raise Undecided("the nearly active constraints do not meet")
    return [x + step for x, step in zip(action, shift.point(), strict=True)]


def snapped(game: Game, values: Sequence[fmpq], tolerance: float) -> Profile:
    actions = by_player(game, values)
    return [onto_face(p.actions, x, tolerance) for p, x in zip(game.players, actions, strict=True)]


def face_at(game: Game, problem: Problem, z: Any, tolerance: float = 1e-8) -> Face:
    """The face on which a numerical solution lies."""
    place = problem.floats.field.place
    weights = {
        (i, k): to_rational(weight)
        for i, player in enumerate(game.players)
        if player.actions.shape == "curved"
        for k in range(len(player.actions.curved_functions))
        if (weight := float(z[place[multiplier(i, k)]])) > tolerance
    }
    return face_of(
        game, snapped(game, list(map(to_rational, z[: problem.count].tolist())), tolerance), weights
    )


def prove(game: Any, problem: Problem, z: Any, norm: str) -> Proved | None:
    """The equilibrium at a numerical solution, if one can be proved."""
    for source in (_regular, _rounded):
        for tolerance in (1e-8, 1e-13) if source is _regular else (1e-9, 1e-6, 1e-3, 2e-2):
            check_deadline()
            with suppress(*FAILURES):
                for witness in source(game, problem, z, tolerance, norm):
                    if found := accepted(game, witness, norm):
                        return found
    return None


def _rounded(game: Any, problem: Problem, z: Any, tolerance: float, norm: str) -> Iterator[Document]:
    """Simple fractions close by: the one hope where the Jacobian is singular."""
    x = z[: problem.count].tolist()
    values = [nearest_fraction(a, int(0.5 / tolerance**0.5)) for a in x]
    if all(abs(float(a) - b) <= tolerance * (1 + abs(b)) for a, b in zip(values, x, strict=True)):
        yield exact_witness(game, snapped(formulas_of(game), values, 1e-13), norm)


def _regular(game: Any, problem: Problem, z: Any, tolerance: float, norm: str) -> Iterator[Document]:
    formulas = formulas_of(game)
    face = face_at(formulas, problem, z, tolerance)

    def profile(point: dict[Node, Expr]) -> Profile:
        return by_player(formulas, map(point.__getitem__, formulas.variables))

    if not face.moves:
        yield exact_witness(game, profile(face.centre), norm)
        return
    if face.field.affine is not None and all(isinstance(x, fmpq) for x in face.centre.values()):
        yield exact_witness(game, profile(_shifted(face.centre, face, _exact_step(face))), norm)
        return
    centre = _refined(face)
    values = [bounds(centre[x]).middle for x in formulas.variables]
    guess = [nearest_fraction(value, 10**12) for value in values]
    if all(abs(a - b) * 10**29 <= 1 + abs(b) for a, b in zip(guess, values, strict=True)):
        yield exact_witness(game, snapped(formulas, guess, 1e-13), norm)
    weights = [
        [i, k, str(centre[symbol])]
        for i, (player, side) in enumerate(zip(formulas.players, face.sides, strict=True))
        for k in range(len(player.actions.curved_functions) if side.curves else 0)
        if (symbol := multiplier(i, k)) in side.curves
    ]
    size = fmpq(10) ** int(np.log10(max(np.abs(z[: problem.count]).max(), 1e-30)))
    for digits in (24, 18, 28):
        witness = {"centre": texts(profile(centre)), "radius": str(size / 10**digits)}
        yield witness | ({"multipliers": weights} if weights else {})


def _shifted(point: dict[Node, Expr], face: Face, steps: Sequence[fmpq]) -> dict[Node, Expr]:
    point = dict(point)
    for move, step in zip(face.moves, steps, strict=True):
        for symbol, a in move.items():
            point[symbol] += a * step
    return point


def _exact_step(face: Face) -> list[fmpq]:
    """The Newton step of an affine field. Raises ZeroDivisionError if it is not unique."""
    field = face.field
    point: dict[Node, Any] = face.centre | {
        name: sum((a * face.centre[x] for x, a in weights.items()), ZERO)
        for name, weights in field.sums.items()
    }
    values = [sum((a * point[x] for x, a in row.items()), constant) for row, constant in field.affine or ()]
    right = [-sum((a * values[field.place[x]] for x, a in move.items()), ZERO) for move in face.moves]
    system: Any = linearised(field, face.moves)
    if system.is_diagonal and all(pivots := [row[k] for k, row in enumerate(system.d)]):
        if system.w:
            x = fmpq_mat([[r / pivot] for r, pivot in zip(right, pivots, strict=True)])
            y = capacitance(pivots, system.u, system.w, fmpq_mat).solve(fmpq_mat(system.w) * x)
            right = [r - a for r, a in zip(right, (fmpq_mat(system.u) * y).entries(), strict=True)]
        return [r / pivot for r, pivot in zip(right, pivots, strict=True)]
    if len(right) > MAX_DENSE:
        raise Undecided("too many unknowns")
    return dense(*system).solve(fmpq_mat([[r] for r in right])).entries()


def float_jacobian(face: Face) -> Any:
    """The Jacobian of the face's equations at its centre."""
    field, (d, u, w) = face.field, linearised(face.field, face.moves)
    if len(d) > 4 * MAX_DENSE:
        raise Undecided("too many unknowns")
    point = {x: to_float(value) for x, value in face.centre.items()}
    point |= {name: sum(float(a) * point[x] for x, a in own.items()) for name, own in field.sums.items()}
    values = evaluate([entry for row in (*map(dict.values, d), *u) for entry in row], point)
    places = [(i, k) for i, row in enumerate(d) for k in row]
    shared = np.array(values[len(places) :], dtype=float).reshape(len(d), len(w))
    matrix = shared @ np.array([list(map(float, row)) for row in w]).reshape(len(w), len(d))
    for place, value in zip(places, values, strict=False):
        matrix[place] += value
    if not np.isfinite(matrix).all():
        raise Undecided("the Jacobian is not finite")
    return matrix


@np.errstate(all="ignore")
def _refined(face: Face) -> dict[Node, Expr]:
    """The centre moved to within rounding of the solution, and just inside the active curved constraints."""
    inverse, field = np.linalg.inv(float_jacobian(face)), face.field
    equations = [field.component(move) for move in face.moves]
    size = max(abs(to_float(face.centre[x])) for move in face.moves for x in move) or 1.0
    unit = fmpq(10) ** (int(np.log10(size)) - DIGITS)
    curves = sum(len(side.curves) for side in face.sides)
    inward = np.zeros(len(equations))
    if curves:
        inward[-curves:] = 100 * float(unit) * np.abs(float_jacobian(face)[-curves:]).sum(axis=1)
    # Whole multiples of `unit` along the moves keep the point on its face, and its digits short.
    origin = _in_decimals(face, unit)
    for _ in range(12):
        ranges = field.ranges(cube(origin, (), ZERO), precision=PRECISION)
        step = -inverse @ (np.array([float(ranges(equation).middle) for equation in equations]) + inward)
        if not np.abs(step).max() < 1e-3 * size:
            raise Undecided("Newton's method does not settle")
        origin = _shifted(origin, face, [(to_rational(t) / unit).floor() * unit for t in step.tolist()])
        if np.abs(step).max() < 10 * float(unit):
            break
    return origin


def _in_decimals(face: Face, unit: fmpq) -> dict[Node, Expr]:
    """The centre with a decimal in each coordinate that only one move changes."""
    users = Counter(symbol for move in face.moves for symbol in move)
    steps = []
    for move in face.moves:
        x = next((x for x in move if users[x] == 1 and isinstance(face.centre[x], fmpq)), None)
        value: Any = ZERO if x is None else face.centre[x]
        steps.append(ZERO if x is None else ((value / unit).floor() * unit - value) / move[x])
    return _shifted(face.centre, face, steps)
