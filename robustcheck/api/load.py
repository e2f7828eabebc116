"""Any way of naming a model, to the model."""

import os
from collections.abc import Mapping
from typing import Any

from robustcheck.api.arguments import read_dict
from robustcheck.check.certificate import Certificate
from robustcheck.errors import InputError, shorten
from robustcheck.models.documents import Model, plain, with_parameters
from robustcheck.models.loading import from_document, read_model

TNTP_OPTIONS = ("trips", "toll_weight", "length_weight")


def load(
    source: Any,
    parameters: Mapping[str, Any] | None = None,
    *,
    trips: str | os.PathLike[str] | None = None,
    toll_weight: Any = None,
    length_weight: Any = None,
) -> Model:
    """Build a model from a file, a case study's name, a dict like a model file, payoff arrays or a result.

    `parameters` overrides entries of `[parameters]`. The other arguments belong to TNTP files.
    """
    given = zip(TNTP_OPTIONS, (trips, toll_weight, length_weight), strict=True)
    tntp = {name: value for name, value in given if value is not None}
    parameters = read_dict(parameters, "parameters")
    if tntp and not is_tntp(source):
        raise InputError(f"{next(iter(tntp))} applies to TNTP network files only")
    if isinstance(source, str | os.PathLike):
        return read_model(source, parameters, **tntp)
    if isinstance(source, Mapping):
        if "witness" in source:
            raise InputError("expected a model; a certificate's data goes to `verify`")
        return from_document(with_parameters(plain(source), parameters))
    if isinstance(source, Certificate):
        source = source.model
    elif isinstance(source, list | tuple) or hasattr(source, "ndim"):
        from robustcheck.models.games.arrays import from_arrays

        source = from_arrays(source)
    elif hasattr(source, "is_directed"):
        raise InputError("a graph is not yet a model; build one with robustcheck.network(graph, demand)")
    elif hasattr(source, "unwrapped"):
        raise InputError("an environment is not yet a model; build one with robustcheck.mdp(environment)")
    elif not hasattr(source, "document"):
        raise InputError(f"expected a model, a file name or payoff arrays, not {shorten(repr(source))}")
    return from_document(with_parameters(source.document(), parameters)) if parameters else source


def is_tntp(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".tntp")


def take_tntp(options: dict[str, Any]) -> dict[str, Any]:
    """Remove from `options` those that are for `load`, and return them."""
    return {name: options.pop(name) for name in TNTP_OPTIONS if name in options}


def load_game(source: Any, parameters: Mapping[str, Any] | None = None) -> Any:
    """`load`, for a job that only a formula game or a finite game can do."""
    model = load(source, parameters)
    if model.kind not in ("game", "finite"):
        raise InputError(f"this needs a game, not a {model.kind} model")
    return model


def refuse_point(model: Model, at: Any) -> None:
    if at is not None and model.kind not in ("game", "finite"):
        raise InputError(f"a {model.kind} model is not certified at a point")


def point_of(source: Any, at: Any) -> Any:
    """`at`, or else the point that an earlier result speaks of; None stands for the model's own."""
    is_about_point = isinstance(source, Certificate) and source.kind in ("point", "comparison")
    return source.question["point"] if at is None and is_about_point else at
