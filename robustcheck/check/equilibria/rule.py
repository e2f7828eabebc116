"""The rule for certificates of kind "equilibria": each listed one exists, and no robust one is missing."""

from collections.abc import Iterable, Sequence
from typing import Any

from robustcheck.check.certificate import require
from robustcheck.check.equilibria.distinct import places
from robustcheck.check.equilibria.entry import derive_entry
from robustcheck.check.equilibria.field import once_per_game
from robustcheck.check.equilibria.gaps import note_on_gaps
from robustcheck.check.equilibria.ridges import may_have_ridge
from robustcheck.check.games.point import located_at
from robustcheck.check.spelling import fields, word
from robustcheck.errors import InvalidCertificate, shorten
from robustcheck.formulas.reals import Evaluation, sign
from robustcheck.models.documents import Document
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.game import Profile
from robustcheck.models.games.norms import DUAL

ARGUMENTS = ("vertices", "monotone", "cornerless")


def derive(game: Any, question: Document, witness: Document) -> Document:
    require(game.kind in ("game", "finite"), "only a game has a list of equilibria")
    norm = word(fields(question, "question", ("norm",))["norm"], "question.norm", DUAL)
    witness = fields(witness, "witness", ("equilibria",), ("argument", "gaps", "doubtful", "unproved"))
    require(isinstance(witness["equilibria"], list), "the witness has no list of equilibria")
    entries = [derive_entry(game, entry, norm) for entry in witness["equilibria"]]
    keys = places(game, list(zip(witness["equilibria"], entries, strict=True)))
    require(len(set(keys)) == len(keys), "two entries may be the same equilibrium, listed twice")
    claims: Document = {"complete": "argument" in witness, "unique": False}
    if claims["complete"]:
        argument = word(witness["argument"], "witness.argument", ARGUMENTS)
        require(
            game.kind == "game" or argument == "vertices", "a finite game is covered by its pure profiles"
        )
        if game.kind == "game" and argument != "monotone":
            require(not may_have_ridge(game), "a kink may hold a robust equilibrium away from the vertices")
        if argument == "monotone":
            claims["unique"] = _by_monotonicity(game, entries)
        elif argument == "cornerless":
            require(any(is_cornerless(p.actions) for p in game.players), "every action set may have a corner")
        else:
            _by_vertices(game, [entry for entry in entries if entry["verdict"] == "robust"])
    return claims | note_on_gaps(game, witness) | {"equilibria": entries}


def _key(point: Document) -> tuple[str, ...]:
    return tuple(point.values())


def _by_monotonicity(game: Any, entries: Sequence[Document]) -> bool:
    """Whether the equilibrium is unique. In a monotone game a robust one always is, so none can be missing."""
    from robustcheck.check.equilibria.monotone import modulus

    require(entries, "monotonicity proves nothing until an equilibrium is listed")
    require((strength := modulus(game)) is not None, "the game is not proved to be monotone")
    return bool(strength) or entries[0]["verdict"] == "robust"


def _by_vertices(game: Any, robust: Sequence[Document]) -> None:
    """Over polytopes a robust equilibrium is a vertex, so the robust vertices must be exactly those listed."""
    found: Sequence[Any]
    profiles: Iterable[Profile]
    if game.kind == "finite":
        found = strict_profiles(game)
        profiles = map(game.pure, found)
    else:
        from robustcheck.check.equilibria.census import advance, census_of

        census = census_of(game)
        for _ in advance(game, census):
            if census.doubts or len(census.robust) > len(robust):
                break
        found, profiles = census.robust, census.robust
        require(not census.doubts, f"a vertex is not settled: {census.doubts and census.doubts[0][1]}")
    listed = {_key(entry["point"]) for entry in robust}
    for profile in profiles:
        point = located_at(game, profile)["point"]
        if _key(point) not in listed:
            raise InvalidCertificate(f"a robust equilibrium is missing: {shorten(point, 200)}")
    require(len(found) == len(robust), f"there are {len(found)} robust equilibria, not {len(robust)}")


@once_per_game
def strict_profiles(game: Any) -> list[tuple[int, ...]]:
    return game.strict_profiles()


def is_cornerless(actions: ActionSet) -> bool:
    """Whether the tangent cone holds a line at every point, as a disc's does.

    It does when there are fewer constraints than variables, all smooth, and one point meets the curved ones
    strictly: the cone is then that of the active gradients, and some line is orthogonal to them all.
    """
    functions: list[Any] = [curve.function for curve in actions.curves]
    if actions.cones or not functions or any(g.kinked or g.partial for g in functions):
        return False
    if len(actions.rows) + len(actions.curves) >= len(actions.variables):
        return False
    middle = [actions.box[symbol].middle for symbol in actions.variables]
    value = Evaluation(dict(zip(actions.variables, middle, strict=True)))
    return actions.violation(middle) is None and all(sign(value(g)) < 0 for g in functions)
