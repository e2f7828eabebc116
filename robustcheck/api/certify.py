"""Decide a model's claim."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from robustcheck.api.load import TNTP_OPTIONS, load, point_of, refuse_point
from robustcheck.api.quiet import quiet_floats
from robustcheck.api.result import Result
from robustcheck.errors import unknown
from robustcheck.models.games.norms import read_norm
from robustcheck.reporting.progress import progress_bar

# For models that are not games: the module whose certify(model) searches and issues the certificate.
_SEARCHES = {
    "recursion": "robustcheck.search.recursions.recursion",
    "mdp": "robustcheck.search.recursions.mdp",
    "network": "robustcheck.search.networks.wardrop",
}


@quiet_floats()
def certify(
    model: Any, at: Any = None, *, norm: Any = 2, parameters: Mapping[str, Any] | None = None, **tntp: Any
) -> Result:
    """Decide whether a point of a game is robust, a recursion bounded, or a network's routing robust.

    `model`, `parameters` and `tntp` are as for `load`. `at` is a point, and defaults to the model's own;
    a game without one is passed to `find`. `norm` is 1, 2 or "inf", and measures the move z.
    """
    if strange := [key for key in tntp if key not in TNTP_OPTIONS]:
        raise unknown("option", strange[0], ["at", "norm", "parameters", *TNTP_OPTIONS])
    at = point_of(model, at)
    norm = read_norm(norm)
    loaded: Any = load(model, parameters, **tntp)
    refuse_point(loaded, at)
    if loaded.kind in _SEARCHES:
        search = import_module(_SEARCHES[loaded.kind]).certify
        if loaded.kind != "network":
            return Result.of(search(loaded))
        with progress_bar("Solving the network") as advance:
            return Result.of(search(loaded, progress=advance))
    if at is None and loaded.point is None:
        from robustcheck.api.find import find

        return find(loaded, norm=norm)
    from robustcheck.search.games.point import certify_point

    return Result.of(certify_point(loaded, at, norm))
