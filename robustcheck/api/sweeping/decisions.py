"""The verdict and margin of one model, from the checker's rules."""

import math
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from flint import fmpq

from robustcheck.api.certify import certify
from robustcheck.check.certificate import NOTE
from robustcheck.check.games.findings import margin_claim, weakest
from robustcheck.check.games.margin import needs_witness, player_margin
from robustcheck.check.games.point import VERDICTS, assess
from robustcheck.errors import Undecided

LARGEST = fmpq(int(sys.float_info.max))
FEW_VARIABLES = 6  # Up to here, going through the vertices is quicker than solving for an equilibrium.


class Decision(NamedTuple):
    """`subject` is the model or its certificate, and `limits` the certified points that runs may tend to."""

    verdict: str
    margin: str | None
    detail: str
    subject: Any
    limits: Sequence[Sequence[Any]] = ()
    complete: bool = True  # No robust equilibrium can have been missed.


def as_float(exact: str | None) -> float | None:
    """A margin past the range of floats becomes the largest of them."""
    if exact is None or exact == "inf":
        return None if exact is None else math.inf
    return float(min(fmpq(exact), LARGEST))


def at_point(game: Any, profile: Any, norm: str) -> Decision:
    """The margin rule alone, without the proof of a global Nash equilibrium that `certify` adds."""
    views, limits = list(game.views(profile)), [[x for action in profile for x in action]]
    if any(map(needs_witness, views)):
        from robustcheck.search.games.point import propose

        claims = assess(game, profile, norm, propose(game, profile, norm))
        detail = (claims.get("binding") or {}).get("player") or claims.get(NOTE, "")
        return Decision(claims["verdict"], claims.get("margin", {}).get("lower"), detail, game, limits)
    findings = [player_margin(view, norm) for view in views]
    k = min(range(len(views)), key=lambda k: VERDICTS.index(findings[k].verdict))
    if (verdict := findings[k].verdict) == "robust":
        with suppress(Undecided):
            k = weakest([finding.upper for finding in findings])
    margin = margin_claim(findings, norm)["lower"] if verdict in ("robust", "not-robust") else None
    return Decision(verdict, margin, findings[k].reason or views[k].player * (margin != "inf"), game, limits)


def found(game: Any, norm: str, with_limits: bool) -> Decision:
    """Robust if some equilibrium is, with the largest margin; not robust if it is proved that none is."""
    vertices = _robust_vertices(game)
    if vertices or (vertices is not None and not with_limits):
        points = [at_point(game, profile, norm) for profile in vertices]
        margins, limits = [point.margin for point in points], [point.limits[0] for point in points]
        complete, note = True, ""
    else:
        from robustcheck.api.find import find

        claims = find(game, norm=norm, robust_only=True, progress=False).claims
        robust = [entry for entry in claims["equilibria"] if entry["verdict"] == "robust"]
        margins = [entry["margin"]["lower"] for entry in robust]
        limits = [list(map(fmpq, entry["point"].values())) for entry in robust or claims["equilibria"]]
        complete, note = claims["complete"], claims.get(NOTE, "")
    if not margins and not complete:
        return Decision("undecided", None, note, game, limits)
    margin = max(margins, key=lambda lower: as_float(lower) or 0, default="0")
    count = f"{'' if complete else 'at least '}{len(margins)} robust"
    return Decision("robust" if margins else "not-robust", margin, count, game, limits, complete)


def _robust_vertices(game: Any) -> list[Any] | None:
    """All the robust equilibria of a small game over polytopes, by the checker's own census; otherwise None."""
    from robustcheck.check.equilibria.census import advance, census_of
    from robustcheck.check.equilibria.ridges import may_have_ridge

    if game.kind == "game" and len(game.variables) <= FEW_VARIABLES and not may_have_ridge(game):
        with suppress(Undecided):
            census = census_of(game)
            for _ in advance(game, census):
                pass
            return census.robust if census.finished and not census.doubts else None
    return None


def certified(model: Any) -> Decision:
    result = certify(model)
    claims = result.claims
    if model.kind == "network":
        count = sum(pair["verdict"] == "robust" for pair in claims["pairs"])
        margin = {"robust": claims["gap"], "not-robust": "0"}.get(claims["verdict"])
        return Decision(claims["verdict"], margin, f"{count} of {len(claims['pairs'])} pairs robust", result)
    failed = " ".join(claims["failed"])
    detail = f"fails {failed}" if failed else f"convergence: {claims['convergence']}"
    if claims["verdict"] == "undecided":
        left = [clause for clause, state in claims["assumptions"].items() if state == "undecided"]
        detail = f"open {' '.join(left)}"
    box = [claims["limit"][name] for name in model.names] if claims.get("limit") else None
    limits = [[(fmpq(low) + fmpq(high)) / 2 for low, high in box]] if box else []
    return Decision(claims["verdict"], None, detail, model, limits)
