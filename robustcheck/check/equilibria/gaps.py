"""What a search may say that it left out. None of it is a claim, and a witness cannot choose the words."""

import re
from typing import Any

from robustcheck.check.certificate import NOTE, require
from robustcheck.check.spelling import word
from robustcheck.models.documents import Document, mapping, text

NUMERAL = re.compile(r"[-+./0-9e]+")
GAPS = {
    "time": "The time budget ran out; raise it with --budget.",
    "limit": "The list was cut at its limit; raise it with --limit.",
    "curved": "An action set is curved: its corners and apexes were searched numerically, and some may be missed.",
    "vertices": "An action set has too many vertices to go through.",
    "work": "Going through the vertices takes more work than a certificate may ask of its checker.",
    "numbers": "A number at a vertex is too large to hold exactly.",
    "doubt": "At some vertex that could not be ruled out, a payoff has a kink, an infinite slope or too long a "
    "number, or a sign could not be decided; `robustcheck certify --at` there gives the cause.",
    "kink": "A payoff has a kink, at which a point may be held firm without being a vertex. The theory needs a "
    "gradient, so such points are not listed; a variable for each piece, with linear constraints, removes the kink.",
    "close": "Some robust equilibria agree to 20 digits, and only one of them is listed.",
    "skipped": "Equilibria that are not robust were not searched for.",
    "large": "Mixed and non-strict equilibria, which are never robust, were not searched for in a game this large.",
    "sampled": "Equilibria that are not robust come from a numerical search, which may miss some.",
    "partial": "A continuum has too many corners to list, so only a part of it is shown.",
    "curve": "Many solutions seem to lie on one curved continuum, and a single point of it is listed.",
    "unproved": "Some numerical solutions could not be proved, and are not listed.",
}


def note_on_gaps(game: Any, witness: Document) -> Document:
    """The note that the fields `gaps`, `doubtful` and `unproved` call for, if any."""
    names = {name for own in game.variable_names for name in own}
    for point in (*witness.get("doubtful", ()), *witness.get("unproved", ())):
        for name, value in mapping(point, "a point of the witness").items():  # These are printed.
            require(
                name in names and NUMERAL.fullmatch(text(value, name)), "a point of the witness is malformed"
            )
    gaps = [GAPS[word(gap, "witness.gaps", GAPS)] for gap in witness.get("gaps", [])]
    return {NOTE: " ".join(gaps)} if gaps else {}
