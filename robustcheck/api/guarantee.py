"""Which step size and which start make learning converge, and how surely."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from flint import fmpq

from robustcheck.api.load import load_game
from robustcheck.api.quiet import quiet_floats
from robustcheck.api.result import Result
from robustcheck.check.certificate import Certificate
from robustcheck.errors import Undecided
from robustcheck.models.documents import Document
from robustcheck.models.learning.dynamics import default_regularizer
from robustcheck.models.learning.setup import Setup, setup_of
from robustcheck.search.learning.guarantee import certify_learning

if TYPE_CHECKING:
    from robustcheck.simulation.games.checks import Plan

MOST_TRIED = 4  # robust equilibria, when looking for the one that a given start leads to


class Candidate(NamedTuple):
    """A certified point: its claims, and its exact coordinates or those of its enclosure's centre."""

    claims: Document
    at: Any
    enclosure: Document | None = None


@quiet_floats()
def guarantee(
    model: Any,
    at: Any = None,
    *,
    confidence: Any = None,
    tolerance: Any = None,
    parameters: Mapping[str, Any] | None = None,
    **learning: Any,
) -> Result:
    """Prove how likely learning is to converge to a point of a game, and how fast; or that it cannot.

    `model` and `parameters` are as for `load`; `model` may be a result of `certify` or `find`. `at` defaults to
    the model's point, or else to the robust equilibrium of largest margin. `learning` takes `algorithm`,
    `regularizer`, `two_sided`, `feedback`, `noise`, `distribution`, `step_size`, `step_exponent`, `radius`,
    `radius_exponent`, `pivot`, and `start` or `dual_start`. A step size or start that is left out is solved
    for, to reach `confidence` (0.99). The steps to come within `tolerance` (0.001) are bounded too.
    """
    game = load_game(model, parameters)
    setup = setup_of(**learning | {"regularizer": learning.get("regularizer") or default_regularizer(game)})
    known = model if isinstance(model, Certificate) and not parameters else None
    if at is None and known and known.kind in ("point", "learning"):
        at, enclosure = known.question["point"], known.question.get("enclosure")
        return Result.of(certify_learning(game, at, setup, confidence, tolerance, enclosure))
    if at is not None or game.point is not None:
        return Result.of(certify_learning(game, at, setup, confidence, tolerance))
    if not (known and known.kind == "equilibria"):
        from robustcheck.api.find import find

        known = find(game, robust_only=True)
        known = known if known.claims["equilibria"] else find(game)
    if not (points := _points(known)):
        raise Undecided("no equilibrium was found; name a point, as in --at x=1,y=0")
    return Result.of(_first_guarantee(game, points, setup, confidence, tolerance)[1])


def _points(certificate: Certificate) -> list[Candidate]:
    """The certified points: the robust ones first, exact before enclosed, and then by falling margin."""
    if certificate.kind == "point":
        return [Candidate(certificate.claims, certificate.question["point"])]
    found = []
    for claims, witness in zip(
        certificate.claims["equilibria"], certificate.witness["equilibria"], strict=True
    ):
        at = witness.get("point") or witness.get("centre") or claims.get("strategies")
        if certificate.model.kind == "game":
            names = zip(certificate.model.variable_names, at or (), strict=False)
            at = claims["point"] | {k: x for own, action in names for k, x in zip(own, action, strict=True)}
        enclosure = {key: x for key, x in witness.items() if key != "centre"} if "centre" in witness else None
        found.append(Candidate(claims, at, enclosure))

    def firmness(point: Candidate) -> tuple[bool, bool, bool, fmpq]:
        lower = point.claims.get("margin", {}).get("lower", "0")
        robust = point.claims["verdict"] == "robust"
        return robust, robust and not point.enclosure, lower == "inf", fmpq(0 if lower == "inf" else lower)

    return sorted(found, key=firmness, reverse=True)


def _first_guarantee(
    game: Any, points: list[Candidate], setup: Setup, confidence: Any = None, tolerance: Any = None
) -> tuple[Document, Certificate]:
    """The first robust point for which some probability is proved, or else the first point."""
    tried, robust = [], [point for point in points if point.claims["verdict"] == "robust"]
    for claims, at, enclosure in robust[:MOST_TRIED] or points[:1]:
        tried.append((claims, certify_learning(game, at, setup, confidence, tolerance, enclosure)))
        if tried[-1][1].claims.get("probability", "0") != "0":
            return tried[-1]
    return tried[0]


def plan(game: Any, certificate: Certificate, setup: Setup, norm: str) -> "Plan":
    """What a simulation should run and test, given the certificate of a point or of a list of equilibria."""
    from robustcheck.simulation.games.checks import Plan
    from robustcheck.simulation.games.play import DEFAULT_STEP_SIZE

    points = _points(certificate)
    if setup.step_size is None and not (points and points[0].claims["verdict"] == "robust"):
        setup = setup.changed(step_size=DEFAULT_STEP_SIZE)
    if not points:
        return Plan.of(game, setup, None, None, norm)
    claims, learning = _first_guarantee(game, points, setup)
    return Plan.of(game, setup, claims, learning, norm)
