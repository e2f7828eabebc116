"""One entry of a list of equilibria: an exact point, an enclosed one, or a continuum."""

import json
from collections.abc import Sequence
from typing import Any

from robustcheck.check.certificate import require
from robustcheck.check.equilibria.field import formulas_of, once_per_game
from robustcheck.check.games.nash import is_thorough
from robustcheck.check.games.point import assess, located_at
from robustcheck.check.spelling import fields
from robustcheck.errors import shorten
from robustcheck.models.documents import Document, mapping, number, rational, text
from robustcheck.models.games.game import Profile


@once_per_game
def _previews(game: Any) -> dict[str, str]:
    """Claims by witness and norm, as text: a caller who alters what it was given cannot alter them."""
    return {}


def preview_entry(game: Any, witness: Document, norm: str) -> Document:
    """`derive_entry` for a search that is trying a witness out. The next derivation of it is free."""
    claims = derive_entry(game, witness, norm)
    _previews(game)[json.dumps([witness, norm])] = json.dumps(claims)
    return claims


def derive_entry(game: Any, witness: Any, norm: str) -> Document:
    """The claims about one equilibrium. Raises InvalidCertificate unless the witness proves one."""
    if (known := _previews(game)) and (kept := known.pop(json.dumps([witness, norm]), None)):
        return json.loads(kept)
    if "centre" in mapping(witness, "an equilibrium's witness"):
        return _enclosed(
            game, fields(witness, "an enclosure", ("centre", "radius"), ("multipliers", "thorough")), norm
        )
    witness = fields(witness, "an equilibrium's witness", (), ("point", "actions", "pieces", "proof"))
    require(
        len(witness.keys() - {"proof"}) == 1, "an equilibrium is given by one of point, actions and pieces"
    )
    extra = {}
    if "pieces" in witness:
        from robustcheck.check.equilibria.continuum import assess_continuum, mean

        pieces = [[read_profile(game, corner) for corner in piece] for piece in witness["pieces"]]
        require(pieces and all(pieces), "a continuum has no corners")
        profile, extra = mean(pieces[0]), {"continuum": assess_continuum(game, pieces)}
    elif "actions" in witness:
        require(game.kind == "finite", "only a finite game has numbered actions")
        require(all(type(k) is int for k in witness["actions"]), "actions are given by their places")
        profile = game.read_point(list(witness["actions"]))
    else:
        profile = read_profile(game, witness["point"])
    claims = assess(game, profile, norm, witness.get("proof", {}))
    require(claims["verdict"] in ("robust", "not-robust"), f"a listed point is {claims['verdict']}")
    return claims | extra


def read_profile(game: Any, actions: Sequence[Sequence[str]]) -> Profile:
    """A feasible profile from one list of exact numbers per player."""
    sizes = list(map(len, game.variable_names))
    shaped = all(isinstance(action, list) for action in actions) and list(map(len, actions)) == sizes
    require(shaped, f"a profile needs one list per player, of the lengths {shorten(sizes)}")
    if game.kind == "finite":
        return game.read_point(list(actions))
    profile = [[number(text(x, "a coordinate"), "a coordinate") for x in action] for action in actions]
    for player, action in zip(game.players, profile, strict=True):
        if player.actions.shape == "box":
            player.actions.require_member(action)
        else:
            require(
                player.actions.violation(action) is None, f"player {player.name} is outside the action set"
            )
    return profile


def _enclosed(game: Any, witness: Document, norm: str) -> Document:
    from robustcheck.check.equilibria.enclosed import assess_enclosed

    centre, formulas, multipliers = read_profile(game, witness["centre"]), formulas_of(game), {}
    for i, k, value in witness.get("multipliers", []):
        known = i in range(len(centre)) and k in range(len(formulas.players[i].actions.curved_functions))
        require(known and type(i) is type(k) is int, "a multiplier belongs to no curved constraint")
        require((i, k) not in multipliers, "a constraint has two multipliers")
        multipliers[i, k] = rational(value, "a multiplier")
    radius, thorough = rational(witness["radius"], "the radius"), is_thorough(witness, len(centre))
    claims = assess_enclosed(formulas, centre, multipliers, radius, norm, thorough)
    return claims | located_at(game, centre)
