"""The rule for certificates of kind "comparison": does a point survive in another game, and how far is that?"""

from typing import Any

from flint import fmpq

from robustcheck.check.games.distance import distance
from robustcheck.check.games.point import assess
from robustcheck.check.spelling import fields, word
from robustcheck.errors import InputError, located
from robustcheck.formulas.printing import exact_text
from robustcheck.models.documents import Document
from robustcheck.models.games.game import Profile
from robustcheck.models.games.norms import DUAL
from robustcheck.models.loading import from_document

_VERDICTS = {"global": "survives", "local": "survives", "no": "destroyed", "undecided": "undecided"}


def require_comparable(game: Any, other: Any, profile: Profile) -> None:
    if other.kind not in ("game", "finite") or game.variable_names != other.variable_names:
        raise InputError(
            "the two games must have the same players with the same variables, in the same order"
        )
    with located("the other game"):
        if other.kind == "finite":
            other.read_point([list(map(exact_text, mix)) for mix in profile])
            return
        for player, action in zip(other.players, profile, strict=True):
            with located(f"player {player.name}"):
                player.actions.require_member(action)


def derive(game: Any, question: Document, witness: Document) -> Document:
    question = fields(question, "question", ("point", "norm", "other"))
    witness = fields(witness, "witness", ("original", "other"))
    profile, norm, other = (
        game.read_point(question["point"]),
        word(question["norm"], "question.norm", DUAL),
        from_document(question["other"]),
    )
    require_comparable(game, other, profile)
    before = assess(game, profile, norm, witness["original"])
    with located("the other game"):
        after = assess(other, profile, norm, witness["other"])
    gap = distance(game, other, profile, DUAL[norm])
    margin = before["margin"]["lower"] if before["verdict"] == "robust" else "0"
    return {
        "verdict": _VERDICTS[after["nash"]],
        "distance": gap and {"norm": DUAL[norm], "lower": str(gap.low), "upper": str(gap.high)},
        "within_margin": gap is not None and gap.bounded and (margin == "inf" or gap.high < fmpq(margin)),
        "original": before,
        "other": after,
    }
