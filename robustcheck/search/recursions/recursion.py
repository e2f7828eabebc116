"""Gathers a witness for every clause of a recursion's certificate."""

from contextlib import suppress
from functools import partial

from robustcheck.check.certificate import Certificate, issue
from robustcheck.check.recursions import paths as refutations
from robustcheck.check.recursions.fields import Field
from robustcheck.check.recursions.noise import Growth
from robustcheck.check.recursions.rule import disturbances, scaling_limit, stable_origin
from robustcheck.check.recursions.scaling import Scaling
from robustcheck.check.stochastic.clauses import Finding, conclude
from robustcheck.check.stochastic.steps import timing
from robustcheck.errors import Undecided
from robustcheck.formulas.intervals import INF
from robustcheck.models.documents import Document
from robustcheck.models.recursions.recursion import Recursion
from robustcheck.search.recursions import ladder, paths
from robustcheck.search.recursions.attempts import first_accepted, short


def certify(model: Recursion) -> Certificate:
    field, limit = Field(model.variables, model.drift), None
    parts = [field.part([k]) for k in range(len(field))]
    found: Document = {}
    with suppress(Undecided):
        if (constant := field.lipschitz()) is not INF:
            found["lipschitz"] = short(constant, up=True)
        else:
            steep = (k for k, part in enumerate(parts) if part.lipschitz() is INF)
            check = partial(refutations.not_lipschitz, model)
            found["not_lipschitz"] = first_accepted(paths.steep(model, steep), check)
    with suppress(Undecided):
        if limit := scaling_limit(field):
            found["stability"] = ladder.stability_witness(limit)
        else:
            scaling = Scaling(field.slopes.sizes)
            lost = (k for k, part in enumerate(parts) if not part.defined() or scaling(part.h[0]) is None)
            found["no_limit"] = first_accepted(
                paths.without_limit(model, lost), partial(refutations.no_limit, model)
            )
    witness = {key: value for key, value in found.items() if value is not None} | disturbance_witness(model)
    if limit and "lipschitz" in witness:
        first = {"1i": Finding("proved", ""), "1ii": stable_origin(model, limit, witness)}
        bounded = (
            conclude(model, first | disturbances(model, witness) | timing(model))["verdict"] == "bounded"
        )
        if bounded and (own := ladder.convergence_witness(field, limit)):
            witness["convergence"] = own
    return issue("recursion", model, {}, witness)


def disturbance_witness(model: Recursion) -> Document:
    """Refutations of Assumption 2, where its rules prove nothing."""
    growth, witness = Growth(model.counter), {}
    for kind, formulas, holds in (
        ("noise", model.noise, growth.linear),
        ("bias", model.bias, growth.vanishing),
    ):
        distinct = {formula: k for k, formula in reversed(list(enumerate(formulas)))}
        suspects = sorted(k for formula, k in distinct.items() if not holds(formula))
        if found := first_accepted(
            paths.growing(model, formulas, suspects), partial(refutations.too_large, model, kind)
        ):
            witness[kind] = found
    return witness
