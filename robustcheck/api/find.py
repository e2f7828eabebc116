"""List a game's equilibria."""

from collections.abc import Mapping
from typing import Any

from robustcheck.api.arguments import read_count, read_seconds
from robustcheck.api.load import load
from robustcheck.api.quiet import quiet_floats
from robustcheck.api.result import Result
from robustcheck.errors import InputError
from robustcheck.models.games.norms import read_norm
from robustcheck.reporting.progress import progress_bar
from robustcheck.search.equilibria.listing import Job, find_equilibria


@quiet_floats()
def find(
    model: Any,
    *,
    norm: Any = 2,
    parameters: Mapping[str, Any] | None = None,
    budget: float = 60,
    limit: int = 5000,
    robust_only: bool = False,
    progress: bool | None = None,
) -> Result:
    """List a game's equilibria, each with a proof, and prove that no robust one is missing.

    `model` and `parameters` are as for `load`, and `norm` as for `certify`. The search stops after `budget`
    seconds or `limit` equilibria; `complete` is false if that left robust ones uncovered. `robust_only`
    skips the search for the others. `progress` forces the bar on standard error on or off.
    """
    norm = read_norm(norm)
    seconds, limit = read_seconds(budget, "budget"), read_count(limit, "limit")
    game = load(model, parameters)
    if game.kind not in ("game", "finite"):
        raise InputError(f"find lists the equilibria of games; for a {game.kind} model, use certify")
    with progress_bar("Going through the vertices", progress) as advance:
        return Result.of(find_equilibria(Job(game, norm, seconds, limit, robust_only, advance)))
