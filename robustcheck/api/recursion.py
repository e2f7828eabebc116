"""A recursion from formulas, sympy expressions or a matrix."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from robustcheck.api.arguments import read_dict
from robustcheck.errors import InputError
from robustcheck.models.documents import plain
from robustcheck.models.recursions.reader import from_document
from robustcheck.models.recursions.recursion import Recursion


def recursion(
    drift: Any = None,
    variables: Sequence[Any] | None = None,
    *,
    step: Any = "1/n",
    parameters: Mapping[Any, Any] | None = None,
    definitions: Mapping[Any, Any] | None = None,
    title: str = "",
    **options: Any,
) -> Recursion:
    """Build a model of a stochastic recursion, for `certify` and `simulate`.

    `drift` maps each component, a name or a sympy symbol, to its formula; or it lists the formulas in the
    order of `variables`. A formula is text or a sympy expression, which may hold a continuous `Piecewise`.
    `options` are further keys of `[recursion]`: updates, clock, noise, bias and start, or matrix and offset
    in the place of `drift`.
    """
    own = {key: x for key, x in {"step": step, **options, "drift": drift}.items() if x is not None}
    document = {
        "title": title,
        "parameters": read_dict(parameters, "parameters"),
        "definitions": read_dict(definitions, "definitions"),
        "recursion": own,
    }
    if "sympy" in sys.modules:
        from robustcheck.api.piecewise import without_piecewise

        document = without_piecewise(document)
    data = plain(document)
    if isinstance(drift, Mapping):
        variables, data["recursion"]["drift"] = list(drift), list(data["recursion"]["drift"].values())
    if drift is not None:
        names, formulas = plain([] if variables is None else variables), data["recursion"]["drift"]
        if not (isinstance(formulas, list) and isinstance(names, list) and len(names) == len(formulas)):
            raise InputError(
                "drift: give a dict from components to formulas, or one formula per entry of variables;"
                " for a linear drift, pass matrix= and offset="
            )
        data["recursion"]["drift"] = [list(pair) for pair in zip(names, formulas, strict=True)]
    return from_document(data)
