"""Gathers the witnesses for one point, and has the checker decide."""

from contextlib import suppress
from typing import Any

from robustcheck.check.certificate import Certificate, issue
from robustcheck.check.games.margin import needs_witness
from robustcheck.check.games.nash import MAX_THOROUGH
from robustcheck.errors import InputError, Undecided
from robustcheck.formulas.printing import exact_text
from robustcheck.models.documents import Document, point_data
from robustcheck.models.games.game import Profile
from robustcheck.models.games.tangents import View
from robustcheck.search.games.deviations import better_action


def _may_need_witness(game: Any) -> bool:
    return game.kind == "game" and any(
        player.actions.shape in ("polytope", "curved") for player in game.players
    )


def propose(game: Any, profile: Profile, norm: str) -> Document:
    """The witness that `assess` needs: empty, unless some player's cone has no short list of rays."""
    try:
        hard = list(filter(needs_witness, game.views(profile))) if _may_need_witness(game) else []
    except Undecided:  # The checker will meet the same obstacle, and report it.
        return {}
    return {"cones": {view.player: _cone_witness(view, norm) for view in hard}} if hard else {}


def _cone_witness(view: View, norm: str) -> Document:
    from robustcheck.search.games.apex import apex_witness
    from robustcheck.search.games.rounding import verdict_of

    with suppress(InputError):  # A number is beyond floating point.
        if (witness := apex_witness(view, norm)) and verdict_of(view, norm, witness) == "robust":
            return witness
    from robustcheck.search.games.conic import conic_witness

    return conic_witness(view, norm)


def stated_point(game: Any, at: Any) -> Any:
    """A user's point as a certificate's question stores it."""
    if game.kind == "finite":
        return [[exact_text(p) for p in mix] for mix in game.read_point(at)]
    return point_data(at)


def certify_point(game: Any, at: Any, norm: str) -> Certificate:
    """The certificate for `at`, or for the model's own point if `at` is None."""
    point = stated_point(game, at)
    question = {"point": point, "norm": norm}
    witness = propose(game, game.read_point(point), norm) if _may_need_witness(game) else {}
    certificate = issue("point", game, question, witness)
    if certificate.claims["nash"] == "global":
        return certificate
    profile, more = game.read_point(point), {}
    if game.kind == "game" and (deviation := better_action(game, profile, certificate.claims)):
        more["deviation"] = deviation
    if certificate.claims["verdict"] == "not-equilibrium":
        from robustcheck.search.equilibria.nearby import propose_nearby

        if nearby := propose_nearby(game, profile, norm):
            more["nearby"] = nearby
    if more:
        return issue("point", game, question, witness | more)
    if may_be_global(game, certificate.claims):
        thorough = issue("point", game, question, witness | {"thorough": True})
        return thorough if thorough.claims["nash"] == "global" else certificate
    return certificate


def may_be_global(game: Any, claims: Document) -> bool:
    """Whether a `thorough` witness could prove what these claims leave open."""
    if claims["nash"] not in ("local", "undecided") or "margin" not in claims:
        return False
    pairs = zip(game.variable_names, claims["players"], strict=True)
    is_scalar = all(len(names) == 1 or entry["nash"] == "global" for names, entry in pairs)
    return is_scalar and len(claims["players"]) <= MAX_THOROUGH
