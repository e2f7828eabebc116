"""How far each parameter may move before a point stops being robust."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from robustcheck.api.load import load, point_of
from robustcheck.api.quiet import quiet_floats
from robustcheck.api.region import point_to_follow
from robustcheck.api.result import Result
from robustcheck.errors import DomainError, InputError, Undecided
from robustcheck.search.parametric.breaking import certify_breaking
from robustcheck.search.parametric.question import continuous_parameters, require_formulas


@quiet_floats()
def breaks(
    model: Any,
    names: Any = None,
    at: Any = None,
    *,
    parameters: Mapping[str, Any] | None = None,
) -> Result:
    """Each parameter's nearest value, down and up, at which the point breaks while the others stay fixed.

    `names`, the command's `--vary`, is a name or sympy symbol or several, like "a", "c[2]" or "c". They default
    to every parameter that is not a size, an index or a formula in the others.
    """
    at = point_of(model, at)
    game = load(model, parameters)
    document = require_formulas(game)
    several = isinstance(names, Iterable) and not isinstance(names, str)
    named = [] if names is None else list(map(str, names if several else [names]))
    if not (chosen := named or continuous_parameters(document)):
        raise InputError("the model has no parameter to vary; name its numbers under [parameters]")
    point = point_to_follow(game, at)
    try:
        return Result.of(certify_breaking(game, chosen, point))
    except (DomainError, Undecided):
        # A symbolic exponent, or an action set that cannot be followed, need not stop the other parameters.
        for kept in () if named else ((False, True), (True, False), (False, False)):
            if (others := continuous_parameters(document, *kept)) not in ([], chosen):
                with suppress(DomainError, Undecided):
                    return Result.of(certify_breaking(game, others, point))
        raise
