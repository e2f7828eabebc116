"""How far each parameter may move before a point stops being robust."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from robustcheck.api.load import load, point_of
from robustcheck.api.region import point_to_follow
from robustcheck.api.result import Result
from robustcheck.errors import DomainError, InputError, Undecided
from robustcheck.search.parametric.breaking import certify_breaking
from robustcheck.search.parametric.question import continuous_parameters, require_formulas


def breaks(
    model: Any,
    names: str | Iterable[Any] | None = None,
    at: Any = None,
    *,
    parameters: Mapping[str, Any] | None = None,
) -> Result:
    """Each parameter's nearest value, down and up, at which the point breaks while the others stay fixed.

    `names` are like "a", "c[2]" or "c". They default to every parameter that is not a size or an index.
    """
    at = point_of(model, at)
    game = load(model, parameters)
    document = require_formulas(game)
    chosen = [names] if isinstance(names, str) else list(map(str, names or continuous_parameters(document)))
    if not chosen:
        raise InputError("the model has no parameter to vary; name its numbers under [parameters]")
    point = point_to_follow(game, at)
    try:
        return Result.of(certify_breaking(game, chosen, point))
    except (DomainError, Undecided):
        # A symbolic exponent, or an action set that cannot be followed, need not stop the other parameters.
        for kept in () if names else ((False, True), (True, False), (False, False)):
            if (others := continuous_parameters(document, *kept)) not in ([], chosen):
                with suppress(DomainError, Undecided):
                    return Result.of(certify_breaking(game, others, point))
        raise
