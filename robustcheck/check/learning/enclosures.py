"""Learning at an equilibrium that is known only by an enclosure, where Proposition 3 alone can apply."""

from typing import Any

from robustcheck.check.certificate import NOTE
from robustcheck.check.equilibria.entry import derive_entry
from robustcheck.check.equilibria.faces import face_of
from robustcheck.check.equilibria.field import formulas_of
from robustcheck.check.learning.obstacles import is_restless
from robustcheck.check.spelling import fields
from robustcheck.formulas.printing import exact_text
from robustcheck.models.documents import Document
from robustcheck.models.games.game import Profile
from robustcheck.models.learning.dynamics import Dynamics

INEXACT = (
    "the equilibrium is known only by an enclosure. A guarantee needs exact coordinates, and failure is "
    "proved only under gradient noise with a constant step, inside a face"
)


def enclosed_claims(dynamics: Dynamics, centre: Profile, enclosure: Any) -> Document:
    """The claims about the equilibrium that `enclosure` proves to lie next to `centre`.

    It lies in the centre's face of the linear constraints, and strictly inside every curved constraint that
    has no multiplier. So a player without multipliers can move both ways along each line of that face.
    """
    game, enclosure = dynamics.game, fields(enclosure, "question.enclosure", ("radius",), ("multipliers",))
    entry = derive_entry(game, enclosure | {"centre": [list(map(exact_text, own)) for own in centre]}, "2")
    known = {"equilibrium": entry["verdict"], "enclosure": entry["radius"]}
    curved = [i for i, _, _ in enclosure.get("multipliers", [])]
    for i, side in enumerate(face_of(formulas_of(game), centre, {}).sides):
        if is_restless(dynamics.setup) and side.lines and i not in curved:
            refuted = {"verdict": "refuted", "basis": "proposition-3", "probability": "0"}
            return refuted | known | {"player": game.player_names[i]}
    return {"verdict": "undecided", **known, NOTE: INEXACT}
