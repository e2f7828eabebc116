"""Gathers a witness for every clause of a recursion's certificate."""

from contextlib import suppress
from functools import partial

from robustcheck.check.certificate import Certificate, issue
from robustcheck.check.jobs import job
from robustcheck.check.recursions import paths as refutations
from robustcheck.check.recursions.fields import Field
from robustcheck.check.recursions.noise import Growth
from robustcheck.check.recursions.rule import disturbances, scaling_limit
from robustcheck.check.recursions.scaling import Scaling
from robustcheck.check.stochastic.clauses import Finding, conclude
from robustcheck.check.stochastic.steps import timing
from robustcheck.errors import InputError, Undecided
from robustcheck.formulas.intervals import INF
from robustcheck.models.documents import Document
from robustcheck.models.recursions.recursion import Recursion
from robustcheck.search.recursions import ladder, paths
from robustcheck.search.recursions.attempts import first_accepted, short


def certify(model: Recursion) -> Certificate:
    witness = {key: part for key, part in _witness(model).items() if part is not None}
    return issue("recursion", model, {}, witness)


@job()
def _witness(model: Recursion) -> Document:
    """A part whose search runs out of work, or meets a number too large to hold, is missing or None."""
    field, limit, stable = Field(model.variables, model.drift), None, False
    parts = [field.part([k]) for k in range(len(field))]
    found = disturbance_witness(model)
    too_steep, no_limit = partial(refutations.not_lipschitz, model), partial(refutations.no_limit, model)
    if wild := paths.exploding(field):
        found["not_lipschitz"] = first_accepted(paths.outwards(model, wild, "slope"), too_steep)
        found["no_limit"] = first_accepted(paths.outwards(model, wild, "limit"), no_limit)
        return found
    with suppress(Undecided, InputError):
        if (constant := field.lipschitz()) is not INF:
            found["lipschitz"] = short(constant, up=True)
        else:
            steep = (k for k, part in enumerate(parts) if part.lipschitz() is INF)
            found["not_lipschitz"] = first_accepted(paths.steep(model, steep), too_steep)
    with suppress(Undecided, InputError):
        if limit := scaling_limit(field):
            found["stability"], stable = ladder.stability_witness(limit)
        else:
            scaling = Scaling(field.slopes.sizes)
            lost = (k for k, part in enumerate(parts) if not part.defined() or scaling(part.h[0]) is None)
            found["no_limit"] = first_accepted(paths.without_limit(model, lost), no_limit)
    with suppress(Undecided, InputError):
        if limit and stable and "lipschitz" in found:
            findings = dict.fromkeys(("1i", "1ii"), Finding("proved", "")) | disturbances(model, found)
            if conclude(model, findings | timing(model))["verdict"] == "bounded":
                found["convergence"] = ladder.convergence_witness(field, limit)
    return found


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
