"""For which parameters a point is robust."""

from collections.abc import Mapping
from typing import Any

from robustcheck.api.load import load, point_of
from robustcheck.api.quiet import quiet_floats
from robustcheck.api.result import Result
from robustcheck.errors import InputError, shorten
from robustcheck.models.documents import assignments, mapping, plain
from robustcheck.models.games.norms import read_norm
from robustcheck.models.parametric.ranges import read_range
from robustcheck.search.parametric.question import require_formulas
from robustcheck.search.parametric.region import certify_region


@quiet_floats()
def region(
    model: Any,
    ranges: Any = None,
    at: Any = None,
    *,
    norm: Any = 2,
    parameters: Mapping[str, Any] | None = None,
) -> Result:
    """The margin as a formula, the robust region as inequalities, and a verdict on all of `ranges`.

    `ranges` maps each parameter to leave symbolic ("a", "c[2]", or "c" for all its entries) to (low, high)
    or to an interval such as "(0, inf)". It defaults to the model's [ranges] table. `at` is the point,
    whose entries may be formulas in the parameters, as in "q=K".
    """
    at = point_of(model, at)
    game = load(model, parameters)
    document = require_formulas(game)
    if isinstance(ranges, str):
        ranges = assignments(ranges, "--range")
    given = mapping(document.get("ranges", {}) if ranges is None else plain(_spelt(ranges)), "ranges")
    if not given:
        raise InputError("no parameter has a range; add a [ranges] table, or give one as in --range a=10..30")
    spans = {name: str(read_range(source, f"ranges.{shorten(name)}")) for name, source in given.items()}
    return Result.of(certify_region(game, spans, point_to_follow(game, at), read_norm(norm)))


def _spelt(data: Any) -> Any:
    """With sympy's infinities as text, since they are no numbers anywhere else."""
    if isinstance(data, Mapping):
        return {name: _spelt(source) for name, source in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_spelt, data))
    return str(data) if getattr(data, "is_infinite", None) is True else data


def point_to_follow(game: Any, at: Any) -> Any:
    """`at`; or, when the game has no point either, its one robust equilibrium at the model's values."""
    if at is not None or game.point is not None:
        return at
    from robustcheck.api.find import find

    robust = [entry for entry in find(game, robust_only=True).equilibria if entry.verdict == "robust"]
    if len(robust) != 1:
        raise InputError(
            f"the game has no [point], and {len(robust)} robust equilibria were found at the model's values; "
            "give the point to follow, as in --at q=K"
        )
    return robust[0].point
