"""Finds a game's equilibria, chooses an argument that no robust one is missing, and has the checker decide."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from math import prod
from typing import Any

from flint import fmpq

from robustcheck.check.certificate import Certificate, issue
from robustcheck.check.equilibria.census import TooManyVertices, advance, census_of
from robustcheck.check.equilibria.distinct import places
from robustcheck.check.equilibria.entry import read_profile
from robustcheck.check.equilibria.meter import OutOfTime, deadline
from robustcheck.check.equilibria.monotone import modulus
from robustcheck.check.equilibria.ridges import may_have_ridge
from robustcheck.check.equilibria.rule import is_cornerless, strict_profiles
from robustcheck.check.games.point import located_at
from robustcheck.errors import Undecided
from robustcheck.models.documents import Document
from robustcheck.search.equilibria.bimatrix import nash_pieces
from robustcheck.search.equilibria.fragile import Collection, only_equilibrium
from robustcheck.search.equilibria.pieces import components, witness_of
from robustcheck.search.equilibria.polish import FAILURES, Proved, accepted, exact_witness
from robustcheck.search.games.deviations import better_action
from robustcheck.search.games.point import may_be_global

MAX_BIMATRIX_ACTIONS = 20  # of both players together
MAX_SUPPORTS = 4_000  # combinations, with three or more players
MAX_FRAGILE = 200  # from the numerical search
CROWD = 2_000  # robust equilibria, past which the others are not looked for
DEVIATIONS = 12  # entries for which a profitable faraway move is looked for


@dataclass
class Job:
    """One search, and what it has so far. `budget` is in seconds, and `limit` counts listed equilibria."""

    game: Any
    norm: str
    budget: float
    limit: int
    robust_only: bool = False
    progress: Callable[[float], None] | None = None
    found: list[Proved] = field(default_factory=list)
    witness: Document = field(default_factory=dict)
    start: float = field(default_factory=time.monotonic)

    def gap(self, name: str) -> None:
        if name not in (gaps := self.witness.setdefault("gaps", [])):
            gaps.append(name)

    def go_on(self, count: int, share: float = 1.0) -> bool:
        """Whether there is room for more than `count` equilibria, and time within this share of the budget."""
        if count >= self.limit:
            self.gap("limit")
        elif time.monotonic() - self.start > self.budget * share:
            self.gap("time")
        else:
            return True
        return False

    @contextmanager
    def until(self, share: float) -> Iterator[None]:
        """Break off what is done inside, even in the middle of a step, once this share of the budget is spent."""
        token = deadline.set(self.start + self.budget * share)
        try:
            yield
        except OutOfTime:
            self.gap("time")
        finally:
            deadline.reset(token)

    def has_time_to_prove(self, count: int) -> bool:
        """Whether to go on from `count` proofs of robust equilibria. The first few are always given."""
        return count < min(DEVIATIONS, self.limit) or self.go_on(count, share=1.5)

    def keep(self, witness: Document) -> bool:
        if proved := accepted(self.game, witness, self.norm):
            self.found.append(proved)
        return bool(proved)


def find_equilibria(job: Job) -> Certificate:
    (_finite if job.game.kind == "finite" else _formulas)(job)
    if job.robust_only and job.witness.get("argument") != "monotone":
        job.found = [found for found in job.found if found.claims["verdict"] == "robust"]
    _drop_repeats(job)
    if job.game.kind == "game":
        if job.witness.get("argument") != "monotone" and may_have_ridge(job.game):
            job.witness.pop("argument", None)
            job.gap("kink")
        job.found.sort(key=_rank)
        for k in range(min(DEVIATIONS, len(job.found))):
            if time.monotonic() - job.start < 1.5 * job.budget:
                job.found[k] = _with_nash_settled(job, job.found[k])
    witness = {"equilibria": [found.witness for found in job.found]} | job.witness
    return issue("equilibria", job.game, {"norm": job.norm}, witness)


def _drop_repeats(job: Job) -> None:
    """Keep the first of the entries that the checker cannot tell apart."""
    kept: dict[Any, Proved] = {}
    for key, found in zip(places(job.game, job.found), job.found, strict=True):
        kept.setdefault(key, found)
    job.found = list(kept.values())
    if job.game.kind == "game" and job.witness.get("argument") == "vertices":
        robust = sum(found.claims["verdict"] == "robust" for found in job.found)
        if robust < len(census_of(job.game).robust):
            del job.witness["argument"]
            job.gap("close")


def _rank(found: Proved) -> tuple[Any, ...]:
    claims = found.claims
    return claims["verdict"] != "robust", claims["nash"] == "no", list(map(fmpq, claims["point"].values()))


def _with_nash_settled(job: Job, found: Proved) -> Proved:
    """The entry with a better action far away, or with a proof that there is none, if either is found."""
    witness, proof = found.witness, found.witness.get("proof", {})
    if found.claims["nash"] in ("global", "no"):
        return found
    with suppress(*FAILURES):
        profile = read_profile(job.game, witness["point"]) if "point" in witness else None
        if profile and (move := better_action(job.game, profile, found.claims)):
            return accepted(job.game, witness | {"proof": proof | {"deviation": move}}, job.norm) or found
    if may_be_global(job.game, found.claims):
        more = {"thorough": True} if "centre" in witness else {"proof": proof | {"thorough": True}}
        if (thorough := accepted(job.game, witness | more, job.norm)) and thorough.claims["nash"] == "global":
            return thorough
    return found


def _finite(job: Job) -> None:
    game, strict = job.game, strict_profiles(job.game)
    if all(job.has_time_to_prove(count) and job.keep({"actions": list(a)}) for count, a in enumerate(strict)):
        job.witness["argument"] = "vertices"
    if job.robust_only:
        job.gap("skipped")
    elif len(game.shape) == 2 and sum(game.shape) <= MAX_BIMATRIX_ACTIONS and (pieces := nash_pieces(game)):
        listed = [found.claims["strategies"] for found in job.found]
        for witness in map(witness_of, components(pieces)):
            if witness.get("point") not in listed and job.go_on(len(job.found)) and not job.keep(witness):
                job.gap("unproved")
    elif max(game.shape) <= 12 and prod(2**count - 1 for count in game.shape) <= MAX_SUPPORTS:
        _numerical(job)
    else:
        job.gap("large")


def _formulas(job: Job) -> None:
    game = job.game
    strength = only = None
    with job.until(0.5), suppress(*FAILURES):  # The vertices may be quick where the Jacobian is not.
        strength = modulus(game)
    with job.until(1):
        only = None if strength is None else only_equilibrium(game, job.norm)
    if only:
        job.found.append(only)
        if strength or only.claims["verdict"] == "robust":
            job.witness["argument"] = "monotone"
            return
    is_curved = any(player.actions.shape == "curved" for player in game.players)
    if is_curved and any(is_cornerless(player.actions) for player in game.players):
        job.witness["argument"] = "cornerless"
    elif not job.found and not is_curved:
        _vertices(job)
    if (job.robust_only and "argument" in job.witness and strength is None) or len(job.found) > CROWD:
        job.gap("skipped")
    else:
        _numerical(job, is_convex=strength is not None)
    if strength is not None and job.found:
        job.witness["argument"] = "monotone"
        if strength or job.found[0].claims["verdict"] == "robust":
            job.witness = {"argument": "monotone"}
    elif is_curved and "argument" not in job.witness:
        job.gap("curved")


def _vertices(job: Job) -> None:
    game, census = job.game, None
    try:
        with job.until(1):
            census = census_of(game)
            for done in advance(game, census):
                if job.progress:
                    job.progress(done)
                if not job.go_on(len(census.robust) - 1, share=0.9):
                    break
    except TooManyVertices:
        job.gap("vertices")
    except Undecided:
        job.gap("work")
    except FAILURES:
        job.gap("numbers")
    if census is None:
        return
    for count, profile in enumerate(census.robust):
        if not job.has_time_to_prove(count):
            break
        if (
            not job.keep(exact_witness(game, profile, job.norm))
            or job.found[-1].claims["verdict"] != "robust"
        ):
            job.gap("unproved")
    if census.doubts:
        job.gap("doubt")
        job.witness["doubtful"] = [located_at(game, profile)["point"] for profile, _ in census.doubts[:3]]
    elif census.finished and sum(f.claims["verdict"] == "robust" for f in job.found) == len(census.robust):
        job.witness["argument"] = "vertices"


def _numerical(job: Job, is_convex: bool = False) -> None:
    job.gap("skipped" if job.robust_only else "sampled")
    try:
        collection = Collection(job.game, job.norm, job.found, is_convex)
    except OverflowError:  # A coordinate is beyond floating point.
        return
    with job.until(1), suppress(*FAILURES):
        if job.go_on(len(job.found)):
            most = len(job.found) + MAX_FRAGILE
            collection.search(lambda count: count < most and job.go_on(count), "argument" not in job.witness)
    job.found = collection.entries()
    for gap in collection.gaps:
        job.gap(gap)
    if collection.unproved:
        job.gap("unproved")
        names = [name for own in job.game.variable_names for name in own]
        points = [dict(zip(names, (f"{a:.9g}" for a in x), strict=True)) for x in collection.unproved[:3]]
        job.witness["unproved"] = points
