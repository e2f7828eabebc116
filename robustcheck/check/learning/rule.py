"""The rule for certificates of kind "learning": does this way of learning converge to this point?"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from flint import fmpq

from robustcheck.check.certificate import NOTE, require
from robustcheck.check.games.point import located_at
from robustcheck.check.learning.convergence import Basin
from robustcheck.check.learning.lamperti import lamperti
from robustcheck.check.learning.obstacles import obstacle
from robustcheck.check.learning.standings import Standing, decisive, standings
from robustcheck.check.spelling import fields
from robustcheck.errors import InputError, Undecided
from robustcheck.models.documents import Document, rational
from robustcheck.models.games.game import Profile
from robustcheck.models.learning.dynamics import Dynamics
from robustcheck.models.learning.setup import read_setup

NO_REGION = (
    "no region around the point was found that holds the start and on which every move is proved to lose; "
    "start closer, or leave the start open"
)
NO_START = (
    "no region around the point was found on which every move is proved to lose; the payoff may have a kink "
    "there, or the step and start that the noise calls for may lie beyond 10^±250"
)
NO_REGION_MD = "mirror descent is covered only where bounded noise cannot undo a step; use FTRL"
LOW_BOUND = "the proved probability is below the confidence; take a smaller step or start closer"
NOT_ROBUST = (
    "the point is not robust, so no guarantee applies. That alone does not mean that learning fails, which "
    "is proved only under gradient noise with a constant step, inside a face or by Lamperti's test"
)


class Question(NamedTuple):
    dynamics: Dynamics
    profile: Profile
    confidence: fmpq | None
    tolerance: fmpq


def read_question(game: Any, question: Document) -> Question:
    require(game.kind in ("game", "finite"), "learning guarantees are about games")
    question = fields(question, "question", ("point", "learning", "tolerance"), ("confidence", "enclosure"))
    confidence = rational(question["confidence"], "confidence") if "confidence" in question else None
    if confidence is not None and not 0 < confidence <= 1 - fmpq(1, 10**9):
        raise InputError("confidence must be above 0 and at most 0.999999999, as in 0.99")
    if (tolerance := rational(question["tolerance"], "tolerance")) < 0 or tolerance.height_bits() > 1000:
        raise InputError("tolerance must be at least 0, with at most 300 digits")
    dynamics = Dynamics(game, read_setup(question["learning"]))
    dynamics.validate()
    return Question(dynamics, game.read_point(question["point"]), confidence, tolerance)


def derive(game: Any, question: Document, witness: Document) -> Document:
    asked = read_question(game, question)
    witness, equilibrium = fields(witness, "witness", ("point",), ("region", "running")), "undecided"
    require(witness.get("running", True) is True, "running is true or left out")
    if "enclosure" in question:
        from robustcheck.check.learning.enclosures import enclosed_claims

        require(witness == {"point": {}}, "an enclosed equilibrium takes no witness")
        return enclosed_claims(asked.dynamics, asked.profile, question["enclosure"]) | located_at(
            game, asked.profile
        )
    try:
        players = standings(asked.dynamics, asked.profile, witness["point"])
        equilibrium = decisive(players).verdict
        claims = _decide(asked, players, witness.get("region"), "running" in witness)
    except Undecided as reason:
        claims = {"verdict": "undecided", NOTE: str(reason)}
    return (
        {"verdict": claims["verdict"], "equilibrium": equilibrium} | located_at(game, asked.profile) | claims
    )


def _decide(asked: Question, players: Sequence[Standing], region: Any, running: bool) -> Document:
    dynamics, _, confidence, tolerance = asked
    if found := obstacle(dynamics.setup, players):
        return {"verdict": "refuted", "basis": found[0], "probability": "0", "player": found[1]}
    point = decisive(players)
    if point.verdict == "not-robust":
        if (claims := lamperti(dynamics, players)) is None:
            raise Undecided(NOT_ROBUST)
        return {"basis": "lamperti", **claims}
    if point.verdict != "robust":
        raise Undecided(
            point.reason or "the point is no equilibrium, which rules out FTRL but not this setup"
        )
    basin = Basin(dynamics, players, running)
    if region is None:
        noisy = dynamics.setup.noise or dynamics.setup.feedback == "payoff"
        reason = NO_START if dynamics.scores is None else NO_REGION
        raise Undecided(NO_REGION_MD if noisy and any(basin.eager) else reason)
    claims = basin.claims(region, tolerance)
    claims = {"basis": "theorem-4" if dynamics.setup.feedback == "payoff" else "theorem-2", **claims}
    if (probability := fmpq(claims["probability"])) > 0 and probability >= (confidence or 0):
        return {"verdict": "converges", **claims}
    return {"verdict": "undecided", NOTE: LOW_BOUND, **claims}
