"""Does a point survive in another game?"""

from typing import Any

from robustcheck.api.load import load_game, point_of
from robustcheck.api.quiet import quiet_floats
from robustcheck.api.result import Result
from robustcheck.check.certificate import issue
from robustcheck.check.games.comparison import require_comparable
from robustcheck.models.games.norms import read_norm
from robustcheck.search.games.point import propose, stated_point


@quiet_floats()
def compare(model: Any, other: Any, at: Any = None, *, norm: Any = 2) -> Result:
    """Bound the distance (13) between two games, and decide a point of the first in both.

    The verdict is "survives", "destroyed" or "undecided". `within_margin` is true when the distance alone
    proves survival, by Theorem 1.
    """
    at = point_of(model, at)
    game, rival, norm = load_game(model), load_game(other), read_norm(norm)
    point = stated_point(game, at)
    profile = game.read_point(point)
    require_comparable(game, rival, profile)
    witness = {"original": propose(game, profile, norm), "other": propose(rival, profile, norm)}
    return Result.of(
        issue("comparison", game, {"point": point, "norm": norm, "other": rival.document()}, witness)
    )
